// The `upstreams` section of a tenant file.
import * as z from 'zod'
import { isJsonObject } from '../json/value.ts'
import { LEGACY_REVISIONS, MODERN_REVISION } from '../mcp/revisions.ts'
import { UPSTREAM_NAME } from '../names.ts'
import { bindingName } from './bindings.ts'
import { duration, identifier, secretRef } from './fields.ts'
import { headerName, headerText, timeout } from './http-fields.ts'
import { httpToolSchema } from './http-tool.ts'
import { userOAuthFaults, userOAuthSchema } from './user-oauth.ts'

const MAX_UPSTREAMS = 200
const MAX_HTTP_TOOLS = 5000

/** With its upstream's name and a dot in front, this still fits the grammar of a tool's name. */
export const UPSTREAM_TOOL_NAME: RegExp = /^[A-Za-z0-9_][A-Za-z0-9_.:/-]{0,134}$/

const url = z
  .url({ protocol: /^https?$/, error: 'must be an https URL', abort: true })
  .max(2048)
  .refine((text) => !text.includes('#'), 'must not have a fragment')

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
  resource: z
    .union([z.string().max(2048), z.literal(false)], 'must be a URL, or false')
    .optional()
    .describe("RFC 8707. By default an MCP upstream's own URL. `false` sends none."),
  audience: z.string().max(2048).optional(),
})

const toolPatterns = z.array(z.string().min(1).max(200)).max(MAX_HTTP_TOOLS)

const MCP_ONLY = ['trusted', 'pin', 'revision', 'max_timeout', 'pass_meta'] as const
const HTTP_ONLY = ['tools', 'query', 'idempotency_header'] as const

// One object for both kinds, because a union reports a misspelt field only as "invalid input".
const upstream = z
  .strictObject({
    mcp: url.optional(),
    http: url.optional(),
    binding: bindingName.optional(),
    headers: z
      .record(headerName, z.union([headerText, credential], 'must be one line of text, or { secret: NAME }'))
      .optional(),
    query: z
      .record(z.string().min(1).max(200), credential)
      .optional()
      .describe('Secrets that every request carries in its query string, for an API that takes its key there.'),
    oauth: oauth.optional(),
    user_oauth: userOAuthSchema.optional(),
    timeout: timeout.optional(),
    max_timeout: duration('100ms', '1h')
      .optional()
      .describe('Each report of progress starts `timeout` again, until a call has taken this long. 10m by default.'),
    include: toolPatterns
      .optional()
      .describe('The only tools that can be listed or called. `*` is any run of characters.'),
    exclude: toolPatterns
      .optional()
      .describe('Tools that cannot be listed or called, even where `include` names them.'),
    revision: z
      .enum([MODERN_REVISION, ...LEGACY_REVISIONS])
      .optional()
      .describe('The revision of MCP to speak. Without it, the server is asked.'),
    pass_meta: z.boolean().optional().describe("`false` keeps a client's own `_meta` from this server."),
    /** Whether the server's annotations, such as `readOnlyHint`, may classify its tools. */
    trusted: z.boolean().optional(),
    /** `false` takes a changed definition without an admin's word. */
    pin: z.boolean().optional(),
    tools: z
      .record(z.string().regex(UPSTREAM_TOOL_NAME, 'must be 1 to 135 letters, digits and _ . : / -'), httpToolSchema)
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
    if (value.user_oauth) {
      if (value.oauth) fault('and oauth exclude each other', 'user_oauth')
      if (names.includes('authorization')) fault('and an authorization header exclude each other', 'user_oauth')
      for (const [field, message] of userOAuthFaults(value.user_oauth, isMcp)) fault(message, 'user_oauth', field)
    }
    const bearer = value.oauth ?? value.user_oauth
    const secret = Object.entries({ ...value.headers, ...(bearer && { authorization: bearer }) })
      .filter(([, given]) => typeof given !== 'string')
      .map(([name]) => name.toLowerCase())
    for (const [name, tool] of Object.entries(value.tools ?? {})) {
      for (const header of Object.keys(tool.headers ?? {}).filter((one) => secret.includes(one.toLowerCase()))) {
        fault("would replace the upstream's credential", 'tools', name, 'headers', header)
      }
    }
  })

const STDIO_REMEDY =
  'starts a local server, which a gateway cannot do. Have the client start `egret mcp -- COMMAND` in its place, or serve it over HTTP and give its URL as "mcp"'
const URL_REMEDY = 'is not a known field. Give an MCP server\'s URL as "mcp", with no "type", or an API\'s as "http"'

/** An entry pasted from a client's settings gets the remedy, in place of a list of unknown fields. */
function refuseClientSettings(value: z.input<typeof upstream>, context: z.RefinementCtx): unknown {
  if (isJsonObject(value) && 'command' in value)
    context.addIssue({ code: 'custom', message: STDIO_REMEDY, path: ['command'] })
  if (isJsonObject(value) && 'url' in value) context.addIssue({ code: 'custom', message: URL_REMEDY, path: ['url'] })
  return value
}

export const upstreamsSchema = z
  .record(
    z.string().regex(UPSTREAM_NAME, 'must be 1 to 64 letters, digits, _ and -'),
    z.preprocess(refuseClientSettings, upstream),
  )
  .refine((all) => Object.keys(all).length <= MAX_UPSTREAMS, `may hold at most ${MAX_UPSTREAMS} upstreams`)

export type UpstreamConfig = z.output<typeof upstream>
export type OAuthConfig = z.output<typeof oauth>
