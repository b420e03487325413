// Cloudflare lets one invocation, or one object, have six requests waiting for headers. It would hold a seventh
// unseen while its deadline ran, so requests wait here, where it is known that they have not left.
import type { EgressEnv } from '../core/egress.ts'

const MAX_CONNECTIONS = 6
/** A server may send a stream's headers only with its first event, so streams must leave room for calls. */
const MAX_OPENING_STREAMS = 2

/** Lets so many tasks run at once, and the others in the order in which they came. */
export class Semaphore {
  readonly #waiting = new Set<() => void>()
  #free: number

  constructor(size: number) {
    this.#free = size
  }

  tryAcquire(): boolean {
    if (this.#free === 0) return false
    this.#free--
    return true
  }

  /** Rejects, holding nothing, once `signal` aborts. */
  async acquire(signal?: AbortSignal | null): Promise<void> {
    signal?.throwIfAborted()
    if (this.tryAcquire()) return
    const { promise, resolve, reject } = Promise.withResolvers<void>()
    const leave = (): void => {
      if (this.#waiting.delete(resolve)) reject(signal?.reason)
    }
    this.#waiting.add(resolve)
    signal?.addEventListener('abort', leave)
    await promise.finally(() => signal?.removeEventListener('abort', leave))
  }

  release(): void {
    const [next] = this.#waiting
    if (next && this.#waiting.delete(next)) next()
    else this.#free++
  }
}

export interface ConnectionLimit {
  connections?: { all: Semaphore; streams: Semaphore }
}

/**
 * The bindings, with a count of connections for one invocation or object. Whatever sends several requests at once
 * uses these. Bindings that already have a count keep it.
 */
export function withConnectionLimit<Env extends EgressEnv>(env: Env & ConnectionLimit): Env {
  if (env.connections) return env
  return { ...env, connections: { all: new Semaphore(MAX_CONNECTIONS), streams: new Semaphore(MAX_OPENING_STREAMS) } }
}
