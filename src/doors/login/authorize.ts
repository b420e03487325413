// A client's request to act for a person, and the code that the person's consent gives it.
import { hashText } from '../../core/crypto/hash.ts'
import { MINUTE } from '../../core/duration.ts'
import { randomId } from '../../core/ids.ts'
import { UPSTREAM_NAME } from '../../core/names.ts'
import { principalKey } from '../../gate/locator.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { DoorContext } from '../context.ts'
import { tenantUrl } from '../reach.ts'
import type { Granted } from './access-token.ts'
import type { SignedIn } from './browser.ts'
import { findClient, mayRedirectTo, type OAuthClient } from './clients.ts'
import { OAuthError, parametersOf } from './oauth-error.ts'
import { loginOf, termsOf } from './person.ts'
import { Sealed } from './sealed.ts'

/** A request whose client and redirect have been checked, so that it can be answered. */
export interface Addressed {
  clientId: string
  client: OAuthClient
  redirectUri: string
  issuer: string
  query: Record<string, string | undefined>
}

export interface AuthorizationRequest extends Addressed {
  challenge: string
  resource: string
  /** The one upstream that the resource stands for, if it is not all of them. */
  upstream?: string
}

const CODE_MS = 2 * MINUTE
const S256_CHALLENGE = /^[\w-]{43}$/

export const codes: Sealed<Granted & { challenge: string }> = new Sealed('oauth-code')

export async function addressOf(c: DoorContext, tenant: LeasedTenant): Promise<Addressed> {
  loginOf(tenant)
  const query = parametersOf(new URL(c.req.url).search)
  const { client_id: clientId = '' } = query
  const client = await findClient(c, tenant, clientId)
  const redirectUri = query.redirect_uri ?? (client.redirectUris.length === 1 ? client.redirectUris[0] : undefined)
  if (redirectUri === undefined || !mayRedirectTo(client, redirectUri)) {
    throw new OAuthError('invalid_request', 'redirect_uri is not one that this client registered.')
  }
  return { clientId, client, redirectUri, issuer: tenantUrl(c.req.raw, tenant), query }
}

/** The MCP endpoint that a `resource` parameter names. An upstream need not exist, since anyone may ask. */
export function resourceIn(issuer: string, given: string): { resource: string; upstream?: string } {
  const [all, resource] = [`${issuer}/mcp`, URL.parse(given)?.href.replace(/\/?(\?[^#]*)?$/, '')]
  if (resource === all) return { resource }
  const upstream = resource?.startsWith(`${all}/`) ? resource.slice(all.length + 1) : ''
  if (resource && UPSTREAM_NAME.test(upstream)) return { resource, upstream }
  throw new OAuthError('invalid_target', `resource must be ${all}, or one upstream's endpoint under it.`)
}

export function checkRequest(addressed: Addressed): AuthorizationRequest {
  const { issuer, query } = addressed
  const { response_type, code_challenge: challenge = '', code_challenge_method, resource = `${issuer}/mcp` } = query
  if (response_type !== 'code') throw new OAuthError('unsupported_response_type', 'response_type must be "code".')
  if (code_challenge_method !== 'S256' || !S256_CHALLENGE.test(challenge)) {
    throw new OAuthError('invalid_request', 'code_challenge is required, with code_challenge_method "S256".')
  }
  return { ...addressed, challenge, ...resourceIn(issuer, resource) }
}

/** The client's address with an answer, which says who gave it (RFC 9207). */
export function answerUrl({ redirectUri, issuer, query }: Addressed, answer: Record<string, string>): string {
  const url = new URL(redirectUri)
  const all = { ...answer, ...(query.state !== undefined && { state: query.state }), iss: issuer }
  for (const [name, value] of Object.entries(all)) url.searchParams.set(name, value)
  return url.href
}

export function issueCode(tenant: LeasedTenant, request: AuthorizationRequest, person: SignedIn): string {
  const { clientId, client, redirectUri, resource, challenge } = request
  const { principal, aliases, issuedAt } = person
  const allowed = {
    id: randomId('sin'),
    principal: principalKey(tenant, principal.ref),
    person: { principal, aliases },
    client: { idHash: hashText(clientId), name: client.name, redirectUri },
    resource,
    terms: termsOf(loginOf(tenant)).principal,
  }
  // The code carries the time of the sign-in, so a later erasure voids it even if this isolate's lease is stale.
  return codes.seal(tenant, { v: 1, allowed, challenge, issuedAt, expiresAt: Date.now() + CODE_MS })
}
