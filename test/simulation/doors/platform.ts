// Cloudflare as the Worker meets it: objects, KV, R2 and queues, each of which is slow at times and fails both ways.

import { TEST_SECRETS } from '../../support/secrets.ts'
import { Host, type Instance } from '../host.ts'
import { copy } from '../storage.ts'
import { Injected, type World } from '../world.ts'
import { isLive } from './isolate.ts'

const CLASSES = ['Directory', 'Tenant', 'Session', 'Ledger', 'Activity', 'Meter', 'Breaker', 'Agent', 'Deeds']
const MAX_ATTEMPTS = 4

export class Platform {
  /** By binding and name, as `SESSION ten_…/…`. */
  readonly objects = new Map<string, Host<any>>()
  /** How long the Tenant object's answers may be on their way, so that a lease can be old when it arrives. */
  leaseDelayMs = 0
  readonly #world: World
  readonly #isolates: any[]
  readonly #note: (error: unknown) => void
  readonly #kv = new Map<string, string>()
  readonly #env: object

  constructor(world: World, isolates: any[], note: (error: unknown) => void) {
    this.#world = world
    this.#isolates = isolates
    this.#note = note
    this.#env = this.#bindings(() => true)
  }

  /** A request to whichever isolate the edge picks. */
  fetch(request: Request): Promise<Response> {
    return this.#asWorker((worker, context) => worker.fetch(request, this.#env, context))
  }

  #asWorker<T>(use: (worker: any, context: object) => Promise<T>): Promise<T> {
    const context = { waitUntil: (work: Promise<unknown>) => work.catch(() => undefined) }
    return isLive.run(
      () => true,
      () => use(this.#world.pick(this.#isolates).default, context),
    )
  }

  /** Once their holder is gone, these bindings send nothing for it and it hears no more from them. */
  #bindings(isAlive: () => boolean) {
    const whileAlive = async <T>(send: () => Promise<T>) => {
      const [result] = isAlive() ? await Promise.allSettled([send()]) : []
      if (!result || !isAlive()) return new Promise<never>(() => undefined)
      if (result.status === 'rejected') throw result.reason
      return result.value
    }
    const across = <T>(name: string, work: () => T) => whileAlive(() => this.#world.across(name, work))
    const namespace = (name: string) => ({
      getByName: (id: string) => {
        const call =
          (method: string) =>
          (...args: unknown[]) =>
            whileAlive(async () => {
              const answer = await this.#object(name, id).call(`${name} ${method}`, (object) =>
                object.run(method, copy(args)),
              )
              if (method === 'lease') await this.#world.sleep(this.#world.below(this.leaseDelayMs))
              return answer
            })
        return new Proxy({}, { get: (_stub, method: string) => call(method) })
      },
    })
    const queue = (name: string) => ({
      send: (body: unknown) => across('send', () => this.#enqueue(name, copy(body), 1)),
    })
    return {
      ...TEST_SECRETS,
      ...Object.fromEntries(CLASSES.map((name) => [name.toUpperCase(), namespace(name)])),
      SNAPSHOTS: {
        get: (key: string) =>
          across('kv', () => (this.#world.strikes('kv stale') ? null : (this.#kv.get(key) ?? null))),
        put: (key: string, text: string) => across('kv', () => void this.#kv.set(key, text)),
        delete: (key: string) => across('kv', () => void this.#kv.delete(key)),
        list: ({ prefix }: { prefix: string }) =>
          across('kv', () => ({
            keys: [...this.#kv.keys()].filter((name) => name.startsWith(prefix)).map((name) => ({ name })),
            list_complete: true,
          })),
      },
      // No seed fills a tile. The Ledger's own tests fail the bucket.
      LOG: { get: async () => null },
      EVIDENCE: queue('evidence'),
      OUTBOUND: queue('outbound'),
    }
  }

  #object(name: string, id: string): Host<any> {
    const key = `${name.toUpperCase()} ${id}`
    const host: Host<any> =
      this.objects.get(key) ?? new Host(this.#world, (instance) => this.#start(name, host, instance))
    this.objects.set(key, host)
    return host
  }

  #start(name: string, { disk }: Host<any>, { storage, clock, isAlive }: Instance) {
    const alarms = {
      setAlarm: (at: number) => Promise.resolve(clock.setAlarm(at)),
      getAlarm: async () => disk.get('alarm') ?? null,
      deleteAlarm: async () => disk.put('alarm', undefined),
    }
    const state = {
      storage: { ...storage, ...alarms },
      waitUntil: (work: Promise<unknown>) => work.catch(() => undefined),
    }
    const Class = this.#world.pick(this.#isolates)[`${name}Object`]
    const object = isLive.run(isAlive, () => new Class(state, this.#bindings(isAlive)))
    const run = async (method: string, args: unknown[]) => isLive.run(isAlive, () => object[method](...args))
    // The platform retries an alarm whose handler throws, whatever it throws.
    const alarm = () => run('alarm', []).catch(() => Promise.reject(new Injected('alarm')))
    return { run, alarm }
  }

  #enqueue(queue: string, body: unknown, attempts: number) {
    const world = this.#world
    if (world.strikes('message vanished')) return
    const retry = () => attempts < MAX_ATTEMPTS && world.after(1000, () => this.#enqueue(queue, body, attempts + 1))
    const batch = { queue, messages: [{ body, attempts, retry, ack() {} }] }
    for (let copies = world.strikes('message repeated') ? 2 : 1; copies > 0; copies--) {
      world.after(world.below(world.strikes('message overtaken') ? 20_000 : 1000), () =>
        this.#asWorker((worker, context) => worker.queue(batch, this.#env, context)).catch(this.#note),
      )
    }
  }
}
