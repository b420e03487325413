import type { JsonObject } from '../../core/json/value.ts'
import { matchesPattern } from '../../core/policy/patterns.ts'
import { orgId } from '../../deedglass/issuer.ts'
import type { Tenant } from '../../gate/tenant.ts'
import { agentSection } from '../../objects/deeds/minting.ts'
import { type DeedglassVisit, isStopped, scopesOf } from './wire.ts'

/** The tightest of the budgets that count all of this agent's calls by the minute. */
function callsPerMinute({ config }: Tenant, name: string): number | null {
  const limits = config.budgets.flatMap(({ calls, window, per, match: { agent = ['*'], ...narrower } = {} }) => {
    const countsAll = Object.keys(narrower).length === 0 && agent.some((pattern) => matchesPattern(pattern, name))
    return calls !== undefined && window === 'minute' && (per === 'agent' || per === 'tenant') && countsAll
      ? [calls]
      : []
  })
  return limits.length > 0 ? Math.min(...limits) : null
}

export function whoami({ tenant, caller }: DeedglassVisit): JsonObject {
  const { role, name, keyId = '' } = caller
  const { id = null, prefix = null, expires_at = null } = tenant.keys.byId.get(keyId) ?? {}
  const status = isStopped(tenant, name) ? 'stopped' : 'active'
  return {
    object: 'whoami',
    org: { id: orgId(tenant), name: tenant.slug, slug: tenant.slug, stopped: isStopped(tenant, null) },
    agent: role === 'agent' ? { ...agentSection(tenant, name), status, labels: {} } : null,
    key: { id, prefix, mode: 'live', scopes: scopesOf(role), expires_at },
    budgets: { calls_per_minute: role === 'agent' ? callsPerMinute(tenant, name) : null },
  }
}
