// Others' text stays text, and hides nothing: whatever a screen would not draw is written as its code point.
import { html, raw } from 'hono/html'
import type { JSX } from 'hono/jsx/jsx-runtime'

export type Html = JSX.Element

/** Controls, formatting, odd spaces, and letters and signs that draw as blanks. Not a space, a tab or a line feed. */
const UNSEEN = /(?:(?![ \t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc]){1,64}/gu

/** Chromium stalls on a paragraph with thousands of frames, so later code points stand in plain brackets. */
const MAX_FRAMES = 100

const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#39;': "'" }

function codePoint(char: string): string {
  return `U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`
}

export function hasUnseen(text: string): boolean {
  return text.search(UNSEEN) >= 0
}

/** It is one string and not a node for each mark, since a megabyte of arguments can hold 300,000 of them. */
export function Text({ children }: { children: string | undefined }): Html {
  const escaped = String(html`${children}`)
  let frames = 0
  const visible = escaped.replace(UNSEEN, (run) => {
    const points = Array.from(run, codePoint).join(' ')
    return frames++ < MAX_FRAMES ? `<mark>${points}</mark>` : ` [${points}] `
  })
  return <bdi>{raw(visible)}</bdi>
}

export function Code({ children }: { children: string | undefined }): Html {
  return (
    <code>
      <Text>{children}</Text>
    </code>
  )
}

/** What a browser gives as the `textContent` of markup that was rendered here. */
export function textContent(markup: string): string {
  return markup.replace(/<[^>]*>|&[#\w]+;/g, (found) => ENTITIES[found] ?? '')
}
