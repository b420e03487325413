import type { IndexEntry } from '../gate/ports.ts'
import { activityOf } from '../objects/activity.ts'
import { mintForEndings } from '../objects/deeds/minting.ts'
import type { Env } from '../platform/env.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'

/** Gives entries to what is derived from the log: the search index and the deeds. Both ignore repeats. */
export async function follow(env: Env, waitUntil: WaitUntil, tenant: string, entries: IndexEntry[]): Promise<void> {
  if (entries.length === 0) return
  await Promise.all([activityOf(env, tenant).note(entries), mintForEndings(env, waitUntil, tenant, entries)])
}
