// What a call is billed for, from its session's first row to the purge of its last, and the price of a million.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { FLUSH_DELAY_MS } from '../../src/gate/journal/journal.ts'
import { ALARMS_OVER_MS, openTenant, startEgret } from './egret.ts'
import { drive, rounded } from './load.ts'
import { type Child, cpuMs } from './processes.ts'
import { realisticCaller } from './realistic.ts'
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

/** Dollars for a GB that is kept for a month, and for a million milliseconds of a Worker's CPU time. */
const OTHER_PRICES = { object_gb: 0.2, r2_gb: 0.015, cpu_ms: 0.02 }

function counting(worker: any) {
  const classes = Object.entries<any>(worker.durableObjects).map(
    ([kind, { className }]) => `export const ${className} = counted('${kind}', egret.${className})`,
  )
  const contents = [readFileSync(join(import.meta.dirname, 'counting-worker.js'), 'utf8'), ...classes].join('\n')
  const wrapper = { type: 'ESModule', path: join(worker.modulesRoot, 'dist/counting.js'), contents }
  return { ...worker, modules: [wrapper, ...worker.modules] }
}

function perCall(before: Tally, after: Tally, calls: number): Tally {
  const changes = Object.entries(after).map(([name, count]) => [name, (count - (before[name] ?? 0)) / calls] as const)
  return Object.fromEntries(changes.filter(([, change]) => change > 0).sort())
}

type Caller = (session: string) => Promise<unknown>

async function prepare(callerAt: (gatewayUrl: string) => Promise<Caller>) {
  const { url, pid } = await startEgret({ adjust: counting })
  return { url, pid, call: await callerAt(url) }
}

/** Runs sessions of ten calls that are `pauseMs` apart, and then every alarm that they ever set. */
async function wholeLife({ url, pid, call }: Awaited<ReturnType<typeof prepare>>, pauseMs: number) {
  console.error(`Calls ${pauseMs} ms apart`)
  const read = async (path: string): Promise<any> => (await fetch(url + path)).json()
  await call('warm')
  await sleep(ALARMS_OVER_MS)
  await call('warm')
  const cold = await read('/tally')
  await call('warm')
  const [before, storedBefore, cpuBefore] = [await read('/tally'), await read('/stored'), cpuMs(pid)]

  const session = async (index: number) => {
    await sleep((pauseMs * index) / SESSIONS)
    for (let made = 1; made <= CALLS_PER_SESSION; made++) {
      await call(`session-${index}`)
      if (pauseMs > 0 && made < CALLS_PER_SESSION) await sleep(pauseMs)
    }
  }
  await drive(session, { clients: pauseMs > 0 ? SESSIONS : 4, sessions: SESSIONS }, { calls: SESSIONS })
  await sleep(ALARMS_OVER_MS)
  const calls = SESSIONS * CALLS_PER_SESSION
  const cpu = (cpuMs(pid) - cpuBefore) / calls
  const stored = perCall(storedBefore, await read('/stored'), calls)
  while ((await read('/ring/SESSION')) > 0) await sleep(FLUSH_DELAY_MS + 1500)
  await read('/ring/ACTIVITY')
  const counts = perCall(before, await read('/tally'), calls)
  const purged = perCall(storedBefore, await read('/stored'), calls)
  return { counts, cpu, stored, purged, warmCall: perCall(cold, before, 1) }
}

type Life = Awaited<ReturnType<typeof wholeLife>>

const sum = (counts: Tally) => Object.values(counts).reduce((all, count) => all + count, 0)

function total(counts: Tally, item: string): number {
  return Object.entries(counts).reduce((sum, [name, count]) => (name.split(' ')[0] === item ? sum + count : sum), 0)
}

/** A million calls store a thousandth of a GB for each byte that one does. */
function storageDollars({ stored: { R2 = 0, ...objects } }: Life): number {
  return (sum(objects) * OTHER_PRICES.object_gb + R2 * OTHER_PRICES.r2_gb) / 1000
}

export async function cost(upstream: Child) {
  const plainCaller = async (url: string): Promise<Caller> => {
    const tenant = await openTenant(url, 'bench', tenantFile(upstream.url))
    return (session) => tenant.call('api', session)
  }
  const quick = await wholeLife(await prepare(plainCaller), 0)
  // These two mostly wait, so they run side by side.
  const [plain, realistic] = [await prepare(plainCaller), await prepare(realisticCaller)]
  const [slow, real] = await Promise.all([wholeLife(plain, 3000), wholeLife(realistic, 15_000)])

  const each = (figure: (life: Life) => number, digits = 2) => ({
    back_to_back: rounded(figure(quick), digits),
    three_seconds_apart: rounded(figure(slow), digits),
    realistic: rounded(figure(real), digits),
  })
  const byName = (part: 'counts' | 'stored', digits: number) => {
    const names = Object.keys({ ...quick[part], ...slow[part], ...real[part] }).sort()
    return Object.fromEntries(names.map((name) => [name, each((life) => life[part][name] ?? 0, digits)]))
  }
  const items = Object.keys(PRICES)
  const dollars = ({ counts }: Life) => items.reduce((all, item) => all + total(counts, item) * PRICES[item]!, 0)
  const cpuDollars = ({ cpu }: Life) => cpu * OTHER_PRICES.cpu_ms
  return {
    before_a_warm_call_is_answered: quick.warmCall,
    detail: byName('counts', 2),
    per_call: Object.fromEntries(items.map((item) => [item, each(({ counts }) => total(counts, item))])),
    dollars_per_million: each(dollars),
    stored_bytes_per_call: {
      ...byName('stored', 0),
      total: each(({ stored }) => sum(stored), 0),
      after_retention: each(({ purged }) => sum(purged), 0),
    },
    cpu_ms_per_call: each(({ cpu }) => cpu),
    other_dollars_per_million: {
      storage_for_a_month: each(storageDollars),
      cpu: each(cpuDollars),
      with_all_items: each((life) => dollars(life) + storageDollars(life) + cpuDollars(life)),
    },
  }
}
