// Whether a call's arguments can be sent as its HTTP tool describes.
import { HEADER_TEXT } from '../core/config/http-fields.ts'
import { bodyKind, type HttpToolConfig, pathParameters, placeOf } from '../core/config/http-tool.ts'
import type { UpstreamConfig } from '../core/config/upstreams.ts'
import { argumentsFault } from '../core/json/schema-numbers.ts'
import { isJsonObject, type JsonObject } from '../core/json/value.ts'
import { isFile } from './http-body.ts'
import { headerTextOf, type PlacedArgument, pathText, placedArguments } from './http-request.ts'
import { fieldsOf } from './http-styles.ts'

const NOT_PLAIN = 'must be a string or a number.'
const NOT_A_FILE = 'must be text, or { text or base64, filename, content_type }.'
const FIXED = 'is set by the tool, and a call cannot change it.'

function pathFault(placed: PlacedArgument): string | null {
  const { value, parameter } = placed
  const takesLists = parameter.style !== undefined || parameter.content_type !== undefined
  if (value === null || (typeof value === 'object' && !takesLists)) return NOT_PLAIN
  // Some servers decode a slash before they resolve the dots.
  const text = decodeURIComponent(pathText(placed))
  const leavesPath = text === '' || /(^|[/\\])\.\.?([/\\]|$)/.test(text)
  return leavesPath ? 'must not be empty, or hold "." or ".." as a step of a path.' : null
}

function isFixed(upstream: UpstreamConfig, tool: HttpToolConfig, { place }: PlacedArgument, name: string): boolean {
  if (place === 'query') {
    if (upstream.query && Object.hasOwn(upstream.query, name)) return true
    const queries = [upstream.http ?? '', tool.path].map((text) => text.split('?')[1])
    return queries.some((query) => query !== undefined && new URLSearchParams(query).has(name))
  }
  if (place !== 'header') return false
  const headers = Object.keys({ ...upstream.headers, ...tool.headers })
  return headers.some((header) => header.toLowerCase() === name.toLowerCase())
}

/** The other argument that is sent under this name. Going around it would go around its schema and the policy. */
function ownerOf(tool: HttpToolConfig, { argument, place }: PlacedArgument, name: string): string | undefined {
  if (!tool.parameters) return undefined
  const renamed = Object.entries(tool.parameters).filter(([, parameter]) => parameter.name === name)
  const isListed = name !== argument && Object.hasOwn(Object(tool.input_schema?.properties), name)
  const owners = renamed.map(([other]) => other)
  if (isListed && tool.parameters[name]?.name === undefined) owners.push(name)
  return owners.find((other) => other !== argument && placeOf(tool, other) === place)
}

function nameFault(upstream: UpstreamConfig, tool: HttpToolConfig, placed: PlacedArgument): string | null {
  const { name, value, parameter } = placed
  // An exploded object's members become fields of their own.
  const isSpread = parameter.style !== undefined && isJsonObject(value)
  for (const sent of isSpread ? fieldsOf(name, value, parameter).map(([field]) => field) : [name]) {
    const subject = sent === name ? '' : `"${sent}" `
    if (isFixed(upstream, tool, placed, sent)) return subject + FIXED
    const owner = ownerOf(tool, placed, sent)
    if (owner !== undefined) return `${subject}must be given as the argument "${owner}".`
  }
  return null
}

function valueFault(tool: HttpToolConfig, placed: PlacedArgument): string | null {
  const { argument, place, value, parameter } = placed
  if (place === 'path') return pathFault(placed)
  if (place === 'header' && !HEADER_TEXT.test(headerTextOf(placed))) {
    return 'goes in a header, so it must be one line of up to 8192 ASCII characters.'
  }
  if (place !== 'body') return null
  if (tool.body_argument && argument !== tool.body_argument) return `is not known. The body is "${tool.body_argument}".`
  const files = bodyKind(tool) === 'raw' ? [value] : parameter.file ? [value ?? []].flat() : []
  return files.every(isFile) ? null : NOT_A_FILE
}

/** Why these arguments cannot be sent, or null. */
export function httpArgsFault(upstream: UpstreamConfig, tool: HttpToolConfig, args: JsonObject): string | null {
  const placed = placedArguments(tool, args)
  const missing = pathParameters(tool).find((name) => !placed.some(({ argument }) => argument === name))
  if (missing !== undefined) return `args.${missing}: ${NOT_PLAIN}`
  for (const one of placed) {
    const fault = valueFault(tool, one) ?? (Object.hasOwn(args, one.argument) ? nameFault(upstream, tool, one) : null)
    if (fault !== null) return `args.${one.argument}: ${fault}`
  }
  return tool.input_schema ? argumentsFault(tool.input_schema, args) : null
}
