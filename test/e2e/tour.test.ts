import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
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

test('the tour leaves an approval waiting, keeps its state, and fails when a step does', {
  timeout: 150_000,
}, async () => {
  const state = await mkdtemp(join(tmpdir(), 'egret-'))
  onTestFinished(() => rm(state, { recursive: true, force: true }))
  const serving = start('--state', state, '--port', '0')
  await expect.poll(() => serving.output, { timeout: 60_000 }).toContain('Or point an MCP client')
  expect(serving.output).not.toContain('FAILED')

  const printed = (pattern: RegExp) => pattern.exec(serving.output)![1]!
  const as = (role: string) => client(printed(/curl (\S+)\/v1/), printed(new RegExp(`acme ${role} +(\\S+)`)))
  const { data } = await ok(as('approver').get('/v1/approvals'))
  expect(data.map(({ id }: any) => id)).toEqual([printed(/console\/approvals\/(\w+)/)])
  expect((await ok(as('agent').post('/v1/actions', printed(/-d '(.*)'/)))).status).toBe('executed')
  await ok(as('admin').put('/v1/stops/tools/office.refund_order'))
  serving.stop()
  expect(await serving.exited).toBe(0)

  const again = start('--state', state, '--once')
  expect(await again.exited).toBe(1)
  expect(again.output.match(/FAILED.*/g)).toEqual(['FAILED: expected executed'])
})
