// How long a record takes to come under a signed checkpoint, at half of the peak load.
import { setTimeout as sleep } from 'node:timers/promises'
import { readBundle } from '../../src/core/verify/index.ts'
import { openTenant, startEgret } from './egret.ts'
import { drive, pace, quantile } from './load.ts'
import type { Child } from './processes.ts'
import { tenantFile } from './workload.ts'

const PEAK = { clients: 32, sessions: 200 }
const SECONDS = 30
const POLL_MS = 100

export async function lag(upstream: Child) {
  const tenant = await openTenant((await startEgret()).url, 'bench', tenantFile(upstream.url))
  const call = (index: number) => tenant.call('api', `session-${index % PEAK.sessions}`)
  await drive(call, PEAK, { calls: 3000 })
  const peak = Math.round((await drive(call, PEAK, { ms: 8000 })).per_second)
  await tenant.delivered()

  /** When a checkpoint was first seen to cover each index. */
  const coveredAt: number[] = []
  const look = async () => {
    const size = Number((await (await fetch(`${tenant.url}/log/checkpoint`)).text()).split('\n')[1])
    while (coveredAt.length < size) coveredAt.push(Date.now())
  }
  let isDone = false
  const watch = async () => {
    while (!isDone) await sleep(POLL_MS).then(look)
  }
  const startedAt = Date.now()
  const watching = watch()
  await pace(call, peak / 2, SECONDS)
  await tenant.delivered(2000)
  isDone = true
  await watching

  const verified = await tenant.verify()
  const lags: number[] = []
  for await (const { value } of readBundle(await tenant.evidence())) {
    const { type, index, body } = value as any
    const writtenAt = type === 'record' ? Date.parse(body.at) : 0
    if (writtenAt >= startedAt) lags.push(coveredAt[index]! - writtenAt)
  }
  const lag_ms = { p50: quantile(lags, 0.5), p99: quantile(lags, 0.99), max: quantile(lags, 1) }
  return { load: { peak_per_second: peak, offered_per_second: peak / 2, records: lags.length }, lag_ms, verified }
}
