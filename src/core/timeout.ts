/** Beyond this, a timer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1

/** A time limit on some work. Unlike `AbortSignal.timeout`, it leaves no timer to keep an object or a process awake. */
export class Timeout {
  readonly #controller = new AbortController()
  readonly #late: () => unknown
  #reject: ((error: unknown) => void) | undefined
  #timer: ReturnType<typeof setTimeout> | undefined
  #endsAt: number
  /** Aborts when the time is up. */
  readonly signal: AbortSignal = this.#controller.signal

  /** `late` makes the error that `run` throws when the time is up. */
  constructor(ms: number, late: () => unknown) {
    this.#late = late
    this.#endsAt = Date.now() + ms
  }

  get remainingMs(): number {
    return this.#endsAt - Date.now()
  }

  reset(ms: number): void {
    this.#endsAt = Date.now() + ms
    this.#schedule()
  }

  /** Settles as `work` does, or throws when the time is up, heeded or not. `outer` also aborts the signal. */
  async run<T>(work: (signal: AbortSignal) => T | PromiseLike<T>, outer?: AbortSignal): Promise<T> {
    const follow = (): void => this.#controller.abort(outer?.reason)
    if (outer?.aborted) follow()
    outer?.addEventListener('abort', follow)
    try {
      return await new Promise<T>((resolve, reject) => {
        this.#reject = reject
        this.#schedule()
        Promise.resolve(work(this.signal)).then(resolve, reject)
      })
    } finally {
      this.#reject = undefined
      this.#schedule()
      outer?.removeEventListener('abort', follow)
    }
  }

  #schedule(): void {
    if (this.#timer !== undefined) clearTimeout(this.#timer)
    const reject = this.#reject
    if (!reject) return
    const end = (): void => {
      const error = this.#late()
      reject(error)
      this.#controller.abort(error)
    }
    this.#timer = setTimeout(end, Math.min(Math.max(this.remainingMs, 0), LONGEST_TIMER_MS))
  }
}

/** What `work` gives, or undefined once `ms` have passed. The work goes on. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  const timeout = new Timeout(ms, () => undefined)
  return timeout.run(() => work).catch((error: unknown) => (timeout.signal.aborted ? undefined : Promise.reject(error)))
}
