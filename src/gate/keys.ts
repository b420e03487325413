// The one way to tell that a call has been made before. A door gives each call its keys, and says how long each holds.
import { DAY, MINUTE } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import type { Tenant } from './tenant.ts'

/** How long a key and a result outlive their action. */
export const REPLAY_MS: number = DAY
/** A call that was never held and comes again later than this is a new call, and must not get a stale result. */
export const REJOIN_MS: number = 5 * MINUTE

export interface CallKey {
  /** Absent where the call itself is the key. It outlives an erasure, so it must hold nothing personal. */
  id?: string
  /**
   * How long the key finds its action: until a day after the ending; until a caller has been handed the ending;
   * from a hold to the ending; or for as long as the session keeps the action.
   */
  lasts: 'day' | 'until_collected' | 'while_held' | 'session'
  /** The key is for one use, so it refuses even the same call. */
  isSingleUse?: boolean
  /** The request's name for it, for errors. */
  param?: string
}

/** The same call joins an earlier one that is still open, or whose ending no caller has collected. */
export const SAME_CALL: CallKey = { lasts: 'until_collected' }
/** The same call joins one that was held and has not ended, and so asks nobody twice. */
export const SAME_HELD_CALL: CallKey = { lasts: 'while_held' }

/** A keyed hash, short enough to store with every call. It confirms no guess at `text`. */
export function keyedId({ mac }: Pick<Tenant, 'mac'>, text: string): string {
  return mac(text).slice(0, 32)
}

export function idempotencyKey(tenant: Pick<Tenant, 'mac'>, text: string): CallKey {
  return { id: keyedId(tenant, `key|${text}`), lasts: 'day' }
}

/** Refuses a key that still holds, unless it comes with the request that it was first used for. */
export function checkRepeat(key: Partial<CallKey>, firstFingerprint: string, fingerprint: string): void {
  if (firstFingerprint === fingerprint && !key.isSingleUse) return
  const message = 'This idempotency key was already used with another tool, other arguments or another mode.'
  throw new EgretError('unprocessable', 'idempotency_conflict', message, { param: key.param ?? 'Idempotency-Key' })
}
