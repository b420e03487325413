import type { Env } from '../platform/env.ts'
import { expose, type Remote, remote } from '../platform/rpc.ts'
import { SqlMeter } from '../platform/sql-meter.ts'
import { TrimmedObject, type Wipeable } from './trimmed.ts'

export function meterOf(env: Env, tenantId: string): Remote<SqlMeter & Wipeable> {
  return remote(env.METER, tenantId, tenantId)
}

/**
 * A tenant's budgets.
 *
 * @example
 * ```ts
 * export { MeterObject } from 'egret-gateway/worker'
 * ```
 */
export class MeterObject extends TrimmedObject<SqlMeter> {
  static {
    expose(MeterObject, SqlMeter, (object, tenantId: string) => object.serviceFor(tenantId))
  }

  protected open(): SqlMeter {
    return new SqlMeter(this.ctx.storage, Date.now)
  }

  protected trim(meter: SqlMeter): boolean {
    return meter.trim()
  }
}
