// Standard Webhooks (standardwebhooks.com), with symmetric `v1` signatures.
import { hexToBytes } from '@noble/hashes/utils.js'
import { base64 } from '@scure/base'
import { webhookKey } from '../core/config/webhooks.ts'
import { createMac } from '../core/crypto/mac.ts'
import { DAY, SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { type WebhookNotice, webhookDestination } from '../gate/notices.ts'
import type { Env } from '../platform/env.ts'
import { log } from '../platform/log.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import { checkedFetch } from './egress.ts'

const TIMEOUT_MS = 15 * SECOND
const GIVE_UP_AFTER_MS = 3 * DAY
const GONE = 410

/** Resolves once the event needs no more attempts: it was taken, its endpoint is gone, or it is too old. */
export async function sendWebhook(
  env: Env,
  tenant: LeasedTenant,
  destination: string,
  notice: WebhookNotice,
): Promise<void> {
  const webhook = tenant.config.webhooks.find(({ url }) => webhookDestination(url) === destination)
  if (!webhook) return
  const { id, type, timestamp, data } = notice
  if (Date.now() - Date.parse(timestamp) > GIVE_UP_AFTER_MS) {
    log('warn', 'egret.webhook.abandoned', { 'egret.tenant.id': tenant.id, 'egret.destination': destination })
    return
  }
  const key = webhookKey(tenant.secret(webhook.secret))
  if (!key) throw new EgretError('unprocessable', 'webhook_secret_invalid', 'The secret is missing, or is not base64.')

  const body = JSON.stringify({ type, timestamp, data: { ...data, tenant: tenant.slug } })
  const sentAt = String(Math.floor(Date.now() / SECOND))
  const signature = base64.encode(hexToBytes(createMac(key)(`${id}.${sentAt}.${body}`)))
  const response = await checkedFetch(env, webhook.url, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': sentAt,
      'webhook-signature': `v1,${signature}`,
    },
    body,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  })
  await response.body?.cancel()
  if (response.ok || response.status === GONE) return
  throw new EgretError('unavailable', `http_${response.status}`, 'The endpoint did not take the event.')
}
