// A tenant's copies in KV. No change waits for them: an isolate that misses one asks the Tenant object.
import type { Digest } from '../core/crypto/hash.ts'
import { MINUTE } from '../core/duration.ts'
import { jurisdictionOf } from '../core/jurisdiction.ts'
import { logError } from '../platform/log.ts'
import type { Vault } from '../platform/vault.ts'
import { CREDENTIALS, isSealedCopy, openCopy, sealCopy } from './kv-copy.ts'
import { type Lease, slugKey, snapshotKey, snapshotPrefix } from './lease.ts'

/** The tenant as it stands at the time of asking. It has no state once it is deleted. */
interface Original {
  state(): Pick<Lease, 'slug' | 'documents'> | undefined
  text(name: string): string
}

const CHECK_AT = 'kv-check-at'
/** KV can hide a write for a minute, so an earlier check would find faults that are not there. */
const CHECK_AFTER_MS = 2 * MINUTE

/** KV is copied around the world, so a tenant that has a jurisdiction keeps only its slug there. */
export function isMirrored(tenant: string): boolean {
  return jurisdictionOf(tenant) === undefined
}

export class KvMirror {
  readonly #tenant: string
  readonly #kv: KVNamespace
  readonly #storage: SyncKvStorage
  readonly #vault: Vault
  readonly #original: Original
  #settled: Promise<void> = Promise.resolve()

  constructor(tenant: string, kv: KVNamespace, storage: SyncKvStorage, vault: Vault, original: Original) {
    this.#tenant = tenant
    this.#kv = kv
    this.#storage = storage
    this.#vault = vault
    this.#original = original
  }

  /** Resolves once KV has been told of every change so far. */
  get settled(): Promise<void> {
    return this.#settled
  }

  /** `texts` has each document that differs. */
  update(before: Lease['documents'], after: Lease['documents'], texts: Record<string, string | null>): void {
    if (!isMirrored(this.#tenant)) return
    for (const [name, hash] of Object.entries(after)) {
      if (hash !== before[name]) this.#write(snapshotKey(this.#tenant, hash), this.#copy(name, hash, texts[name] ?? ''))
    }
    const current = new Set(Object.values(after))
    for (const hash of Object.values(before)) if (!current.has(hash)) this.#write(snapshotKey(this.#tenant, hash), null)
  }

  writeSlug(slug: string): void {
    this.#write(slugKey(slug), this.#tenant)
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

  #copy(name: string, hash: Digest, text: string): string {
    return name === CREDENTIALS ? text : sealCopy(this.#vault, hash, text)
  }

  #write(key: string, text: string | null): void {
    this.planCheck()
    this.#inOrder(() => (text === null ? this.#kv.delete(key) : this.#kv.put(key, text)))
  }

  /** Strays matter as well: a replaced document may hold a retired signing key or a deleted secret. */
  async #repair(): Promise<void> {
    const state = this.#original.state()
    if (!state) return
    const copies = Object.entries(isMirrored(this.#tenant) ? state.documents : {}).map(([name, hash]) => {
      return { name, hash, key: snapshotKey(this.#tenant, hash), text: this.#original.text(name) }
    })
    for (const { name, hash, key, text } of copies) {
      const stored = await this.#kv.get(key)
      const isRight =
        openCopy(this.#vault, hash, stored) !== null && (name === CREDENTIALS || isSealedCopy(stored ?? ''))
      if (!isRight) await this.#kv.put(key, this.#copy(name, hash, text))
    }
    const slug = slugKey(state.slug)
    if ((await this.#kv.get(slug)) !== this.#tenant) await this.#kv.put(slug, this.#tenant)
    const { keys } = await this.#kv.list({ prefix: snapshotPrefix(this.#tenant) })
    for (const { name } of keys) if (!copies.some(({ key }) => key === name)) await this.#kv.delete(name)
  }

  #inOrder(work: () => Promise<void>): void {
    this.#settled = this.#settled.then(work).catch((error: unknown) => {
      logError('egret.kv.write_failed', error, { 'egret.tenant.id': this.#tenant })
      this.planCheck()
    })
  }
}
