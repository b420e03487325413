// Standard Webhooks (standardwebhooks.com), with symmetric `v1` signatures.
import { hexToBytes } from '@noble/hashes/utils.js'
import { base64 } from '@scure/base'
import { webhookKey } from '../core/config/webhooks.ts'
import { createMac } from '../core/crypto/mac.ts'
import { DAY, HOUR, SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { type WebhookNotice, webhookDestination } from '../gate/notices.ts'
import type { Env } from '../platform/env.ts'
import { log } from '../platform/log.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import { Deadline } from './deadline.ts'
import { checkedFetch } from './egress.ts'

const TIMEOUT_MS = 15 * SECOND
const GIVE_UP_AFTER_MS = 3 * DAY
const GONE = 410
const LONGEST_PAUSE_MS = HOUR

export type WebhookAnswer =
  /** The event needs no more attempts: it was taken, it is too old, or its webhook has been removed. */
  | { kind: 'done' }
  | { kind: 'gone' }
  /** The endpoint refused the event, and asked for no more before `until`. */
  | { kind: 'busy'; until: number; error: EgretError }

/** The time that a `Retry-After` names in seconds or as a date, at most an hour on. Null unless it is still to come. */
export function retryTime(header: string | null, now: number): number | null {
  const text = header?.trim() ?? ''
  const at = /^\d+$/.test(text) ? now + Number(text) * SECOND : Date.parse(text)
  return at > now ? Math.min(at, now + LONGEST_PAUSE_MS) : null
}

/** Makes one attempt. Any failure that is not a `WebhookAnswer` is thrown. */
export async function sendWebhook(
  env: Env,
  tenant: LeasedTenant,
  destination: string,
  notice: WebhookNotice,
): Promise<WebhookAnswer> {
  const webhook = tenant.config.webhooks.find(({ url }) => webhookDestination(url) === destination)
  if (!webhook) return { kind: 'done' }
  const { id, type, timestamp, data } = notice
  if (Date.now() - Date.parse(timestamp) > GIVE_UP_AFTER_MS) {
    log('warn', 'egret.webhook.abandoned', { 'egret.tenant.id': tenant.id, 'egret.destination': destination })
    return { kind: 'done' }
  }
  const key = webhookKey(tenant.secret(webhook.secret))
  if (!key) throw new EgretError('unprocessable', 'webhook_secret_invalid', 'The secret is missing, or is not base64.')

  const body = JSON.stringify({ type, timestamp, data: { ...data, tenant: tenant.slug } })
  const sentAt = String(Math.floor(Date.now() / SECOND))
  const previousKey = webhook.previous_secret === undefined ? null : webhookKey(tenant.secret(webhook.previous_secret))
  const sign = (by: Uint8Array): string => `v1,${base64.encode(hexToBytes(createMac(by)(`${id}.${sentAt}.${body}`)))}`
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': sentAt,
    'webhook-signature': (previousKey ? [key, previousKey] : [key]).map(sign).join(' '),
  }
  const deadline = new Deadline(TIMEOUT_MS, 'timeout')
  const response = await deadline.run(() => checkedFetch(env, webhook.url, { method: 'POST', headers, body, deadline }))
  await response.body?.cancel()
  if (response.ok) return { kind: 'done' }
  if (response.status === GONE) return { kind: 'gone' }
  const error = new EgretError('unavailable', `http_${response.status}`, 'The endpoint did not take the event.')
  const until = retryTime(response.headers.get('retry-after'), Date.now())
  if (until === null) throw error
  return { kind: 'busy', until, error }
}
