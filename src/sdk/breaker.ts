import { EgretError, notify } from './error.ts'

export interface BreakerOptions {
  /** Unanswered requests in a row. 5 unless given. */
  threshold?: number
  /** 30,000 unless given. */
  cooldownMs?: number
  onOpen?(lastError: EgretError): unknown
  onClose?(): unknown
}

/** Spares calls the wait for a gateway that is down. They are refused either way. */
export class Breaker {
  readonly #options: BreakerOptions
  #failures = 0
  /** 0 while the breaker is closed. */
  #probeAt = 0

  constructor(options: BreakerOptions) {
    this.#options = options
  }

  /** Throws while open, but for one request in each cooldown. */
  allow(): void {
    if (this.#probeAt === 0) return
    const retryAfterSeconds = Math.ceil((this.#probeAt - Date.now()) / 1000)
    if (retryAfterSeconds > 0) {
      throw new EgretError('unavailable', 'circuit_open', 'The gateway has stopped answering.', { retryAfterSeconds })
    }
    this.#rest()
  }

  answered(): void {
    if (this.#probeAt > 0) notify(() => this.#options.onClose?.())
    this.#failures = this.#probeAt = 0
  }

  unanswered(error: EgretError): void {
    if (++this.#failures < (this.#options.threshold ?? 5)) return
    if (this.#probeAt === 0) notify(() => this.#options.onOpen?.(error))
    this.#rest()
  }

  #rest(): void {
    this.#probeAt = Date.now() + (this.#options.cooldownMs ?? 30_000)
  }
}
