// An operation's path, query, header and cookie parameters.
import { headerName, headerText } from '../../core/config/http-fields.ts'
import { type HttpParameter, isJsonType, PATH_PARAMETER } from '../../core/config/http-tool.ts'
import type { JsonObject } from '../../core/json/value.ts'
import {
  type Argument,
  Inexpressible,
  listOf,
  type Note,
  type Operation,
  objectOf,
  resolved,
  textOf,
  unlessOptional,
  wordOf,
} from './document.ts'
import type { Schemas } from './schemas.ts'
import { slotOf } from './security.ts'
import { styleOf } from './serialisation.ts'

type Parameter = JsonObject & { name: string }

/** The body, a credential, the gateway or the runtime sets these. */
const OWN_HEADER = /^header (content-type|authorization|idempotency-key|host|content-length|trace(parent|state))$/

/** An operation's own parameter replaces its path's of the same name and place. */
function parametersOf(document: JsonObject, { item, spec }: Operation): Parameter[] {
  const all = [...listOf(item.parameters), ...listOf(spec.parameters)].map((given) => resolved(document, given))
  const named = all.map((one) => ({ ...one, name: wordOf(one.name) }) as Parameter)
  return [...new Map(named.map((one) => [slotOf(one), one])).values()]
}

function argumentOf(document: JsonObject, parameter: Parameter, schemas: Schemas): Argument {
  const { name, in: place } = parameter
  if (place !== 'path' && place !== 'query' && place !== 'header' && place !== 'cookie') {
    throw new Inexpressible(`has the parameter "${name}" in ${JSON.stringify(place)}, which is no place for one`)
  }
  if ((place === 'header' || place === 'cookie') && !headerName.safeParse(name).success) {
    throw new Inexpressible(`has the ${place} parameter "${name}", which the gateway cannot send under that name`)
  }
  const [mediaType, media] = Object.entries(objectOf(parameter.content))[0] ?? []
  const isText = mediaType !== undefined && !isJsonType(mediaType)
  const source = isText ? { type: 'string' } : (objectOf(media).schema ?? parameter.schema ?? { type: 'string' })
  const description = [textOf(parameter.description), isText && `Write it as ${mediaType}.`].filter(Boolean).join(' ')
  const schema: JsonObject = { ...schemas.convert(source), ...(description && { description }) }
  const sent: HttpParameter =
    mediaType && !isText ? { content_type: 'application/json' } : styleOf(document, place, parameter, source)

  // Documents give a version header a default and call it optional, where the API refuses a request without it.
  const isRequired = parameter.required === true || place === 'path'
  const [onlyValue, another] = 'const' in schema ? [schema.const] : listOf(schema.enum)
  const implied = isRequired && another === undefined ? onlyValue : undefined
  const fallback = isRequired || place === 'header' ? (schema.default ?? implied) : undefined
  const isSendable = place !== 'header' || headerText.safeParse(String(fallback)).success
  if (place !== 'path' && fallback !== undefined && fallback !== null && isSendable) sent.default = fallback
  return { name, place, schema, isRequired: isRequired && sent.default === undefined, sent }
}

/** The path's come first, in its order. */
export function parameterArguments(
  document: JsonObject,
  operation: Operation,
  filledSlots: string[],
  schemas: Schemas,
  note: Note,
): Argument[] {
  const parameters = parametersOf(document, operation)
  const placeholders = new Set(Array.from(operation.path.matchAll(PATH_PARAMETER), ([, name = '']) => name))
  const inPath = Array.from(placeholders, (placeholder) => {
    // `{+name}` is RFC 6570's way to keep slashes.
    const name = placeholder.replace(/^\+/, '')
    const declared = parameters.find((one) => one.in === 'path' && [name, placeholder].includes(one.name))
    const parameter = { in: 'path', name, ...declared, ...(name !== placeholder && { allowReserved: true }) }
    return { ...argumentOf(document, parameter, schemas), name: placeholder }
  })
  const others = parameters
    .filter((one) => one.in !== 'path' && !OWN_HEADER.test(slotOf(one)) && !filledSlots.includes(slotOf(one)))
    .flatMap((one) => unlessOptional(one, note, () => argumentOf(document, one, schemas)) ?? [])
  return [...inPath, ...others]
}
