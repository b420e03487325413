// What a transition has to tell each destination.
import type { TenantConfig } from '../../core/config/tenant-file.ts'
import { isoTime } from '../../core/duration.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { AUTHORITY, authorityNotices } from '../authority/notices.ts'
import { LOG } from '../journal/message.ts'
import type { Notices } from '../journal/store.ts'
import { eventNotices, METER, OTLP, SLACK, type SlackNotice } from '../notices.ts'
import type { IndexEntry } from '../ports.ts'
import type { Action } from './action.ts'
import type { Transition } from './events.ts'
import { findingsOf } from './findings.ts'
import { callSpan, isTraced, spanNotice } from './trace.ts'
import { approvalOf, readBackOf, refusalOf, summaryOf } from './view.ts'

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
export function noticesOf(config: TenantConfig, agent: string, change: Transition, last: number): Notices {
  const { action, at } = change
  const forSlack: SlackNotice | undefined = config.slack && action.hold && { timestamp: isoTime(at), action: action.id }
  const hasEnded = change.records.some(({ entry }) => entry.type === 'outcome')
  const forAuthority = authorityNotices(change, last)
  return {
    [LOG]: [indexEntry(action, agent, last)],
    ...(forAuthority.length > 0 && { [AUTHORITY]: forAuthority }),
    ...(change.refund && { [METER]: [action.id] }),
    ...(forSlack && { [SLACK]: [forSlack] }),
    ...(hasEnded && isTraced({ config }) && { [OTLP.traces]: [spanNotice(action, agent, at)] }),
    ...((config.webhooks.length > 0 || config.telemetry) && eventsOf(config, agent, change)),
  }
}

function eventsOf(config: TenantConfig, agent: string, change: Transition): Notices {
  const { action, at } = change
  const data = eventData(action, agent)
  const events = [...change.webhooks, ...findingsOf(change)].map((type) => ({ type, data }))
  return eventNotices(config, events, at, isTraced({ config }) ? callSpan(action) : undefined)
}

/** No arguments, results or names. Delivery adds the names that a webhook asks for. */
function eventData(action: Action, agent: string): JsonObject {
  const approval = approvalOf(action, false)
  return {
    ...summaryOf(action, agent),
    refusal: refusalOf(action),
    read_back: readBackOf(action),
    approval: approval && { ...approval, votes: undefined },
  }
}
