// Forks a real gateway's log by running it again from a copy of its state. Go's witness and the monitor must notice.
import assert from 'node:assert/strict'
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { buildWorker } from '../../scripts/build-worker.ts'
import { verifyBundle } from '../../src/core/verify/index.ts'
import { client, ok, startGateway } from '../support/gateway.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'
import { GO_ENV } from './environment.ts'

const folder = mkdtempSync(join(tmpdir(), 'egret-'))
const EGRET = join(import.meta.dirname, '../../scripts/egret.ts')

async function withGateway<T>(state: string, work: (url: string) => Promise<T>) {
  const gateway = await startGateway({ stateDir: join(folder, state) })
  return work(`${gateway.url}/t/acme`).finally(gateway.close)
}

/** Makes calls, then writes the tenant file, which starts a round at once. Gives the witness's state after it. */
async function witnessed(url: string, calls: number, witness: object) {
  const operator = client(url, OPERATOR_KEY)
  const agent = client(url, (await ok(operator.post('/v1/keys', { role: 'agent', name: 'bot' }))).key)
  const session = `calls-${calls}`
  for (let call = 0; call < calls; call++) {
    await ok(agent.post('/v1/actions', { tool: 'crm.get_note', args: { call }, mode: 'caller', session }))
  }
  await ok(operator.get(`/v1/evidence?session=${session}`))
  await ok(operator.put('/v1/config', { witnesses: [witness], limits: { in_flight: 100 + calls } }))
  await ok(operator.get('/v1/evidence'))
  for (let tries = 0; tries < 150; tries++, await sleep(200)) {
    const { size, witnesses } = await ok(operator.get('/v1/witnesses'))
    if (witnesses[0].size === size || witnesses[0].failure) return witnesses[0]
  }
  assert.fail('The witness was never asked.')
}

function monitor(url: string, key: string) {
  const args = [EGRET, 'monitor', join(folder, 'archive'), '--once', '--witness', key]
  return spawnSync(process.execPath, args, { env: { EGRET_URL: url, EGRET_API_KEY: OPERATOR_KEY }, encoding: 'utf8' })
}

await buildWorker()
const logKey = await withGateway('first', async (url) => {
  await ok(client(url, OPERATOR_KEY).put('/v1/config', {}))
  return (await ok(client(url, OPERATOR_KEY).get('/v1/witnesses'))).log_key
})
const source = join(import.meta.dirname, 'witness/main.go')
const go = spawn('go', ['run', source, logKey], { env: GO_ENV, stdio: ['pipe', 'pipe', 'inherit'] })
try {
  const [address = '', key = ''] = `${await Promise.race([once(go.stdout, 'data'), once(go, 'exit')])}`
    .trim()
    .split(' ')
  const witness = { url: address, key }
  await withGateway('first', async (url) => assert.equal((await witnessed(url, 3, witness)).failure, undefined))
  cpSync(join(folder, 'first'), join(folder, 'second'), { recursive: true })

  await withGateway('first', async (url) => {
    const operator = client(url, OPERATOR_KEY)
    await ok(operator.post('/v1/signing-keys'))
    assert.equal((await witnessed(url, 5, witness)).failure, undefined)
    const keys = await ok(operator.get('/.well-known/jwks.json'))
    const report = await verifyBundle(await ok(operator.get('/v1/evidence')), { keys, witnesses: [key] })
    assert.deepEqual([report.ok, report.checks.witnesses], [true, 'passed'])
    assert.equal(monitor(url, key).status, 0)
  })
  await withGateway('second', async (url) => {
    assert.equal((await witnessed(url, 9, witness)).failure, 'log_forked')
    const { status, stdout } = monitor(url, key)
    assert.equal(status, 1)
    assert.match(stdout, /\[log_forked\]/)
  })
  console.log("Go's witness cosigns the log and refuses its fork, which the monitor also catches.")
} finally {
  go.stdin.end()
  rmSync(folder, { recursive: true, force: true })
}
