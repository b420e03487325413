// How long a session keeps things.
import { durationMs, HOUR } from '../../core/duration.ts'
import { REPLAY_MS } from '../keys.ts'
import type { Tenant } from '../tenant.ts'

export function retentionMs(tenant: Tenant): number {
  return durationMs(tenant.config.retention.details)
}

/** How long a standing session must be idle before it forgets what it has done and seen. */
export function contextMs(tenant: Tenant): number {
  return durationMs(tenant.config.retention.context)
}

/** Sweeping a little late lets one sweep serve many actions. */
export function slackMs(tenant: Tenant): number {
  return Math.min(HOUR, retentionMs(tenant) / 10)
}

/** When something written at `at` first needs a sweep. */
export function firstSweepAt(tenant: Tenant, at: number): number {
  return at + Math.min(REPLAY_MS, retentionMs(tenant)) + slackMs(tenant)
}
