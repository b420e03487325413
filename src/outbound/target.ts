import { grantedBinding, isBoundUrl } from '../core/config/bindings.ts'
import type { HttpToolConfig } from '../core/config/http-tool.ts'
import type { UpstreamConfig } from '../core/config/upstreams.ts'
import { EgretError } from '../core/errors.ts'
import { toolFilter } from '../core/policy/tool-filter.ts'
import type { Env } from '../platform/env.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import { BreakerClient } from './breaker-client.ts'
import type { BoundEnv } from './egress.ts'

/** One of a tenant's upstreams. */
export interface Target {
  env: Env
  tenant: LeasedTenant
  name: string
  config: UpstreamConfig
  /** An admin is only looking, so a failure does not count towards the breaker. */
  isInspected?: boolean
}

export function targetNamed(env: Env, tenant: LeasedTenant, name: string): Target | undefined {
  const { upstreams } = tenant.config
  const config = Object.hasOwn(upstreams, name) ? upstreams[name] : undefined
  return config && { env, tenant, name, config }
}

/** The upstream of this name that has `user_oauth`. */
export function userTarget(env: Env, tenant: LeasedTenant, name: string): Target {
  const target = targetNamed(env, tenant, name)
  if (target?.config.user_oauth) return target
  const message = 'There is no such upstream with `user_oauth`.'
  throw new EgretError('not_found', 'upstream_not_found', message, { param: 'upstream' })
}

export function allTargets(env: Env, tenant: LeasedTenant): Target[] {
  return Object.entries(tenant.config.upstreams).map(([name, config]) => ({ env, tenant, name, config }))
}

/** As much of a target as says which way its requests go. */
export interface Route {
  env: Env
  tenant: Pick<LeasedTenant, 'slug'>
  config: Pick<UpstreamConfig, 'binding' | 'mcp' | 'http'>
}

/** What this upstream's requests are sent with. */
export function envFor({ env, tenant, config }: Route): Env & BoundEnv {
  if (config.binding === undefined) return env
  const binding = grantedBinding(env, tenant.slug, config.binding)
  return { ...env, bound: { covers: (url) => isBoundUrl(config, url), binding } }
}

export function httpToolOf(target: Target, name: string): HttpToolConfig | undefined {
  const { tools = {} } = target.config
  return Object.hasOwn(tools, name) && toolFilter(target).keeps(name) ? tools[name] : undefined
}

/** `crm.get.customer` is the tool `get.customer` of the upstream `crm`. */
export function splitTool(tool: string): [upstream: string, name: string] {
  const dot = tool.indexOf('.')
  return dot < 0 ? ['', tool] : [tool.slice(0, dot), tool.slice(dot + 1)]
}

export function breakerOf({ env, tenant, name }: Target): BreakerClient {
  return new BreakerClient(env, tenant, `upstream/${name}`)
}
