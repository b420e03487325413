// Who has signed in, as the tenant file reads the provider's claims.
import type { JWTPayload } from 'jose'
import type { Identity, Login } from '../../core/config/identity.ts'
import { hashCanonical } from '../../core/crypto/hash.ts'
import { EgretError } from '../../core/errors.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import {
  agentPrincipalClaim,
  aliasesIn,
  isUnverified,
  labelsIn,
  meets,
  nameIn,
  type PersonRole,
  rolesIn,
} from '../claims.ts'

export interface Person {
  principal: { ref: string; labels: Record<string, string> }
  /** As rules list approvers. */
  name: string
  /** Every name in their claims. People choose some of these themselves, so use them only to refuse. */
  aliases: string[]
  /** The principals that they are: `principal`, and the one that an agent's JWT of theirs names, if that differs. */
  ids: string[]
  roles: PersonRole[]
}

export interface LoginIdentity extends Identity {
  login: Login
}

/** Digests of the parts of the tenant file that a person's claims were read under. */
interface Terms {
  principal: string
  roles: string
}

const termsByIdentity = new WeakMap<Identity, Terms>()

export function hasLogin(tenant: LeasedTenant): boolean {
  return tenant.config.identity?.login !== undefined
}

export function loginOf(tenant: LeasedTenant): LoginIdentity {
  if (hasLogin(tenant)) return tenant.config.identity as LoginIdentity
  throw new EgretError('not_found', 'login_not_configured', 'This tenant has no `identity.login`, so nobody signs in.')
}

function readingOf({ issuer, login, agents, approvers }: LoginIdentity) {
  return {
    issuer,
    require: login.require,
    principalClaim: login.principal_claim ?? agents?.principal_claim ?? null,
    nameClaim: approvers?.name_claim ?? 'email',
    labels: login.labels ?? agents?.labels ?? {},
  }
}

/** Claims are not stored, so a sign-in lapses when the identity settings that admitted it change. */
export function termsOf(identity: LoginIdentity): Terms {
  const digest = (parts: unknown[]): string => hashCanonical(JSON.parse(JSON.stringify(parts))).slice(-16)
  const terms = termsByIdentity.get(identity) ?? {
    principal: digest([readingOf(identity)]),
    roles: digest([readingOf(identity), identity.approvers, identity.auditors, identity.admins, identity.agents]),
  }
  termsByIdentity.set(identity, terms)
  return terms
}

function notAdmitted(cause: string): EgretError {
  return new EgretError('permission', 'account_not_admitted', `You signed in, but ${cause}.`)
}

export function personIn(claims: JWTPayload, identity: LoginIdentity): Person {
  const { require, principalClaim, nameClaim, labels } = readingOf(identity)
  if (!meets(claims, require)) throw notAdmitted('your account lacks the claims that `identity.login.require` names')
  const name = nameIn(claims, nameClaim)
  // A principal must be named as approvers are, or they could approve their own calls.
  const refClaim = principalClaim ?? (name === undefined ? 'sub' : nameClaim)
  const ref = nameIn(claims, refClaim)
  if (ref === undefined) throw notAdmitted(`the provider gave no "${refClaim}" claim to name you by`)
  if (isUnverified(claims, refClaim)) throw notAdmitted('your email address is not verified')
  const isNamed = name !== undefined && !isUnverified(claims, nameClaim)
  const agentClaim = identity.agents && agentPrincipalClaim(claims, identity)
  const agentRef = agentClaim && !isUnverified(claims, agentClaim) ? nameIn(claims, agentClaim) : undefined
  return {
    principal: { ref, labels: labelsIn(claims, labels) },
    name: isNamed ? name : ref,
    aliases: aliasesIn(claims, [refClaim, nameClaim]),
    ids: [...new Set([ref, agentRef ?? ref])],
    roles: isNamed ? rolesIn(claims, identity) : [],
  }
}
