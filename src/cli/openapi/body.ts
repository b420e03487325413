// A request body's members, which become arguments beside the parameters.
import { isJsonType } from '../../core/config/http-tool.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { type Argument, Inexpressible, listOf, type Note, objectOf, targetOf, textOf, unresolved } from './document.ts'
import type { Schemas } from './schemas.ts'
import { encodingOf, isFileSchema, itemsOf, typesOf } from './serialisation.ts'

/** Unconverted. `isOpen` says whether members that are not listed may be sent. */
interface Members {
  properties: Map<string, unknown>
  required: Set<string>
  isOpen: boolean
}

export interface Body {
  kind: 'json' | 'form' | 'multipart' | 'raw'
  members: Argument[]
  isOpen: boolean
  /** Its one member is the whole body. */
  isWhole?: true
  contentType?: string | undefined
}

interface Content {
  /** As it is declared, with its parameters. */
  declared: string
  type: string
  media: JsonObject
}

const FILE: JsonObject = {
  anyOf: [
    { type: 'string', description: 'The content, as text.' },
    {
      type: 'object',
      description: 'The content in base64 or as text, with its name and media type.',
      properties: Object.fromEntries(
        ['base64', 'text', 'filename', 'content_type'].map((name) => [name, { type: 'string' }]),
      ),
      additionalProperties: false,
    },
  ],
}
const MULTIPART = 'multipart/form-data'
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

function mayBeObject(document: JsonObject, schema: unknown): boolean {
  const types = typesOf(document, schema)
  return types.length === 0 || types.includes('object')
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
      const forms = choices.filter((form) => mayBeObject(document, form)).map((form) => flatten(form, depth + 1))
      if (forms.length > 1) note('has a body of several forms, whose members were merged; the API checks the choice')
      if (forms.length > 0) parts.push(merged(forms, 'anyOf'))
    }
    return merged(parts, 'allOf')
  }
  return flatten(root, 0)
}

/** JSON where it is offered. Of the two kinds of form, only multipart can carry a file. */
function chosenContent(document: JsonObject, requestBody: JsonObject): Content {
  const content = Object.entries(objectOf(requestBody.content)).map(([declared, media]) => ({
    declared,
    type: (declared.split(';')[0] ?? '').trim().toLowerCase(),
    media: objectOf(media),
  }))
  const hasFile = ({ media }: Content): boolean =>
    [...membersOf(document, media.schema, () => {}).properties.values()].some((member) =>
      isFileSchema(document, itemsOf(document, member) ?? member),
    )
  const chosen =
    content.find(({ type }) => ['application/json', 'application/*', '*/*'].includes(type)) ??
    content.find((one) => one.type === MULTIPART && hasFile(one)) ??
    content.find(({ type }) => type === FORM) ??
    content.find(({ type }) => isJsonType(type)) ??
    content.find(({ type }) => type === MULTIPART) ??
    content.find(({ type }) => !type.startsWith('multipart/'))
  if (chosen) return chosen
  const types = content.map(({ type }) => type).join(' or ') || 'no stated type'
  throw new Inexpressible(`has a body of ${types}, which the gateway does not write`)
}

function fileArgument(document: JsonObject, schema: unknown): JsonObject {
  const description = textOf(objectOf(schema).description)
  return { ...(itemsOf(document, schema) ? { type: 'array', items: FILE } : FILE), description }
}

export function bodyOf(document: JsonObject, requestBody: JsonObject, schemas: Schemas, note: Note): Body {
  const { declared, type, media } = chosenContent(document, requestBody)
  const isAnyType = type.includes('*')
  const contentType = isAnyType || declared === 'application/json' ? undefined : declared
  const whole = (kind: 'json' | 'raw', schema: JsonObject): Body => {
    const member: Argument = {
      name: 'body',
      place: 'body',
      schema,
      isRequired: requestBody.required === true,
      sent: {},
    }
    return { kind, contentType, members: [member], isOpen: false, isWhole: true }
  }
  const isJson = isJsonType(type) || (/^(\*|application)\/\*$/.test(type) && !isFileSchema(document, media.schema))
  const kind = isJson ? 'json' : type === FORM ? 'form' : type === MULTIPART ? 'multipart' : 'raw'
  if (kind === 'raw' || (kind === 'form' && !mayBeObject(document, media.schema))) {
    const description = [textOf(requestBody.description), `The request's body, as ${type}.`].filter(Boolean).join(' ')
    return whole('raw', { ...FILE, description })
  }
  if (!mayBeObject(document, media.schema)) {
    if (kind === 'json') return whole('json', schemas.convert(media.schema))
    throw new Inexpressible('has a multipart body whose parts have no names')
  }

  const { properties, required, isOpen } = membersOf(document, media.schema, note)
  for (const name of required) if (!properties.has(name)) properties.set(name, {})
  const members = [...properties]
    .filter(([, schema]) => !schemas.isReadOnly(schema))
    .map(([name, source]): Argument => {
      const encoding = objectOf(media.encoding)[name]
      const sent = kind === 'json' ? {} : encodingOf(document, name, source, encoding, kind === 'multipart')
      const schema = sent.file ? fileArgument(document, source) : schemas.convert(source)
      return { name, place: 'body', schema, isRequired: required.has(name), sent }
    })
  return { kind, members, isOpen, contentType: kind === 'json' ? contentType : undefined }
}
