// The destinations of notices, besides the log and the remote authority.
import type { Webhook, WebhookEventType } from '../core/config/webhooks.ts'
import { hashText } from '../core/crypto/hash.ts'
import { isoTime } from '../core/duration.ts'
import { randomId } from '../core/ids.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { Notices } from './journal/store.ts'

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
