// The pseudonyms that connections are stored and linked under.
import { keyedId } from '../../gate/keys.ts'
import { principalKey } from '../../gate/locator.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { Target } from '../target.ts'

/** A tenant's connections are spread over this many objects, by the first digit of their owner. */
export const SHARDS: readonly string[] = [...'0123456789abcdef']

/** A tenant document that changes whenever a token must no longer be used, which empties every isolate's cache. */
export const CONNECTIONS_DOCUMENT = 'connections'

/**
 * It begins with the key that an erasure goes by, which covers every spelling. The rest is exact, since two users
 * of a provider can have ids that differ only in case.
 */
export function ownerOf(tenant: LeasedTenant, principal: string): string {
  return principalKey(tenant, principal) + keyedId(tenant, `connection-owner|${principal}`)
}

/** Says whom a link is for. It grants nothing: whoever opens the link must prove to be that person. */
export function linkTag(tenant: LeasedTenant, upstream: string, principal: string): string {
  return keyedId(tenant, `connect-link|${upstream}|${principal}`)
}

export function connectBase({ slug }: Pick<LeasedTenant, 'slug'>): string {
  return `/t/${slug}/connections`
}

export function connectPath(tenant: LeasedTenant, upstream: string, principal: string): string {
  return `${connectBase(tenant)}/${upstream}/${linkTag(tenant, upstream, principal)}`
}

export function pinsPerUser({ config: { mcp, pin, user_oauth } }: Pick<Target, 'config'>): boolean {
  return Boolean(mcp && user_oauth) && pin !== false
}

/** False for a tenant that can have none, whose objects are then left alone. */
export function mayHaveConnections({ documentHashes, config }: LeasedTenant): boolean {
  return CONNECTIONS_DOCUMENT in documentHashes || Object.values(config.upstreams).some((one) => one.user_oauth)
}
