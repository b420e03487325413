// The body that each kind of receiver takes.
import type { Webhook, WebhookFormat } from '../core/config/webhooks.ts'
import { SECOND } from '../core/duration.ts'
import { describeEvent } from '../core/events.ts'
import { isJsonObject, type JsonObject } from '../core/json/value.ts'
import { visible } from '../core/visible.ts'
import type { EventNotice } from '../gate/notices.ts'
import { type Fact, factsBlock, headingBlock, LINK_TEXT, linkButton, PLAIN } from './slack/blocks.ts'

type WebhookEvent = Pick<EventNotice, 'id' | 'type' | 'timestamp' | 'data'>

/** Members that say nothing to a person. */
const UNSHOWN = /^(created_at|effect|verdict|public_key|catalogue_(kid|signature))$/

const FORMATS: Record<WebhookFormat, (event: WebhookEvent) => object> = {
  standard: (event) => event,

  splunk: (event) => ({ time: Date.parse(event.timestamp) / SECOND, source: 'egret', sourcetype: '_json', event }),

  datadog(event) {
    const { severity, title } = describeEvent(event.type)
    const ddtags = `tenant:${event.data.tenant}`
    return { ddsource: 'egret', service: 'egret', ddtags, status: severity, message: title, ...event }
  },

  slack(event) {
    const { title, facts, url } = noticeOf(event)
    const link = url === undefined ? [] : [{ type: 'actions', elements: [linkButton(url)] }]
    return { ...PLAIN, text: title, blocks: [headingBlock(title), factsBlock(facts), ...link] }
  },

  // An Adaptive Card, as Teams' Workflows take one. A text run, unlike a text block, is not read as Markdown.
  teams(event) {
    const { title, facts, url } = noticeOf(event)
    const line = (bold: string, rest?: string): object => ({
      type: 'RichTextBlock',
      inlines: [{ type: 'TextRun', text: bold, weight: 'Bolder' }, ...(rest ? [{ type: 'TextRun', text: rest }] : [])],
    })
    const content = {
      $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
      type: 'AdaptiveCard',
      version: '1.2',
      body: [line(title), ...facts.map(([label, value]) => line(`${label}: `, visible(value)))],
      actions: url === undefined ? [] : [{ type: 'Action.OpenUrl', title: LINK_TEXT, url }],
    }
    return { type: 'message', attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', content }] }
  },
}

export function webhookBody({ format, batch }: Webhook, events: readonly WebhookEvent[]): string {
  // A single standard event has its id in the `webhook-id` header.
  const isIdInHeader = format === 'standard' && !batch
  const items = events.map((event) =>
    JSON.stringify(isIdInHeader ? { ...event, id: undefined } : FORMATS[format](event)),
  )
  // Splunk's collector takes objects one after another, and Datadog's always a list.
  return format === 'datadog' || (format === 'standard' && batch) ? `[${items.join(',')}]` : items.join('\n')
}

/** An event as people read it. */
function noticeOf({ type, data }: WebhookEvent): { title: string; facts: Fact[]; url?: string } {
  const { url, approvers, votes } = objectOf(data.approval)
  const answers = Array.isArray(votes) ? votes.map(({ approver, decision }) => `${approver} (${decision}d)`) : []
  const shown = {
    ...data,
    refusal: objectOf(data.refusal).code,
    approvers: Array.isArray(approvers) ? approvers.join(', ') : undefined,
    answers: answers.join(', '),
    actor: Object.values(objectOf(data.actor)).join(' '),
  }
  const facts = Object.entries(shown)
    .filter(([name, value]) => !UNSHOWN.test(name) && typeof (value ?? {}) !== 'object' && value !== '')
    .map(([name, value]): Fact => [name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' '), String(value)])
  return { title: describeEvent(type).title, facts, url: typeof url === 'string' ? url : undefined }
}

function objectOf(value: unknown): JsonObject {
  return isJsonObject(value) ? value : {}
}
