// Who a tenant's credential stands for: an API key, a session token, or a JWT of its identity provider.
import { hashText } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import { mayHaveConnections } from '../outbound/user-oauth/names.ts'
import type { Env } from '../platform/env.ts'
import { keyProvenance, keyStatus, type StoredKey } from '../tenancy/api-keys.ts'
import type { Caller } from '../tenancy/caller.ts'
import { deploymentOf } from '../tenancy/deployment.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import { readSessionToken, SESSION_TOKEN_PREFIX } from '../tenancy/session-token.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { renewEarly } from '../tenancy/tenants.ts'
import { callerOfJwt } from './jwt.ts'

export interface Admitted {
  /** Newer than the one that was passed in, where the key was newer than its lease. */
  tenant: LeasedTenant
  caller: Caller
}

type Renew = () => Promise<LeasedTenant>

export const OPERATOR: Caller = { role: 'operator', name: 'operator', via: 'operator' }
const JWT = /^eyJ[\w-]*\.[\w-]+\.[\w-]*$/

export function unauthenticated(code: string, message: string): EgretError {
  return new EgretError('authentication', code, message)
}

/** Hashes are compared, so the time taken says nothing about the key. */
export function isOperatorKey(env: Env, credential: string): boolean {
  return hashText(credential) === deploymentOf(env).operatorKeyHash
}

function callerOfKey(key: StoredKey, subject: string): Caller {
  const status = keyStatus(key, Date.now())
  if (status === 'revoked') throw unauthenticated('key_revoked', `${subject} was revoked at ${key.revoked_at}.`)
  if (status === 'expired') throw unauthenticated('key_expired', `${subject} expired at ${key.expires_at}.`)
  return {
    role: key.role,
    name: key.name,
    via: 'key',
    keyId: key.id,
    statesRequest: key.states_request,
    signingKey: key.signing_key && { kid: key.signing_key.kid, publicKey: key.signing_key.public_key },
    expiresAt: key.expires_at === null ? undefined : Date.parse(key.expires_at),
  }
}

async function byKey(leased: LeasedTenant, credential: string, renew: Renew): Promise<Admitted> {
  const hash = hashText(credential)
  let tenant = leased
  if (!tenant.keys.byHash.has(hash)) {
    const provenance = keyProvenance(tenant.id, credential)
    if (provenance === 'other_tenant') throw unauthenticated('wrong_tenant', 'This key belongs to another tenant.')
    if (provenance === 'this_tenant') tenant = await renew()
  }
  const key = tenant.keys.byHash.get(hash)
  if (key === undefined) throw unauthenticated('invalid_key', 'This key is not valid. Check that it was copied whole.')
  return { tenant, caller: callerOfKey(key, 'This key') }
}

async function bySessionToken(leased: LeasedTenant, token: string, renew: Renew): Promise<Admitted> {
  const claims = readSessionToken(leased, token)
  if (claims === null) throw unauthenticated('invalid_token', "This session token is damaged, or is another tenant's.")
  const { agent, sessionId, keyId, expiresAt } = claims
  if (expiresAt <= Date.now()) throw unauthenticated('token_expired', 'This session token has expired.')
  const caller: Caller = {
    role: 'agent',
    name: agent,
    via: 'session_token',
    keyId,
    session: { id: sessionId },
    expiresAt,
  }
  if (keyId === undefined) return { tenant: leased, caller }

  const subject = 'The key that issued this session token'
  const tenant = leased.keys.byId.has(keyId) ? leased : await renew()
  const key = tenant.keys.byId.get(keyId)
  if (key === undefined) throw unauthenticated('invalid_token', `${subject} is no longer known.`)
  const issuer = callerOfKey(key, subject)
  // An agent's duty to sign must not lapse because it uses a token in place of its key.
  return { tenant, caller: issuer.role === 'agent' ? { ...caller, signingKey: issuer.signingKey } : caller }
}

/** Doors call `admit`, which also knows the operator and applies the rate limits. */
export async function authenticate(
  env: Env,
  tenant: LeasedTenant,
  credential: string,
  waitUntil: WaitUntil,
): Promise<Admitted> {
  const renew: Renew = () => renewEarly(env, tenant, waitUntil)
  if (credential.startsWith(SESSION_TOKEN_PREFIX)) return bySessionToken(tenant, credential, renew)
  if (!JWT.test(credential)) return byKey(tenant, credential, renew)
  const { identity } = tenant.config
  if (identity === undefined)
    throw unauthenticated('invalid_token', 'This tenant has no `identity`, so it takes no JWT.')
  return { tenant, caller: await callerOfJwt(env, identity, credential, mayHaveConnections(tenant)) }
}
