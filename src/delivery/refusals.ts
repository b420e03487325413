// Turns attempts into confirmations, and logs those that fail.
import type { Confirmation, OutboxMessage } from '../gate/journal/message.ts'
import { logError } from '../platform/log.ts'
import { isTenantNotFound } from '../tenancy/lease.ts'
import { deliverNotices } from './notices.ts'

/** A deleted tenant's notices count as delivered, so that its chains stop sending. */
function refused({ tenant, destination }: OutboxMessage, error: unknown): void {
  if (isTenantNotFound(error)) return
  logError('egret.delivery.refused', error, { 'egret.tenant.id': tenant, 'egret.destination': destination })
  throw error
}

export function deliverEach<Notice>(
  message: OutboxMessage<Notice>,
  deliver: (notice: Notice) => Promise<void>,
): Promise<Confirmation> {
  return deliverNotices(message, (notice) => deliver(notice).catch((error) => refused(message, error)), Date.now)
}

/** All of the messages' notices are delivered, or none counts as delivered. */
export async function deliverTogether<Notice>(
  messages: readonly OutboxMessage<Notice>[],
  deliver: (notices: Notice[]) => Promise<void>,
): Promise<Confirmation[]> {
  try {
    const all = messages.flatMap(({ notices }) => notices.map(({ notice }) => notice))
    await deliver(all).catch((error) => refused(messages[0] as OutboxMessage, error))
    return messages.map(({ destination, from, to }) => ({ destination, from, to }))
  } catch {
    return messages.map(({ destination, from }) => ({ destination, from, to: from, failed: true }))
  }
}
