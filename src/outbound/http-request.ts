// Turns a call's arguments into the request that an HTTP tool describes.
import { type HttpToolConfig, PATH_PARAMETER } from '../core/config/upstreams.ts'
import { schemaFault, walkSchema } from '../core/json/schema.ts'
import type { JsonObject } from '../core/json/value.ts'

export interface HttpRequest {
  url: URL
  body?: string
  contentType?: string
}

function pathParameters(tool: HttpToolConfig): string[] {
  return Array.from(tool.path.matchAll(PATH_PARAMETER), ([, name = '']) => name)
}

function goesInQuery(tool: HttpToolConfig, name: string): boolean {
  return !hasBody(tool) || (tool.query?.includes(name) ?? false)
}

function hasBody({ method, body }: HttpToolConfig): boolean {
  return body !== undefined || (method !== 'GET' && method !== 'DELETE')
}

function fixedQuery(base: string, tool: HttpToolConfig): string[] {
  return [base, tool.path].flatMap((text) => [...new URLSearchParams(text.split('?')[1] ?? '').keys()])
}

/** Why these arguments cannot be sent, or null. */
export function httpArgsFault(base: string, tool: HttpToolConfig, args: JsonObject): string | null {
  const inPath = pathParameters(tool)
  for (const name of inPath) {
    const value = Object.hasOwn(args, name) ? args[name] : undefined
    if (!['string', 'number', 'boolean'].includes(typeof value)) return `args.${name}: must be a string or a number.`
    // Some servers decode a slash before they resolve the dots.
    if (value === '' || /(^|[/\\])\.\.?([/\\]|$)/.test(String(value))) {
      return `args.${name}: must not be empty, or hold "." or ".." as a step of a path.`
    }
  }
  const fixed = fixedQuery(base, tool).find(
    (name) => Object.hasOwn(args, name) && goesInQuery(tool, name) && !inPath.includes(name),
  )
  if (fixed !== undefined) return `args.${fixed}: is set by the tool, and a call cannot change it.`
  return tool.input_schema ? schemaFault(tool.input_schema, args) : null
}

/** A list of plain values repeats its name; anything deeper is written as `a[b][0][c]`. Null is left out. */
function appendField(fields: URLSearchParams, name: string, value: unknown): void {
  if (typeof value !== 'object') fields.append(name, String(value))
  if (typeof value !== 'object' || value === null) return
  const repeats = Array.isArray(value) && value.every((item) => typeof item !== 'object' || item === null)
  for (const [key, member] of Object.entries(value)) appendField(fields, repeats ? name : `${name}[${key}]`, member)
}

export function buildHttpRequest(base: string, tool: HttpToolConfig, args: JsonObject): HttpRequest {
  const url = new URL(base)
  const filled = tool.path.replace(PATH_PARAMETER, (_match, name: string) => encodeURIComponent(String(args[name])))
  const [path = '', ...query] = filled.split('?')
  url.pathname = url.pathname.replace(/\/$/, '') + path
  for (const [name, value] of new URLSearchParams(query.join('?'))) url.searchParams.append(name, value)

  const inPath = pathParameters(tool)
  const inQuery = new URLSearchParams()
  const inBody: [string, unknown][] = []
  for (const [name, value] of Object.entries(args)) {
    if (inPath.includes(name)) continue
    if (goesInQuery(tool, name)) appendField(inQuery, name, value)
    else inBody.push([name, value])
  }
  if (inQuery.size > 0) url.search += `${url.search ? '&' : ''}${inQuery}`

  if (!hasBody(tool)) return { url }
  if (tool.body !== 'form')
    return { url, body: JSON.stringify(Object.fromEntries(inBody)), contentType: 'application/json' }
  const form = new URLSearchParams()
  for (const [name, value] of inBody) appendField(form, name, value)
  return { url, body: String(form), contentType: 'application/x-www-form-urlencoded' }
}

/** The schema that a model is shown. Some model APIs refuse every tool over one array that has no `items`. */
export function shownInputSchema(tool: HttpToolConfig): JsonObject {
  const schema: JsonObject = structuredClone(tool.input_schema ?? { additionalProperties: true })
  walkSchema(schema, (inner) => {
    if ([inner.type].flat().includes('array')) inner.items ??= {}
  })
  const inPath = pathParameters(tool)
  const named = [...inPath, ...(tool.input_schema ? [] : (tool.query ?? []))].map((name) => [name, { type: 'string' }])
  const required = [...new Set([...inPath, ...((schema.required as string[] | undefined) ?? [])])]
  const properties = { ...Object.fromEntries(named), ...(schema.properties as JsonObject | undefined) }
  return { ...schema, type: 'object', properties, ...(required.length > 0 && { required }) }
}
