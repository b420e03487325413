// A JSON number that a double would change, such as a 19-digit id, is held as a marked string of its digits. A string
// survives structured clone and stored JSON text as it is, so only the code that writes JSON for others has to know.
import { isJsonObject } from './value.ts'

/** Two low surrogates. Input with a lone surrogate is refused or mended, so no text can pass for a number. */
const MARK = '\udfff\udfff'
const WRITTEN_MARK = '"\\udfff\\udfff'
const WRITTEN = /"\\udfff\\udfff(-?\d[\d.eE+-]*)"/g
const LONG_INTEGER = /^-?[1-9]\d{15,307}$/
const LITERAL = /^-?(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/

export type ExactNumber = `${typeof MARK}${string}`

export function exactNumber(literal: string): ExactNumber {
  return `${MARK}${literal}`
}

export function isExactNumber(value: unknown): value is ExactNumber {
  return typeof value === 'string' && value.startsWith(MARK)
}

/** A string, boolean or number as text. An exact number gives its digits. */
export function scalarText(value: unknown): string {
  return isExactNumber(value) ? value.slice(MARK.length) : String(value)
}

/** A number's digits without outer zeros, and how many places come before its point. Null for other text. */
export function significantDigits(literal: string): { digits: string; point: number } | null {
  const [, whole, fraction = '', exponent = '0'] = LITERAL.exec(literal) ?? []
  if (whole === undefined) return null
  const all = whole + fraction
  const first = all.search(/[1-9]/)
  if (first < 0) return { digits: '', point: 0 }
  let end = all.length
  while (all[end - 1] === '0') end--
  return { digits: all.slice(first, end), point: whole.length - first + Number(exponent) }
}

/** Whether the text is a JSON number that a double would change, or an integer beyond 2^53 - 1. */
export function isBeyondDouble(literal: string): boolean {
  const double = Number(literal)
  if (/^-?[1-9]\d*$/.test(literal)) return !Number.isSafeInteger(double)
  if (String(double) === literal) return false
  const written = significantDigits(literal)
  const read = significantDigits(String(double))
  return written !== null && (written.digits !== read?.digits || written.point !== read.point)
}

/**
 * Whether an argument is kept as written. `1250.00` is, since its decimals show an amount's unit. `1250.0` is not,
 * since that is how many languages print any whole double.
 */
export function isKeptInArguments(literal: string): boolean {
  return /\.00+$/.test(literal) || isBeyondDouble(literal)
}

/** The double that equals an exact number, or else the string of its digits. */
export function plainValue(value: ExactNumber): number | string {
  const literal = scalarText(value)
  return isBeyondDouble(literal) ? literal : Number(literal)
}

/** Turns the exact numbers in `JSON.stringify`'s output back into numbers. */
export function unmarkJson(text: string): string {
  return text.includes(WRITTEN_MARK) ? text.replace(WRITTEN, '$1') : text
}

/** The value with the string of its digits for each exact number. */
export function withDigits(value: unknown): unknown {
  const text = JSON.stringify(value)
  return text.includes(WRITTEN_MARK) ? JSON.parse(text.replaceAll(WRITTEN_MARK, '"')) : value
}

/** `JSON.stringify` for a value that may hold arguments or a result. */
export function writeJson(value: unknown, indent?: number): string {
  return unmarkJson(JSON.stringify(value, null, indent) ?? 'null')
}

/** `Response.json` for such a value. */
export function jsonResponse(value: unknown, init?: ResponseInit): Response {
  const response = new Response(writeJson(value), init)
  response.headers.set('content-type', 'application/json')
  return response
}

/** Whether the value is a string of the digits of an integer beyond 2^53 - 1. */
export function isLongInteger(value: unknown): value is string {
  return typeof value === 'string' && value.length > 15 && LONG_INTEGER.test(value) && isBeyondDouble(value)
}

export function someLeaf(value: unknown, test: (leaf: unknown) => boolean): boolean {
  if (typeof value !== 'object' || value === null) return test(value)
  for (const member of Array.isArray(value) ? value : Object.values(value)) if (someLeaf(member, test)) return true
  return false
}

/** The value with each exact number replaced. One that holds none is not copied. */
export function replaceExactNumbers<Value>(value: Value, replace: (literal: string) => unknown): Value {
  const copy = (inner: unknown): unknown => {
    if (Array.isArray(inner)) return inner.map(copy)
    if (!isJsonObject(inner)) return isExactNumber(inner) ? replace(scalarText(inner)) : inner
    return Object.fromEntries(Object.entries(inner).map(([name, member]) => [name, copy(member)]))
  }
  return someLeaf(value, isExactNumber) ? (copy(value) as Value) : value
}
