// The destinations of notices, besides the log and the remote authority.
import type { Signal } from '../core/config/telemetry.ts'
import type { TenantConfig } from '../core/config/tenant-file.ts'
import { type Webhook, webhookAddress } from '../core/config/webhooks.ts'
import { hashText } from '../core/crypto/hash.ts'
import { isoTime } from '../core/duration.ts'
import { randomId } from '../core/ids.ts'
import type { JsonObject } from '../core/json/value.ts'
import { matchesPattern } from '../core/policy/patterns.ts'
import type { Notices } from './journal/store.ts'

/** The destination of refunds. Its notices are action ids. */
export const METER = 'meter'
export const SLACK = 'slack'
export const WEBHOOK_PREFIX = 'webhook:'
/** Each signal is a destination of its own, so a collector that takes only one of them still gets that one. */
export const OTLP: Record<Signal, string> = { traces: 'otlp:traces', logs: 'otlp:logs' }

/** The sections of a tenant file that ask for events. */
export type Subscribers = Pick<TenantConfig, 'webhooks' | 'telemetry'>

/** A notice for a server of the tenant's. */
export interface EndpointNotice {
  timestamp: string
  /** It may share a request with other chains' notices. */
  batch?: true
}

export interface EventNotice extends EndpointNotice {
  id: string
  type: string
  data: JsonObject
  /** For a log record: the span of the call that the event is about. */
  span?: { traceId: string; spanId: string }
}

/** Says only that a held call has changed. What Slack is shown is read from the session when it is sent. */
export interface SlackNotice extends EndpointNotice {
  action: string
}

/** A URL may hold a token, so a queue message names it by hash. */
export function webhookDestination(webhook: Pick<Webhook, 'url'>): string {
  return WEBHOOK_PREFIX + hashText(webhookAddress(webhook)).slice(-16)
}

export function eventNotices(
  { webhooks, telemetry }: Subscribers,
  events: readonly Pick<EventNotice, 'type' | 'data'>[],
  at: number,
  span?: EventNotice['span'],
): Notices {
  const all = events.map((event): EventNotice => ({ id: randomId('msg'), timestamp: isoTime(at), ...event }))
  const notices: Notices = {}
  const address = (destination: string, wanted: EventNotice[], more: Partial<EventNotice>): void => {
    if (wanted.length > 0) notices[destination] = wanted.map((notice) => ({ ...notice, ...more }))
  }
  for (const webhook of webhooks) {
    const wanted = all.filter(({ type }) => webhook.events.some((pattern) => matchesPattern(pattern, type)))
    address(webhookDestination(webhook), wanted, webhook.batch ? { batch: true } : {})
  }
  if (telemetry?.signals.includes('logs')) address(OTLP.logs, all, { batch: true, span })
  return notices
}
