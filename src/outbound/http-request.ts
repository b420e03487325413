// Turns a call's arguments into the request that an HTTP tool describes.
import { type HttpToolConfig, PATH_PARAMETER, type Place, parameterOf, placeOf } from '../core/config/http-tool.ts'
import { withDeclaredNumbers } from '../core/json/schema-numbers.ts'
import type { JsonObject } from '../core/json/value.ts'
import { buildBody, type Member } from './http-body.ts'
import { encodedFields, escapeInPath, fieldsOf, joined, segmentOf, unescaped } from './http-styles.ts'

export interface HttpRequest {
  url: URL
  /** By their names in lower case. */
  headers: Record<string, string>
  body?: string | Uint8Array
}

export interface PlacedArgument extends Member {
  argument: string
  place: Place
}

/** The call's arguments, and then the defaults of those that it left out. */
export function placedArguments(tool: HttpToolConfig, args: JsonObject): PlacedArgument[] {
  const defaults = Object.entries(tool.parameters ?? {})
    .filter(([argument, parameter]) => parameter.default !== undefined && !Object.hasOwn(args, argument))
    .map(([argument, parameter]): [string, unknown] => [argument, parameter.default])
  return [...Object.entries(args), ...defaults].map(([argument, value]) => {
    const parameter = parameterOf(tool, argument)
    return { argument, place: placeOf(tool, argument), name: parameter.name ?? argument, value, parameter }
  })
}

export function pathText({ name, value, parameter }: Member): string {
  return segmentOf(name, value, parameter, escapeInPath(parameter))
}

export function headerTextOf({ name, value, parameter }: Member): string {
  return segmentOf(name, value, parameter, unescaped)
}

function cookiesOf({ name, value, parameter }: Member): string[] {
  return fieldsOf(name, value, parameter).map(
    ([field, values]) => `${encodeURIComponent(field)}=${joined(values, parameter, encodeURIComponent)}`,
  )
}

export function buildHttpRequest(base: string, tool: HttpToolConfig, args: JsonObject): HttpRequest {
  const placed = placedArguments(tool, tool.input_schema ? withDeclaredNumbers(tool.input_schema, args) : args)
  const at = (place: Place): PlacedArgument[] => placed.filter((one) => one.place === place)

  const url = new URL(base)
  const inPath = new Map(at('path').map((one) => [one.argument, pathText(one)]))
  const [path = '', ...query] = tool.path
    .replace(PATH_PARAMETER, (_, name: string) => inPath.get(name) ?? '')
    .split('?')
  url.pathname = url.pathname.replace(/\/$/, '') + path
  for (const [name, value] of new URLSearchParams(query.join('?'))) url.searchParams.append(name, value)
  const fields = at('query').flatMap(({ name, value, parameter }) => encodedFields(name, value, parameter))
  if (fields.length > 0) url.search += `${url.search ? '&' : ''}${fields.join('&')}`

  const headers: Record<string, string> = {}
  for (const one of at('header')) if (one.value !== null) headers[one.name.toLowerCase()] = headerTextOf(one)
  const cookies = at('cookie').flatMap(cookiesOf)
  if (cookies.length > 0) headers.cookie = cookies.join('; ')
  const body = buildBody(tool, at('body'))
  if (body) headers['content-type'] = body.type
  return { url, headers, body: body?.content }
}
