import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { utf8 } from '../../src/core/crypto/bytes.ts'
import { linkBytes } from '../../src/core/crypto/hash.ts'
import { isoTime } from '../../src/core/duration.ts'
import { verifyBundle } from '../../src/core/verify/verify.ts'
import { Ledger } from '../../src/ledger/ledger.ts'
import { recordsOf } from '../support/evidence.ts'
import { memoryLedger } from '../support/memory-ledger.ts'
import { KEYS, ordinaryLog, SIGNER } from '../support/scripted-log.ts'

async function ledgerOf(times: number[]) {
  const { ledger, ports } = memoryLedger('ten_1', SIGNER)
  let prev: string | null = null
  const records = times.map((at, position) => {
    const text = JSON.stringify({ at: isoTime(at), chain: 'a', position, prev, tenant: 'ten_1' })
    prev = linkBytes(utf8(text), prev)
    return text
  })
  await ledger.append([{ chain: 'a', from: 0, records: records.slice(0, -300) }])
  await ledger.archive()
  await ledger.append([{ chain: 'a', from: 0, records }])
  return { ledger, ports }
}

const exactRange = (times: number[], since: number, until: number) => {
  const isIn = (at: number) => since <= at && at < until
  const from = times.findIndex(isIn)
  return from < 0 ? { from: times.length, to: times.length } : { from, to: times.findLastIndex(isIn) + 1 }
}

/** A little out of order throughout, and now and then thousands late. */
const TIMES = Array.from({ length: 5000 }, (_, index) => 5000 + index - (index % 701 === 700 ? 3000 : (index * 7) % 40))

it('finds the shortest range that holds a period, whatever the order, at any size of the log', async () => {
  const { ledger } = await ledgerOf(TIMES)
  const within = (min: number, max: number) => fc.integer({ min, max })
  const holds = fc.asyncProperty(within(2000, 10_500), within(1, 2000), within(0, 5000), async (since, span, size) => {
    const until = since + span
    expect(await ledger.rangeOf({ since, until }, size)).toEqual(exactRange(TIMES.slice(0, size), since, until))
  })
  await fc.assert(holds, { seed: 1, numRuns: 80 })
})

it("reads release 1's tiles once, and from then on only those at the ends", async () => {
  const { ports } = await ledgerOf(TIMES)
  ports.store.times.clear()
  const period = { since: 8000, until: 9000 }
  expect(await new Ledger('ten_1', ports).rangeOf(period, 5000)).toEqual(exactRange(TIMES, 8000, 9000))
  ports.bucket.reads = 0
  expect(await new Ledger('ten_1', ports).rangeOf(period, 5000)).toEqual(exactRange(TIMES, 8000, 9000))
  expect(ports.bucket.reads).toBeLessThanOrEqual(4)
})

it('widens the range, and loses nothing, where too many tiles span the period', async () => {
  const times = Array.from({ length: 70 * 256 }, (_, index) => (index === 35 * 256 ? 50 : (index % 2) * 100))
  const range = await (await ledgerOf(times)).ledger.rangeOf({ since: 40, until: 60 }, times.length)
  expect(range).toEqual({ from: 31 * 256, to: 37 * 256 })
})

it('gives bundles that verify, for a part of the log and for a period with no records', async () => {
  const { log } = ordinaryLog()
  const times = log.written.map(({ record }) => JSON.parse(record.body).at)
  for (const [request, expected] of [
    [{ since: times[4], until: times[9] }, times.slice(4, 9)],
    [{ until: times[0] }, []],
  ] as const) {
    const bundle = await log.bundle(request)
    expect(recordsOf(bundle).map(({ at }) => at)).toEqual(expected)
    expect(await verifyBundle(bundle, { keys: KEYS })).toMatchObject({ ok: true, scope: 'range' })
  }
})
