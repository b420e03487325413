// Reads the claims of a verified JWT.
import type { JWTPayload } from 'jose'
import type { Identity, Login } from '../core/config/identity.ts'
import { isJsonObject } from '../core/json/value.ts'

const MAX_NAME_LENGTH = 256
const MAX_ALIASES = 32
const ACCESS_ISSUER = /^https:\/\/[^/]+\.cloudflareaccess\.com$/

/** The claims in which identity providers name a person. */
const PERSON_CLAIMS = [
  ...['sub', 'email', 'preferred_username', 'upn', 'unique_name', 'username', 'cognito:username'],
  ...['oid', 'uid', 'user_id', 'login', 'mail', 'name', 'phone_number', 'emails', 'verified_primary_email'],
]

/** A dot steps into an object. It may also be part of a name, as in `https://acme.example/groups`. */
function memberAt(value: unknown, path: string): unknown {
  if (!isJsonObject(value)) return undefined
  if (Object.hasOwn(value, path)) return value[path]
  const outer = Object.keys(value).find((name) => path.startsWith(`${name}.`) && isJsonObject(value[name]))
  return outer === undefined ? undefined : memberAt(value[outer], path.slice(outer.length + 1))
}

/** Cloudflare Access puts the claims of the provider behind it under `custom`. */
function providerClaim(payload: JWTPayload, name: string): unknown {
  return ACCESS_ISSUER.test(payload.iss ?? '') ? memberAt(payload.custom, name) : undefined
}

export function claim(payload: JWTPayload, name: string): unknown {
  return memberAt(payload, name) ?? providerClaim(payload, name)
}

function isName(value: unknown): value is string {
  return typeof value === 'string' && value !== '' && value.length <= MAX_NAME_LENGTH && value.isWellFormed()
}

export function nameIn(payload: JWTPayload, name: string): string | undefined {
  const value = claim(payload, name)
  return isName(value) ? value : undefined
}

/** Every name that a token gives for its person. Lists come last, so that a long one crowds out no other claim. */
export function aliasesIn(payload: JWTPayload, configured: (string | undefined)[]): string[] {
  const claims = [...configured.filter((name) => name !== undefined), ...PERSON_CLAIMS]
  const values = claims.flatMap((name) => [memberAt(payload, name), providerClaim(payload, name)])
  return [...new Set([...values, ...values.flat()].filter(isName))].slice(0, MAX_ALIASES)
}

export function meets(payload: JWTPayload, required: Login['require']): boolean {
  return Object.entries(required).every(([name, wanted]) => {
    const value = claim(payload, name)
    // OAuth writes scopes as one string with spaces.
    const values: unknown[] = ['scope', 'scp'].includes(name) && typeof value === 'string' ? value.split(' ') : [value]
    return [wanted].flat().some((one) => values.flat().includes(one))
  })
}

export function labelsIn(payload: JWTPayload, claimsByLabel: Record<string, string>): Record<string, string> {
  const labels = Object.entries(claimsByLabel).flatMap(([label, from]) => {
    const value = claim(payload, from)
    return ['string', 'number', 'boolean'].includes(typeof value) ? [[label, String(value).toWellFormed()]] : []
  })
  return Object.fromEntries(labels)
}

/** The claim that names an agent's principal. They must be named as approvers are, or could approve their own calls. */
export function agentPrincipalClaim(payload: JWTPayload, { agents, approvers }: Identity, otherwise = 'sub'): string {
  return (
    agents?.principal_claim ?? (approvers && nameIn(payload, approvers.name_claim) ? approvers.name_claim : otherwise)
  )
}

export function isUnverified(payload: JWTPayload, name: string): boolean {
  return name === 'email' && String(payload.email_verified) === 'false'
}

/** Those that may read more of a held call come first. */
const PERSON_ROLES = ['admin', 'approver', 'auditor'] as const

export type PersonRole = (typeof PERSON_ROLES)[number]

export function rolesIn(payload: JWTPayload, identity: Identity): PersonRole[] {
  return PERSON_ROLES.filter((role) => {
    const section = identity[`${role}s`]
    return section !== undefined && meets(payload, section.require)
  })
}
