// Adds people's names to events as they are sent. Notices hold none, since no erasure reaches a notice or a queue.
import type { Webhook } from '../core/config/webhooks.ts'
import { parseActionId } from '../core/ids.ts'
import { isJsonObject, type JsonObject } from '../core/json/value.ts'
import type { ActionFacts } from '../gate/calls/show.ts'
import type { EventNotice } from '../gate/notices.ts'
import { sessionOf } from '../objects/session.ts'
import type { Env } from '../platform/env.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'

export async function withPeople(
  env: Env,
  tenant: LeasedTenant,
  include: Webhook['include'],
  notices: readonly EventNotice[],
): Promise<readonly EventNotice[]> {
  if (include.length === 0) return notices
  const places = [...new Set(notices.map(({ data }) => String(data.id)))].flatMap((id) => parseActionId(id) ?? [])
  const reads = Array.from(
    Map.groupBy(places, ({ locator }) => locator),
    ([locator, own]) => sessionOf(env, tenant, locator).describe(own.map(({ position }) => position)),
  )
  const known = new Map((await Promise.all(reads)).flat().map((facts) => [facts.action.id, facts]))
  return notices.map((notice) => {
    const facts = known.get(String(notice.data.id))
    return facts ? { ...notice, data: { ...notice.data, ...peopleOf(facts, include, notice) } } : notice
  })
}

function peopleOf({ action, terms }: ActionFacts, include: Webhook['include'], event: EventNotice): JsonObject {
  const { approval } = event.data
  const named = terms?.requirements.flatMap(({ approvers = [] }) => approvers)
  // A late event must describe the action as it was when the event happened.
  const votes = action.approval?.votes
    .filter(({ at }) => at <= event.timestamp)
    .map(({ decision, at, approver }) => ({ decision, at, approver }))
  return {
    ...(include.includes('principal') && { principal: action.principal }),
    ...(include.includes('approvers') &&
      isJsonObject(approval) && { approval: { ...approval, approvers: [...new Set(named)], votes } }),
  }
}
