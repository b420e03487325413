import { EgretError } from '../core/errors.ts'

/** A time limit on several steps together. Unlike `AbortSignal.timeout`, it leaves no timer to keep an object awake. */
export class Deadline {
  readonly #controller = new AbortController()
  readonly #expired = Promise.withResolvers<never>()
  #timer: ReturnType<typeof setTimeout> | null = null
  #endsAt = 0
  readonly signal: AbortSignal = this.#controller.signal

  constructor(ms: number) {
    this.reset(ms)
  }

  get remainingMs(): number {
    return this.#endsAt - Date.now()
  }

  reset(ms: number): void {
    clearTimeout(this.#timer)
    this.#endsAt = Date.now() + ms
    this.#timer = setTimeout(() => {
      this.#expired.reject(new EgretError('unavailable', 'upstream_timeout', 'The server did not answer in time.'))
      this.#controller.abort()
    }, ms)
  }

  /** Settles as `work` does, or rejects with `upstream_timeout`. The deadline is spent either way. */
  run<T>(work: Promise<T>): Promise<T> {
    return Promise.race([this.#expired.promise, work]).finally(() => clearTimeout(this.#timer))
  }
}

/** What `work` gives, or undefined once `ms` have passed. The work goes on. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  const late = Promise.withResolvers<undefined>()
  const timer = setTimeout(late.resolve, ms)
  return Promise.race([work, late.promise]).finally(() => clearTimeout(timer))
}
