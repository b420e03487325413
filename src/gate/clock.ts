export interface Clock {
  now(): number
  /** A timer, which a restart forgets. Returns the function that cancels it. */
  after(ms: number, run: () => void): () => void
  /** Sets the object's one alarm, which outlives a restart. */
  setAlarm(at: number): void
  /** The alarm that an earlier instance left, where that is known and this one has set none. */
  inheritedAlarm?(): number | undefined
}

/** Keeps an object's one alarm at the earliest time that anything is due, setting it as seldom as it can. */
export class Alarm {
  readonly #clock: Clock
  readonly #nextDue: () => number
  /** Unknown after a restart and once the alarm has rung. */
  #setFor: number | undefined

  /** `nextDue` looks at all of the object's duties, and gives `Infinity` where there are none. */
  constructor(clock: Clock, nextDue: () => number) {
    this.#clock = clock
    this.#nextDue = nextDue
  }

  ringBy(at: number): void {
    if (this.#setFor !== undefined && this.#setFor <= at) return
    const due = this.#setFor === undefined ? Math.min(at, this.#nextDue()) : at
    const inherited = this.#clock.inheritedAlarm?.() ?? 0
    if (inherited > this.#clock.now() && inherited <= due) this.#setFor = inherited
    else this.#set(due)
  }

  /** Whether it is known to be set for no later than `at`. */
  ringsBy(at: number): boolean {
    return this.#setFor !== undefined && this.#setFor <= at
  }

  /** Call when the alarm's work is done, whether or not it succeeded. */
  reset(notBefore: number, notAfter: number = Number.POSITIVE_INFINITY): void {
    // An alarm that is set for the millisecond in which it is ringing never rings again.
    const at = Math.max(notBefore, this.#clock.now() + 1, Math.min(notAfter, this.#nextDue()))
    if (at !== this.#setFor) this.#set(at)
  }

  /** Call when the alarm rings, and after a failed transaction, which may have undone the last setting. */
  forget(): void {
    this.#setFor = undefined
  }

  #set(at: number): void {
    if (at !== Number.POSITIVE_INFINITY) this.#clock.setAlarm(Math.ceil(at))
    this.#setFor = at
  }
}
