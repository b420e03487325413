// An isolate has 128 MB, whichever tenants' requests and objects it holds. This is how it is divided.
import { SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'

const MIB = 1024 * 1024

/** In bytes. The rest is for the code, small requests, and the one large value that is being worked on. */
export const MEMORY_BUDGET: Readonly<Record<'tenants' | 'lists' | 'bodies', number>> = {
  tenants: 32 * MIB,
  lists: 12 * MIB,
  bodies: 8 * MIB,
}

/** A body of this size or less is never counted, and never waits. */
export const SMALL_BODY_BYTES: number = 64 * 1024
/** How long one body may keep others waiting. */
const TURN_MS = 10 * SECOND
/** A request can end without notice, so a waiter cannot count on being woken. */
const POLL_MS = 10

/** Oldest first. The oldest may pass the budget, so that bodies which are each half read cannot block one another. */
const shares = new Set<MemoryShare>()
let taken = 0
let contendedSince: number | undefined

/** One large body's part of the budget, while it is read and used. */
export class MemoryShare {
  /** Drops what has been read. It runs in another request, so it must do no I/O. */
  onEvicted: (() => void) | undefined
  #bytes = 0
  #isEvicted = false

  /** Sets the share's size, if there is room. Throws `body_too_slow` once the share has lost its turn. */
  tryResize(bytes: number): boolean {
    this.checkKept()
    if (bytes <= SMALL_BODY_BYTES && this.#bytes === 0) return true
    shares.add(this)
    const [oldest = this] = shares
    if (oldest !== this && bytes > this.#bytes && taken + bytes - this.#bytes > MEMORY_BUDGET.bodies) {
      contendedSince ??= Date.now()
      if (Date.now() - contendedSince > TURN_MS) oldest.#evict()
      return false
    }
    taken += bytes - this.#bytes
    this.#bytes = bytes
    return true
  }

  /** Waits for room. Meanwhile the sender is held back, because its body is not read. */
  async resize(bytes: number, signal?: AbortSignal): Promise<void> {
    while (!this.tryResize(bytes)) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS))
      signal?.throwIfAborted()
    }
  }

  checkKept(): void {
    if (!this.#isEvicted) return
    const message = `A large body was too slow: it kept others waiting for ${TURN_MS / SECOND} s.`
    throw new EgretError('unavailable', 'body_too_slow', message, { retryAfterSeconds: 1 })
  }

  release(): void {
    const [oldest] = shares
    if (oldest === this) contendedSince = undefined
    shares.delete(this)
    taken -= this.#bytes
    this.#bytes = 0
  }

  #evict(): void {
    this.#isEvicted = true
    this.release()
    this.onEvicted?.()
  }
}
