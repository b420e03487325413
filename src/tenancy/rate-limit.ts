import { SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { BoundedMap } from './bounded-map.ts'

/** `requests` may come at once, and are earned back evenly over `windowMs`. */
export interface Rate {
  requests: number
  windowMs: number
}

const MAX_BUCKETS = 20_000

/** Token buckets in this isolate's memory, so that counting costs no storage call. */
export class RateLimiter {
  readonly #buckets = new BoundedMap<{ used: number; at: number }>(MAX_BUCKETS)

  /** The milliseconds until `name` may make a request: 0 where it may now. */
  delay(name: string, rate: Rate): number {
    return Math.max(0, ((this.#used(name, rate) + 1 - rate.requests) * rate.windowMs) / rate.requests)
  }

  /** Counts a request and gives 0, or gives the delay and counts nothing. */
  take(name: string, rate: Rate): number {
    const delay = this.delay(name, rate)
    if (delay === 0) this.#buckets.set(name, { used: this.#used(name, rate) + 1, at: Date.now() })
    return delay
  }

  #used(name: string, { requests, windowMs }: Rate): number {
    const bucket = this.#buckets.get(name)
    if (bucket === undefined) return 0
    const earned = (Math.max(0, Date.now() - bucket.at) * requests) / windowMs
    return Math.max(0, Math.min(bucket.used, requests) - earned)
  }
}

export function rateLimited(cause: string, delayMs: number): EgretError {
  const retryAfterSeconds = Math.ceil(delayMs / SECOND)
  return new EgretError('rate_limit', 'rate_limited', `${cause} Retry in ${retryAfterSeconds} s.`, {
    retryAfterSeconds,
  })
}
