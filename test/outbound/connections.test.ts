import { afterEach, beforeEach, expect, it, vi } from 'vitest'
import { withConnectionLimit } from '../../src/outbound/connections.ts'
import { Deadline } from '../../src/outbound/deadline.ts'
import { checkedFetch } from '../../src/outbound/egress.ts'
import { failedAttempt } from '../../src/outbound/failure.ts'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers().unstubAllGlobals())

/** Sends `count` requests at once to a server that takes `answerMs`, and gives what became of each. */
async function send(count: number, answerMs: number, timeoutMs: number) {
  const fetch = vi.fn(
    (_url, { signal }) =>
      new Promise((resolve, reject) => {
        setTimeout(() => resolve(new Response()), answerMs)
        signal.addEventListener('abort', reject)
      }),
  )
  vi.stubGlobal('fetch', fetch)
  const env = withConnectionLimit({})
  const endings = Array.from({ length: count }, () => {
    let sent = false
    const deadline = new Deadline(timeoutMs)
    const request = () => checkedFetch(env, 'https://api.example', { deadline, onSend: () => (sent = true) })
    return deadline.run(request).then(
      () => 'answered',
      (error) => failedAttempt(error, sent),
    )
  })
  const sentAtOnce = fetch.mock.calls.length
  await vi.runAllTimersAsync()
  return { sentAtOnce, sent: fetch.mock.calls.length, endings: await Promise.all(endings) }
}

it('sends six at once, and gives each later request its whole timeout', async () => {
  expect(await send(20, 900, 1000)).toEqual({ sentAtOnce: 6, sent: 20, endings: Array(20).fill('answered') })
})

it('still times out a request that had to wait', async () => {
  const { endings } = await send(7, 1100, 1000)
  expect(endings[6]).toMatchObject({ answer: { kind: 'unknown', code: 'upstream_timeout' }, answered: false })
})

it('gives up on a request that gets no turn as unsent, and holds nothing against the server', async () => {
  const { sent, endings } = await send(7, 90_000, 120_000)
  expect(sent).toBe(6)
  expect(endings[6]).toMatchObject({ answer: { kind: 'unsent', code: 'gateway_busy' }, answered: null })
})
