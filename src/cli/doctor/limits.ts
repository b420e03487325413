export interface Limits {
  /** In seconds. */
  wait: number
  /** In milliseconds. */
  maxLatency: number
}

/** A new queue's consumer can be slow to start, and a session sends a lost message again after up to 30 s. */
export const DEFAULT_LIMITS: Limits = { wait: 60, maxLatency: 500 }
