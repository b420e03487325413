// For JSON that may not be refused: rewrites what `parseJson` would refuse into what it takes.
import { exactNumber, isBeyondDouble } from './exact.ts'
import { closingQuote } from './parse.ts'

/** An escaped backslash, a surrogate pair or, captured, half of one. */
const ESCAPES = /\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(\\ud[89a-f][\da-f]{2})/gi
/** Python's `json.dumps` writes the two words as numbers. */
const NUMBER = /-?(?:\d+(\.\d+)?([eE][+-]?\d+)?|Infinity)|NaN/y

/** Half of a surrogate pair becomes U+FFFD. */
export function mendSurrogates(text: string): string {
  return text.replace(ESCAPES, (whole, half?: string) => (half ? '\\ufffd' : whole))
}

/**
 * Mends surrogates, and writes as a string each number that a double would change and each value that lies deeper
 * than `maxDepth`. No text is dropped, so the addresses in it can still be found. It makes one pass, with no recursion.
 * With `exact`, such a number becomes an exact number, which only `JSON.parse` will take.
 */
export function mendJson(given: string, maxDepth: number, numbers?: 'exact'): string {
  const text = mendSurrogates(given)
  const parts: string[] = []
  let copied = 0
  const quote = (start: number, end: number, as: (written: string) => string = String): void => {
    parts.push(text.slice(copied, start), JSON.stringify(as(text.slice(start, end))))
    copied = end
  }
  let depth = 0
  let tooDeepFrom = 0
  for (let at = 0; at < text.length; at++) {
    const char = text.charAt(at)
    if (char === '"') {
      at = closingQuote(text, at)
      if (at < 0) break
    } else if (char === '{' || char === '[') {
      if (depth++ === maxDepth) tooDeepFrom = at
    } else if (char === '}' || char === ']') {
      if (--depth === maxDepth) quote(tooDeepFrom, at + 1)
    } else if (depth <= maxDepth && '-0123456789IN'.includes(char)) {
      NUMBER.lastIndex = at
      const match = NUMBER.exec(text)
      if (!match) continue
      if (numbers === 'exact' && isBeyondDouble(match[0])) quote(at, NUMBER.lastIndex, exactNumber)
      else if (!isKeptExactly(match)) quote(at, NUMBER.lastIndex)
      at = NUMBER.lastIndex - 1
    }
  }
  return parts.join('') + text.slice(copied)
}

function isKeptExactly([token, fraction, exponent]: RegExpExecArray): boolean {
  const value = Number(token)
  if (!Number.isFinite(value)) return false
  return fraction !== undefined || exponent !== undefined || Number.isSafeInteger(value) || `${value}` === token
}
