// The words that say what a value is: its member's name, or what is written just before it.
import { memoize } from '../policy/patterns.ts'
import type { Span } from './kinds.ts'

const MAX_NAME_LENGTH = 100
const LABEL_REACH = 40

export function wordsOfName(name: string): string {
  return name
    .slice(-MAX_NAME_LENGTH)
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/[^\p{L}\d]+/gu, ' ')
    .trim()
}

const knownWords = memoize((name) => ({ words: wordsOfName(name) }))

/** `cardNumber`, `CARD_NUMBER` and `card-number` all give `card number`. Answers are kept, as names recur. */
export function nameWords(name: string): string {
  return name.length <= MAX_NAME_LENGTH ? knownWords(name).words : wordsOfName(name)
}

/** The words between the previous number or line and `start`. At the start of a text, they follow the member's name. */
export function labelAt(text: string, start: number, name: string): string {
  const before = text.slice(Math.max(0, start - LABEL_REACH), start).trimEnd()
  const words = wordsOfName(before.split(/\n|\d{3}/).at(-1) ?? '')
  return start < LABEL_REACH ? `${name} ${words}`.trim() : words
}

/** The matches of a global pattern that `accepts` takes. */
export function spansOf(text: string, pattern: RegExp, accepts: (match: RegExpExecArray) => boolean): Span[] {
  const spans: Span[] = []
  pattern.lastIndex = 0
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    if (accepts(match)) spans.push({ start: match.index, end: match.index + match[0].length })
  }
  return spans
}
