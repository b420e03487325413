// Finds an MCP server's authorization server (RFC 9728 and RFC 8414), in the order that MCP's specification gives.
import * as z from 'zod'
import { fromUtf8 } from '../../core/crypto/bytes.ts'
import { EgretError } from '../../core/errors.ts'
import { readAnswer } from '../answer-body.ts'
import { Deadline } from '../deadline.ts'
import { checkedFetch, egressFault } from '../egress.ts'
import { envFor, type Target } from '../target.ts'
import { parametersOf, scopeUnion } from './challenge.ts'
import { PROVIDER_TIMEOUT_MS } from './grant.ts'

const MAX_METADATA_BYTES = 256 * 1024
const PROBE = { jsonrpc: '2.0', id: 1, method: 'tools/list' }

const url = z.url().max(2048)
const words = z.array(z.string().max(256)).max(1000).optional().catch(undefined)
const flag = z.boolean().catch(false)

const resourceSchema = z.object({
  resource: url,
  authorization_servers: z.array(url).optional(),
  scopes_supported: words,
})

const serverSchema = z.object({
  issuer: url,
  authorization_endpoint: url,
  token_endpoint: url,
  registration_endpoint: url.optional().catch(undefined),
  revocation_endpoint: url.optional().catch(undefined),
  scopes_supported: words,
  code_challenge_methods_supported: words,
  token_endpoint_auth_methods_supported: words,
  client_id_metadata_document_supported: flag,
  authorization_response_iss_parameter_supported: flag,
})

export interface Discovered {
  server: z.output<typeof serverSchema>
  resource: string
  scope?: string
}

interface Answer {
  status: number
  headers: Headers
  /** Undefined where it is not JSON. */
  json?: unknown
}

export function discoveryFailed(cause: string): EgretError {
  return new EgretError('unavailable', 'discovery_failed', `The upstream's OAuth provider cannot be used: ${cause}.`)
}

function jsonIn(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(fromUtf8(bytes))
  } catch {
    return undefined
  }
}

/** A GET, or with `body` a POST. `what` names the address in an error, which never quotes it. */
export async function askFor(target: Target, what: string, address: string, body?: object): Promise<Answer> {
  const deadline = new Deadline(PROVIDER_TIMEOUT_MS)
  const isProbe = body === PROBE
  const accept = isProbe ? 'application/json, text/event-stream' : 'application/json'
  const headers = { accept, 'user-agent': 'egret', ...(body && { 'content-type': 'application/json' }) }
  const init = { method: body ? 'POST' : 'GET', headers, body: body && JSON.stringify(body), deadline }
  try {
    return await deadline.run(async () => {
      const response = await checkedFetch(envFor(target), address, init)
      const isRead = response.ok && !isProbe
      const json = await (isRead ? readAnswer(response, MAX_METADATA_BYTES).then(jsonIn) : response.body?.cancel())
      return { status: response.status, headers: response.headers, json }
    })
  } catch (error) {
    const known = error instanceof EgretError ? error : undefined
    // Sites redirect the addresses that they do not know, and the next address may be the right one.
    if (known?.code === 'redirect_refused') return { status: Number(known.cause), headers: new Headers() }
    throw discoveryFailed(`${what} could not be reached${known ? `. ${known.message.slice(0, -1)}` : ''}`)
  }
}

async function firstDocument<T>(
  target: Target,
  what: string,
  schema: z.ZodType<T>,
  urls: string[],
): Promise<T | undefined> {
  for (const address of new Set(urls)) {
    const { status, json } = await askFor(target, what, address)
    if (status >= 500) throw discoveryFailed(`${what} was answered with HTTP ${status}`)
    const { data } = schema.safeParse(json)
    if (data) return data
  }
  return undefined
}

const withoutSlash = (text: string): string => text.replace(/\/$/, '')

/** A token for a resource serves all that is under its path. */
function covers(resource: string, mcp: string): boolean {
  const [wide, own] = [new URL(resource), new URL(mcp)]
  return wide.origin === own.origin && `${own.pathname}/`.startsWith(`${withoutSlash(wide.pathname)}/`)
}

async function serverAt(target: Target, issuer: string): Promise<Discovered['server']> {
  const { origin, pathname } = new URL(issuer)
  const path = withoutSlash(pathname)
  const server = await firstDocument(target, 'its metadata', serverSchema, [
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ])
  if (!server) throw discoveryFailed('it has no metadata. Give authorization_url and token_url under `user_oauth`')
  if (withoutSlash(server.issuer) !== withoutSlash(issuer)) throw discoveryFailed('its metadata names another issuer')
  for (const endpoint of ['authorization_endpoint', 'token_endpoint'] as const) {
    const isBound = envFor(target).bound?.covers(server[endpoint])
    const fault = isBound ? null : egressFault(server[endpoint], target.env)
    if (fault !== null) throw discoveryFailed(`its ${endpoint} ${fault}`)
  }
  if (server.code_challenge_methods_supported?.includes('S256')) return server
  throw discoveryFailed('it does not declare PKCE. If it has it, give its URLs under `user_oauth`')
}

export async function discover(target: Target): Promise<Discovered> {
  const { mcp = '', user_oauth: { issuer } = {} } = target.config
  const { origin, pathname } = new URL(mcp)
  const { headers } = await askFor(target, 'the MCP server', mcp, PROBE)
  const { resource_metadata: named, scope: demanded } = parametersOf(headers.get('www-authenticate'))
  const root = `${origin}/.well-known/oauth-protected-resource`
  const urls = named ? [named] : [root + withoutSlash(pathname), root]
  const described = await firstDocument(target, "the MCP server's metadata", resourceSchema, urls)
  if (described && !covers(described.resource, mcp)) {
    throw discoveryFailed("the MCP server's metadata is for another resource")
  }
  // A server of revision 2025-03-26 has no such metadata, and is its own authorization server.
  const server = await serverAt(target, issuer ?? described?.authorization_servers?.[0] ?? origin)
  const scope = demanded ?? scopeUnion(...(described?.scopes_supported ?? []))
  const offline = scope && server.scopes_supported?.includes('offline_access') ? 'offline_access' : undefined
  return { server, resource: described?.resource ?? mcp, scope: scopeUnion(scope, offline) }
}
