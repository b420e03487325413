// Delivers messages to a destination other than the log.
import { AUTHORITY, type AuthorityNotice } from '../gate/authority/notices.ts'
import { type Confirmation, INDEX, type OutboxMessage } from '../gate/journal/message.ts'
import { type EndpointNotice, METER } from '../gate/notices.ts'
import type { IndexEntry } from '../gate/ports.ts'
import { meterOf } from '../objects/meter.ts'
import { sessionOf } from '../objects/session.ts'
import { deliverAuthorityNotice } from '../outbound/authority/deliver.ts'
import type { Env } from '../platform/env.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { tenantById } from '../tenancy/tenants.ts'
import { deliverToEndpoint } from './endpoint.ts'
import { follow } from './followers.ts'
import { isEndpoint } from './receivers.ts'
import { deliverEach, deliverTogether } from './refusals.ts'

/** Takes one message, or several batched ones of one tenant and destination, and gives a confirmation for each. */
export async function deliverOutbound(
  env: Env,
  waitUntil: WaitUntil,
  messages: OutboxMessage[],
): Promise<Confirmation[]> {
  const message = messages[0] as OutboxMessage
  const { tenant: id, destination, chain } = message
  if (isEndpoint(destination)) return deliverToEndpoint(env, waitUntil, messages as OutboxMessage<EndpointNotice>[])
  if (destination === INDEX) {
    return deliverTogether(messages, (entries) => follow(env, waitUntil, id, entries as IndexEntry[]))
  }
  const confirmation = await deliverEach(message, async (notice) => {
    if (destination === METER) return meterOf(env, id).refund(notice as string)
    if (destination !== AUTHORITY) throw new Error('This release knows no such destination.')
    const tenant = await tenantById(env, id, { waitUntil })
    return deliverAuthorityNotice(env, tenant, notice as AuthorityNotice, sessionOf(env, tenant, chain).prepareNotice)
  })
  return [confirmation]
}
