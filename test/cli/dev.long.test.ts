import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { client, ok } from '../support/gateway.ts'
import { listen } from '../support/http-server.ts'

function egret(args: string[], EGRET_OPERATOR_KEY = '') {
  const child = spawn(process.execPath, ['src/cli/main.ts', ...args], { env: { ...process.env, EGRET_OPERATOR_KEY } })
  onTestFinished(() => void child.kill())
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk))
  const url = async () => {
    await expect.poll(() => output, { timeout: 30_000 }).toContain('Operator key')
    return /http:\/\/127\.0\.0\.1:\d+/.exec(output)![0]
  }
  return { child, url, ended: once(child, 'close').then(([code]) => ({ code, output })) }
}

function stateFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'egret-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

it('keeps its keys and tenants across a restart, and ends cleanly on either signal', async () => {
  const state = stateFolder()
  const first = egret(['dev', '--port', '0', '--state', state])
  const url = await first.url()
  for (const file of ['operator-key', 'keyring']) expect(statSync(join(state, file)).mode & 0o777).toBe(0o600)
  const operator = client(url, readFileSync(join(state, 'operator-key'), 'utf8').trim())
  const { id } = await ok(operator.put('/t/acme/v1/config', {}))
  first.child.kill('SIGINT')
  expect((await first.ended).code).toBe(0)
  await expect(fetch(`${url}/healthz`)).rejects.toThrow()

  const second = egret(['dev', '--port', '0', '--state', state], 'short')
  expect((await ok(client(await second.url(), 'short').get('/t/acme/v1/whoami'))).tenant_id).toBe(id)
  second.child.kill('SIGTERM')
  expect((await second.ended).code).toBe(0)
})

it('names a port that is in use', async () => {
  const server = await listen(() => undefined)
  const { port } = new URL(server.url)
  const ended = await egret(['dev', '--port', port, '--state', stateFolder()]).ended.finally(server.close)
  expect(ended).toEqual({ code: 1, output: `Port ${port} is already in use. Choose another with --port.\n` })
})

it.each([
  [['--help'], 0],
  [['nonsense'], 2],
  [['dev', '--port', 'eighty'], 2],
])('exits from %j with %i', async (args, code) => {
  expect((await egret(args).ended).code).toBe(code)
})
