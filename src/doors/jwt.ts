// JWTs from a tenant's identity provider.
import {
  createLocalJWKSet,
  createRemoteJWKSet,
  customFetch,
  errors,
  type FetchImplementation,
  type JWTPayload,
  type JWTVerifyGetKey,
  jwtVerify,
} from 'jose'
import type { Identity } from '../core/config/identity.ts'
import { SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { AGENT_NAME } from '../core/names.ts'
import { checkedFetch } from '../outbound/egress.ts'
import type { Env } from '../platform/env.ts'
import type { Caller } from '../tenancy/caller.ts'
import { readText } from './body.ts'
import { agentPrincipalClaim, aliasesIn, isUnverified, labelsIn, meets, nameIn, rolesIn } from './claims.ts'

type Agents = NonNullable<Identity['agents']>

const ALGORITHMS = ['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512', 'ES256', 'ES384', 'ES512', 'EdDSA', 'Ed25519']
/** RFC 6749, section 3.3. */
const SCOPE_TOKEN = /^[!#-[\]-~]+$/
const CLOCK_TOLERANCE_SECONDS = 5
const REFETCH_AFTER_MS = 5 * SECOND
const MAX_JWKS_BYTES = 256 * 1024
/** The last moment that a `Date` can hold. */
const LATEST_TIME = 8.64e15

/** Keyed by the section itself, so keys last as long as the tenant's config and are shared with no other. */
const keySources = new WeakMap<Identity, JWTVerifyGetKey>()

/** After a failure it rests, so that strangers' tokens cannot make the gateway hammer a provider that is down. */
function jwksFetcher(env: Env): FetchImplementation {
  let restUntil = 0
  return async (url, init) => {
    try {
      if (Date.now() >= restUntil) {
        const response = await checkedFetch(env, url, init)
        const text = await readText(response, MAX_JWKS_BYTES)
        if (response.ok && Array.isArray(JSON.parse(text).keys)) return new Response(text)
        restUntil = Date.now() + SECOND
      }
    } catch {
      restUntil = Date.now() + SECOND
    }
    const message = "The identity provider's keys could not be fetched from `identity.jwks`."
    throw new EgretError('unavailable', 'jwks_unavailable', message, { retryAfterSeconds: 1 })
  }
}

function keySource(env: Env, identity: Identity, jwks: NonNullable<Identity['jwks']>): JWTVerifyGetKey {
  const source =
    keySources.get(identity) ??
    (typeof jwks === 'string'
      ? createRemoteJWKSet(new URL(jwks), { cooldownDuration: REFETCH_AFTER_MS, [customFetch]: jwksFetcher(env) })
      : createLocalJWKSet(jwks))
  keySources.set(identity, source)
  return source
}

function refusal(error: unknown): EgretError {
  if (error instanceof EgretError) return error
  if (error instanceof errors.JWTExpired)
    return new EgretError('authentication', 'token_expired', 'This JWT has expired.')
  const cause =
    error instanceof errors.JWTClaimValidationFailed
      ? `has a missing or wrong "${error.claim}" claim`
      : "is not signed by a key of this tenant's identity provider"
  return new EgretError('authentication', 'invalid_token', `This JWT ${cause}.`)
}

function unmapped(cause: string): EgretError {
  return new EgretError('permission', 'token_not_mapped', `This JWT is valid, but ${cause}.`)
}

/** The scopes that make a token an agent's. */
export function agentScopes(identity: Identity | undefined): string[] {
  const { scope = [], scp = [] } = identity?.agents?.require ?? {}
  return [scope, scp].flat().filter((one): one is string => typeof one === 'string' && SCOPE_TOKEN.test(one))
}

/** RFC 6750, section 3.1. A client that is told the scope can ask its user for it. */
export function missingScope(scopes: string[]): EgretError {
  const message = `This JWT is valid, but it lacks the scope ${scopes.map((one) => `"${one}"`).join(' or ')}.`
  return new EgretError('permission', 'token_not_mapped', message, { scope: scopes.join(' ') })
}

function lacksOnlyScope(payload: JWTPayload, identity: Identity): boolean {
  const { scope: _scope, scp: _scp, ...others } = identity.agents?.require ?? {}
  return agentScopes(identity).length > 0 && meets(payload, others)
}

function agentOf(
  payload: JWTPayload,
  agents: Agents,
  identity: Identity,
  reachesAccounts: boolean,
): Pick<Caller, 'role' | 'name' | 'principal'> {
  // A service token of Cloudflare Access stands for no person, so it is its own principal.
  const ownClaim = payload.sub === '' && nameIn(payload, 'common_name') ? 'common_name' : undefined
  const nameClaim = agents.name_claim ?? ownClaim ?? (payload.client_id === undefined ? 'azp' : 'client_id')
  const name = agents.name ?? nameIn(payload, nameClaim)
  if (name === undefined || !AGENT_NAME.test(name)) throw unmapped(`its "${nameClaim}" claim is not an agent's name`)
  const principalClaim = agentPrincipalClaim(payload, identity, ownClaim)
  const ref = nameIn(payload, principalClaim)
  if (ref === undefined) throw unmapped(`its "${principalClaim}" claim names no principal`)
  if (reachesAccounts && isUnverified(payload, principalClaim)) throw unmapped('its email address is not verified')
  return { role: 'agent', name, principal: { ref, labels: labelsIn(payload, agents.labels) } }
}

/** With `reachesAccounts`, a principal's name opens their connections, so it must not be one that anyone can claim. */
export async function callerOfJwt(
  env: Env,
  identity: Identity,
  token: string,
  reachesAccounts = false,
): Promise<Caller> {
  const { issuer, audience, jwks, agents, approvers } = identity
  if (!audience || !jwks) {
    throw new EgretError(
      'authentication',
      'invalid_token',
      'This tenant has no `identity.audience`, so it takes no JWT.',
    )
  }
  const checks = { issuer, audience, algorithms: ALGORITHMS, requiredClaims: ['exp'] }
  const { payload } = await jwtVerify(token, keySource(env, identity, jwks), {
    ...checks,
    clockTolerance: CLOCK_TOLERANCE_SECONDS,
  }).catch((error: unknown) => {
    throw refusal(error)
  })
  const aliases = aliasesIn(payload, [approvers?.name_claim, agents?.principal_claim])
  const proof = { via: 'jwt', aliases, expiresAt: Math.min(Number(payload.exp) * SECOND, LATEST_TIME) } as const
  // A token that an agent holds for a person often carries that person's groups. It must never approve.
  if (agents && meets(payload, agents.require))
    return { ...agentOf(payload, agents, identity, reachesAccounts), ...proof, subjectToken: token }
  const [role, ...otherRoles] = rolesIn(payload, identity)
  if (role === undefined && lacksOnlyScope(payload, identity)) throw missingScope(agentScopes(identity))
  if (role === undefined) throw unmapped('it lacks the claims that `identity` requires')
  const nameClaim = approvers?.name_claim ?? 'email'
  const name = nameIn(payload, nameClaim)
  if (name === undefined) throw unmapped(`its "${nameClaim}" claim names no person`)
  if (isUnverified(payload, nameClaim)) throw unmapped('its email address is not verified')
  return { role, otherRoles, name, ...proof }
}
