import type { Tenant } from '../gate/tenant.ts'
import type { Env } from '../platform/env.ts'
import { expose, type Remote, remote } from '../platform/rpc.ts'
import { SqlAgent } from '../platform/sql-agent.ts'
import { TrimmedObject } from './trimmed.ts'

export function agentOf(env: Env, tenant: Tenant, agent: string): Remote<SqlAgent> {
  return remote(env.AGENT, `${tenant.id}/${tenant.mac(`agent|${agent}`).slice(0, 32)}`, tenant.id)
}

/**
 * One agent's spent nonces and idempotency keys. Nothing lists a tenant's agents, so a deletion cannot reach these.
 * Each empties itself within two days.
 *
 * @example
 * ```ts
 * export { AgentObject } from 'egret-gateway/worker'
 * ```
 */
export class AgentObject extends TrimmedObject<SqlAgent> {
  static {
    expose(AgentObject, SqlAgent, (object, tenantId: string) => object.serviceFor(tenantId))
  }

  protected open(): SqlAgent {
    return new SqlAgent(this.ctx.storage, Date.now)
  }

  protected async trim(agent: SqlAgent): Promise<boolean> {
    if (agent.trim()) return true
    await this.wipe()
    return false
  }
}
