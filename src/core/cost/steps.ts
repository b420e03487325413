// Work that users' schemas and expressions ask for is counted in steps, since a Worker's clock stands still as it computes.

export class OutOfSteps extends Error {
  override readonly name: string = 'OutOfSteps'
}

const BASE_STEPS = 1_000_000
const STEPS_PER_CHARACTER = 32
const MAX_STEPS = 20_000_000

/** What one call may spend: a fixed amount, and more in proportion to its arguments. */
export class Steps {
  #left: number
  #args: unknown
  #refusal: OutOfSteps | undefined

  constructor(args: unknown, base: number = BASE_STEPS) {
    this.#args = args
    this.#left = base
  }

  get areSpent(): boolean {
    return this.#refusal !== undefined
  }

  spend(steps: number): void {
    this.#left -= steps
    if (this.#left >= 0) return
    // Few calls get this far, so only they pay for measuring their arguments.
    if (this.#args !== undefined) {
      this.#left += Math.min(STEPS_PER_CHARACTER * JSON.stringify(this.#args).length, MAX_STEPS - BASE_STEPS)
      this.#args = undefined
    }
    if (this.#left < 0) this.exhaust()
  }

  exhaust(): never {
    this.#left = Number.NEGATIVE_INFINITY
    this.#refusal ??= new OutOfSteps('It takes more work than one call is allowed.')
    throw this.#refusal
  }
}
