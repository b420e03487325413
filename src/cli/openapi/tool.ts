// One operation as an HTTP tool. Its parameters and its body's members share one set of names: the arguments.
import { PATH_PARAMETER } from '../../core/config/upstreams.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { type Body, bodyOf } from './body.ts'
import { Inexpressible, listOf, type Note, objectOf, resolved, textOf, wordOf } from './document.ts'
import { Schemas } from './schemas.ts'

export interface Operation {
  method: string
  path: string
  /** The path item, whose parameters and servers its operations share. */
  item: JsonObject
  spec: JsonObject
}

type Parameter = JsonObject & { name: string }

const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE']
/** OpenAPI says to ignore the first three as parameters, and the gateway sends the last itself. */
const OWN_HEADERS = ['accept', 'content-type', 'authorization', 'idempotency-key']
const SEPARATORS: Record<string, string> = { spaceDelimited: 'spaces', pipeDelimited: '|' }
const MAX_DESCRIPTION_LENGTH = 4096

/** An operation's own parameter replaces its path's of the same name and place. */
function parametersOf(document: JsonObject, { item, spec }: Operation): Parameter[] {
  const all = [...listOf(item.parameters), ...listOf(spec.parameters)].map((given) => resolved(document, given))
  return [
    ...new Map(
      all.map((one) => [`${wordOf(one.in)} ${wordOf(one.name)}`, { ...one, name: wordOf(one.name) }]),
    ).values(),
  ]
}

/** What is optional and cannot be sent costs the tool that part. What is required costs the whole tool. */
function unlessOptional<T>(part: JsonObject, note: Note, read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    if (!(error instanceof Inexpressible) || part.required === true) throw error
    note(`${error.message}; being optional, that was left out`)
    return undefined
  }
}

/** The gateway writes a plain value, a list as its name repeated, and an object as `a[b]`. The rest is text. */
function parameterSchema(document: JsonObject, parameter: Parameter, schemas: Schemas, note: Note): JsonObject {
  const { name, style = parameter.in === 'path' ? 'simple' : 'form', explode = style === 'form' } = parameter
  const description = textOf(parameter.description)
  const asText = (how: string): JsonObject => {
    note(`takes the parameter "${name}" as text: ${how}`)
    return { type: 'string', description: [description, `Give ${how}.`].filter(Boolean).join(' ') }
  }
  const [mediaType] = Object.keys(objectOf(parameter.content))
  if (mediaType) return asText(`a value written as ${mediaType}`)
  const types = [resolved(document, parameter.schema).type].flat()
  if (style === 'label' || style === 'matrix' || (types.includes('object') && style !== 'deepObject')) {
    throw new Inexpressible(`has the parameter "${name}" in a style that the gateway does not write (${wordOf(style)})`)
  }
  if (types.includes('array') && style !== 'deepObject' && (parameter.in === 'path' || !explode)) {
    return asText(`the values with ${SEPARATORS[wordOf(style)] ?? 'commas'} between them`)
  }
  return { ...schemas.convert(parameter.schema), ...(description && { description }) }
}

function readBody(document: JsonObject, { method, spec }: Operation, note: Note): Body | undefined {
  if (spec.requestBody === undefined) return undefined
  const requestBody = resolved(document, spec.requestBody)
  const read = (): Body => {
    if (method === 'GET') throw new Inexpressible('has a body, which GET cannot send')
    return bodyOf(document, requestBody, note)
  }
  // Many documents omit `required` from the body that is the whole point of a POST.
  return method === 'GET' || method === 'DELETE' ? unlessOptional(requestBody, note, read) : read()
}

function descriptionOf({ spec }: Operation, note: Note): string | undefined {
  const parts = [spec.deprecated === true && 'Deprecated.', textOf(spec.summary), textOf(spec.description)]
  const text = [...new Set(parts.filter(Boolean))].join('\n\n')
  if (text.length > MAX_DESCRIPTION_LENGTH)
    note(`has a description that was cut to ${MAX_DESCRIPTION_LENGTH} characters`)
  return textOf(text.slice(0, MAX_DESCRIPTION_LENGTH))
}

/** `sentHeaders` are those that the upstream sets on every request, in lower case. */
export function toolOf(document: JsonObject, operation: Operation, sentHeaders: string[], note: Note): JsonObject {
  const { method, spec } = operation
  if (!METHODS.includes(method)) throw new Inexpressible(`uses ${method}, which the gateway does not send`)
  if (spec.callbacks !== undefined) note('has callbacks, which do not pass through the gateway')
  const schemas = new Schemas(document, note)
  const parameters = parametersOf(document, operation)
  const body = readBody(document, operation, note)
  const properties = new Map<string, JsonObject>()
  const required = new Set<string>()
  const query: string[] = []

  for (const [name, member] of body?.properties ?? []) {
    if (name === '__proto__') note('has a member named __proto__ in its body, which was left out')
    else if (!schemas.isReadOnly(member)) properties.set(name, schemas.convert(member))
  }
  for (const name of body?.required ?? []) {
    if (properties.has(name) || !body?.properties.has(name)) required.add(name)
  }

  for (const parameter of parameters) {
    const { name, in: place } = parameter
    if (place === 'path' || (place === 'header' && [...OWN_HEADERS, ...sentHeaders].includes(name.toLowerCase())))
      continue
    if (place !== 'query' && place !== 'header' && place !== 'cookie') {
      throw new Inexpressible(`has the parameter "${name}" in ${JSON.stringify(place)}, which is no place for one`)
    }
    if (place !== 'query') {
      const advice = parameter.required === true ? 'and needs it: give it under `headers`' : 'so it was left out'
      note(`has the ${place} parameter "${name}", which an agent cannot set, ${advice}`)
      continue
    }
    unlessOptional(parameter, note, () => {
      if (properties.has(name)) throw new Inexpressible(`has "${name}" in both its query and its body`)
      properties.set(name, parameterSchema(document, parameter, schemas, note))
      query.push(name)
      if (parameter.required === true) required.add(name)
    })
  }

  // A placeholder's name is never sent, so it can give way to a member of the same name.
  const inPath = new Map<string, JsonObject>()
  const path = operation.path.replace(PATH_PARAMETER, (_, declared: string) => {
    let name = declared
    while (properties.has(name)) name = `path_${name}`
    if (name !== declared) note(`has "${declared}" in its path and elsewhere, so the path's is the argument "${name}"`)
    const parameter = parameters.find((one) => one.in === 'path' && one.name === declared)
    inPath.set(name, parameter ? parameterSchema(document, parameter, schemas, note) : { type: 'string' })
    return `{${name}}`
  })

  const needed = [...new Set([...inPath.keys(), ...required])]
  const sendsBody = body !== undefined || (method !== 'GET' && method !== 'DELETE')
  return {
    method,
    path,
    description: descriptionOf(operation, note),
    query: sendsBody && query.length > 0 ? query : undefined,
    body: method === 'DELETE' || body?.encoding === 'form' ? body?.encoding : undefined,
    input_schema: {
      type: 'object',
      properties: Object.fromEntries([...inPath, ...properties]),
      required: needed.length > 0 ? needed : undefined,
      // An argument that nothing lists would otherwise go into the query.
      additionalProperties: body?.isOpen ? undefined : false,
      $defs: schemas.definitions(),
    },
  }
}
