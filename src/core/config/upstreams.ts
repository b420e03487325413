// The `upstreams` section of a tenant file.
import * as z from 'zod'
import { unusableSchema } from '../json/schema.ts'
import { UPSTREAM_NAME } from '../names.ts'
import { duration, identifier, secretRef } from './fields.ts'

const MAX_UPSTREAMS = 200
const MAX_HTTP_TOOLS = 5000

/** With its upstream's name and a dot in front, this still fits the grammar of a tool's name. */
export const UPSTREAM_TOOL_NAME: RegExp = /^[A-Za-z0-9_][A-Za-z0-9_.:/-]{0,134}$/
/** `{name}` in an HTTP tool's path. */
export const PATH_PARAMETER: RegExp = /\{([^{}/]+)\}/g

/** The gateway sets these itself, or the runtime does. */
const RESERVED_HEADER = /^(host|content-length|transfer-encoding|connection|upgrade|traceparent|tracestate|mcp-.*)$/i

const url = z
  .url({ protocol: /^https?$/, error: 'must be an https URL', abort: true })
  .max(2048)
  .refine((text) => !text.includes('#'), 'must not have a fragment')

const headerName = z
  .string()
  .regex(/^[A-Za-z0-9][\w!#$%&'*+.^`|~-]{0,127}$/, 'must be the name of an HTTP header')
  .refine((name) => !RESERVED_HEADER.test(name), 'is a header that the gateway sets itself')

const headerText = z.string().regex(/^[\t\x20-\x7e]{0,8192}$/, 'must be one line of ASCII text')

const credential = z.strictObject({
  secret: identifier,
  /** Written before the secret, as in `Bearer `. */
  prefix: headerText.optional(),
  /** Without it, a session's own secret of this name is used where there is one, and else the tenant's. */
  from: z.enum(['tenant', 'session']).optional(),
})

const oauth = z.strictObject({
  token_url: url,
  client_id: z.string().min(1).max(512),
  client_secret: secretRef,
  /** How the client proves itself: HTTP Basic, or fields in the body. */
  client_auth: z.enum(['basic', 'post']).optional(),
  scope: z.string().max(2048).optional(),
  /** RFC 8707. An MCP upstream's own URL where it is not given. */
  resource: z.string().max(2048).optional(),
  audience: z.string().max(2048).optional(),
})

const timeout = duration('100ms', '10m')

const httpTool = z.strictObject({
  method: z
    .string()
    .toUpperCase()
    .pipe(z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']))
    .default('POST'),
  path: z
    .string()
    .max(2048)
    .regex(/^\/[^\s#\\]*$/, { error: 'must start with / and hold no space, # or backslash', abort: true })
    .refine((path) => !/[{}]/.test(path.replace(PATH_PARAMETER, '')), 'has a { or } that is not a {parameter}'),
  /** Arguments that go in the query string. With GET and DELETE all do, unless `body` is given. */
  query: z.array(z.string().min(1).max(200)).max(200).optional(),
  body: z.enum(['json', 'form']).optional(),
  description: z.string().max(16_384).optional(),
  input_schema: z
    .looseObject({ type: z.literal('object', 'must be "object", since arguments have names').optional() })
    .superRefine((schema, context) => {
      const message = unusableSchema(schema)
      if (message !== null) context.addIssue({ code: 'custom', message })
    })
    .optional(),
  timeout: timeout.optional(),
})

const MCP_ONLY = ['trusted', 'pin'] as const
const HTTP_ONLY = ['tools', 'idempotency_header'] as const

// One object for both kinds, because a union reports a misspelt field only as "invalid input".
const upstream = z
  .strictObject({
    mcp: url.optional(),
    http: url.optional(),
    headers: z
      .record(headerName, z.union([headerText, credential], 'must be one line of text, or { secret: NAME }'))
      .optional(),
    oauth: oauth.optional(),
    timeout: timeout.optional(),
    /** Whether the server's annotations, such as `readOnlyHint`, may classify its tools. */
    trusted: z.boolean().optional(),
    /** `false` takes a changed definition without an admin's word. */
    pin: z.boolean().optional(),
    tools: z
      .record(z.string().regex(UPSTREAM_TOOL_NAME, 'must be 1 to 135 letters, digits and _ . : / -'), httpTool)
      .refine((tools) => Object.keys(tools).length <= MAX_HTTP_TOOLS, `may hold at most ${MAX_HTTP_TOOLS} tools`)
      .optional(),
    /** The header that carries the action's id. `false` sends none. */
    idempotency_header: z.union([headerName, z.literal(false)], 'must be a header name, or false').optional(),
  })
  .superRefine((value, context) => {
    const fault = (message: string, ...path: string[]): void => context.addIssue({ code: 'custom', message, path })
    const isMcp = value.mcp !== undefined
    if (isMcp === (value.http !== undefined)) return fault('must have either "mcp" or "http", with its URL')
    for (const field of isMcp ? HTTP_ONLY : MCP_ONLY) {
      if (value[field] !== undefined) fault(`applies only to an ${isMcp ? 'http' : 'mcp'} upstream`, field)
    }
    if (!isMcp && value.tools === undefined) fault('is required, to say which requests an agent may make', 'tools')
    const names = Object.keys(value.headers ?? {}).map((name) => name.toLowerCase())
    if (new Set(names).size < names.length) fault('names one header twice', 'headers')
    if (value.oauth && names.includes('authorization')) fault('and an authorization header exclude each other', 'oauth')
    for (const [name, tool] of Object.entries(value.tools ?? {})) {
      if (tool.method === 'GET' && tool.body) fault('cannot be sent with GET', 'tools', name, 'body')
    }
  })

export const upstreamsSchema = z
  .record(z.string().regex(UPSTREAM_NAME, 'must be 1 to 64 letters, digits, _ and -'), upstream)
  .refine((all) => Object.keys(all).length <= MAX_UPSTREAMS, `may hold at most ${MAX_UPSTREAMS} upstreams`)

export type UpstreamConfig = z.output<typeof upstream>
export type HttpToolConfig = z.output<typeof httpTool>
export type OAuthConfig = z.output<typeof oauth>
