// MCP has no idempotency key, so the same call joins one that is under way, or takes up one that was left unfinished.
import { DAY, MINUTE } from '../../core/duration.ts'
import type { Outcome, Request } from './messages.ts'

export type Work = (request: Request, signal: AbortSignal) => Promise<Step>

export interface Step {
  outcome: Outcome
  /** What the same call does when it is sent again. Without it, that is a new call. */
  next?: Work
  /** The call may have changed something, so its answer is kept for a client that left before it came. */
  hadEffect?: boolean
}

interface Running {
  outcome: Promise<Outcome>
  controller: AbortController
  clients: number
}

const REJOIN_MS = 5 * MINUTE
const MAX_UNFINISHED = 1000

export class Repeats {
  readonly #running = new Map<string, Running>()
  readonly #unfinished = new Map<string, { next: Work; until: number }>()

  /** The work is cancelled once every request that waits for it has been. */
  async run(call: string, request: Request, signal: AbortSignal, start: Work): Promise<Outcome> {
    const earlier = this.#running.get(call)
    if (earlier?.controller.signal.aborted) {
      await Promise.allSettled([earlier.outcome])
      return this.run(call, request, signal, start)
    }
    signal.throwIfAborted()
    const running = earlier ?? this.#begin(call, request, start)
    running.clients++
    signal.addEventListener('abort', () => --running.clients === 0 && running.controller.abort())
    return running.outcome
  }

  #begin(call: string, request: Request, start: Work): Running {
    const left = this.#unfinished.get(call)
    this.#unfinished.delete(call)
    const controller = new AbortController()
    const work = left && Date.now() < left.until ? left.next : start
    const outcome = work(request, controller.signal)
      .then((step) => {
        if (step.next) this.#keep(call, step.next, DAY)
        else if (step.hadEffect && controller.signal.aborted) this.#keep(call, async () => step, REJOIN_MS)
        return step.outcome
      })
      .finally(() => this.#running.delete(call))
    const running = { outcome, controller, clients: 0 }
    this.#running.set(call, running)
    return running
  }

  #keep(call: string, next: Work, ms: number): void {
    const [oldest = ''] = this.#unfinished.keys()
    if (this.#unfinished.size === MAX_UNFINISHED) this.#unfinished.delete(oldest)
    this.#unfinished.set(call, { next, until: Date.now() + ms })
  }
}
