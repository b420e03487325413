// The load generator: clients that each send their next call when the last is answered.
import { Agent, type IncomingHttpHeaders, request } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'

export interface Reply {
  status: number
  headers: IncomingHttpHeaders
  text: string
}

/** Makes one call in the numbered session, and throws unless its answer is right. */
export type Call = (session: number) => Promise<unknown>

export interface Shape {
  clients: number
  sessions: number
}

export interface Sample {
  calls: number
  per_second: number
  p50_ms: number
  p99_ms: number
  max_ms: number
}

// A server closes a connection after 5 s of rest, so this side lets go of it first.
const agent = new Agent({ keepAlive: true, maxFreeSockets: 4096, timeout: 2000 })

/** `node:http` takes a fraction of the CPU that `fetch` does, and the load shares its cores with what it measures. */
export function post(url: string, headers: Record<string, string>, body: unknown): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const options = { method: 'POST', agent, headers: { 'content-type': 'application/json', ...headers } }
    const sent = request(url, options, (response) => {
      let text = ''
      response.setEncoding('utf8').on('data', (chunk) => {
        text += chunk
      })
      response.on('error', reject)
      response.on('end', () => resolve({ status: response.statusCode!, headers: response.headers, text }))
    })
    sent.on('error', reject).end(JSON.stringify(body))
  })
}

export function quantile(values: number[], q: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * q))]!
}

export const median = (values: number[]) => quantile(values, 0.5)
export const rounded = (value: number, digits = 2) => Number(value.toFixed(digits))

/** Runs for `ms`, or for `calls`, taking the sessions in turn. */
export async function drive(call: Call, { clients, sessions }: Shape, limit: { ms: number } | { calls: number }) {
  const latencies: number[] = []
  const started = performance.now()
  let sent = 0
  const goesOn = () => ('ms' in limit ? performance.now() - started < limit.ms : sent < limit.calls)
  const client = async () => {
    while (goesOn()) {
      const before = performance.now()
      await call(sent++ % sessions)
      latencies.push(performance.now() - before)
    }
  }
  await Promise.all(Array.from({ length: clients }, client))
  return {
    calls: sent,
    per_second: (sent * 1000) / (performance.now() - started),
    p50_ms: median(latencies),
    p99_ms: quantile(latencies, 0.99),
    max_ms: quantile(latencies, 1),
  } satisfies Sample
}

/**
 * Each target's p50 for one client. A shared host's speed drifts by a quarter between turns of a second, so the
 * targets take turns call by call, and meet the same drift.
 */
export async function alternate(targets: Call[], sessions: number, calls: number): Promise<number[]> {
  const timed = targets.map((call) => ({ call, latencies: [] as number[] }))
  for (let sent = 0; sent < calls; sent++) {
    for (const { call, latencies } of sent % 2 ? timed.toReversed() : timed) {
      const before = performance.now()
      await call(sent % sessions)
      latencies.push(performance.now() - before)
    }
  }
  return timed.map(({ latencies }) => median(latencies))
}

/** Starts calls at a fixed rate, whether or not earlier ones have been answered. */
export async function pace(call: (index: number) => Promise<unknown>, perSecond: number, seconds: number) {
  const started = performance.now()
  const calls: Promise<unknown>[] = []
  const failures: unknown[] = []
  for (let index = 0; index < perSecond * seconds && failures.length === 0; index++) {
    const early = started + (index * 1000) / perSecond - performance.now()
    if (early > 0) await sleep(early)
    calls.push(call(index).catch((error) => failures.push(error)))
  }
  await Promise.all(calls)
  if (failures.length > 0) throw failures[0]
}
