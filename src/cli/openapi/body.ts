// A request body's members, which become arguments beside the parameters.
import type { JsonObject } from '../../core/json/value.ts'
import { Inexpressible, listOf, type Note, objectOf, targetOf, unresolved } from './document.ts'

/** Unconverted. `isOpen` says whether members that are not listed may be sent. */
interface Members {
  properties: Map<string, unknown>
  required: Set<string>
  isOpen: boolean
}

export interface Body extends Members {
  encoding: 'json' | 'form'
}

const FORM = 'application/x-www-form-urlencoded'
const UNCARRIED = [
  ...['not', 'if', 'patternProperties', 'propertyNames'],
  ...['minProperties', 'maxProperties', 'dependentRequired', 'dependentSchemas'],
]
const MAX_DEPTH = 32

/** With `allOf` every part holds. With `anyOf` one does, so only what all of them require is required. */
function merged(parts: Members[], keyword: 'allOf' | 'anyOf'): Members {
  const forms = new Map<string, Map<string, unknown>>()
  for (const [name, schema] of parts.flatMap(({ properties }) => [...properties])) {
    forms.set(name, (forms.get(name) ?? new Map()).set(JSON.stringify(schema), schema))
  }
  const properties = Array.from(forms, ([name, distinct]): [string, unknown] => {
    const [first, ...others] = distinct.values()
    return [name, others.length === 0 ? first : { [keyword]: [first, ...others] }]
  })
  const required = parts
    .flatMap((part) => [...part.required])
    .filter((name) => keyword === 'allOf' || parts.every((part) => part.required.has(name)))
  const isOpen = keyword === 'allOf' ? parts.every((part) => part.isOpen) : parts.some((part) => part.isOpen)
  return { properties: new Map(properties), required: new Set(required), isOpen }
}

/** Model APIs take no `allOf` or `oneOf` at the top of a tool's schema, so those are flattened into one object. */
function membersOf(document: JsonObject, root: unknown, note: Note): Members {
  const anything: Members = { properties: new Map(), required: new Set(), isOpen: true }
  const read = new Map<string, Members>()

  const referred = (ref: string, depth: number): Members => {
    if (!read.has(ref)) {
      // A subtype refers back to the base that lists it.
      read.set(ref, anything)
      const target = targetOf(document, ref)
      if (target === undefined) note(`${unresolved(ref)}, so any members are taken in its body`)
      read.set(ref, flatten(target, depth + 1))
    }
    return read.get(ref) ?? anything
  }

  const flatten = (given: unknown, depth: number): Members => {
    if (depth > MAX_DEPTH) throw new Inexpressible(`has a body whose schema is nested more than ${MAX_DEPTH} deep`)
    const schema = objectOf(given)
    if (![schema.type ?? (schema.items ? 'array' : 'object')].flat().includes('object')) {
      throw new Inexpressible('has a body that is not an object, and arguments have names')
    }
    const { additionalProperties: others } = schema
    const uncarried = UNCARRIED.filter((keyword) => keyword in schema)
    if (Object.keys(objectOf(others)).length > 0) uncarried.push('additionalProperties')
    for (const keyword of uncarried) note(`has a body whose "${keyword}" is left for the API to check`)
    const parts: Members[] = [
      {
        properties: new Map(Object.entries(objectOf(schema.properties))),
        required: new Set(listOf(schema.required).map(String)),
        isOpen: (others ?? schema.unevaluatedProperties) !== false || 'patternProperties' in schema,
      },
      ...(typeof schema.$ref === 'string' ? [referred(schema.$ref, depth)] : []),
      ...listOf(schema.allOf).map((part) => flatten(part, depth + 1)),
    ]
    for (const choices of [schema.oneOf, schema.anyOf].map(listOf)) {
      const forms = choices.filter((form) => objectOf(form).type !== 'null').map((form) => flatten(form, depth + 1))
      if (forms.length > 1) note('has a body of several forms, whose members were merged; the API checks the choice')
      if (forms.length > 0) parts.push(merged(forms, 'anyOf'))
    }
    return merged(parts, 'allOf')
  }
  return flatten(root, 0)
}

export function bodyOf(document: JsonObject, requestBody: JsonObject, note: Note): Body {
  const content = Object.entries(objectOf(requestBody.content)).map(([type, media]) => ({
    type: (type.split(';')[0] ?? '').trim().toLowerCase(),
    media: objectOf(media),
  }))
  const chosen =
    content.find(({ type }) => ['application/json', 'application/*', '*/*'].includes(type)) ??
    content.find(({ type }) => type === FORM) ??
    content.find(({ type }) => type.endsWith('+json'))
  if (!chosen) {
    const types = content.map(({ type }) => type).join(' or ') || 'no stated type'
    throw new Inexpressible(`has a body of ${types}, and the gateway sends only JSON and forms`)
  }
  const members = membersOf(document, chosen.media.schema, note)
  if (chosen.type.endsWith('+json')) note(`takes ${chosen.type}, and is sent application/json`)
  if (chosen.type === FORM && Object.keys(objectOf(chosen.media.encoding)).length > 0) {
    note('says how its form is encoded; the gateway repeats the name of a list, and writes an object as a[b]')
  }
  return { ...members, encoding: chosen.type === FORM ? 'form' : 'json' }
}
