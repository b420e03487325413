import type { Clock } from '../../src/gate/clock.ts'
import { copy, Disk, storageOn } from './storage.ts'
import { Injected, type World } from './world.ts'

export interface Instance {
  storage: any
  clock: Clock
  /** Throws once this instance is gone. A dead instance sends nothing more. */
  check(): void
  isAlive(): boolean
}

/** A Durable Object: one live instance at a time, over a disk and an alarm that outlive it. */
export class Host<Service extends object> {
  readonly disk = new Disk()
  readonly #world: World
  readonly #make: (instance: Instance) => Service
  #live: { service?: Service; end: PromiseWithResolvers<never> } | undefined

  constructor(world: World, make: (instance: Instance) => Service) {
    this.#world = world
    this.#make = make
  }

  restart() {
    this.#live?.end.reject(new Injected('restart'))
    this.#live = undefined
  }

  /** A request from outside the object. It fails if the instance ends before it is answered. */
  call<T>(name: string, use: (service: Service) => T | Promise<T>): Promise<T> {
    return this.#world.across(name, async () => copy(await this.#use(use)))
  }

  async #use<T>(use: (service: Service) => T | Promise<T>): Promise<T> {
    if (this.#world.strikes('restart')) this.restart()
    const live = this.#live ?? this.#start()
    return Promise.race([use(live.service!), live.end.promise])
  }

  #start() {
    const world = this.#world
    const live: { service?: Service; end: PromiseWithResolvers<never> } = { end: Promise.withResolvers() }
    live.end.promise.catch(() => undefined)
    this.#live = live
    const check = () => {
      if (this.#live !== live) throw new Injected('gone')
    }
    const clock: Clock = {
      now: () => world.now,
      after: (ms, run) => world.after(ms, () => this.#live === live && run()),
      setAlarm: (at) => {
        check()
        // On the disk, so that a transaction which is rolled back takes its alarm with it.
        this.disk.put('alarm', at)
        world.after(at - world.now, () => this.#ring())
      },
    }
    try {
      live.service = this.#make({
        storage: storageOn(world, this.disk, { check, crash: () => this.restart() }),
        clock,
        check,
        isAlive: () => this.#live === live,
      })
    } catch (error) {
      this.restart()
      throw error
    }
    return live
  }

  /** An alarm is spent when its handler ends, and rings again if the instance ends first. */
  async #ring() {
    const at = this.disk.get('alarm')
    if (at === undefined || at > this.#world.now) return
    this.disk.put('alarm', undefined)
    try {
      await this.#use((service: any) => service.alarm().catch(rethrowUnlessInjected))
      if (!this.#live) throw new Injected('restart')
    } catch (error) {
      rethrowUnlessInjected(error)
      this.disk.put('alarm', Math.min(this.disk.get('alarm') ?? Number.POSITIVE_INFINITY, this.#world.now + 2000))
      this.#world.after(2000, () => this.#ring())
    }
  }
}

function rethrowUnlessInjected(error: unknown) {
  if (!(error instanceof Injected)) throw error
}
