// The MCP door: `/t/{tenant}/mcp` for all of a tenant's upstreams, and `/mcp/{upstream}` for one.
import { Hono } from 'hono'
import * as z from 'zod'
import { toolsMode } from '../../core/config/mcp.ts'
import { SECOND } from '../../core/duration.ts'
import { EgretError, ERROR_STATUS } from '../../core/errors.ts'
import { MAX_ARGS_BYTES, MAX_ARGS_DEPTH } from '../../core/limits.ts'
import { validate } from '../../core/validate.ts'
import { sessionId } from '../../core/wire/requests.ts'
import { targetNamed } from '../../outbound/target.ts'
import { hasRole, requireRole } from '../../tenancy/caller.ts'
import { admit, credentialOf, findTenant } from '../admit.ts'
import { authenticate } from '../authenticate.ts'
import { readJson } from '../body.ts'
import { asEgretError, type DoorContext, type DoorEnv, errorHeaders, waitUntilOf } from '../context.ts'
import { agentScopes, missingScope } from '../jwt.ts'
import { standingStream } from './changes.ts'
import { dispatch } from './dispatch.ts'
import { legacyPeer, type McpVisit } from './peer.ts'
import { jsonRpcError } from './results.ts'

const ENDPOINTS = ['/t/:tenant/mcp', '/t/:tenant/mcp/', '/t/:tenant/mcp/:upstream']
const METADATA = '/.well-known/oauth-protected-resource'
const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])$/
const CALLERS = ['agent', 'platform'] as const
const DEFAULT_HOLD_WAIT_SECONDS = 3

/** A client may write each non-ASCII character as an escape, which can triple the size of the arguments. */
const BODY_LIMITS = {
  maxBodyBytes: 4 * MAX_ARGS_BYTES,
  maxDepth: MAX_ARGS_DEPTH + 2,
  exactIn: ['arguments', 'content', '_meta'],
}

const settings = z.object({
  tools: toolsMode.optional(),
  'Egret-Session': sessionId.optional(),
  'Egret-Wait': z.coerce.number().min(0).max(20).default(DEFAULT_HOLD_WAIT_SECONDS),
})

/** A page that has rebound its name to a local gateway has the gateway's origin, but cannot have https. */
function checkOrigin(c: DoorContext): void {
  const given = c.req.header('origin')
  if (given === undefined) return
  const origin = URL.parse(given)
  const own = new URL(c.req.url)
  const isAllowed = LOOPBACK.test(own.hostname)
    ? LOOPBACK.test(origin?.hostname ?? '')
    : given === `https://${own.host}`
  if (!isAllowed)
    throw new EgretError('permission', 'cross_origin', 'A page of another origin cannot use this endpoint.')
}

export async function visitOf(c: DoorContext): Promise<McpVisit> {
  checkOrigin(c)
  const { tenant, caller } = await admit(c)
  // A person's token that lacks the agents' scope may still give them another role.
  const scopes = caller.via === 'jwt' && !hasRole(caller, CALLERS) ? agentScopes(tenant.config.identity) : []
  if (scopes.length > 0) throw missingScope(scopes)
  requireRole(caller, CALLERS)
  const upstream = c.req.param('upstream')
  const only = upstream === undefined ? undefined : targetNamed(c.env, tenant, upstream)
  if (upstream !== undefined && !only)
    throw new EgretError('not_found', 'upstream_not_found', 'There is no such upstream.')
  const given = {
    tools: c.req.query('tools'),
    'Egret-Session': c.req.header('egret-session'),
    'Egret-Wait': c.req.header('egret-wait'),
  }
  const { 'Egret-Session': session, 'Egret-Wait': wait, tools } = validate(settings, given)
  return {
    env: c.env,
    tenant,
    caller,
    request: c.req.raw,
    waitUntil: waitUntilOf(c),
    only,
    session,
    holdWaitMs: wait * SECOND,
    searches: (tools ?? (only ? 'list' : tenant.config.mcp?.tools)) === 'search',
    readmit: (present) => authenticate(c.env, present, credentialOf(c) ?? '', waitUntilOf(c)),
  }
}

export function readMessage(c: DoorContext): Promise<unknown> {
  return readJson(c.req.raw, BODY_LIMITS)
}

async function serve(c: DoorContext): Promise<Response> {
  const visit = await visitOf(c)
  if (c.req.method === 'GET' && c.req.header('accept')?.includes('text/event-stream')) {
    const peer = legacyPeer(visit)
    if (peer.key) return standingStream(visit, peer)
  }
  if (c.req.method !== 'POST') {
    throw new EgretError(
      'method_not_allowed',
      'method_not_allowed',
      'This endpoint speaks Streamable HTTP. It takes POST, and GET only for the stream of an Mcp-Session-Id.',
    )
  }
  return dispatch(visit, await readMessage(c), (thrown) => asEgretError(c, thrown))
}

/** RFC 9728. It says the same of an upstream that does not exist, since anyone may ask. */
async function resourceMetadata(c: DoorContext): Promise<Response> {
  const { identity } = (await findTenant(c)).config
  const { origin, pathname } = new URL(c.req.url)
  const ownServer = identity?.login && [`${origin}/t/${c.req.param('tenant')}`]
  const scopes = !ownServer && (identity?.agents?.require.scope ?? identity?.agents?.require.scp)
  return Response.json({
    resource: origin + pathname.slice(METADATA.length),
    authorization_servers: ownServer ?? (identity?.agents && [identity.issuer]),
    scopes_supported: scopes ? [scopes].flat() : undefined,
    bearer_methods_supported: ['header'],
  })
}

function refuse(thrown: unknown, c: DoorContext): Response {
  const error = asEgretError(c, thrown)
  const headers = errorHeaders(error)
  if (error.type === 'method_not_allowed') headers.allow = 'POST'
  if (error.type === 'authentication') {
    const { origin, pathname } = new URL(c.req.url)
    const cause = error.code === 'missing_key' ? '' : 'error="invalid_token", '
    headers['www-authenticate'] = `Bearer ${cause}resource_metadata="${origin}${METADATA}${pathname}"`
  }
  if (error.extras.scope) {
    const { origin, pathname } = new URL(c.req.url)
    headers['www-authenticate'] += `, resource_metadata="${origin}${METADATA}${pathname}"`
  }
  const body = { jsonrpc: '2.0', id: null, ...jsonRpcError(error, c.get('requestId')) }
  return Response.json(body, { status: ERROR_STATUS[error.type], headers })
}

export const mcpDoor: Hono<DoorEnv> = new Hono<DoorEnv>().onError(refuse)
for (const path of ENDPOINTS) {
  mcpDoor.on(['POST', 'GET', 'DELETE'], path, serve)
  mcpDoor.get(METADATA + path, resourceMetadata)
}
