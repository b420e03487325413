// A tenant's copies in KV. No change waits for them: an isolate that misses one asks the Tenant object.
import { MINUTE } from '../core/duration.ts'
import { logError } from '../platform/log.ts'
import { snapshotPrefix } from './lease.ts'

/** A text to put under the key, or null to delete it. */
export type KvWrite = [key: string, text: string | null]

const CHECK_AT = 'kv-check-at'
/** KV can hide a write for a minute, so an earlier check would find faults that are not there. */
const CHECK_AFTER_MS = 2 * MINUTE

export class KvMirror {
  readonly #tenant: string
  readonly #kv: KVNamespace
  readonly #storage: SyncKvStorage
  readonly #wanted: () => Map<string, string>
  #settled: Promise<void> = Promise.resolve()

  /** `wanted` gives all that KV should hold at the time it is asked. */
  constructor(tenant: string, kv: KVNamespace, storage: SyncKvStorage, wanted: () => Map<string, string>) {
    this.#tenant = tenant
    this.#kv = kv
    this.#storage = storage
    this.#wanted = wanted
  }

  /** Resolves once KV has been told of every change so far. */
  get settled(): Promise<void> {
    return this.#settled
  }

  write(writes: KvWrite[]): void {
    if (writes.length > 0) this.planCheck()
    for (const [key, text] of writes) {
      this.#inOrder(() => (text === null ? this.#kv.delete(key) : this.#kv.put(key, text)))
    }
  }

  /** The plan is stored, so that a write which an eviction cut short is made good too. */
  planCheck(): void {
    if (this.#storage.get(CHECK_AT) === undefined) this.#storage.put(CHECK_AT, Date.now() + CHECK_AFTER_MS)
  }

  cancelCheck(): void {
    this.#storage.delete(CHECK_AT)
  }

  checkIfDue(): void {
    if ((this.#storage.get<number>(CHECK_AT) ?? Number.POSITIVE_INFINITY) > Date.now()) return
    this.cancelCheck()
    this.#inOrder(() => this.#repair())
  }

  /** Strays matter as well: a replaced document may hold a retired signing key or a deleted secret. */
  async #repair(): Promise<void> {
    const wanted = this.#wanted()
    for (const [key, text] of wanted) {
      if ((await this.#kv.get(key)) !== text) await this.#kv.put(key, text)
    }
    const { keys } = await this.#kv.list({ prefix: snapshotPrefix(this.#tenant) })
    for (const { name } of keys) if (!wanted.has(name)) await this.#kv.delete(name)
  }

  #inOrder(work: () => Promise<void>): void {
    this.#settled = this.#settled.then(work).catch((error: unknown) => {
      logError('egret.kv.write_failed', error, { 'egret.tenant.id': this.#tenant })
      this.planCheck()
    })
  }
}
