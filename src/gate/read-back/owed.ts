// The read-backs that a session owes, from each call's release to its verdict. They are stored in their actions, and
// the session marks where the first one is, so one that owes none asks its storage nothing.
import type { Action, Payload } from '../action/action.ts'
import type { Transition } from '../action/events.ts'
import type { SessionInfo } from '../session/info.ts'
import type { SessionStore } from '../session/store.ts'

/** Leaves most of an object's six connections to the calls themselves. */
const MAX_READS_AT_ONCE = 2
/** Moving the mark costs a write, so it moves only once it saves this much scanning after a restart. */
const MARK_STRIDE = 512

interface Owner {
  readonly info: SessionInfo | undefined
  saveInfo(info: SessionInfo): void
}

function owesReadBack({ readBack, phase }: Action): boolean {
  return readBack !== undefined && (phase.name !== 'ended' || readBack.dueAt !== undefined)
}

export class OwedReadBacks {
  /** The positions of the actions that this instance is reading back. */
  readonly running: Set<number> = new Set()
  readonly #owner: Owner
  readonly #store: SessionStore
  #loaded: Map<number, number> | undefined

  constructor(owner: Owner, store: SessionStore) {
    this.#owner = owner
    this.#store = store
  }

  /** The position of the first action that is owed one, or `Infinity`. */
  get first(): number {
    return lowest(this.#dueAt.keys())
  }

  /** The position of an action that may be read back now, if any. */
  next(now: number): number | undefined {
    if (this.running.size >= MAX_READS_AT_ONCE) return undefined
    for (const [position, at] of this.#dueAt) if (at <= now && !this.running.has(position)) return position
    return undefined
  }

  /** What is running, or waits its turn, is looked at again at `recheckAt` in case this instance has ended. */
  nextDue(recheckAt: number): number {
    if (this.running.size >= MAX_READS_AT_ONCE) return recheckAt
    return lowest(Array.from(this.#dueAt, ([position, at]) => (this.running.has(position) ? recheckAt : at)))
  }

  /**
   * Only inside the transaction that writes `change`, and before that write. Gives it with the call in its payload for
   * just as long as the read-back is owed.
   */
  note(change: Transition, storedPayload: () => Payload): Transition {
    const { action } = change
    const [wasOwed, isOwed] = [this.#dueAt.has(action.position), owesReadBack(action)]
    if (!wasOwed && !isOwed) return change
    if (isOwed) this.#dueAt.set(action.position, action.readBack?.dueAt ?? Number.POSITIVE_INFINITY)
    else this.#dueAt.delete(action.position)
    if (wasOwed !== isOwed) this.#mark(action.position, isOwed)
    if (!wasOwed || !action.personal || (isOwed && change.payload === undefined)) return change
    const { toReadBack, ...stored } = storedPayload()
    const payload = change.payload === undefined ? stored : change.payload
    return { ...change, payload: isOwed ? { ...payload, toReadBack } : payload }
  }

  unload(): void {
    this.#loaded = undefined
  }

  /** By position. A call that has not ended is due at `Infinity`. */
  get #dueAt(): Map<number, number> {
    const from = this.#owner.info?.readBacksFrom
    this.#loaded ??= new Map(from === undefined ? [] : this.#store.owedReadBacks(from))
    return this.#loaded
  }

  #mark(position: number, isOwed: boolean): void {
    const info = this.#owner.info as SessionInfo
    const { readBacksFrom = Number.POSITIVE_INFINITY, closed, personal } = info
    if (this.#dueAt.size === 0) {
      // A closed session kept its secrets only for these reads.
      const kept = closed && personal ? { ...personal, secrets: undefined } : personal
      this.#owner.saveInfo({ ...info, readBacksFrom: undefined, personal: kept })
    } else if (isOwed ? position < readBacksFrom : position - readBacksFrom >= MARK_STRIDE) {
      const { first } = this
      if (first !== readBacksFrom) this.#owner.saveInfo({ ...info, readBacksFrom: first })
    }
  }
}

function lowest(values: Iterable<number>): number {
  let least = Number.POSITIVE_INFINITY
  for (const value of values) least = Math.min(least, value)
  return least
}
