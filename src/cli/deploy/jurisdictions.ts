// The buckets that keep the logs of tenants with a jurisdiction. `wrangler deploy` creates those that are missing.
import { bucketBinding, JURISDICTIONS, type Jurisdiction } from '../../core/jurisdiction.ts'
import type { WranglerFile } from '../wrangler-file.ts'
import type { Wrangler } from './wrangler.ts'

type Bucket = WranglerFile['r2_buckets'][number]

export function bucketIn(jurisdiction: Jurisdiction, worker: string): Bucket {
  return { binding: bucketBinding(jurisdiction), bucket_name: `${worker}-log-${jurisdiction}`, jurisdiction }
}

/**
 * Those that an earlier deployment made and `settings` lacks, so that a forgotten flag cuts no tenant off from its log.
 * Any failure counts as a no, since an account need not have access to every jurisdiction.
 */
export async function earlierBuckets(wrangler: Wrangler, settings: WranglerFile): Promise<Bucket[]> {
  const found: Bucket[] = []
  for (const jurisdiction of JURISDICTIONS) {
    if (settings.r2_buckets.some((bucket) => bucket.jurisdiction === jurisdiction)) continue
    const bucket = bucketIn(jurisdiction, settings.name)
    const { ok } = await wrangler(['r2', 'bucket', 'info', bucket.bucket_name, '--jurisdiction', jurisdiction])
    if (ok) found.push(bucket)
  }
  return found
}
