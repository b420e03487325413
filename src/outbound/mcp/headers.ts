// Revision 2026-07-28 repeats parts of a request in its headers. They are made here from the body that is sent,
// so they still agree with it after a tool was renamed or its arguments were narrowed.
import { base64 } from '@scure/base'
import { utf8 } from '../../core/crypto/bytes.ts'
import { isExactNumber, plainValue, scalarText } from '../../core/json/exact.ts'
import { walkSchema } from '../../core/json/schema.ts'
import type { JsonObject } from '../../core/json/value.ts'

/** An argument that its schema marks with `x-mcp-header`. */
export interface MirroredArgument {
  path: string[]
  header: string
}

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/
const PLAIN = /^[\x21-\x7e]([\t\x20-\x7e]*[\x21-\x7e])?$/

/** A sender may encode text that does not need it, which `encoded` reproduces. */
export function headerValue(text: string, encoded = false): string {
  return !encoded && PLAIN.test(text) && !(text.startsWith('=?base64?') && text.endsWith('?='))
    ? text
    : `=?base64?${base64.encode(utf8(text))}?=`
}

/** Null where a mark is invalid, in which case a client must leave the tool out. */
export function mirroredArguments(inputSchema: unknown): MirroredArgument[] | null {
  const mirrored: MirroredArgument[] = []
  let valid = true
  walkSchema(inputSchema, ({ 'x-mcp-header': name, type }, path) => {
    if (name === undefined) return
    const header = `mcp-param-${String(name).toLowerCase()}`
    const fits = typeof name === 'string' && TOKEN.test(name) && ['string', 'integer', 'boolean'].includes(`${type}`)
    if (fits && path?.length && !mirrored.some((other) => other.header === header)) mirrored.push({ path, header })
    else valid = false
  })
  return valid ? mirrored : null
}

function valueAt(args: JsonObject, path: string[]): unknown {
  return path.reduce<unknown>((at, step) => (Object.hasOwn(Object(at), step) ? Object(at)[step] : undefined), args)
}

const hasHeaderForm = (value: unknown): boolean => ['string', 'number', 'boolean'].includes(typeof value)

export function argumentHeaders(mirrored: readonly MirroredArgument[], args: JsonObject): Record<string, string> {
  const headers: Record<string, string> = {}
  for (const { path, header } of mirrored) {
    const value = valueAt(args, path)
    if (hasHeaderForm(value)) headers[header] = headerValue(scalarText(value))
  }
  return headers
}

function agrees(given: string | null, value: unknown): boolean {
  // Clients leave out the header of an integer that a double cannot hold.
  if (given === null) return !hasHeaderForm(value) || isExactNumber(value)
  if (!hasHeaderForm(value)) return false
  const plain = isExactNumber(value) ? plainValue(value) : value
  if (typeof plain === 'number' && /^-?\d+(\.\d+)?$/.test(given)) return Number(given) === plain
  const text = scalarText(value)
  return given === headerValue(text) || given === headerValue(text, true) || (given === '' && text === '')
}

/** The first argument that a client's request does not repeat truly. */
export function disagreeingArgument(
  mirrored: readonly MirroredArgument[],
  args: JsonObject,
  headers: Headers,
): MirroredArgument | undefined {
  return mirrored.find(({ path, header }) => !agrees(headers.get(header), valueAt(args, path)))
}
