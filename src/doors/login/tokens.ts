// The token and revocation endpoints. Only a code or token that the gateway sealed gets as far as the Tenant object.
import { calculatePKCECodeChallenge } from 'oauth4webapi'
import { hashText } from '../../core/crypto/hash.ts'
import { durationMs, SECOND } from '../../core/duration.ts'
import type { Env } from '../../platform/env.ts'
import { SYSTEM } from '../../tenancy/caller.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import type { SignIn } from '../../tenancy/sign-ins.ts'
import { changeTenant, renewEarly } from '../../tenancy/tenants.ts'
import { type Authorization, accessTokens, covers, type Granted, isUnderSameTerms } from './access-token.ts'
import { agentNameOf } from './agent-name.ts'
import { codes, resourceIn } from './authorize.ts'
import { OAuthError } from './oauth-error.ts'
import { loginOf } from './person.ts'
import { Sealed } from './sealed.ts'

/** A request from a client that has proved its id as far as it can. */
export interface ClientRequest {
  env: Env
  tenant: LeasedTenant
  waitUntil: WaitUntil
  issuer: string
  clientId: string
  form: Record<string, string | undefined>
}

/** A code or refresh token that has been checked, and how to spend it. */
interface Spendable {
  allowed: Authorization
  spend(): Promise<SignIn | null>
}

const refreshTokens = new Sealed<Granted & { generation: number }>('oauth-refresh', 'egr_')

function required({ form }: ClientRequest, name: string): string {
  const value = form[name]
  if (value === undefined) throw new OAuthError('invalid_request', `${name} is required.`)
  return value
}

function presented<Contents extends Granted>(request: ClientRequest, kind: Sealed<Contents>, name: string): Contents {
  const contents = kind.open(request.tenant, required(request, name))
  if (!contents) throw new OAuthError('invalid_grant', `${name} has expired, or was not issued here.`)
  if (contents.allowed.client.idHash !== hashText(request.clientId)) {
    throw new OAuthError('invalid_grant', `${name} was issued to another client.`)
  }
  if (isUnderSameTerms(request.tenant, contents.allowed)) return contents
  throw new OAuthError('invalid_grant', "The tenant's terms for signing in have changed. Sign in again.")
}

async function byCode(request: ClientRequest): Promise<Spendable> {
  const { env, tenant, form } = request
  const { allowed, challenge, issuedAt } = presented(request, codes, 'code')
  const { id, principal, client } = allowed
  // OAuth 2.1 clients leave it out, since PKCE does its work.
  if (form.redirect_uri !== undefined && form.redirect_uri !== client.redirectUri) {
    throw new OAuthError('invalid_grant', 'redirect_uri is not the one that the code was sent to.')
  }
  if ((await calculatePKCECodeChallenge(required(request, 'code_verifier'))) !== challenge) {
    throw new OAuthError('invalid_grant', 'code_verifier does not fit the code_challenge.')
  }
  const expiresAt = Date.now() + durationMs(loginOf(tenant).login.lifetime)
  const signIn = { id, principal, agent: agentNameOf(tenant, client), issuedAt, expiresAt }
  return { allowed, spend: () => tenantObject(env, tenant.id).openSignIn(signIn) }
}

function byRefreshToken(request: ClientRequest): Spendable {
  const { allowed, generation } = presented(request, refreshTokens, 'refresh_token')
  const ref = { id: allowed.id, principal: allowed.principal }
  return { allowed, spend: () => tenantObject(request.env, request.tenant.id).refreshSignIn(ref, generation) }
}

export async function issueTokens(request: ClientRequest): Promise<object> {
  const { env, tenant, waitUntil, issuer, form } = request
  const type = required(request, 'grant_type')
  if (type !== 'authorization_code' && type !== 'refresh_token') {
    throw new OAuthError('unsupported_grant_type', 'grant_type must be authorization_code or refresh_token.')
  }
  const { allowed, spend } = type === 'refresh_token' ? byRefreshToken(request) : await byCode(request)
  const { resource } = form.resource === undefined ? allowed : resourceIn(issuer, form.resource)
  if (!covers(allowed.resource, resource)) {
    throw new OAuthError('invalid_target', `The person allowed only ${allowed.resource}.`)
  }
  // The time is read before the object is asked, so that any later revocation also covers the new token.
  const issuedAt = Date.now()
  const signIn = await spend()
  if (!signIn) {
    // A second use has just ended the sign-in, and its access tokens should stop at once.
    await renewEarly(env, tenant, waitUntil)
    throw new OAuthError(
      'invalid_grant',
      'This sign-in has ended, or its code or token was used before. Sign in again.',
    )
  }
  const { generation, expiresAt: endsAt } = signIn
  const expiresAt = Math.min(issuedAt + durationMs(loginOf(tenant).login.token_lifetime), endsAt)
  return {
    access_token: accessTokens.seal(tenant, { v: 1, allowed: { ...allowed, resource }, issuedAt, expiresAt }),
    token_type: 'Bearer',
    expires_in: Math.ceil((expiresAt - issuedAt) / SECOND),
    refresh_token: refreshTokens.seal(tenant, { v: 1, allowed, generation, issuedAt, expiresAt: endsAt }),
  }
}

/** RFC 7009. Either kind of token ends the whole sign-in, and one that is not valid is no error. */
export async function revoke(request: ClientRequest): Promise<object> {
  const [{ tenant, clientId }, token] = [request, required(request, 'token')]
  const allowed = (refreshTokens.open(tenant, token) ?? accessTokens.open(tenant, token))?.allowed
  if (!allowed) return {}
  const { id, principal, client } = allowed
  if (client.idHash !== hashText(clientId)) throw new OAuthError('invalid_grant', 'token was issued to another client.')
  await changeTenant(request, (object) => object.endSignIns(SYSTEM, { id, principal, cause: 'revoked' }))
  return {}
}
