// Pieces of a Slack message. Others' words go only in rich text, where Slack reads no mention, link or markup.
import type { Button, RichTextBlock, RichTextText, SectionBlock } from '@slack/types'
import { visible } from '../../core/visible.ts'

export type Fact = [label: string, value: string]

export const LINK_TEXT = 'Open in Egret'

/** Keeps Slack from reading markup in a message's `text`, and from fetching the links that a message holds. */
export const PLAIN = { mrkdwn: false, unfurl_links: false, unfurl_media: false } as const

/** Slack refuses a message of much over 13,000 characters, and arguments need their share of that. */
const MAX_FACT_CHARS = 500

export function headingBlock(text: string): SectionBlock {
  return { type: 'section', text: { type: 'plain_text', text, emoji: false } }
}

export function factsBlock(facts: readonly Fact[]): RichTextBlock {
  const elements = facts.flatMap(([label, value], index): RichTextText[] => [
    { type: 'text', text: `${index > 0 ? '\n' : ''}${label}: `, style: { bold: true } },
    { type: 'text', text: shortened(visible(value)) },
  ])
  return { type: 'rich_text', elements: [{ type: 'rich_text_section', elements }] }
}

export function codeBlock(text: string): RichTextBlock {
  return { type: 'rich_text', elements: [{ type: 'rich_text_preformatted', elements: [{ type: 'text', text }] }] }
}

export function button(id: string, text: string, more: Pick<Button, 'value' | 'style' | 'url'>): Button {
  return { type: 'button', action_id: id, text: { type: 'plain_text', text }, ...more }
}

export function linkButton(url: string): Button {
  return button('open', LINK_TEXT, { url })
}

function shortened(text: string): string {
  return text.length <= MAX_FACT_CHARS ? text : `${text.slice(0, MAX_FACT_CHARS).toWellFormed()}…`
}
