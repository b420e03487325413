// Writes one argument in the style that its parameter declares (OpenAPI 3.1, "Style Values").
import { type HttpParameter, isJsonType } from '../core/config/http-tool.ts'
import { scalarText, writeJson } from '../core/json/exact.ts'
import { isJsonObject } from '../core/json/value.ts'

/** A field of a query or a form. Several values are sent as one, with the style's delimiter between them. */
export type Field = [name: string, values: string[]]

type Escape = (text: string) => string

const DELIMITERS: Record<string, string> = { spaceDelimited: ' ', pipeDelimited: '|', tabDelimited: '\t' }

export const unescaped: Escape = (text) => text

const isNested = (value: unknown): value is object => typeof value === 'object' && value !== null

/** No style says how to write a list or an object inside another, so it goes as JSON. */
const textOf = (value: unknown): string => (isNested(value) ? writeJson(value) : scalarText(value))

function entriesOf(value: object): [string, unknown][] {
  return Object.entries(value).filter(([, member]) => member !== null)
}

/** A list's items, or an object's names and values in turn. */
function flattened(value: unknown): string[] {
  if (!isNested(value)) return [textOf(value)]
  return entriesOf(value).flatMap(([key, member]) => (Array.isArray(value) ? textOf(member) : [key, textOf(member)]))
}

export function joined(values: string[], { style }: HttpParameter, escaped: Escape): string {
  const delimiter = style && DELIMITERS[style]
  return values.map(escaped).join(delimiter ? escaped(delimiter) : ',')
}

/** As `a[b][0][c]`. With `repeats`, a list of plain values repeats its name instead. */
function bracketed(name: string, value: unknown, repeats: boolean): Field[] {
  if (!isNested(value)) return [[name, [textOf(value)]]]
  const isRepeated = repeats && Array.isArray(value) && !value.some(isNested)
  return entriesOf(value).flatMap(([key, member]) => bracketed(isRepeated ? name : `${name}[${key}]`, member, repeats))
}

/** For a query, a form or a cookie. Null is left out. */
export function fieldsOf(name: string, value: unknown, parameter: HttpParameter): Field[] {
  const { style, explode = (style ?? 'form') === 'form' } = parameter
  if (value === null) return []
  if (isJsonType(parameter.content_type)) return [[name, [writeJson(value)]]]
  if (style === 'deepObject') return bracketed(name, value, false)
  if (!explode) return [[name, flattened(value)]]
  if (style === undefined) return bracketed(name, value, true)
  if (isJsonObject(value)) return entriesOf(value).flatMap(([key, member]) => bracketed(key, member, true))
  return flattened(value).map((item) => [name, [item]])
}

/** For a path or a header. */
export function segmentOf(name: string, value: unknown, parameter: HttpParameter, escaped: Escape): string {
  const { style, explode = false } = parameter
  if (isJsonType(parameter.content_type)) return escaped(writeJson(value))
  const lead = style === 'label' ? '.' : style === 'matrix' ? ';' : ''
  const named = (text: string): string => (style === 'matrix' ? escaped(name) + (text && `=${text}`) : text)
  if (!explode) return lead + named(joined(flattened(value), parameter, escaped))
  const parts = isJsonObject(value)
    ? entriesOf(value).map(([key, member]) => `${escaped(key)}=${escaped(textOf(member))}`)
    : flattened(value).map((item) => named(escaped(item)))
  return lead + parts.join(lead || ',')
}

/** Characters that would end the value, or change its meaning, are escaped even where reserved ones are allowed. */
export function escapeInPath({ allow_reserved }: HttpParameter): Escape {
  return allow_reserved ? (text) => encodeURI(text).replace(/[?#]/g, encodeURIComponent) : encodeURIComponent
}

const escapeInForm: Escape = (text) =>
  /^[\w.-]*$/.test(text) ? text : String(new URLSearchParams({ v: text })).slice('v='.length)
const escapeDelimiters: Escape = (text) => encodeURI(text).replace(/[&#+]/g, encodeURIComponent)

/** The `name=value` pairs of a query or a form. */
export function encodedFields(name: string, value: unknown, parameter: HttpParameter): string[] {
  const isDelimited = parameter.style !== undefined && parameter.style in DELIMITERS
  const escaped = parameter.allow_reserved ? escapeDelimiters : isDelimited ? encodeURIComponent : escapeInForm
  return fieldsOf(name, value, parameter).map(
    ([field, values]) => `${escapeInForm(field)}=${joined(values, parameter, escaped)}`,
  )
}
