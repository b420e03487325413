// Delivers messages to a server of the tenant's. What that server asks for holds for all of the tenant's sessions, so
// it is kept in the Activity object.
import { DAY, SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { within } from '../core/timeout.ts'
import type { Confirmation, OutboxMessage } from '../gate/journal/message.ts'
import { type EndpointNotice, WEBHOOK_PREFIX } from '../gate/notices.ts'
import { activityOf } from '../objects/activity.ts'
import { EndpointRefusal } from '../outbound/endpoint.ts'
import { isDisabled } from '../platform/activity/delivery-health.ts'
import type { Env } from '../platform/env.ts'
import { log } from '../platform/log.ts'
import { LEASE_MS } from '../tenancy/lease.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { tenantById } from '../tenancy/tenants.ts'
import { receiverOf } from './receivers.ts'
import { deliverEach, deliverTogether } from './refusals.ts'

type Message = OutboxMessage<EndpointNotice>

/** Delivery goes on without the Activity object where it takes longer than this. */
const ACTIVITY_WAIT_MS = SECOND
const GIVE_UP_AFTER_MS = 3 * DAY
const GONE = 410

export function isBatched({ notices }: OutboxMessage): boolean {
  return (notices[0]?.notice as EndpointNotice | undefined)?.batch === true
}

function briefly<T>(request: Promise<T>): Promise<T | undefined> {
  return within(ACTIVITY_WAIT_MS, request).catch(() => undefined)
}

function ageOf({ timestamp }: EndpointNotice): number {
  return Date.now() - Date.parse(timestamp)
}

/** The messages are of one tenant and destination. There are several only where they are batched. */
export async function deliverToEndpoint(env: Env, waitUntil: WaitUntil, messages: Message[]): Promise<Confirmation[]> {
  const first = messages[0] as Message
  const { tenant: id, destination } = first
  const attributes = { 'egret.tenant.id': id, 'egret.destination': destination }
  const activity = activityOf(env, id)
  let endpoint = await briefly(activity.endpoint(destination))
  const retryAt = endpoint?.paused_until ?? 0
  if (retryAt > Date.now()) return messages.map(({ from }) => ({ destination, from, to: from, failed: true, retryAt }))

  const send = async (notices: EndpointNotice[]): Promise<void> => {
    const tenant = await tenantById(env, id, { waitUntil })
    const receiver = receiverOf(env, tenant, destination)
    // This isolate's lease may be older than the change that added the destination.
    if (!receiver && notices.some((notice) => ageOf(notice) < LEASE_MS)) throw destinationUnknown()
    if (!receiver || isDisabled(endpoint, tenant.version)) return
    const live = notices.filter((notice) => ageOf(notice) <= GIVE_UP_AFTER_MS)
    if (live.length < notices.length) log('warn', 'egret.webhook.abandoned', attributes)
    if (live.length === 0) return
    try {
      for (const request of receiver.takesBatches ? [live] : live.map((notice) => [notice]))
        await receiver.send(request)
    } catch (error) {
      if (!(error instanceof EndpointRefusal)) throw error
      const isGone = error.status === GONE && destination.startsWith(WEBHOOK_PREFIX)
      if (!isGone && error.until === null) throw error
      endpoint = {
        destination,
        gone_at_version: isGone ? tenant.version : null,
        paused_until: isGone ? null : error.until,
      }
      await briefly(activity.noteEndpoint(endpoint))
      if (!isGone) throw error
      log('warn', 'egret.webhook.disabled', attributes)
    }
  }
  const confirmations = isBatched(first)
    ? await deliverTogether(messages, send)
    : [await deliverEach(first, (notice) => send([notice]))]
  return confirmations.map((one) => (one.failed ? { ...one, retryAt: endpoint?.paused_until ?? undefined } : one))
}

function destinationUnknown(): EgretError {
  return new EgretError('unavailable', 'destination_unknown', 'The destination has just been added or removed.')
}
