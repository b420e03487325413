// Delivers one message to a destination other than the log.
import { SECOND } from '../core/duration.ts'
import { within } from '../core/timeout.ts'
import { AUTHORITY, type AuthorityNotice } from '../gate/authority/notices.ts'
import { type Confirmation, INDEX, type OutboxMessage } from '../gate/journal/message.ts'
import { METER, WEBHOOK_PREFIX, type WebhookNotice } from '../gate/notices.ts'
import type { IndexEntry } from '../gate/ports.ts'
import { activityOf } from '../objects/activity.ts'
import { meterOf } from '../objects/meter.ts'
import { sessionOf } from '../objects/session.ts'
import { deliverAuthorityNotice } from '../outbound/authority/deliver.ts'
import { sendWebhook } from '../outbound/webhook.ts'
import { isDisabled } from '../platform/activity/delivery-health.ts'
import type { Env } from '../platform/env.ts'
import { log, logError } from '../platform/log.ts'
import { isTenantNotFound } from '../tenancy/lease.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { tenantById } from '../tenancy/tenants.ts'
import { follow } from './followers.ts'
import { deliverNotices } from './notices.ts'

/** Webhooks go on without the Activity object where it takes longer than this. */
const ACTIVITY_WAIT_MS = SECOND

export async function deliverOutbound(env: Env, waitUntil: WaitUntil, message: OutboxMessage): Promise<Confirmation> {
  const { tenant: id, destination, chain } = message
  if (destination.startsWith(WEBHOOK_PREFIX))
    return deliverWebhooks(env, waitUntil, message as OutboxMessage<WebhookNotice>)
  if (destination === INDEX) {
    const notice = message.notices.map(({ notice }) => notice as IndexEntry)
    const whole = { ...message, notices: [{ position: message.from, notice }] }
    return deliverEach(whole, (entries) => follow(env, waitUntil, id, entries))
  }
  return deliverEach(message, async (notice) => {
    if (destination === METER) return meterOf(env, id).refund(notice as string)
    if (destination !== AUTHORITY) throw new Error('This release knows no such destination.')
    const tenant = await tenantById(env, id, { waitUntil })
    return deliverAuthorityNotice(env, tenant, notice as AuthorityNotice, sessionOf(env, tenant, chain).prepareNotice)
  })
}

/** What an endpoint asks for holds for all of the tenant's sessions, so it is kept in the Activity object. */
async function deliverWebhooks(
  env: Env,
  waitUntil: WaitUntil,
  message: OutboxMessage<WebhookNotice>,
): Promise<Confirmation> {
  const { tenant: id, destination, from } = message
  const activity = activityOf(env, id)
  const briefly = <T>(request: Promise<T>): Promise<T | undefined> =>
    within(ACTIVITY_WAIT_MS, request).catch(() => undefined)
  let endpoint = await briefly(activity.endpoint(destination))
  const pausedUntil = endpoint?.paused_until ?? 0
  if (pausedUntil > Date.now()) return { destination, from, to: from, failed: true, retryAt: pausedUntil }

  const confirmation = await deliverEach(message, async (notice) => {
    const tenant = await tenantById(env, id, { waitUntil })
    if (isDisabled(endpoint, tenant.version)) return
    const answer = await sendWebhook(env, tenant, destination, notice)
    if (answer.kind === 'done') return
    endpoint =
      answer.kind === 'gone'
        ? { destination, gone_at_version: tenant.version, paused_until: null }
        : { destination, gone_at_version: null, paused_until: answer.until }
    await briefly(activity.noteEndpoint(endpoint))
    if (answer.kind === 'busy') throw answer.error
    log('warn', 'egret.webhook.disabled', { 'egret.tenant.id': id, 'egret.destination': destination })
  })
  return confirmation.failed ? { ...confirmation, retryAt: endpoint?.paused_until ?? undefined } : confirmation
}

/** A deleted tenant's notices count as delivered, so that its chains stop sending. */
function deliverEach<Notice>(
  message: OutboxMessage<Notice>,
  deliver: (notice: Notice) => Promise<void>,
): Promise<Confirmation> {
  const refused = (error: unknown): void => {
    if (isTenantNotFound(error)) return
    const attributes = { 'egret.tenant.id': message.tenant, 'egret.destination': message.destination }
    logError('egret.delivery.refused', error, attributes)
    throw error
  }
  return deliverNotices(message, (notice) => deliver(notice).catch(refused), Date.now)
}
