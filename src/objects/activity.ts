import { durationMs, isoTime } from '../core/duration.ts'
import type { Env } from '../platform/env.ts'
import { expose, type Remote, remote } from '../platform/rpc.ts'
import { SqlActivity } from '../platform/sql-activity.ts'
import { isTenantNotFound } from '../tenancy/lease.ts'
import { tenantById } from '../tenancy/tenants.ts'
import { TrimmedObject, type Wipeable } from './trimmed.ts'

export function activityOf(env: Env, tenantId: string): Remote<SqlActivity & Wipeable> {
  return remote(env.ACTIVITY, tenantId, tenantId)
}

/**
 * What a tenant's people search and watch. It stands apart from the Ledger, so that no query holds up an append.
 *
 * @example
 * ```ts
 * export { ActivityObject } from 'egret-gateway/worker'
 * ```
 */
export class ActivityObject extends TrimmedObject<SqlActivity> {
  static {
    expose(ActivityObject, SqlActivity, (object, tenantId: string) => object.serviceFor(tenantId))
  }

  protected open(): SqlActivity {
    return new SqlActivity(this.ctx.storage)
  }

  protected async trim(activity: SqlActivity, tenantId: string): Promise<boolean> {
    try {
      const tenant = await tenantById(this.env, tenantId, { waitUntil: (work) => this.ctx.waitUntil(work) })
      const oldest = isoTime(Date.now() - durationMs(tenant.config.retention.details))
      // It is worked out from the actions, so it is brought up to date before any are dropped.
      activity.usage()
      for (;;) {
        const state = activity.trim(oldest, Date.now())
        if (state !== 'unfinished') return state === 'trimmed'
        // Lets requests in between the steps.
        await scheduler.wait(1)
      }
    } catch (error) {
      // A message that was under way when the tenant was deleted can have left rows here.
      if (!isTenantNotFound(error)) throw error
      await this.wipe()
      return false
    }
  }
}
