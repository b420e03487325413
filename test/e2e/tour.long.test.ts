import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { ensureTenant } from '../../scripts/tour/tenants.ts'
import { startLocalGateway } from '../../src/cli/local-gateway.ts'
import { client, ok } from '../support/gateway.ts'

function start(...args: string[]) {
  const child = spawn(process.execPath, ['scripts/tour/main.ts', ...args], { stdio: ['ignore', 'pipe', 'inherit'] })
  const run = { output: '', exited: once(child, 'close').then(([code]) => code), stop: () => child.kill('SIGINT') }
  child.stdout.on('data', (chunk) => {
    run.output += chunk
  })
  onTestFinished(() => void run.stop())
  return run
}

test('the tour leaves an approval waiting, and a restart keeps what the user stopped and applied', {
  timeout: 150_000,
}, async () => {
  const state = await mkdtemp(join(tmpdir(), 'egret-'))
  onTestFinished(() => rm(state, { recursive: true, force: true }))
  // The sample server takes the port that it last had, and 0 is any that is free.
  await writeFile(join(state, 'tour.json'), JSON.stringify({ acme: { applied: '"127.0.0.1:0"' } }))
  const serving = start('--state', state, '--port', '0')
  await expect.poll(() => serving.output, { timeout: 60_000 }).toContain('Or point an MCP client')
  expect(serving.output).not.toContain('FAILED')

  const printed = (pattern: RegExp) => pattern.exec(serving.output)![1]!
  const as = (role: string) => client(printed(/curl (\S+)\/v1/), printed(new RegExp(`acme ${role} +(\\S+)`)))
  const { data } = await ok(as('approver').get('/v1/approvals'))
  expect(data.map(({ id }: any) => id)).toEqual([printed(/console\/approvals\/(\w+)/)])
  expect((await ok(as('agent').post('/v1/actions', printed(/-d '(.*)'/)))).status).toBe('executed')
  await ok(as('admin').put('/v1/stops/tenant'))
  const globex = (url: string) => client(url.replace(/acme$/, 'globex'), printed(/globex admin +(\S+)/))
  const own = { ...(await ok(globex(printed(/curl (\S+)\/v1/)).get('/v1/config'))), retention: { details: '7d' } }
  await ok(globex(printed(/curl (\S+)\/v1/)).put('/v1/config', own))
  serving.stop()
  expect(await serving.exited).toBe(0)

  // The sample server's port is now taken, so it moves.
  const toolPort = Number(/127\.0\.0\.1:(\d+)/.exec(JSON.stringify(own))![1])
  const squatter = createServer().listen(toolPort, '127.0.0.1')
  onTestFinished(() => void squatter.close())
  const again = start('--state', state, '--port', '0')
  await expect.poll(() => again.output, { timeout: 60_000 }).toContain('Or point an MCP client')
  expect(again.output).toMatch(/acme has a stop\.\s+globex has a tenant file of your own\./)
  expect(again.output).not.toContain('FAILED')
  const url = /curl (\S+)\/v1/.exec(again.output)![1]!
  expect(await ok(globex(url).get('/v1/config'))).toEqual(own)
  const acme = client(url, as('admin').key)
  expect(JSON.stringify(await ok(acme.get('/v1/config')))).toContain(/server is at (\S+)\./.exec(again.output)![1])
  again.stop()
  expect(await again.exited).toBe(0)
})

test('with --once, a step that fails is a failure, and a stop is not', { timeout: 150_000 }, async () => {
  const state = await mkdtemp(join(tmpdir(), 'egret-'))
  onTestFinished(() => rm(state, { recursive: true, force: true }))
  const gateway = await startLocalGateway({ port: 0, stateDir: state, onLog: () => undefined })
  for (const slug of ['acme', 'globex']) await ensureTenant(gateway, state, slug, 0)
  await gateway.close()
  const memory = JSON.parse(await readFile(join(state, 'tour.json'), 'utf8'))
  memory.globex.keys.agent = 'damaged'
  await writeFile(join(state, 'tour.json'), JSON.stringify(memory))
  const failing = start('--state', state, '--once')
  expect(await failing.exited).toBe(1)
  expect(failing.output.match(/FAILED.*/g)).toEqual([expect.stringContaining('answered 401')])

  const again = await startLocalGateway({ port: 0, stateDir: state, onLog: () => undefined })
  await ok(client(`${again.url}/t/acme`, again.operatorKey).put('/v1/stops/tenant'))
  await again.close()
  expect(await start('--state', state, '--once').exited).toBe(0)
})
