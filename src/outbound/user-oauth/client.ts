// A tenant's connections, as doors reach them.
import type { Page } from '../../core/wire/common.ts'
import type { ConnectionView } from '../../core/wire/connections.ts'
import { type Remote, remote } from '../../platform/rpc.ts'
import type { Target } from '../target.ts'
import { discover } from './discovery.ts'
import type { Plan } from './flows.ts'
import { configuredProvider } from './grant.ts'
import { ownerOf, SHARDS } from './names.ts'
import type { ConnectionFilter, ConnectionService, ConnectionsAddress } from './service.ts'

type Holder = Pick<Target, 'env' | 'tenant'>
export type Connections = Remote<Omit<ConnectionService, 'alarm'>>

function shardOf({ env, tenant }: Holder, digit: string): Connections {
  const address: ConnectionsAddress = { tenant: tenant.id, version: tenant.version }
  return remote(env.BREAKER, `connections/${tenant.id}/${digit}`, address)
}

/** The object that holds this principal's connections. */
export function connectionsOf(holder: Holder, principal: string): Connections {
  return shardOf(holder, ownerOf(holder.tenant, principal).charAt(0))
}

export function allShards(holder: Holder): Connections[] {
  return SHARDS.map((digit) => shardOf(holder, digit))
}

export async function listConnections(
  holder: Holder,
  filter: ConnectionFilter,
  limit: number,
): Promise<Page<ConnectionView>> {
  const { principal, after = '' } = filter
  const shards =
    principal === undefined
      ? SHARDS.filter((digit) => digit >= after.charAt(0)).map((digit) => shardOf(holder, digit))
      : [connectionsOf(holder, principal)]
  const found: [string, ConnectionView][] = []
  for (const shard of shards) {
    if (found.length <= limit) found.push(...(await shard.listConnections(filter, limit + 1 - found.length)))
  }
  const page = found.slice(0, limit)
  return { data: page.map(([, view]) => view), next_cursor: found.length > limit ? (page.at(-1)?.[0] ?? null) : null }
}

/** Discovery is made anew for each connection, so a server that moves to another provider is followed. */
export async function planFor(target: Target, origin: string): Promise<Plan> {
  const { authorization_url = '', revocation_url, issuer, resource, scope } = target.config.user_oauth ?? {}
  const provider = configuredProvider(target)
  if (provider) return { provider, authorizationUrl: authorization_url, issuer, sendsIssuer: false }
  const found = await discover(target)
  const { server } = found
  // The first object keeps the tenant's clients.
  const client = await shardOf(target, '0').oauthClient(target.name, { ...found, scope: scope ?? found.scope }, origin)
  return {
    provider: {
      tokenUrl: server.token_endpoint,
      revocationUrl: revocation_url ?? server.revocation_endpoint,
      resource: (resource ?? found.resource) || undefined,
      client,
    },
    authorizationUrl: server.authorization_endpoint,
    scope: found.scope,
    issuer: server.issuer,
    sendsIssuer: server.authorization_response_iss_parameter_supported,
  }
}
