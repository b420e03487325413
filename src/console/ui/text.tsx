// Others' text stays text, and hides nothing: whatever a screen would not draw is written as its code point.
import { html, raw } from 'hono/html'
import type { JSX } from 'hono/jsx/jsx-runtime'

export type Html = JSX.Element

/** Controls, formatting, odd spaces, and letters and signs that draw as blanks. Not a space, a tab or a line's end. */
const UNSEEN = /(?:(?![ \t\n]|\r\n)[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc]){1,64}/gu

/** Chromium stalls on a paragraph with thousands of frames, so later code points stand in plain brackets. */
const MAX_FRAMES = 100

/** The blocks that Unicode gives to scripts which are written from right to left. */
const RTL = String.raw`[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]`
const HAS_RTL = new RegExp(RTL, 'u')
const STARTS_RTL = new RegExp(String.raw`^\P{L}*(?=\p{L})${RTL}`, 'u')
/** Persian joins the parts of a word with U+200C. */
const RTL_WORDS = new RegExp(String.raw`(${RTL}+(?:[ \u200c]${RTL}+)*)`, 'u')
const JSON_STRING = /"([^"\\]*(?:\\.[^"\\]*)*)"/

/** Past this, a value is drawn letter by letter in the order that it is stored. */
const MAX_SET_APART = 5000

const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#39;': "'" }

function codePoint(char: string): string {
  return `U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`
}

export function hasUnseen(text: string): boolean {
  return text.search(UNSEEN) >= 0
}

/** Text to escape, or with `dir` a stretch that is set apart, so that its neighbours keep their places. */
interface Piece {
  text: string
  dir?: 'rtl'
}

/** Sets apart each run of right-to-left words, and leaves the numbers and signs between them in their order. */
function wordsApart(text: string): Piece[] {
  return text.split(RTL_WORDS).map((part, index) => ({ text: part, dir: index % 2 ? 'rtl' : undefined }))
}

/** A line that starts in a right-to-left script is read that way whole, with any Latin words in it. */
function linesApart(text: string): Piece[] {
  if (/^\s*[[{]/.test(text)) return wordsApart(text)
  return text.split(/(\n)/).flatMap((line) => (STARTS_RTL.test(line) ? [{ text: line, dir: 'rtl' }] : wordsApart(line)))
}

function stringsApart(json: string): Piece[] {
  return json
    .split(JSON_STRING)
    .flatMap((part, index) => (index % 2 ? [{ text: '"' }, ...linesApart(part), { text: '"' }] : [{ text: part }]))
}

/** It is one string and not a node for each mark, since a megabyte of arguments can hold 300,000 of them. */
function written(given: string, apart: (text: string) => Piece[]): Html {
  const whole = given.replaceAll('\r\n', '\n')
  let frames = 0
  const visible = (text: string): string =>
    String(html`${text}`).replace(UNSEEN, (run) => {
      const points = Array.from(run, codePoint).join(' ')
      return frames++ < MAX_FRAMES ? `<mark>${points}</mark>` : ` [${points}] `
    })
  if (!HAS_RTL.test(whole)) return <bdi>{raw(visible(whole))}</bdi>
  const pieces = apart(whole)
  if (pieces.filter(({ dir }) => dir).length > MAX_SET_APART) return <bdo dir="ltr">{raw(visible(whole))}</bdo>
  const markup = pieces.map(({ text, dir }) => (dir ? `<bdi dir="rtl">${visible(text)}</bdi>` : visible(text)))
  return <bdi dir="ltr">{raw(markup.join(''))}</bdi>
}

export function Text({ children = '' }: { children: string | undefined }): Html {
  return written(children, linesApart)
}

/** JSON text, in which each string keeps its place whichever way it is read. */
export function Json({ children }: { children: string }): Html {
  return written(children, stringsApart)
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
