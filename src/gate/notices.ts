// What a commit has to tell each destination.
import type { Webhook, WebhookEventType } from '../core/config/webhooks.ts'
import { hashText } from '../core/crypto/hash.ts'
import { isoTime } from '../core/duration.ts'
import { randomId } from '../core/ids.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { Action } from './action.ts'
import { AUTHORITY, stepAuthorityNotices } from './authority/notices.ts'
import { LOG } from './journal/message.ts'
import type { Notices } from './journal/store.ts'
import type { IndexEntry } from './ports.ts'
import type { Step } from './step.ts'
import { approvalOf, refusalOf, summaryOf } from './view.ts'

/** The destination of refunds. Its notices are action ids. */
export const METER = 'meter'
export const WEBHOOK_PREFIX = 'webhook:'

export interface WebhookNotice {
  id: string
  type: WebhookEventType
  timestamp: string
  data: JsonObject
}

/** A URL may hold a token, so a queue message names it by hash. */
export function webhookDestination(url: string): string {
  return WEBHOOK_PREFIX + hashText(url).slice(-16)
}

export function webhookNotices(
  webhooks: readonly Webhook[],
  types: readonly WebhookEventType[],
  at: number,
  data: JsonObject,
): Notices {
  const notices: Notices = {}
  for (const { url, events } of webhooks) {
    const wanted = types.filter((type) => events.includes(type))
    if (wanted.length === 0) continue
    notices[webhookDestination(url)] = wanted.map(
      (type): WebhookNotice => ({ id: randomId('msg'), type, timestamp: isoTime(at), data }),
    )
  }
  return notices
}

export function indexEntry(action: Action, agent: string, version: number): IndexEntry {
  return { ...summaryOf(action, agent), version, door: action.door }
}

export function stepNotices(webhooks: readonly Webhook[], agent: string, step: Step, version: number): Notices {
  const { action } = step
  const authorityNotices = stepAuthorityNotices(step, version)
  return {
    [LOG]: [indexEntry(action, agent, version)],
    ...(authorityNotices.length > 0 && { [AUTHORITY]: authorityNotices }),
    ...(step.refund && { [METER]: [action.id] }),
    ...(webhooks.length > 0 && webhookNotices(webhooks, step.events, step.at, eventData(action, agent))),
  }
}

/** No arguments, results, principals or approvers: a receiver that needs them asks the API with its own key. */
function eventData(action: Action, agent: string): JsonObject {
  const approval = approvalOf(action, false)
  return {
    ...summaryOf(action, agent),
    refusal: refusalOf(action),
    approval: approval && { ...approval, votes: undefined },
  }
}
