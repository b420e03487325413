import { base64nopad } from '@scure/base'
import * as z from 'zod'
import { identifier } from './fields.ts'

const WEBHOOK_EVENTS = [
  'approval.requested',
  'approval.decided',
  'action.ended',
  'budget.exceeded',
  'breaker.opened',
] as const
export type WebhookEventType = (typeof WEBHOOK_EVENTS)[number]

const MAX_WEBHOOKS = 16

const webhookSchema = z.strictObject({
  url: z.url({ protocol: /^https?$/, error: 'must be an https URL' }).max(2048),
  events: z
    .array(z.enum(WEBHOOK_EVENTS))
    .min(1)
    .default([...WEBHOOK_EVENTS]),
  secret: identifier.describe('The name of the tenant secret that signs each delivery.'),
  previous_secret: identifier
    .optional()
    .describe('While the secret is being rotated, the name of the old one. Each delivery is then signed with both.'),
})

export const webhooksSchema = z
  .array(webhookSchema)
  .max(MAX_WEBHOOKS)
  .superRefine((webhooks, context) => {
    for (const [index, { url }] of webhooks.entries()) {
      if (webhooks.findIndex((other) => other.url === url) === index) continue
      context.addIssue({ code: 'custom', path: [index, 'url'], message: 'is listed twice; give it one list of events' })
    }
  })

export const WEBHOOK_KEY_FAULT = 'signs webhooks, so it must be base64, after an optional whsec_'

/** The key in a secret that is written as Standard Webhooks has it. Null if it is not. */
export function webhookKey(secret: string | undefined): Uint8Array | null {
  try {
    const key = base64nopad.decode((secret ?? '').trim().replace(/^whsec_|={1,2}$/g, ''))
    return key.length > 0 ? key : null
  } catch {
    return null
  }
}

export function signingSecrets(webhooks: readonly Webhook[]): Set<string> {
  return new Set(webhooks.flatMap(({ secret, previous_secret }) => [secret, previous_secret ?? secret]))
}

export type Webhook = z.output<typeof webhookSchema>
