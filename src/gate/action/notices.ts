// What a transition has to tell each destination.
import type { Webhook } from '../../core/config/webhooks.ts'
import { isoTime } from '../../core/duration.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { AUTHORITY, authorityNotices } from '../authority/notices.ts'
import { LOG } from '../journal/message.ts'
import type { Notices } from '../journal/store.ts'
import { METER, webhookNotices } from '../notices.ts'
import type { IndexEntry } from '../ports.ts'
import type { Action } from './action.ts'
import type { Transition } from './events.ts'
import { approvalOf, refusalOf, summaryOf } from './view.ts'

export function indexEntry(action: Action, agent: string, version: number): IndexEntry {
  const { phase, door, matched, trials } = action
  const expiry = phase.name === 'held' && { expires_at: isoTime(phase.expiresAt) }
  return {
    ...summaryOf(action, agent),
    version,
    door,
    ...expiry,
    ...(matched && { matched }),
    ...(trials && { trials }),
  }
}

/** `last` is the position of the transition's last record. */
export function noticesOf(webhooks: readonly Webhook[], agent: string, change: Transition, last: number): Notices {
  const { action } = change
  const forAuthority = authorityNotices(change, last)
  return {
    [LOG]: [indexEntry(action, agent, last)],
    ...(forAuthority.length > 0 && { [AUTHORITY]: forAuthority }),
    ...(change.refund && { [METER]: [action.id] }),
    ...(webhooks.length > 0 && webhookNotices(webhooks, change.webhooks, change.at, eventData(action, agent))),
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
