import { EgretError } from '../core/errors.ts'
import type { Clock } from './clock.ts'

const MAX_WAITERS = 2000

/** Requests that are being held until an action changes. */
export class Waiters {
  readonly #clock: Clock
  readonly #byAction = new Map<number, Set<() => void>>()
  #count = 0

  constructor(clock: Clock) {
    this.#clock = clock
  }

  /** Resolves when the action at `position` next changes, or after `ms`. */
  next(position: number, ms: number): Promise<void> {
    if (this.#count >= MAX_WAITERS) {
      const message = `This session already has ${MAX_WAITERS} requests waiting.`
      throw new EgretError('rate_limit', 'too_many_waits', message, { retryAfterSeconds: 1 })
    }
    const waiters = this.#byAction.get(position) ?? new Set()
    this.#byAction.set(position, waiters)
    this.#count++
    return new Promise((resolve) => {
      const wake = (): void => {
        cancel()
        this.#count--
        waiters.delete(wake)
        if (waiters.size === 0) this.#byAction.delete(position)
        resolve()
      }
      const cancel = this.#clock.after(ms, wake)
      waiters.add(wake)
    })
  }

  wake(position: number): void {
    for (const wake of [...(this.#byAction.get(position) ?? [])]) wake()
  }
}
