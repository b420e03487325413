import { base64nopad } from '@scure/base'
import * as z from 'zod'
import { EVENT_NAMES, type EventName } from '../events.ts'
import { matchesPattern } from '../policy/patterns.ts'
import { endpointHeaders, endpointUrl } from './endpoint.ts'
import { identifier, secretRef } from './fields.ts'

const MAX_WEBHOOKS = 16
const MAX_EVENT_PATTERNS = 100

const FORMATS = ['standard', 'slack', 'teams', 'splunk', 'datadog'] as const
export type WebhookFormat = (typeof FORMATS)[number]

/** Receivers were written against these five, so a new kind of event must be asked for. */
const CALL_EVENTS: EventName[] = [
  'approval.requested',
  'approval.decided',
  'action.ended',
  'budget.exceeded',
  'breaker.opened',
]

const DEFAULTS: Record<WebhookFormat, { events: string[]; batch: boolean }> = {
  standard: { events: CALL_EVENTS, batch: false },
  slack: { events: ['approval.requested'], batch: false },
  teams: { events: ['approval.requested'], batch: false },
  splunk: { events: ['*'], batch: true },
  datadog: { events: ['*'], batch: true },
}

const eventPattern = z
  .string()
  .max(100)
  .refine(
    (pattern) => EVENT_NAMES.some((name) => matchesPattern(pattern, name)),
    `matches no event. The events are ${EVENT_NAMES.join(', ')}`,
  )
  .meta({ examples: EVENT_NAMES })

const webhookSchema = z
  .strictObject({
    url: z
      .union([endpointUrl, secretRef], 'must be an https URL, or { secret: NAME }')
      .describe("Where events are posted. A URL that is itself a credential, as Slack's is, belongs in a secret."),
    format: z
      .enum(FORMATS)
      .default('standard')
      .describe('Standard Webhooks, a notice for people in Slack or Teams, or what Splunk or Datadog takes as a log.'),
    events: z
      .array(eventPattern)
      .min(1)
      // Release 1 took any number of repeats.
      .refine((events) => new Set(events).size <= MAX_EVENT_PATTERNS, `must have at most ${MAX_EVENT_PATTERNS} entries`)
      .optional()
      .describe(
        `Names of events, in which * is any run of characters. By default all for splunk and datadog, approval.requested for slack and teams, and otherwise ${CALL_EVENTS.join(', ')}.`,
      ),
    secret: identifier
      .optional()
      .describe('The name of the tenant secret that signs each delivery. The standard format needs it, or headers.'),
    previous_secret: identifier
      .optional()
      .describe('While the secret is being rotated, the name of the old one. Each delivery is then signed with both.'),
    headers: endpointHeaders,
    batch: z
      .boolean()
      .optional()
      .describe('Sends events that come together in one request. By default, only for splunk and datadog.'),
    include: z
      .array(z.enum(['principal', 'approvers']))
      .default([])
      .describe("Adds to a call's events whom it is for, and who may answer it and who has. No erasure reaches them."),
  })
  .superRefine(({ format, secret, previous_secret, headers, batch }, context) => {
    const fault = (field: string, message: string): void => context.addIssue({ code: 'custom', path: [field], message })
    const needsSecret = previous_secret !== undefined || (format === 'standard' && Object.keys(headers).length === 0)
    if (secret === undefined && needsSecret)
      fault('secret', 'is required, so that the receiver can tell who sent an event')
    if (batch && (format === 'slack' || format === 'teams')) fault('batch', `does not apply to the ${format} format`)
  })
  .transform(({ events, batch, ...webhook }) => {
    const defaults = DEFAULTS[webhook.format]
    return { ...webhook, events: [...new Set(events ?? defaults.events)], batch: batch ?? defaults.batch }
  })

/** What tells one of a tenant's webhooks from another. */
export function webhookAddress({ url }: Pick<Webhook, 'url'>): string {
  return typeof url === 'string' ? url : `secret:${url.secret}`
}

export const webhooksSchema = z
  .array(webhookSchema)
  .max(MAX_WEBHOOKS)
  .superRefine((webhooks, context) => {
    const addresses = webhooks.map(webhookAddress)
    for (const [index, address] of addresses.entries()) {
      if (addresses.indexOf(address) === index) continue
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
  return new Set(
    webhooks.flatMap(({ secret, previous_secret }) => [secret, previous_secret].flatMap((name) => name ?? [])),
  )
}

export type Webhook = z.output<typeof webhookSchema>
