// The `upstreams` section of a tenant file.
import * as z from 'zod'
import { isJsonObject, type JsonObject } from '../json/value.ts'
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
  secret: identifier.describe('The name of the secret that holds the value.'),
  prefix: headerText.optional().describe('Written before the secret, as in `Bearer `.'),
  from: z
    .enum(['tenant', 'session'])
    .optional()
    .describe(
      "Takes the secret only from there. Without it, a session's own secret of this name is used where there is one, and else the tenant's.",
    ),
})

const oauth = z.strictObject({
  token_url: url.describe("The provider's token endpoint."),
  client_id: z.string().min(1).max(512).describe("The gateway's client id at the provider."),
  client_secret: secretRef.describe('The secret that holds its client secret.'),
  client_auth: z
    .enum(['basic', 'post'])
    .optional()
    .describe('How the secret is sent: HTTP Basic, the default, or fields in the body.'),
  scope: z.string().max(2048).optional().describe('What to ask the provider for.'),
  resource: z
    .union([z.string().max(2048), z.literal(false)], 'must be a URL, or false')
    .optional()
    .describe("RFC 8707. By default an MCP upstream's own URL. `false` sends none."),
  audience: z.string().max(2048).optional().describe('For a provider that names the API this way.'),
})

const toolPatterns = z.array(z.string().min(1).max(200)).max(MAX_HTTP_TOOLS)

const MCP_ONLY = ['trusted', 'pin', 'revision', 'max_timeout', 'pass_meta'] as const
const HTTP_ONLY = ['tools', 'query', 'idempotency_header'] as const

// One object for both kinds, because a union reports a misspelt field only as "invalid input".
const upstream = z
  .strictObject({
    mcp: url
      .optional()
      .describe(
        "An MCP server's endpoint. Give this or `http`. It must be https and public, though `egret dev` also takes this machine.",
      ),
    http: url.optional().describe("An HTTP API's base URL, under the same conditions. It needs `tools`."),
    binding: bindingName.optional(),
    headers: z
      .record(headerName, z.union([headerText, credential], 'must be one line of text, or { secret: NAME }'))
      .optional()
      .describe('Sent with every request. A value is text, or names a secret.'),
    query: z
      .record(z.string().min(1).max(200), credential)
      .optional()
      .describe(
        'For HTTP: secrets that every request carries in its query string, for an API that takes its key there.',
      ),
    oauth: oauth
      .optional()
      .describe(
        'Gets a bearer token by the client credentials grant. It is used for nine tenths of its life, or until a 401.',
      ),
    user_oauth: userOAuthSchema.optional(),
    timeout: timeout.optional().describe('How long a call may take. By default 60s for MCP and 30s for HTTP.'),
    max_timeout: duration('100ms', '1h')
      .optional()
      .describe(
        'For MCP: each report of progress, or answer about a task, starts `timeout` again, until a call has taken this long. By default 10m.',
      ),
    include: toolPatterns
      .optional()
      .describe('The only tools that can be listed or called. `*` is any run of characters.'),
    exclude: toolPatterns
      .optional()
      .describe('Tools that cannot be listed or called, even where `include` names them.'),
    revision: z
      .enum([MODERN_REVISION, ...LEGACY_REVISIONS])
      .optional()
      .describe('For MCP: the revision to speak. Without it, the server is asked.'),
    pass_meta: z.boolean().optional().describe("For MCP: `false` keeps a client's own `_meta` from this server."),
    trusted: z
      .boolean()
      .optional()
      .describe(
        "For MCP: lets the server's annotations, such as `readOnlyHint`, classify its tools. By default `false`.",
      ),
    pin: z
      .boolean()
      .optional()
      .describe(
        "For MCP: `false` takes a changed definition of a tool without an admin's word. By default such a tool is hidden and refused.",
      ),
    tools: z
      .record(z.string().regex(UPSTREAM_TOOL_NAME, 'must be 1 to 135 letters, digits and _ . : / -'), httpToolSchema)
      .refine((tools) => Object.keys(tools).length <= MAX_HTTP_TOOLS, `may hold at most ${MAX_HTTP_TOOLS} tools`)
      .optional()
      .describe("For HTTP: the requests that an agent may make, each under its tool's name."),
    idempotency_header: z
      .union([headerName, z.literal(false)], 'must be a header name, or false')
      .optional()
      .describe("For HTTP: the header that carries the action's id, by default `Idempotency-Key`. `false` sends none."),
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
const COMMAND_LINE = /^(npx|uvx?|node|python3?|docker|bunx|deno|stdio)([ :]|$)/
const CLIENT_URL_FIELDS = ['url', 'serverUrl', 'httpUrl']
const URL_REMEDY = 'is not a known field. Give an MCP server\'s URL as "mcp", with no "type", or an API\'s as "http"'

/** An entry pasted from a client's settings gets the remedy, in place of a list of unknown fields. */
function refuseClientSettings(value: z.input<typeof upstream>, context: z.RefinementCtx): unknown {
  if (!isJsonObject(value)) return value
  const given: JsonObject = value
  const fault = (field: string, message: string): void => context.addIssue({ code: 'custom', message, path: [field] })
  if ('command' in given) fault('command', STDIO_REMEDY)
  if (isJsonObject(given.mcp) ? 'command' in given.mcp : COMMAND_LINE.test(String(given.mcp)))
    fault('mcp', STDIO_REMEDY)
  for (const field of CLIENT_URL_FIELDS) if (field in given) fault(field, URL_REMEDY)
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
