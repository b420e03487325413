import type { DecisionEntry } from '../evidence/record.ts'
import { type Course, isOnlyAdvised, type Ruling, rulingOf } from '../evidence/ruling.ts'
import type { ActionEntry } from './actions.ts'
import { type Counts, tally } from './counts.ts'

/** Counts each call under the verdict that the API gives it, which a stop, a budget or an authority can change. */
export class Rulings {
  readonly #counts: Counts
  readonly #open = new Map<string, Ruling & Course>()

  constructor(counts: Counts) {
    this.#counts = counts
  }

  decided({ action, verdict, effect, rule }: DecisionEntry): void {
    this.#open.set(action, { verdict, effect, rule })
  }

  advance(entry: ActionEntry): void {
    const call = this.#open.get(entry.action)
    if (!call) return
    if (entry.type === 'hold') call.heldBy = entry.by
    if (entry.type === 'release') call.isRemembered = entry.remembered !== undefined
    if (entry.type !== 'outcome') return
    this.#count({ ...call, status: entry.status, refusal: entry.refusal })
    this.#open.delete(entry.action)
  }

  finish(): void {
    for (const call of this.#open.values()) this.#count(call)
  }

  #count(call: Ruling & Course): void {
    const ruling = rulingOf(call, call)
    tally(this.#counts.verdicts, ruling.verdict)
    if (isOnlyAdvised(ruling)) tally(this.#counts.advisory, ruling.verdict)
  }
}
