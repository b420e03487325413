// One tenant's breaker for one target. Being one object, it can let exactly one probe through.
import { MINUTE, SECOND } from '../core/duration.ts'

const FAILURES_TO_OPEN = 5
const COOLING_MS = 30 * SECOND
/** Isolates that saw no failure report no success, so failures this far apart are not taken as a row. */
const ROW_GAP_MS = 5 * MINUTE

export interface BreakerState {
  v: 1
  failures: number
  failedAt: number
  /** Set while the breaker is open: when the next probe may go. */
  probeAt?: number
  probing?: true
}

export interface BreakerStatus {
  state: 'closed' | 'open' | 'half_open'
  failures: number
  probeAt?: number
}

export interface BreakerPorts {
  load(): BreakerState | undefined
  save(state: BreakerState | undefined): void
  now(): number
  /** Tells every isolate, through the tenant's lease, whether to ask this breaker. */
  hint(open: boolean): Promise<void>
}

export class Breaker {
  readonly #ports: BreakerPorts

  constructor(ports: BreakerPorts) {
    this.#ports = ports
  }

  /** Whether a request may go. A probe that has not reported after `timeoutMs` is taken as lost. */
  allow(timeoutMs: number): boolean {
    const state = this.#ports.load()
    const now = this.#ports.now()
    if (state?.probeAt === undefined) return true
    if (now < state.probeAt) return false
    this.#ports.save({ ...state, probeAt: now + timeoutMs, probing: true })
    return true
  }

  async unanswered(): Promise<void> {
    const state = this.#ports.load()
    const now = this.#ports.now()
    const wasOpen = state?.probeAt !== undefined
    // A request that left before the breaker opened does not lengthen the cooling.
    if (wasOpen && !state.probing) return
    const failures = state && (wasOpen || now - state.failedAt < ROW_GAP_MS) ? state.failures + 1 : 1
    const opens = failures >= FAILURES_TO_OPEN
    this.#ports.save({ v: 1, failures, failedAt: now, ...(opens && { probeAt: now + COOLING_MS }) })
    if (opens) await this.#ports.hint(true)
  }

  /** `hinted` says that the caller's lease still calls this breaker open, as it would after a lost hint. */
  async answered(hinted: boolean): Promise<void> {
    const state = this.#ports.load()
    if (state) this.#ports.save(undefined)
    if (hinted || state?.probeAt !== undefined) await this.#ports.hint(false)
  }

  status(): BreakerStatus {
    const { failures = 0, probeAt, probing } = this.#ports.load() ?? {}
    if (probeAt === undefined) return { state: 'closed', failures }
    return { state: probing || this.#ports.now() >= probeAt ? 'half_open' : 'open', failures, probeAt }
  }
}
