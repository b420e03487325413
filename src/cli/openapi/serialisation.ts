// How a parameter, or a member of a form, is written: as the fields of a tool's `parameters`.
import { type HttpParameter, isJsonType, type Place, STYLES_BY_PLACE } from '../../core/config/http-tool.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { Inexpressible, listOf, objectOf, targetOf, textOf, wordOf } from './document.ts'

/** A schema, and every schema that it refers to or combines. */
export function formsOf(document: JsonObject, schema: unknown): JsonObject[] {
  const reached = new Set([schema])
  for (const given of reached) {
    const { $ref, allOf, anyOf, oneOf } = objectOf(given)
    if (typeof $ref === 'string') reached.add(targetOf(document, $ref))
    for (const part of [allOf, anyOf, oneOf].flatMap(listOf)) reached.add(part)
  }
  return Array.from(reached, objectOf)
}

export function typesOf(document: JsonObject, schema: unknown): unknown[] {
  return formsOf(document, schema).flatMap(
    ({ type, items, properties }) => type ?? (items ? 'array' : properties ? 'object' : []),
  )
}

/** OpenAPI 3.0 marks a file by its format, and 3.1 by its media type. */
export function isFileSchema(document: JsonObject, schema: unknown): boolean {
  return formsOf(document, schema).some(
    ({ type, format, contentMediaType, contentEncoding }) =>
      format === 'binary' || type === 'file' || (contentMediaType !== undefined && contentEncoding === undefined),
  )
}

export function itemsOf(document: JsonObject, schema: unknown): unknown {
  return formsOf(document, schema).find(({ items }) => items)?.items
}

/** Empty where the gateway would write the value that way untold. */
export function styleOf(document: JsonObject, place: Place, declared: JsonObject, schema: unknown): HttpParameter {
  const styles: readonly HttpParameter['style'][] = STYLES_BY_PLACE[place]
  const types = typesOf(document, schema)
  const isPlain = types.length > 0 && !types.includes('array') && !types.includes('object')
  const known = styles.find((one) => one === (declared.style ?? styles[0]))
  if (!known && !isPlain) {
    throw new Inexpressible(`has "${declared.name}" in the style ${wordOf(declared.style)}, which no ${place} takes`)
  }
  const style = known ?? styles[0]
  const reserved = (declared.allowReserved === true || declared['x-multi-segment'] === true) && { allow_reserved: true }
  const explode = typeof declared.explode === 'boolean' ? declared.explode : style === 'form'
  const isUsual = explode === (style === 'form') || style === 'deepObject'
  if (isPlain && style !== 'label' && style !== 'matrix') return { ...reserved }
  const isRepeatedList = style === 'form' && explode && !types.includes('object')
  if (isRepeatedList && !typesOf(document, itemsOf(document, schema)).includes('object')) return { ...reserved }
  return { style, ...(!isUsual && { explode }), ...reserved }
}

/** OpenAPI 3.1, "Encoding Object": a style is used where any of its fields is given, and otherwise a media type. */
export function encodingOf(
  document: JsonObject,
  name: string,
  schema: unknown,
  given: unknown,
  isMultipart: boolean,
): HttpParameter {
  const swaggerStyle = objectOf(schema)['x-style']
  const encoding: JsonObject = swaggerStyle ? { style: swaggerStyle, explode: false } : objectOf(given)
  const type = textOf(encoding.contentType)
  const typed = type && !/[*,]/.test(type) && { content_type: type }
  const isFile = [schema, itemsOf(document, schema)].some((one) => isFileSchema(document, one))
  if (isMultipart && isFile) return { file: true, ...typed }
  if (['style', 'explode', 'allowReserved'].some((field) => field in encoding)) {
    return styleOf(document, 'body', { ...encoding, name }, schema)
  }
  if (isMultipart || (type && isJsonType(type))) return { ...typed }
  const types = typesOf(document, schema)
  if (types.length > 0 && types.every((one) => one === 'object' || one === 'null')) {
    return { content_type: 'application/json' }
  }
  return types.includes('object') ? {} : styleOf(document, 'body', { name }, schema)
}
