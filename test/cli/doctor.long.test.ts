// Each check against a gateway that is broken in its way. None of them allows a loopback upstream.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, beforeAll, expect, it, vi } from 'vitest'
import type { DevServerOptions } from '../../src/cli/dev-server.ts'
import { examine, type Result } from '../../src/cli/doctor/examine.ts'
import { DEFAULT_LIMITS } from '../../src/cli/doctor/limits.ts'
import { scratch } from '../support/cli.ts'
import { client, type Gateway, ok, startGateway } from '../support/gateway.ts'
import { type Received, recordingServer } from '../support/http-server.ts'
import { OPERATOR_KEY, TEST_SECRETS } from '../support/secrets.ts'

const { EGRET_ALLOW_LOOPBACK: _, ...vars } = TEST_SECRETS
const SHORT = { wait: 8, maxLatency: 60_000 }
/** Where a sound queue must get through while other gateways start. */
const PATIENT = { wait: 20 }
vi.setConfig({ maxConcurrency: 10, testTimeout: 120_000 })

let sound: Gateway
beforeAll(async () => {
  sound = await startGateway({ vars })
  await sound.tenant({}, 'acme')
})
afterAll(() => sound.close())

const slugsOf = async ({ url }: Gateway) =>
  (await ok(client(url, OPERATOR_KEY).get('/v1/tenants'))).data.map(({ slug }: any) => slug)

/** What each failed check said. With `last`, the run is interrupted after that check. */
async function faults(url: string, { last = '', ...options }: Record<string, any> = {}) {
  const results: Result[] = []
  const interrupted = new AbortController()
  for await (const result of examine({ url, apiKey: OPERATOR_KEY, ...SHORT, ...options }, interrupted.signal)) {
    results.push(result)
    if (result.check === last) interrupted.abort()
  }
  const failed = results.filter(({ status }) => status === 'failed')
  for (const { remedy } of failed) expect(remedy).toMatch(/\w/)
  return Object.fromEntries(failed.map(({ check, detail }) => [check, detail]))
}

async function faultsOfBroken(adjust: (worker: any) => any, options = {}) {
  const gateway = await startGateway({ vars, adjust: adjust as DevServerOptions['adjust'] })
  try {
    const found = await faults(gateway.url, options)
    expect(await slugsOf(gateway)).toEqual([])
    return found
  } finally {
    await gateway.close()
  }
}

type Forward = (change?: Partial<Received>) => Promise<Response>

/** A proxy that misbehaves, before the sound gateway. */
async function faultsBehind(proxy: (request: Received, forward: Forward) => unknown, options = {}) {
  const server = await recordingServer((request) =>
    proxy(request, async (change) => {
      const { method, path, headers, body } = { ...request, ...change }
      const names = ['authorization', 'idempotency-key'].filter((name) => headers[name])
      const passed = Object.fromEntries(names.map((name) => [name, headers[name] as string]))
      const answer = await fetch(sound.url + path, { method, headers: passed, body: body || undefined })
      return new Response(await answer.arrayBuffer(), { status: answer.status })
    }),
  )
  return faults(server.url, options).finally(server.close)
}

function command(url: string, ...args: string[]) {
  const env = { ...process.env, EGRET_URL: url, EGRET_OPERATOR_KEY: OPERATOR_KEY, EGRET_API_KEY: "an agent's key" }
  const child = spawn(process.execPath, ['src/cli/main.ts', 'doctor', ...args], { env })
  const run = { child, out: '', code: once(child, 'close').then(([code]) => code) }
  child.stdout.on('data', (chunk) => (run.out += chunk))
  return run
}

const without = (record: object, name: string) =>
  Object.fromEntries(Object.entries(record).filter(([key]) => key !== name))
const saying = (text: string) => expect.stringContaining(text)

it.concurrent('passes a sound gateway, and leaves its tenants as they were', async () => {
  const run = command(`${sound.url}/t/acme`, '--max-latency', '60000')
  expect([await run.code, run.out]).toEqual([0, saying('All 16 checks passed.')])
  expect(run.out).toMatch(/ok +keyring +It opens/)
  const slugs = await slugsOf(sound)
  expect(slugs).toContain('acme')
  expect(slugs).not.toContain(/Removed (\S+)\./.exec(run.out)![1])
})

it.concurrent('removes the tenant when it is interrupted', async () => {
  const run = command(sound.url)
  await vi.waitUntil(() => run.out.includes('Created'), { timeout: 60_000 })
  run.child.kill('SIGINT')
  expect([await run.code, run.out]).toEqual([1, expect.not.stringContaining('passed')])
  expect(await slugsOf(sound)).not.toContain(/Created (\S+),/.exec(run.out)![1])
})

it.concurrent("finds a key that is not the operator's", async () => {
  expect(await faults(sound.url, { apiKey: 'wrong' })).toEqual({ operator: saying('invalid_key') })
})

it.concurrent('finds an evidence queue and a dead-letter queue that nothing consumes', async () => {
  const adjust = (worker: any) => ({
    ...worker,
    queueConsumers: { 'egret-outbound': worker.queueConsumers['egret-outbound'] },
  })
  expect(await faultsOfBroken(adjust, { wait: 3 })).toEqual({
    queue: saying('has not come through the evidence queue'),
    outbound: saying('has not come through the outbound'),
  })
})

it.concurrent('finds a missing bucket, and an outbound queue that nothing consumes', async () => {
  const adjust = (worker: any) => ({
    ...worker,
    r2Buckets: [],
    queueConsumers: without(worker.queueConsumers, 'egret-outbound'),
  })
  expect(await faultsOfBroken(adjust, PATIENT)).toEqual({
    bindings: 'LOG is missing.',
    outbound: saying('has not come through the outbound'),
    bucket: saying('are not in R2'),
  })
})

it.concurrent("finds a jurisdiction's bucket that fails, or is missing though a tenant needs it", async () => {
  const contents = `
    import worker from './worker.js'
    export * from './worker.js'
    const broken = { LOG_EU: undefined, LOG_FEDRAMP: undefined, LOG_US: { head: () => Promise.reject(new Error('500')) } }
    const envFor = (request, env) => (request.url.includes('/diagnostics/') ? { ...env, ...broken } : env)
    export default { ...worker, fetch: (request, env, context) => worker.fetch(request, envFor(request, env), context) }`
  const adjust = (worker: any) => ({
    ...worker,
    modules: [{ type: 'ESModule', path: join(worker.modulesRoot, 'dist/broken.js'), contents }, ...worker.modules],
  })
  const gateway = await startGateway({ vars, adjust })
  await gateway.tenant({ jurisdiction: 'eu' })
  const found = await faults(gateway.url, { last: 'bindings' }).finally(gateway.close)
  expect(found).toEqual({ bindings: 'LOG_EU is missing, LOG_US is failing.' })
})

it.concurrent('finds KV that refuses writes, and a bucket that loses them', async () => {
  const contents = `
    import worker, { LedgerObject as Ledger } from './worker.js'
    export * from './worker.js'
    export class LedgerObject extends Ledger {
      constructor(state, env) {
        super(state, { ...env, LOG: { put() {}, get: () => null, list: () => ({ objects: [] }) } })
      }
    }
    const SNAPSHOTS = { getWithMetadata() {}, get: async () => null, put: () => Promise.reject(new Error('429')) }
    export default { ...worker, fetch: (request, env, context) => worker.fetch(request, { ...env, SNAPSHOTS }, context) }`
  const adjust = (worker: any) => ({
    ...worker,
    modules: [{ type: 'ESModule', path: join(worker.modulesRoot, 'dist/broken.js'), contents }, ...worker.modules],
  })
  expect(Object.keys(await faultsOfBroken(adjust, PATIENT))).toEqual(['bindings', 'bucket', 'bundle'])
})

it.concurrent.each([
  ['SESSION', ['bindings', 'allow', 'refuse', 'hold']],
  ['METER', ['bindings', 'hold']],
])('finds that %s is not bound', async (name, failed) => {
  const adjust = (worker: any) => ({ ...worker, durableObjects: without(worker.durableObjects, name) })
  const found = await faultsOfBroken(adjust, { last: 'hold' })
  expect([Object.keys(found), found.bindings]).toEqual([failed, `${name} is missing.`])
})

it.concurrent('finds a proxy that drops a header, swallows a stop, slows calls and changes the bundle', async () => {
  let isTimed = false
  const proxy = async ({ path, headers }: Received, forward: Forward) => {
    if (path === '/healthz' || path.includes('/stops/')) isTimed = path === '/healthz'
    if (path.includes('/stops/')) return {}
    if (isTimed && path.endsWith('/v1/actions')) await sleep(200)
    const answer = await forward({ headers: without(headers, 'idempotency-key') })
    return path.endsWith('/v1/evidence') ? new Response((await answer.text()).replace('"DENY"', '"ALLOW"')) : answer
  }
  expect(await faultsBehind(proxy, { wait: DEFAULT_LIMITS.wait, maxLatency: 20 })).toEqual({
    replay: saying('released two calls'),
    latency: saying('is over 20 ms'),
    stop: saying('8 of 8 calls were not stopped'),
    bundle: saying('does not verify'),
  })
})

it.concurrent('finds a policy that is not enforced, and says which tenant it could not remove', async () => {
  const proxy = ({ method, body }: Received, forward: Forward) =>
    method === 'DELETE'
      ? new Response('No.', { status: 403 })
      : forward({ body: body.replace(/"deny"|"step_up"/g, '"allow"') })
  expect(await faultsBehind(proxy, { last: 'hold' })).toEqual({
    refuse: saying('should be denied'),
    hold: saying('should be pending_approval'),
    removal: expect.stringMatching(/^doctor-\w+ may be left/),
  })
})

it.concurrent('finds a gateway that cannot create a tenant', async () => {
  const proxy = ({ method }: Received, forward: Forward) =>
    method === 'PUT' ? new Response('', { status: 405 }) : forward()
  expect(await faultsBehind(proxy)).toEqual({ tenant: saying('HTTP 405') })
})

it('finds a replaced keyring, and the setting of `egret dev` on a public address', async () => {
  const stateDir = scratch()()
  const before = await startGateway({ stateDir })
  await before.tenant({}, 'acme').finally(before.close)
  const after = await startGateway({ stateDir, vars: { ...TEST_SECRETS, EGRET_KEYRING: `new:${'A'.repeat(43)}` } })
  const real = fetch
  const local = vi
    .spyOn(globalThis, 'fetch')
    .mockImplementation((url, init) => real(after.url + (url as URL).pathname, init))
  const found = await faults('https://egret.example', { last: 'keyring' }).finally(() => local.mockRestore())
  await after.close()
  expect(found).toEqual({ bindings: saying('EGRET_ALLOW_LOOPBACK'), keyring: expect.stringMatching(/^acme: /) })
})
