import { afterEach, beforeEach, expect, it, vi } from 'vitest'
import { readBounded } from '../../src/platform/bounded-body.ts'

const MIB = 1024 * 1024

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

/** A body of 8 MiB that stops before its last MiB until `finish` is called. */
function stalled() {
  const last = Promise.withResolvers<void>()
  let sent = 0
  const pull = async (controller: ReadableStreamDefaultController) => {
    if (sent === 8) return controller.close()
    if (sent === 7) await last.promise
    sent++
    controller.enqueue(new Uint8Array(MIB))
  }
  const read = readBounded(new Response(new ReadableStream({ pull }, { highWaterMark: 0 })), 8 * MIB)
  return {
    sent: () => sent,
    finish: last.resolve,
    ending: read.then(
      (bytes) => bytes?.length,
      ({ code }) => code,
    ),
  }
}

it('reads large bodies in turn, and small ones at once', async () => {
  const bodies = Array.from({ length: 10 }, stalled)
  await vi.advanceTimersByTimeAsync(1000)
  // The budget, the oldest body, and the chunk that each of the others waits with.
  expect(bodies.reduce((sum, { sent }) => sum + sent(), 0)).toBeLessThanOrEqual(8 + 8 + 9)
  expect(await readBounded(new Response('small'), 100)).toHaveLength(5)
  for (const { finish } of bodies) finish()
  await vi.advanceTimersByTimeAsync(1000)
  expect(await Promise.all(bodies.map(({ ending }) => ending))).toEqual(Array(10).fill(8 * MIB))
})

it('drops a body that keeps another waiting for ten seconds, and not one that is slow alone', async () => {
  const slow = stalled()
  await vi.advanceTimersByTimeAsync(60_000)
  const next = stalled()
  next.finish()
  await vi.advanceTimersByTimeAsync(9000)
  expect(next.sent()).toBeLessThan(8)
  await vi.advanceTimersByTimeAsync(2000)
  expect(await next.ending).toBe(8 * MIB)
  slow.finish()
  expect(await slow.ending).toBe('body_too_slow')
})
