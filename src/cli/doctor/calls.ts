// Whether calls are decided as the tenant's policy and controls say.
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { SECOND } from '../../core/duration.ts'
import { LEASE_MS } from '../../core/limits.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { type Check, Fault, READ_THE_LOG } from './check.ts'
import { TOOLS } from './trial-tenant.ts'

const TIMED_CALLS = 15
/** Sent together, each over a connection of its own, so that they may meet several isolates. */
const CALLS_AFTER_STOP = 8

const WRONG_ANSWER = `Send no real calls through this gateway yet. Take away any cache or proxy before it. ${READ_THE_LOG}`

function requireStatus(action: ActionView, expected: ActionView['status'], what: string): ActionView {
  if (action.status === expected) return action
  throw new Fault(`${what} is ${action.status}, and should be ${expected}. Its reason: ${action.reason}`, WRONG_ANSWER)
}

export const allowed: Check = {
  name: 'allow',
  needs: ['tenant'],
  async run({ tenant }) {
    const action = requireStatus(await tenant.call(TOOLS.allowed), 'authorized', 'An allowed call')
    requireStatus(await tenant.report(action), 'executed', 'A call that was reported as run')
    return 'An allowed call was released, and its outcome recorded.'
  },
  remedy: READ_THE_LOG,
}

export const refused: Check = {
  name: 'refuse',
  needs: ['tenant'],
  async run({ tenant }) {
    requireStatus(await tenant.call(TOOLS.refused), 'denied', 'A forbidden call')
    return 'A forbidden call was refused.'
  },
  remedy: READ_THE_LOG,
}

export const held: Check = {
  name: 'hold',
  needs: ['tenant'],
  async run({ tenant }) {
    const action = requireStatus(await tenant.call(TOOLS.held), 'pending_approval', 'A call that needs approval')
    await tenant.approve(action)
    await tenant.report(requireStatus(await tenant.claim(action), 'authorized', 'An approved call'))
    return 'A call was held, approved and then released.'
  },
  remedy: READ_THE_LOG,
}

export const replayed: Check = {
  name: 'replay',
  needs: ['allow'],
  async run({ tenant }) {
    const key = randomUUID()
    const first = await tenant.report(await tenant.call(TOOLS.allowed, key))
    const again = await tenant.call(TOOLS.allowed, key)
    if (again.id !== first.id) {
      const remedy = 'A retry would run a tool twice. Have whatever stands before the gateway pass on Idempotency-Key.'
      throw new Fault('One idempotency key released two calls.', remedy)
    }
    requireStatus(again, 'executed', 'A repeated call')
    return 'A repeated idempotency key gave the first answer, and released nothing.'
  },
  remedy: READ_THE_LOG,
}

export const stopped: Check = {
  name: 'stop',
  needs: ['allow'],
  async run({ tenant, signal }) {
    await tenant.report(requireStatus(await tenant.call(TOOLS.stopped), 'authorized', 'A call before the stop'))
    await tenant.admin.send('PUT', `/v1/stops/tools/${TOOLS.stopped}`)
    await sleep(LEASE_MS, undefined, { signal })
    const calls = await Promise.all(Array.from({ length: CALLS_AFTER_STOP }, () => tenant.call(TOOLS.stopped)))
    const missed = calls.filter(({ refusal }) => refusal?.by !== 'stop').length
    const when = `${LEASE_MS / SECOND} s after a stop`
    if (missed > 0) throw new Fault(`${missed} of ${calls.length} calls were not stopped, ${when}.`, WRONG_ANSWER)
    return `All ${calls.length} calls were refused, ${when}.`
  },
  remedy: READ_THE_LOG,
}

async function medianMs(request: () => Promise<unknown>): Promise<number> {
  const times: number[] = []
  while (times.length < TIMED_CALLS) {
    const start = performance.now()
    await request()
    times.push(performance.now() - start)
  }
  return Math.round(times.sort((a, b) => a - b)[TIMED_CALLS >> 1] as number)
}

export const latency: Check = {
  name: 'latency',
  needs: ['allow'],
  async run({ gateway, tenant, maxLatency }) {
    const network = await medianMs(() => gateway.send('GET', '/healthz'))
    const decision = await medianMs(() => tenant.call(TOOLS.allowed))
    const seen = `A decision takes ${decision} ms, and a request that does nothing ${network} ms (medians of ${TIMED_CALLS}).`
    if (decision - network > maxLatency) throw new Fault(`${seen} The difference is over ${maxLatency} ms.`)
    return seen
  },
  remedy:
    'Run this again from where your agents run, and look at cloudflarestatus.com for Durable Objects. ' +
    'If you can live with this time, raise --max-latency.',
}
