// Seeded chance and simulated time. Nothing here waits on the real clock, so a seed always replays the same run.
import { setImmediate as drain } from 'node:timers/promises'

export class Injected extends Error {}

export class World {
  now = Date.UTC(2030, 0)
  /** The chance that any one write, send or call fails. */
  faultRate = 0
  readonly faults = new Map<string, number>()
  #state: number
  #events: { at: number; run?: () => unknown }[] = []

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x9e3779b1)
  }

  /** mulberry32 */
  random() {
    this.#state = (this.#state + 0x6d2b79f5) | 0
    let t = Math.imul(this.#state ^ (this.#state >>> 15), 1 | this.#state)
    t = (t + Math.imul(t ^ (t >>> 7), 61 | t)) ^ t
    return ((t ^ (t >>> 14)) >>> 0) / 2 ** 32
  }

  below = (bound: number) => Math.floor(this.random() * bound)
  chance = (odds: number) => this.random() < odds
  pick = <T>(choices: readonly T[]) => choices[this.below(choices.length)] as T

  /** Whether the named fault strikes now. */
  strikes(name: string) {
    if (!this.chance(this.faultRate / 2)) return false
    this.faults.set(name, (this.faults.get(name) ?? 0) + 1)
    return true
  }

  after(ms: number, run: () => unknown) {
    const event: { at: number; run?: () => unknown } = { at: this.now + Math.max(0, ms), run }
    this.#events.splice(this.#events.findLastIndex(({ at }) => at <= event.at) + 1, 0, event)
    return () => {
      event.run = undefined
    }
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.after(ms, resolve))
  }

  /** A call across a network: slow at times, and failing both ways, as lost or as done but reported failed. */
  async across<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    await this.sleep(this.#latency())
    if (this.strikes(`${name} lost`)) throw new Injected(name)
    const result = await work()
    await this.sleep(this.#latency())
    if (this.strikes(`${name} done but reported failed`)) throw new Injected(name)
    return result
  }

  async runUntil(time: number) {
    await drain()
    for (let steps = 0; this.#events[0] && this.#events[0].at <= time; steps++) {
      if (steps > 100_000) throw new Error('The system never comes to rest.')
      const { at, run } = this.#events.shift()!
      if (!run) continue
      this.now = at
      run()
      await drain()
    }
    this.now = time
  }

  #latency() {
    return this.chance(0.03) ? this.below(8000) : this.below(40)
  }
}
