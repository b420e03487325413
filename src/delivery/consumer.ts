// The Worker's queue handler. A message is only ever a copy, so losing one costs time and nothing else.
import { SECOND } from '../core/duration.ts'
import { within } from '../core/timeout.ts'
import { PROBE } from '../core/wire/diagnostics.ts'
import { LOG, type OutboxMessage } from '../gate/journal/message.ts'
import type { IndexEntry } from '../gate/ports.ts'
import { activityOf } from '../objects/activity.ts'
import { ledgerOf } from '../objects/ledger.ts'
import type { Env } from '../platform/env.ts'
import { logError } from '../platform/log.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { confirm } from './confirm.ts'
import { dispatch } from './dispatcher.ts'
import { follow } from './followers.ts'
import { deliverToLog, type LogPorts } from './log.ts'

/** How long the log's confirmation waits for the index and the deeds, which saves them a delivery of their own. */
const FOLLOW_WAIT_MS = SECOND
/** A deployment may name its queues as it likes, but for this ending. */
const DEAD_LETTER_SUFFIX = '-dead'

export async function consume(batch: MessageBatch<OutboxMessage>, env: Env, context: ExecutionContext): Promise<void> {
  const waitUntil: WaitUntil = (work) => context.waitUntil(work)
  const groups = Map.groupBy(batch.messages, ({ body }) => `${body.tenant} ${body.destination}`)
  // Groups succeed and fail alone, so one tenant or destination holds up no other.
  const deliveries = Array.from(groups.values(), async (received) => {
    const messages = received.map(({ body }) => body)
    const { tenant, destination } = messages[0] as OutboxMessage
    try {
      if (batch.queue.endsWith(DEAD_LETTER_SUFFIX)) {
        await activityOf(env, tenant).noteDeadLetters(destination, messages.length)
      } else if (destination === PROBE) {
        for (const queued of received) queued.retry()
      } else if (destination === LOG) {
        const early = await deliverToLog(logPorts(env, waitUntil), tenant, messages as OutboxMessage<IndexEntry>[])
        // Queues keep no order. One retry usually finds the gap filled, and the chain's own resend always does.
        for (const queued of received) {
          if (queued.attempts === 1 && early.includes(queued.body)) queued.retry({ delaySeconds: 1 })
        }
      } else {
        await dispatch(env, messages)
      }
    } catch (error) {
      logError('egret.delivery.failed', error, { 'egret.tenant.id': tenant, 'egret.destination': destination })
      for (const queued of received) queued.retry({ delaySeconds: 1 })
    }
  })
  await Promise.all(deliveries)
}

function logPorts(env: Env, waitUntil: WaitUntil): LogPorts {
  return {
    append: (tenant, ranges) => ledgerOf(env, tenant).append(ranges),
    async follow(tenant, entries) {
      const followed = follow(env, waitUntil, tenant, entries).then(() => true)
      if (!(await within(FOLLOW_WAIT_MS, followed))) throw new Error('The index or the deeds are slow.')
    },
    confirm: (name, confirmation) => confirm(env, name, confirmation),
  }
}
