// A client's access token carries all that the gateway needs, so checking one calls no storage.
import { EgretError } from '../../core/errors.ts'
import type { Caller } from '../../tenancy/caller.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { SignInRef } from '../../tenancy/sign-ins.ts'
import { agentNameOf, type NamedClient } from './agent-name.ts'
import { hasLogin, loginOf, type Person, termsOf } from './person.ts'
import { type Lapsing, Sealed, wasEnded } from './sealed.ts'

/** What a person allowed. A code and both kinds of token each hold it. */
export interface Authorization extends SignInRef {
  person: Pick<Person, 'principal' | 'aliases'>
  client: NamedClient & { idHash: string }
  /** The URL of an MCP endpoint (RFC 8707). */
  resource: string
  terms: string
}

export interface Granted extends Lapsing {
  allowed: Authorization
  issuedAt: number
}

export const accessTokens: Sealed<Granted> = new Sealed('oauth-access', 'ega_')

/** A token for `/mcp` also serves each `/mcp/{upstream}`, which offers only a part of it. */
export function covers(resource: string, url: string): boolean {
  return url === resource || url.startsWith(`${resource}/`)
}

export function isUnderSameTerms(tenant: LeasedTenant, { terms }: Authorization): boolean {
  return hasLogin(tenant) && terms === termsOf(loginOf(tenant)).principal
}

export function callerOfAccessToken(tenant: LeasedTenant, token: string, request: Request): Caller {
  const refusal = (code: string, cause: string): EgretError =>
    new EgretError('authentication', code, `This access token ${cause}.`)
  const granted = accessTokens.read(tenant, token)
  if (!granted) throw refusal('invalid_token', "is damaged, or is another tenant's")
  const { allowed, issuedAt, expiresAt } = granted
  if (expiresAt <= Date.now()) throw refusal('token_expired', 'has expired')
  if (!isUnderSameTerms(tenant, allowed) || wasEnded(tenant, { ...allowed, issuedAt })) {
    throw refusal('token_revoked', 'belongs to a sign-in that has ended')
  }
  const { origin, pathname } = new URL(request.url)
  if (!covers(allowed.resource, origin + pathname)) throw refusal('wrong_audience', `is only for ${allowed.resource}`)
  return { role: 'agent', name: agentNameOf(tenant, allowed.client), via: 'jwt', ...allowed.person, expiresAt }
}
