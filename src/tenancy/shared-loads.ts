import { SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { within } from '../core/timeout.ts'

/** Keeps work alive after its request has been answered or cancelled. */
export type WaitUntil = (work: Promise<unknown>) => void

interface Load<T> {
  startedAt: number
  result: Promise<T>
}

const WAIT_MS = 3 * SECOND
const ATTEMPTS = 3

/**
 * Lets the requests of an isolate share one load of a thing. A load dies unannounced with the request or object
 * that started it, so each waiter keeps its own timer, and starts another load when that runs out.
 */
export class SharedLoads<T> {
  readonly #running = new Map<string, Load<T>>()

  /** Starts a load, unless one is running that is still worth waiting for. */
  ensure(key: string, load: () => Promise<T>, waitUntil: WaitUntil): Promise<T> {
    const running = this.#running.get(key)
    if (running && Date.now() - running.startedAt < WAIT_MS) return running.result
    const started = { startedAt: Date.now(), result: load() }
    const forget = (): void => {
      if (this.#running.get(key) === started) this.#running.delete(key)
    }
    this.#running.set(key, started)
    waitUntil(started.result.then(forget, forget))
    return started.result
  }

  /** Makes later callers start a new load, because one that is running may have read too early. */
  outdate(key: string): void {
    this.#running.delete(key)
  }

  async wait(key: string, load: () => Promise<T>, waitUntil: WaitUntil): Promise<T> {
    const results: Promise<T>[] = []
    while (results.length < ATTEMPTS) {
      results.push(this.ensure(key, load, waitUntil))
      const first = await within(
        WAIT_MS,
        Promise.race(results).then((value) => ({ value })),
      )
      if (first) return first.value
    }
    throw loadTimeout()
  }
}

export function loadTimeout(): EgretError {
  const message = 'The gateway timed out while loading what it needs for this request.'
  return new EgretError('unavailable', 'load_timeout', message, { retryAfterSeconds: 1 })
}
