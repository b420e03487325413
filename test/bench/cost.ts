// What a call is billed for, from its session's first row to the purge of its last, and the price of a million.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { FLUSH_DELAY_MS } from '../../src/gate/journal/journal.ts'
import { ALARMS_OVER_MS, openTenant, startEgret } from './egret.ts'
import { drive, rounded } from './load.ts'
import type { Child } from './processes.ts'
import { tenantFile } from './workload.ts'

type Tally = Record<string, number>

const SESSIONS = 100
const CALLS_PER_SESSION = 10
/** Dollars for a million, from Cloudflare's price list. An object is billed as 128 MB while it is awake. */
const PRICES: Tally = {
  requests: 0.3,
  object_requests: 0.15,
  rows_written: 1,
  object_seconds: 12.5 * 0.128,
  queue_operations: 0.4,
  kv_reads: 0.5,
  r2_writes: 4.5,
}

function counting(worker: any) {
  const contents = readFileSync(join(import.meta.dirname, 'counting-worker.js'), 'utf8')
  const wrapper = { type: 'ESModule', path: join(worker.modulesRoot, 'dist/counting.js'), contents }
  return { ...worker, modules: [wrapper, ...worker.modules] }
}

function perCall(before: Tally, after: Tally, calls: number): Tally {
  const changes = Object.entries(after).map(([name, count]) => [name, (count - (before[name] ?? 0)) / calls] as const)
  return Object.fromEntries(changes.filter(([, change]) => change > 0).sort())
}

/** Runs sessions of ten calls that are `pauseMs` apart, and then every alarm that they ever set. */
async function wholeLife(upstream: Child, pauseMs: number) {
  console.error(`Calls ${pauseMs} ms apart`)
  const { url } = await startEgret({ adjust: counting })
  const read = async (path: string): Promise<any> => (await fetch(url + path)).json()
  const tenant = await openTenant(url, 'bench', tenantFile(upstream.url))
  await tenant.call('api', 'warm')
  await sleep(ALARMS_OVER_MS)
  await tenant.call('api', 'warm')
  const cold = await read('/tally')
  await tenant.call('api', 'warm')
  const before = await read('/tally')

  const session = async (index: number) => {
    await sleep((pauseMs * index) / SESSIONS)
    for (let call = 0; call < CALLS_PER_SESSION; call++) {
      await tenant.call('api', `session-${index}`)
      if (pauseMs > 0) await sleep(pauseMs)
    }
  }
  await drive(session, { clients: pauseMs > 0 ? SESSIONS : 4, sessions: SESSIONS }, { calls: SESSIONS })
  await sleep(ALARMS_OVER_MS)
  while ((await read('/ring/SESSION')) > 0) await sleep(FLUSH_DELAY_MS + 1500)
  await read('/ring/ACTIVITY')
  const counts = perCall(before, await read('/tally'), SESSIONS * CALLS_PER_SESSION)
  // Derived, since it cannot be counted here: a session is awake while it waits to send each message.
  counts.object_seconds = ((counts.queue_operations! / 3) * FLUSH_DELAY_MS) / 1000
  return { counts, warmCall: perCall(cold, before, 1) }
}

function total(counts: Tally, item: string): number {
  return Object.entries(counts).reduce((sum, [name, count]) => (name.split(' ')[0] === item ? sum + count : sum), 0)
}

export async function cost(upstream: Child) {
  const [quick, slow] = [await wholeLife(upstream, 0), await wholeLife(upstream, 3000)]
  const both = (figure: (counts: Tally) => number) => ({
    back_to_back: rounded(figure(quick.counts)),
    three_seconds_apart: rounded(figure(slow.counts)),
  })
  const items = Object.keys(PRICES)
  return {
    before_a_warm_call_is_answered: quick.warmCall,
    detail: Object.fromEntries(Object.keys(slow.counts).map((name) => [name, both((counts) => counts[name] ?? 0)])),
    per_call: Object.fromEntries(items.map((item) => [item, both((counts) => total(counts, item))])),
    dollars_per_million: both((counts) => items.reduce((sum, item) => sum + total(counts, item) * PRICES[item]!, 0)),
  }
}
