// The requests that are waiting on a session's actions. Nothing here is stored.
import { EgretError } from '../../core/errors.ts'
import type { Transition } from '../action/events.ts'
import type { Clock } from '../clock.ts'

const MAX_WAITS = 2000

interface Watch {
  requests: number
  /** How many of the requests are to be handed the ending of a call that others may join. */
  collectors: number
  /** Saves reading and unsealing the action again. */
  newest?: Transition
}

export class Watchers {
  readonly #clock: Clock
  readonly #watches = new Map<number, Watch>()
  readonly #waits = new Map<number, Set<() => void>>()
  #waitCount = 0

  constructor(clock: Clock) {
    this.#clock = clock
  }

  /** Keeps the transitions of the action at `position` at hand while `work` runs. */
  async watch<T>(position: number, work: () => Promise<T>, collects = false): Promise<T> {
    const watch = this.#watches.get(position) ?? { requests: 0, collectors: 0 }
    this.#watches.set(position, watch)
    watch.requests++
    if (collects) watch.collectors++
    try {
      return await work()
    } finally {
      if (collects) watch.collectors--
      if (--watch.requests === 0) this.#watches.delete(position)
    }
  }

  newest(position: number): Transition | undefined {
    return this.#watches.get(position)?.newest
  }

  collectors(position: number): number {
    return this.#watches.get(position)?.collectors ?? 0
  }

  /** Resolves when the action at `position` next changes, or after `ms`. */
  next(position: number, ms: number): Promise<void> {
    if (this.#waitCount >= MAX_WAITS) {
      const message = `This session already has ${MAX_WAITS} requests waiting.`
      throw new EgretError('rate_limit', 'too_many_waits', message, { retryAfterSeconds: 1 })
    }
    const waits = this.#waits.get(position) ?? new Set()
    this.#waits.set(position, waits)
    this.#waitCount++
    return new Promise((resolve) => {
      const wake = (): void => {
        cancel()
        this.#waitCount--
        waits.delete(wake)
        if (waits.size === 0) this.#waits.delete(position)
        resolve()
      }
      const cancel = this.#clock.after(ms, wake)
      waits.add(wake)
    })
  }

  committed(change: Transition): void {
    const watch = this.#watches.get(change.action.position)
    if (watch) watch.newest = change
    this.wake(change.action.position)
  }

  wake(position: number): void {
    for (const wake of [...(this.#waits.get(position) ?? [])]) wake()
  }

  /** For when storage has changed underneath the transitions that are kept. */
  unload(): void {
    for (const watch of this.#watches.values()) watch.newest = undefined
  }
}
