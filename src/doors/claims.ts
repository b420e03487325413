// Reads the claims of a verified JWT.
import type { JWTPayload } from 'jose'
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
