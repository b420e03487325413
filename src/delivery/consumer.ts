// The Worker's queue handler. A message is only ever a copy, so losing one costs time and nothing else.
import { TENANT_CHAIN } from '../core/evidence/record.ts'
import { AUTHORITY, type AuthorityNotice } from '../gate/authority/notices.ts'
import type { ChainName } from '../gate/journal/chain.ts'
import { type Confirmation, LOG, type OutboxMessage } from '../gate/journal/message.ts'
import { METER, WEBHOOK_PREFIX, type WebhookNotice } from '../gate/notices.ts'
import type { IndexEntry } from '../gate/ports.ts'
import { activityOf } from '../objects/activity.ts'
import { mintForEndings } from '../objects/deeds/minting.ts'
import { ledgerOf } from '../objects/ledger.ts'
import { meterOf } from '../objects/meter.ts'
import { sessionOf } from '../objects/session.ts'
import { deliverAuthorityNotice } from '../outbound/authority/deliver.ts'
import { sendWebhook } from '../outbound/webhook.ts'
import type { Env } from '../platform/env.ts'
import { logError } from '../platform/log.ts'
import { tenantObject } from '../tenancy/clients.ts'
import { isTenantNotFound } from '../tenancy/lease.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { tenantById } from '../tenancy/tenants.ts'
import { deliverToLog, type LogPorts } from './log.ts'
import { deliverNotices } from './notices.ts'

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
      } else if (destination === LOG) {
        const early = await deliverToLog(logPorts(env, waitUntil), tenant, messages as OutboxMessage<IndexEntry>[])
        // Queues keep no order. One retry usually finds the gap filled, and the chain's own resend always does.
        for (const queued of received) {
          if (queued.attempts === 1 && early.includes(queued.body)) queued.retry({ delaySeconds: 1 })
        }
      } else {
        await Promise.all(messages.map((message) => deliverOutbound(env, waitUntil, message)))
      }
    } catch (error) {
      logError('egret.delivery.failed', error, { 'egret.tenant.id': tenant, 'egret.destination': destination })
      for (const queued of received) queued.retry({ delaySeconds: 1 })
    }
  })
  await Promise.all(deliveries)
}

function confirm(env: Env, { tenant, chain }: ChainName, confirmation: Confirmation): Promise<void> {
  const owner = chain === TENANT_CHAIN ? tenantObject(env, tenant) : sessionOf(env, { id: tenant }, chain)
  return owner.confirm(confirmation)
}

function logPorts(env: Env, waitUntil: WaitUntil): LogPorts {
  return {
    append: (tenant, ranges) => ledgerOf(env, tenant).append(ranges),
    async follow(tenant, entries) {
      await Promise.all([activityOf(env, tenant).note(entries), mintForEndings(env, waitUntil, tenant, entries)])
    },
    confirm: (name, confirmation) => confirm(env, name, confirmation),
  }
}

async function deliverOutbound(env: Env, waitUntil: WaitUntil, message: OutboxMessage): Promise<void> {
  const { tenant: id, destination } = message
  const deliver = async (notice: unknown): Promise<void> => {
    try {
      if (destination === METER) return await meterOf(env, id).refund(notice as string)
      const tenant = await tenantById(env, id, { waitUntil })
      if (destination.startsWith(WEBHOOK_PREFIX))
        return await sendWebhook(env, tenant, destination, notice as WebhookNotice)
      if (destination === AUTHORITY)
        return await deliverAuthorityNotice(
          env,
          tenant,
          notice as AuthorityNotice,
          sessionOf(env, tenant, message.chain).prepareNotice,
        )
      throw new Error('This release knows no such destination.')
    } catch (error) {
      if (isTenantNotFound(error)) return
      logError('egret.delivery.refused', error, { 'egret.tenant.id': id, 'egret.destination': destination })
      throw error
    }
  }
  await confirm(env, message, await deliverNotices(message, deliver, Date.now))
}
