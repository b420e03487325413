import { durationMs, isoTime } from '../core/duration.ts'
import type { Backlog } from '../gate/journal/outbox.ts'
import { ERASURES_TABLE } from '../platform/activity/principals.ts'
import type { Env } from '../platform/env.ts'
import { expose, type Remote, remote } from '../platform/rpc.ts'
import { migrate } from '../platform/sql.ts'
import { ACTIVITY_TABLES, SqlActivity } from '../platform/sql-activity.ts'
import { DELIVERY_TABLES, SqlDeliveryHealth } from '../platform/sql-delivery-health.ts'
import { isTenantNotFound } from '../tenancy/lease.ts'
import { tenantById } from '../tenancy/tenants.ts'
import { TrimmedObject, type Wipeable } from './trimmed.ts'

/** What a tenant's people search and watch. It stands apart from the Ledger, so that no query holds up an append. */
class Activity extends SqlActivity {
  readonly #health: SqlDeliveryHealth

  constructor(storage: DurableObjectStorage) {
    migrate(storage, [ACTIVITY_TABLES + DELIVERY_TABLES, ERASURES_TABLE])
    super(storage.sql)
    this.#health = new SqlDeliveryHealth(storage.sql)
  }

  noteBacklog(chain: string, backlog: Backlog): void {
    this.#health.noteBacklog(chain, backlog, Date.now())
  }

  noteDeadLetters(destination: string, count: number): void {
    this.#health.noteDeadLetters(destination, count, Date.now())
  }

  deliveryHealth(): ReturnType<SqlDeliveryHealth['report']> {
    return this.#health.report(Date.now())
  }
}

export function activityOf(env: Env, tenantId: string): Remote<Activity & Wipeable> {
  return remote(env.ACTIVITY, tenantId, tenantId)
}

/**
 * A tenant's search index and approval queue.
 *
 * @example
 * ```ts
 * export { ActivityObject } from 'egret-gateway/worker'
 * ```
 */
export class ActivityObject extends TrimmedObject<Activity> {
  static {
    expose(ActivityObject, Activity, (object, tenantId: string) => object.serviceFor(tenantId))
  }

  protected open(): Activity {
    return new Activity(this.ctx.storage)
  }

  protected async trim(activity: Activity, tenantId: string): Promise<boolean> {
    try {
      const tenant = await tenantById(this.env, tenantId, { waitUntil: (work) => this.ctx.waitUntil(work) })
      return activity.trim(isoTime(Date.now() - durationMs(tenant.config.retention.details)))
    } catch (error) {
      // A message that was under way when the tenant was deleted can have left rows here.
      if (!isTenantNotFound(error)) throw error
      await this.wipe()
      return false
    }
  }
}
