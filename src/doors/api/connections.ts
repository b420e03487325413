// Principals' connections to the upstreams that have `user_oauth`.
import * as z from 'zod'
import { EgretError } from '../../core/errors.ts'
import { UPSTREAM_NAME } from '../../core/names.ts'
import { listOf } from '../../core/wire/common.ts'
import {
  type ConnectionView,
  confirmSchema,
  connectionSchema,
  connectionsQuery,
  type HandOver,
  handOverSchema,
  ofPrincipalSchema,
} from '../../core/wire/connections.ts'
import { type Target, userTarget } from '../../outbound/target.ts'
import { connectionsOf, listConnections, planFor } from '../../outbound/user-oauth/client.ts'
import { configuredProvider } from '../../outbound/user-oauth/grant.ts'
import { connectPath } from '../../outbound/user-oauth/names.ts'
import type { Caller } from '../../tenancy/caller.ts'
import { confirmedPath } from '../connections/visitor.ts'
import { defineRoute, type Route } from './route.ts'

const params = z.object({
  upstream: z
    .string()
    .regex(UPSTREAM_NAME, "must be an upstream's name")
    .describe('The name of an upstream that has `user_oauth`.'),
})

function invalid(param: string, cause: string): EgretError {
  return new EgretError('invalid_request', 'invalid_field', `${param}: ${cause}`, { param })
}

/** An agent reaches connections only with one person's credential, and then only theirs. */
function principalFor({ role, principal }: Caller, named: string | undefined): string | undefined {
  if (role !== 'agent') return named
  if (principal && (named ?? principal.ref) === principal.ref) return principal.ref
  const message = 'An agent reaches only the connections of the person whom its token was issued for.'
  throw new EgretError('permission', 'principal_forbidden', message, { param: 'principal' })
}

function requiredPrincipal(caller: Caller, named: string | undefined): string {
  const principal = principalFor(caller, named)
  if (principal === undefined) throw invalid('principal', 'is required')
  return principal
}

const isExchange = ({ config }: Target): boolean => config.user_oauth?.grant === 'token_exchange'

async function handOver(target: Target, caller: Caller, given: HandOver, request: Request): Promise<ConnectionView> {
  if (given.subject_token && !isExchange(target)) throw invalid('subject_token', 'needs `grant: token_exchange`')
  const hasClient = target.config.user_oauth?.client_id !== undefined
  if (given.refresh_token && !hasClient) {
    throw invalid('refresh_token', 'needs the client that it was issued to, as `client_id` under `user_oauth`')
  }
  const origin = new URL(request.url).origin
  const provider = configuredProvider(target) ?? (hasClient ? (await planFor(target, origin)).provider : undefined)
  return connectionsOf(target, given.principal).handOver(target.name, caller, given, provider)
}

export const connectionRoutes: Route[] = [
  defineRoute({
    method: 'GET',
    path: '/v1/connections',
    summary: "List principals' connections to their own accounts. No token is shown",
    roles: ['admin', 'platform', 'agent'],
    sessionTokens: false,
    query: connectionsQuery,
    response: listOf(connectionSchema),
    handle(context) {
      const { principal, upstream, cursor, limit } = context.query
      const filter = { principal: principalFor(context.caller, principal), upstream, after: cursor }
      return listConnections(context, filter, limit)
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/connections/confirm',
    summary: 'Say who has brought a ticket to `connections.confirm_url`, and get where to redirect their browser',
    roles: ['platform'],
    body: confirmSchema,
    response: z.object({ redirect_url: z.string().describe('Where to send the browser.') }),
    handle: ({ tenant, body, request }) => ({
      redirect_url: new URL(confirmedPath(tenant, body.ticket, body.principal, body.return_url), request.url).href,
    }),
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/connections/{upstream}/link',
    summary: 'Get the link with which a principal connects their account. It serves nobody else',
    roles: ['admin', 'platform', 'agent'],
    sessionTokens: false,
    params,
    body: ofPrincipalSchema,
    response: z.object({ connect_url: z.string().describe('The link to give the person.') }),
    handle({ env, tenant, caller, params: { upstream }, body, request }) {
      // A link grants nothing, and an agent's key could get it with a call.
      const principal = (!caller.principal && body.principal) || requiredPrincipal(caller, body.principal)
      if (isExchange(userTarget(env, tenant, upstream))) throw invalid('upstream', 'exchanges tokens, and has no link')
      return { connect_url: new URL(connectPath(tenant, upstream, principal), request.url).href }
    },
  }),
  defineRoute({
    method: 'PUT',
    path: '/v1/connections/{upstream}',
    summary: "Hand over a principal's tokens that your backend already holds",
    roles: ['platform'],
    params,
    body: handOverSchema,
    response: connectionSchema,
    handle: ({ env, tenant, caller, params: { upstream }, body, request }) =>
      handOver(userTarget(env, tenant, upstream), caller, body, request),
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/connections/{upstream}',
    summary: "Revoke a principal's connection, here and at its provider",
    roles: ['admin', 'platform', 'agent'],
    sessionTokens: false,
    params,
    query: ofPrincipalSchema,
    response: connectionSchema,
    async handle(context) {
      const { caller, params, query } = context
      const principal = requiredPrincipal(caller, query.principal)
      const cause = caller.role === 'agent' ? 'user' : 'request'
      const revoked = await connectionsOf(context, principal).revokeConnection(
        params.upstream,
        principal,
        caller,
        cause,
      )
      if (revoked) return revoked
      throw new EgretError('not_found', 'connection_not_found', 'This principal has no connection to this upstream.')
    },
  }),
]
