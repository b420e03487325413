import type { TenantConfig } from '../../core/config/tenant-file.ts'
import type { Fault } from '../../core/errors.ts'
import { activityOf } from '../../objects/activity.ts'
import type { Env } from '../../platform/env.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { HERON_CATALOGUE } from './catalogue.ts'
import { unfedRules } from './unfed-rules.ts'

/** Only a tenant that has published a catalogue or made a call through this door hears of it. */
export async function heronWarnings(env: Env, tenant: LeasedTenant, config: TenantConfig): Promise<Fault[]> {
  const unfed = unfedRules(config)
  if (unfed.length === 0 || HERON_CATALOGUE in tenant.documentHashes) return unfed
  // A file must be writable while the index is down, and a needless warning does no harm.
  const usage = await activityOf(env, tenant.id)
    .usage()
    .catch(() => undefined)
  return usage?.usesHeronDoor === false ? [] : unfed
}
