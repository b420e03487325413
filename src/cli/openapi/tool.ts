// One operation as an HTTP tool. Its parameters and its body's members share one set of names: the arguments.
import { isSafeArgumentName, safeArgumentName } from '../../core/argument-names.ts'
import { HTTP_METHODS, type HttpParameter, isBodiless, PATH_PARAMETER } from '../../core/config/http-tool.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { type Body, bodyOf } from './body.ts'
import {
  type Argument,
  Inexpressible,
  type Note,
  type Operation,
  resolved,
  textOf,
  unlessOptional,
} from './document.ts'
import { parameterArguments } from './parameters.ts'
import { acceptOf, responseHeadersOf } from './responses.ts'
import { Schemas } from './schemas.ts'

const MAX_DESCRIPTION_LENGTH = 4096
/** Of two arguments with one name, the earlier place keeps it. */
const PRECEDENCE = ['body', 'query', 'path', 'header', 'cookie']

function readBody(document: JsonObject, { method, spec }: Operation, schemas: Schemas, note: Note): Body | undefined {
  if (spec.requestBody === undefined) return undefined
  const requestBody = resolved(document, spec.requestBody)
  const read = (): Body | undefined => {
    const body = bodyOf(document, requestBody, schemas, note)
    const isEmpty = body.members.length === 0
    if (isBodiless(method) && !isEmpty) throw new Inexpressible(`has a body, which ${method} cannot send`)
    return isBodiless(method) || (method === 'DELETE' && isEmpty && !body.isOpen) ? undefined : body
  }
  // Many documents omit `required` from the body that is the whole point of a POST.
  return isBodiless(method) || method === 'DELETE' ? unlessOptional(requestBody, note, read) : read()
}

function descriptionOf({ spec }: Operation, note: Note): string | undefined {
  const parts = [spec.deprecated === true && 'Deprecated.', textOf(spec.summary), textOf(spec.description)]
  const text = [...new Set(parts.filter(Boolean))].join('\n\n')
  if (text.length > MAX_DESCRIPTION_LENGTH)
    note(`has a description that was cut to ${MAX_DESCRIPTION_LENGTH} characters`)
  return textOf(text.slice(0, MAX_DESCRIPTION_LENGTH))
}

/** Each argument under a name of its own that model APIs take. Names that need no change are given out first. */
function byName(all: Argument[], note: Note): [string, Argument][] {
  const names = new Map<Argument, string>()
  const taken = new Set<string>()
  const give = (argument: Argument, name: string): void => {
    names.set(argument, name)
    taken.add(name)
  }
  const ranked = all.toSorted((a, b) => PRECEDENCE.indexOf(a.place) - PRECEDENCE.indexOf(b.place))
  for (const one of ranked) if (isSafeArgumentName(one.name) && !taken.has(one.name)) give(one, one.name)
  for (const one of ranked.filter((argument) => !names.has(argument))) {
    const wanted = taken.has(one.name) ? `${one.place}_${one.name}` : one.name
    const name = safeArgumentName(wanted, (other) => taken.has(other))
    if (wanted !== one.name) note(`has "${one.name}" in its ${one.place} and elsewhere, so that one is named "${name}"`)
    give(one, name)
  }
  return all.map((one) => [names.get(one) ?? one.name, one])
}

function parameterOf(argument: string, { name, place, sent }: Argument): HttpParameter {
  // A placeholder's name is sent only in the matrix style.
  const isNameSent = place !== 'path' || sent.style === 'matrix'
  return {
    ...((place === 'header' || place === 'cookie') && { in: place }),
    ...(argument !== name && isNameSent && { name }),
    ...sent,
  }
}

const unlessEmpty = <Value extends object>(value: Value): Value | undefined =>
  Object.keys(value).length > 0 ? value : undefined

/** `filledSlots` are the headers and query parameters that the upstream's credentials take. */
export function toolOf(document: JsonObject, operation: Operation, filledSlots: string[], note: Note): JsonObject {
  const { method, spec } = operation
  if (!HTTP_METHODS.some((one) => one === method)) {
    throw new Inexpressible(`uses ${method}, which the gateway does not send`)
  }
  if (spec.callbacks !== undefined) note('has callbacks, which do not pass through the gateway')
  const schemas = new Schemas(document, note)
  const body = readBody(document, operation, schemas, note)
  const parameters = parameterArguments(document, operation, filledSlots, schemas, note)
  const named = byName([...parameters, ...(body?.members ?? [])], note)
  const namesWhere = (test: (one: Argument) => boolean): string[] =>
    named.filter(([, one]) => test(one)).map(([name]) => name)

  const placeholder = (_: string, declared: string): string =>
    `{${namesWhere(({ place, name }) => place === 'path' && name === declared)}}`
  const written = named.map(([name, one]) => [name, unlessEmpty(parameterOf(name, one))]).filter(([, sent]) => sent)
  const kind = body?.kind ?? 'none'
  const setsAccept = parameters.some(({ place, name }) => place === 'header' && name.toLowerCase() === 'accept')
  const accept = setsAccept ? undefined : acceptOf(document, spec)
  return {
    method,
    // Documents add a fragment to describe one path twice. No client sends it.
    path: operation.path.replace(PATH_PARAMETER, placeholder).replace(/#.*/, '').replaceAll(' ', '%20'),
    description: descriptionOf(operation, note),
    query: body && unlessEmpty(namesWhere(({ place }) => place === 'query')),
    body: kind === (['POST', 'PUT', 'PATCH'].includes(method) ? 'json' : 'none') ? undefined : kind,
    body_argument: body?.isWhole ? namesWhere(({ place }) => place === 'body')[0] : undefined,
    content_type: body?.contentType,
    parameters: unlessEmpty(Object.fromEntries(written)),
    headers: accept && { accept },
    response_headers: responseHeadersOf(document, spec),
    input_schema: {
      type: 'object',
      properties: Object.fromEntries(named.map(([name, { schema }]) => [name, schema])),
      required: unlessEmpty(namesWhere(({ isRequired }) => isRequired)),
      // An argument that nothing lists would otherwise go into the query.
      additionalProperties: body?.isOpen ? undefined : false,
      $defs: schemas.definitions(),
    },
  }
}
