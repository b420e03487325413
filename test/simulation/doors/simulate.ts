// A seed of the whole Worker, as it is built: its four doors, two isolates with a lease each, and every object.
import assert from 'node:assert/strict'
import { HOUR, MINUTE } from '../../../src/core/duration.ts'
import { verifyBundle } from '../../../src/core/verify/index.ts'
import { LEASE_MS } from '../../../src/tenancy/lease.ts'
import { recordsOf } from '../../support/evidence.ts'
import { checkPromises } from '../../support/promises.ts'
import { OPERATOR_KEY } from '../../support/secrets.ts'
import { shopConfig } from '../../support/shop-config.ts'
import { Injected, World } from '../world.ts'
import { Clients } from './clients.ts'
import { surroundings } from './isolate.ts'
import { Platform } from './platform.ts'

const KEYS = {
  agent: { role: 'agent', name: 'bot' },
  deedglass: { role: 'agent', name: 'bot', format: 'deedglass' },
  platform: { role: 'platform', name: 'vendor' },
  approver: { role: 'approver', name: 'ana' },
}
const CONFIG = shopConfig('https://shop.example', { approval: { expires: '20s' } })
const STRICTER = shopConfig('https://shop.example', { rules: [{ id: 'none', verdict: 'deny' }] })

/** `isolates` may serve many seeds, in rising order.*/
export async function simulateDoors(seed: number, isolates: any[]) {
  const world = new World(seed)
  // An isolate that outlives a seed must never see its clock go back.
  world.now += seed * 2 * HOUR
  const surprises: unknown[] = []
  const note = (error: unknown) => error instanceof Injected || surprises.push(error)
  const platform = new Platform(world, isolates, note)
  const clients = new Clients(world, platform, `seed-${seed}`)
  const runs: { job: number; action: string }[] = []
  Object.assign(surroundings, {
    world,
    log: (line: string) => /"(Type|Range|Reference|Syntax)Error"/.test(line) && surprises.push(line),
    async fetch(request: Request) {
      const { job } = (await request.json()) as { job: number }
      await world.across('upstream', () => runs.push({ job, action: request.headers.get('idempotency-key')! }))
      return Response.json({ job })
    },
  })
  const operate = (method: string, path: string, body?: unknown) => clients.retry(OPERATOR_KEY, method, path, body)
  const calmly = async <T>(work: () => Promise<T>) => {
    const done = work()
    done.catch(() => undefined)
    await world.runUntil(world.now + 3 * MINUTE)
    return Promise.race([done, Promise.reject(new Error('A request was never answered.'))])
  }
  try {
    const ids: Record<string, string> = {}
    await calmly(async () => {
      await operate('PUT', '/v1/config', CONFIG)
      for (const [name, request] of Object.entries(KEYS)) {
        const { key, id } = await operate('POST', '/v1/keys', request)
        clients.keys[name] = key
        ids[name] = id
      }
    })
    world.faultRate = world.pick([0.02, 0.05, 0.1])
    platform.leaseDelayMs = world.pick([0, 0, 9000])
    const later = (work: () => Promise<unknown>, ms: number) => world.after(world.below(ms), () => work().catch(note))
    for (let job = 3 + world.below(4); job > 0; job--) later(() => clients.job(job), 20_000)
    const change = world.pick<Parameters<typeof operate>>([
      ['PUT', '/v1/stops/tenant', {}],
      ['PUT', '/v1/config', STRICTER],
      ['DELETE', `/v1/keys/${ids.agent}`],
    ])
    later(() => operate(...change), 25_000)
    await world.runUntil(world.now + 2 * MINUTE)
    world.faultRate = 0
    platform.leaseDelayMs = 0
    for (const host of platform.objects.values()) if (world.chance(0.5)) host.restart()
    await world.runUntil(world.now + HOUR)

    const [bundle, keys] = await calmly(() =>
      Promise.all([operate('GET', '/v1/evidence'), operate('GET', '/.well-known/jwks.json')]),
    )
    assert.deepEqual(surprises, [])
    const records = recordsOf(bundle)
    const local = Array.from(clients.permitted, ([job, action]) => ({ job, action }))
    checkPromises({ records, answers: clients.answers, runs: [...runs, ...local] })
    checkLease(records, clients)
    assert.deepEqual((await verifyBundle(bundle, { keys })).faults, [], 'the bundle does not verify')
    const doors = records.flatMap(({ door }) => door ?? [])
    return { faults: world.faults, outcomes: records.filter(({ type }) => type === 'outcome'), doors }
  } catch (error) {
    throw new Error(`Seed ${seed}: ${(error as Error).message}`, { cause: error })
  } finally {
    for (const { disk } of platform.objects.values()) disk.db.close()
  }
}

/** A stop, a new policy and a revocation each hold everywhere once a lease has run out. */
function checkLease(records: any[], { admitted, keys }: Clients) {
  const holdsFrom = (event: string, nth = 0) =>
    Date.parse(records.filter((record) => record.event === event)[nth]?.at) + LEASE_MS
  const releases = records.filter(({ type }) => type === 'release').map(({ at }) => Date.parse(at))
  assert(!releases.some((at) => at > holdsFrom('stop.placed')), 'a call was released under a stop')
  assert(!releases.some((at) => at > holdsFrom('config.written', 1)), 'a call was released under a replaced policy')
  const isLate = ({ key, sentAt }: Clients['admitted'][number]) =>
    key === keys.agent && sentAt > holdsFrom('key.revoked')
  assert(!admitted.some(isLate), 'a revoked key was let in')
}
