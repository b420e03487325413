// A tenant's jurisdiction is part of its id, as in `ten_eu_…`. So it cannot change, and whoever names one of the
// tenant's objects knows where that is without asking.
import type { Fault } from './errors.ts'
import { randomId } from './ids.ts'

/** Those that Cloudflare offers for both Durable Objects and R2. */
export const JURISDICTIONS = ['eu', 'us', 'fedramp'] as const
export type Jurisdiction = (typeof JURISDICTIONS)[number]

type BucketBinding = `LOG_${Uppercase<Jurisdiction>}`
/** A deployment has a bucket for each jurisdiction that it serves. */
export type JurisdictionBuckets<Bucket> = { [Binding in BucketBinding]?: Bucket }

/** Only the first id counts, since what follows it in an object's name may be the tenant's own text. */
const FIRST_TENANT_ID = /(?:^|\/)ten_(?:([a-z]+)_)?/

export function newTenantId(jurisdiction?: Jurisdiction): string {
  return randomId(jurisdiction ? `ten_${jurisdiction}` : 'ten')
}

/** `name` is a tenant's id, or an object's name that has one among its parts. */
export function jurisdictionOf(name: string): Jurisdiction | undefined {
  return FIRST_TENANT_ID.exec(name)?.[1] as Jurisdiction | undefined
}

export function bucketBinding(jurisdiction: Jurisdiction): BucketBinding {
  return `LOG_${jurisdiction.toUpperCase()}` as BucketBinding
}

export function lacksBucket(jurisdiction: Jurisdiction): string {
  return `has no bucket in this deployment. The operator adds one with egret deploy --jurisdiction ${jurisdiction}`
}

export function missingBucketFaults(env: JurisdictionBuckets<unknown>, stated?: Jurisdiction): Fault[] {
  return stated && !env[bucketBinding(stated)] ? [{ path: 'jurisdiction', message: lacksBucket(stated) }] : []
}

export function movedFaults(tenantId: string, stated?: Jurisdiction): Fault[] {
  const fixed = jurisdictionOf(tenantId)
  if (stated === fixed) return []
  const message = `must be ${fixed ?? 'left out'}, as when the tenant was made. To move, make a new tenant`
  return [{ path: 'jurisdiction', message }]
}
