import { EgretError } from '../core/errors.ts'
import type { AdminEntry, Role } from '../core/evidence/record.ts'

/** Whoever a request's credential proves its sender to be. */
export interface Caller {
  role: Role
  /** Claims can give a person several roles. */
  otherRoles?: Role[]
  /** A key's name, or the name that an identity provider gives. An agent's name is the agent. */
  name: string
  /** `jwt` is an identity provider's word, whether it came as a bearer token or by a sign-in. */
  via: 'operator' | 'key' | 'jwt' | 'session_token'
  /** The API key that was used, or that issued the session token. */
  keyId?: string
  /** Checks this holder's statements and intents. */
  signingKey?: { kid: string; publicKey: string }
  /** An agent's key that may state the user's request. Its session tokens may not. */
  statesRequest?: true
  /** The one session that a session token may use. */
  session?: { id: string }
  /** The person for whom an agent's JWT was issued. */
  principal?: { ref: string; labels: Record<string, string> }
  /** Every name that a JWT gives for its person, who is the principal of an agent's token or else the approver. */
  aliases?: string[]
  /** An agent's JWT itself, for the upstreams that exchange it. */
  subjectToken?: string
  /** When the credential lapses, in epoch milliseconds. */
  expiresAt?: number
}

/** Who made a change. The name may be a person's, so it goes in a record's detail. */
export interface Author {
  role: AdminEntry['actor']['role']
  name: string
  keyId?: string
}

export const SYSTEM: Author = { role: 'system', name: 'egret' }

/** The operator is an admin of every tenant. */
export function hasRole({ role, otherRoles = [] }: Caller, roles: readonly Role[]): boolean {
  return [role, ...otherRoles].some((held) => roles.includes(held)) || (role === 'operator' && roles.includes('admin'))
}

export function requireRole(caller: Caller, roles: readonly Role[]): void {
  if (hasRole(caller, roles)) return
  const message = `This needs the role ${roles.join(' or ')}, and the credential has the role ${caller.role}.`
  throw new EgretError('permission', 'role_not_allowed', message)
}
