// RFC 8785, written in pieces, so that a large value can be hashed without its whole text in memory.
import { isExactNumber, plainValue } from '../json/exact.ts'

/** About the most characters that are held before they are passed on. */
const PIECE = 16 * 1024
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what JSON escapes.
const NOT_PLAIN = /["\\\0-\x1f\ud800-\udfff]/

function escaped(text: string): string {
  if (!NOT_PLAIN.test(text)) return text
  if (!text.isWellFormed()) throw new TypeError('A lone surrogate has no RFC 8785 form.')
  return JSON.stringify(text).slice(1, -1)
}

/** What `JSON.stringify` would write for a value: undefined where it would write nothing. */
function dataOf(given: unknown): unknown {
  if (typeof given !== 'object') return typeof given === 'function' || typeof given === 'symbol' ? undefined : given
  const { toJSON } = (given ?? {}) as { toJSON?: unknown }
  const value: unknown = typeof toJSON === 'function' ? toJSON.call(given) : given
  if (value instanceof Number || value instanceof String || value instanceof Boolean) return value.valueOf()
  return typeof value === 'object' ? value : dataOf(value)
}

/** Gives `write` a value's RFC 8785 text in pieces, none of which splits a character. Throws as `canonicalize` does. */
export function writeCanonical(root: unknown, write: (piece: string) => void): void {
  const ancestors: unknown[] = []
  let text = ''
  const flush = (): void => {
    write(text)
    text = ''
  }
  const addString = (value: string): void => {
    let at = 0
    text += '"'
    while (value.length - at > PIECE) {
      const end = at + PIECE + ((value.codePointAt(at + PIECE - 1) ?? 0) > 0xffff ? 1 : 0)
      text += escaped(value.slice(at, end))
      at = end
      flush()
    }
    text += `${escaped(at === 0 ? value : value.slice(at))}"`
  }
  const addMembers = (object: Record<string, unknown>): void => {
    let separator = ''
    // The default order is by UTF-16 code unit, as section 3.2.3 asks.
    for (const name of Object.keys(object).sort()) {
      const member = dataOf(object[name])
      if (member === undefined) continue
      text += separator
      separator = ','
      addString(name)
      text += ':'
      add(member)
    }
  }
  const add = (value: unknown): void => {
    if (isExactNumber(value)) add(plainValue(value))
    else if (typeof value === 'string') addString(value)
    else if (value === null || typeof value === 'boolean' || Number.isFinite(value)) text += value
    else if (typeof value !== 'object' || ancestors.includes(value)) throw new TypeError('The value has no JSON form.')
    else {
      ancestors.push(value)
      if (Array.isArray(value)) {
        text += '['
        for (let at = 0; at < value.length; at++) {
          if (at > 0) text += ','
          add(dataOf(value[at]) ?? null)
        }
        text += ']'
      } else {
        text += '{'
        addMembers(value as Record<string, unknown>)
        text += '}'
      }
      ancestors.pop()
    }
    if (text.length > PIECE) flush()
  }
  add(dataOf(root))
  flush()
}
