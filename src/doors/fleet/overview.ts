// Each tenant as the operator sees it. One that cannot be read is listed with the reason, and hides no other.
import { DAY, isoTime } from '../../core/duration.ts'
import type { Page } from '../../core/wire/common.ts'
import type { FleetQuery, FleetTenant } from '../../core/wire/fleet.ts'
import type { TenantView } from '../../core/wire/tenants.ts'
import { activityOf } from '../../objects/activity.ts'
import type { Env } from '../../platform/env.ts'
import { directoryObject, tenantObject } from '../../tenancy/clients.ts'
import { isTenantNotFound } from '../../tenancy/lease.ts'

async function overviewOf(env: Env, tenant: TenantView, withActivity: boolean): Promise<FleetTenant[]> {
  let known: FleetTenant = tenant
  try {
    const { template, rollout, openBreakers } = await tenantObject(env, tenant.id).overview()
    known = { ...tenant, template, moved_from: rollout?.from, open_breakers: openBreakers }
    return [{ ...known, ...(withActivity && (await activityOf(env, tenant.id).overview(isoTime(Date.now() - DAY)))) }]
  } catch (error) {
    // A slug is claimed before its tenant is created, and released after it is deleted.
    return isTenantNotFound(error) ? [] : [{ ...known, error: (error as Error).message }]
  }
}

export async function fleetPage(env: Env, { activity, ...query }: FleetQuery): Promise<Page<FleetTenant>> {
  const { data, next_cursor } = await directoryObject(env).tenants(query)
  const overviews = await Promise.all(data.map((tenant) => overviewOf(env, tenant, activity)))
  return { data: overviews.flat(), next_cursor }
}
