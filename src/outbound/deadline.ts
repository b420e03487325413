import { MINUTE } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { Timeout } from '../core/timeout.ts'

/** How long, in all, one exchange may wait for the gateway's own resources. */
export const MAX_QUEUED_MS: number = MINUTE

function gatewayBusy(): EgretError {
  const message = 'The gateway had too many requests under way, and gave up waiting for its turn.'
  return new EgretError('unavailable', 'gateway_busy', message, { retryAfterSeconds: 1 })
}

export function isGatewayBusy(error: unknown): error is EgretError {
  return error instanceof EgretError && error.code === 'gateway_busy'
}

/** The time limit on one exchange with another's server. It ends in an error with `code`. */
export class Deadline extends Timeout {
  /** The time that did not count, because it was spent in `queued`. */
  queuedMs = 0

  constructor(ms: number, code = 'upstream_timeout') {
    super(ms, () => new EgretError('unavailable', code, 'The server did not answer in time.'))
  }

  /** Stops the clock during a wait that is no fault of the server's. Past the limit it throws `gateway_busy`. */
  async queued<T>(wait: (signal: AbortSignal) => Promise<T>, outer?: AbortSignal | null): Promise<T> {
    const allowedMs = MAX_QUEUED_MS - this.queuedMs
    const startedAt = Date.now()
    this.reset(this.remainingMs + allowedMs)
    try {
      return await new Timeout(allowedMs, gatewayBusy).run(wait, outer ?? this.signal)
    } finally {
      const waitedMs = Date.now() - startedAt
      this.queuedMs += waitedMs
      this.reset(this.remainingMs - allowedMs + waitedMs)
    }
  }
}
