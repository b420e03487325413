// Finds and masks secrets and personal data in a JSON value. Time is linear in the value's size.
import { isExactNumber, scalarText } from '../json/exact.ts'
import { SENSITIVE_KINDS, type SensitiveCounts, type SensitiveKind } from './kinds.ts'
import { nameWords } from './labels.ts'
import { rewrite } from './rewrite.ts'
import { type KindSpan, scan } from './scan.ts'

/** One sensitive value. It holds user text, so only its kind may be logged. */
export interface Sensitive {
  kind: SensitiveKind
  /** As it was written. */
  text: string
  /** The nearest member name above it. */
  key: string
  /** Only a name gives it away, as in `{ password: 'hunter2' }`: a login has that too. Otherwise its format does. */
  byName: boolean
}

export interface Masked<T> {
  value: T
  counts: SensitiveCounts
}

/** No kind is written with fewer digits. */
const SMALLEST_NUMBER = 1_000_000

/** An image or a file in base64, which a chance match would corrupt. */
function isBinary(text: string, key: string): boolean {
  return (key === 'data' || key === 'blob') && text.length > 1024 && !/[^A-Za-z\d+/=]/.test(text)
}

function spansIn(leaf: string | number, key: string, kinds: readonly SensitiveKind[]): KindSpan[] {
  if (isExactNumber(leaf)) return /^\d+$/.test(scalarText(leaf)) ? scan(scalarText(leaf), nameWords(key), kinds) : []
  if (typeof leaf === 'string') {
    return leaf.length < 4 || isBinary(leaf, key) ? [] : scan(leaf, key && nameWords(key), kinds)
  }
  return Number.isInteger(leaf) && leaf >= SMALLEST_NUMBER ? scan(String(leaf), nameWords(key), kinds) : []
}

/**
 * The sensitive values at any depth of a JSON value: in strings, numbers and member names. Ask only for the kinds that
 * you need, since each costs a pass over the text.
 *
 * @example
 * findSensitive({ body: 'Pay with 4242 4242 4242 4242' }, ['card'])
 * // [{ kind: 'card', text: '4242 4242 4242 4242', key: 'body', byName: false }]
 */
export function findSensitive(value: unknown, kinds: readonly SensitiveKind[] = SENSITIVE_KINDS): Sensitive[] {
  const found: Sensitive[] = []
  if (kinds.length === 0) return found
  rewrite(value, (leaf, key) => {
    // Each kind is looked for alone, so that a card inside a secret is still a card.
    for (const kind of kinds) {
      for (const { start, end, byName = false } of spansIn(leaf, key, [kind])) {
        found.push({ kind, text: scalarText(leaf).slice(start, end), key, byName })
      }
    }
    return leaf
  })
  return found
}

/** Whether a span is a bare number in JSON that is written as text. */
function isJsonNumber(text: string, { start, end }: KindSpan): boolean {
  const around = `${text.slice(Math.max(0, start - 4), start)}\0${text.slice(end, end + 1)}`
  return /": ?\0[,}\s]$/.test(around) && /^\d+$/.test(text.slice(start, end))
}

/**
 * A copy with `[redacted:card]` and the like in place of each sensitive value. Types are kept, so a number becomes 0.
 * With nothing to mask, the value itself comes back.
 *
 * @example
 * maskSensitive({ note: 'Mail ann@example.com' }, ['email'])
 * // { value: { note: 'Mail [redacted:email]' }, counts: { email: 1 } }
 */
export function maskSensitive<T>(value: T, kinds: readonly SensitiveKind[]): Masked<T> {
  const counts: SensitiveCounts = {}
  if (kinds.length === 0) return { value, counts }
  const masked = rewrite(value, (leaf, key) => {
    const spans = spansIn(leaf, key, kinds)
    if (spans.length === 0) return leaf
    for (const { kind } of spans) counts[kind] = (counts[kind] ?? 0) + 1
    if (typeof leaf === 'number' || isExactNumber(leaf)) return 0
    let text = ''
    let from = 0
    for (const span of spans) {
      const mask = `[redacted:${span.kind}]`
      text += leaf.slice(from, span.start) + (isJsonNumber(leaf, span) ? `"${mask}"` : mask)
      from = span.end
    }
    return text + leaf.slice(from)
  })
  return { value: masked as T, counts }
}
