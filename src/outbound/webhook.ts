// Sends events to a webhook. Signatures are those of Standard Webhooks (standardwebhooks.com), symmetric `v1`.
import { hexToBytes } from '@noble/hashes/utils.js'
import { base64 } from '@scure/base'
import { type Webhook, webhookKey } from '../core/config/webhooks.ts'
import { hashText } from '../core/crypto/hash.ts'
import { createMac } from '../core/crypto/mac.ts'
import { SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import type { EventNotice } from '../gate/notices.ts'
import type { Env } from '../platform/env.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import { headersOf, post, secretLine } from './endpoint.ts'
import { webhookBody } from './webhook-formats.ts'

/** Makes one attempt. Only a webhook that takes batches is given more than one event. */
export async function sendWebhook(
  env: Env,
  tenant: LeasedTenant,
  webhook: Webhook,
  notices: readonly EventNotice[],
): Promise<void> {
  const events = notices.map(({ id, type, timestamp, data }) => ({
    id,
    type,
    timestamp,
    data: { ...data, tenant: tenant.slug },
  }))
  const body = webhookBody(webhook, events)
  const ids = events.map(({ id }) => id).join()
  const id = webhook.batch ? `batch_${hashText(ids).slice(-32)}` : ids
  const headers = { ...headersOf(tenant, webhook.headers), ...signatureHeaders(tenant, webhook, id, body) }
  const url = typeof webhook.url === 'string' ? webhook.url : secretLine(tenant, webhook.url.secret)
  await post(env, url, { headers, body })
}

function signatureHeaders(tenant: LeasedTenant, webhook: Webhook, id: string, body: string): Record<string, string> {
  if (webhook.secret === undefined) return {}
  const key = webhookKey(tenant.secret(webhook.secret))
  if (!key) throw new EgretError('unprocessable', 'webhook_secret_invalid', 'The secret is missing, or is not base64.')
  const previousKey = webhook.previous_secret === undefined ? null : webhookKey(tenant.secret(webhook.previous_secret))
  const sentAt = String(Math.floor(Date.now() / SECOND))
  const sign = (by: Uint8Array): string => `v1,${base64.encode(hexToBytes(createMac(by)(`${id}.${sentAt}.${body}`)))}`
  return {
    'webhook-id': id,
    'webhook-timestamp': sentAt,
    'webhook-signature': (previousKey ? [key, previousKey] : [key]).map(sign).join(' '),
  }
}
