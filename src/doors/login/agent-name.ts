// The agent that a client acts as. Anyone can register under any name, so a name alone must earn no trust.
import { matchesPattern } from '../../core/policy/patterns.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { loginOf } from './person.ts'

export interface NamedClient {
  name: string
  /** Where its code was sent, which is all that is known of who it is. */
  redirectUri: string
}

const PREFIX = 'client:'
const UNNAMED = `${PREFIX}unnamed`
const MAX_AGENT_LENGTH = 64

const globsByPolicy = new WeakMap<object, string[]>()

/** Patterns such as `*-bot`, which were written for the tenant's own agents and could still fit after the prefix. */
function ownGlobs({ policy }: LeasedTenant): string[] {
  const globs =
    globsByPolicy.get(policy) ??
    [...new Set(policy.document.rules.flatMap(({ match }) => match.agent ?? []))].filter(
      (pattern) => pattern.includes('*') && !pattern.startsWith(PREFIX) && !matchesPattern(pattern, UNNAMED),
    )
  globsByPolicy.set(policy, globs)
  return globs
}

/** The name that the tenant file gives this client, if it lists it. */
export function listedName(tenant: LeasedTenant, { redirectUri }: NamedClient): string | undefined {
  const listed = Object.entries(loginOf(tenant).login.clients)
  return listed.find(([, { redirect_uris }]) => redirect_uris.includes(redirectUri))?.[0]
}

export function agentNameOf(tenant: LeasedTenant, client: NamedClient): string {
  const listed = listedName(tenant, client)
  if (listed !== undefined) return listed
  const plain = client.name.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase()
  const words = plain.match(/[a-z0-9]+/g) ?? []
  const name = (PREFIX + words.join('-')).slice(0, MAX_AGENT_LENGTH)
  const isTaken = name in loginOf(tenant).login.clients || ownGlobs(tenant).some((glob) => matchesPattern(glob, name))
  return words.length === 0 || isTaken ? UNNAMED : name
}
