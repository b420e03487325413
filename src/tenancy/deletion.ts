// Deleting a tenant. Its keys go at once; what other stores hold is wiped by the alarm, which retries until done.
import { MINUTE, SECOND } from '../core/duration.ts'
import type { Env } from '../platform/env.ts'
import { log, logError } from '../platform/log.ts'
import { directoryObject } from './directory-service.ts'
import { LEASE_MS, slugKey, snapshotPrefix } from './lease.ts'
import type { TenantStore } from './tenant-store.ts'

/** All that remains of a tenant. It keeps the id from being used again. */
interface Tombstone {
  v: 1
  /** Forgotten once the wipe is done. */
  slug: string | null
  /** How far the wipe of the tenant's sessions has come. */
  cursor: string | null
}

/** The tenant's other objects. */
export interface TenantObjects {
  /** Wipes one page of sessions, and gives the next page's cursor, or null after the last. */
  wipeSessions(cursor: string | null): Promise<string | null>
  /** Comes last, since the log is what lists the sessions. */
  wipeRest(): Promise<void>
}

const TOMBSTONE = 'tombstone'
/** By then no isolate holds a lease, so nothing new is written behind the wipe. */
const WIPE_AFTER_MS = LEASE_MS + SECOND
const RETRY_AFTER_MS = MINUTE
const KEYS_PER_STEP = 100

export class Deletion {
  readonly #store: TenantStore
  readonly #storage: DurableObjectStorage
  readonly #env: Env
  readonly #objects: TenantObjects

  constructor(store: TenantStore, storage: DurableObjectStorage, env: Env, objects: TenantObjects) {
    this.#objects = objects
    this.#store = store
    this.#storage = storage
    this.#env = env
  }

  get hasBegun(): boolean {
    return this.#storage.kv.get(TOMBSTONE) !== undefined
  }

  async begin(slug: string): Promise<void> {
    this.#storage.transactionSync(() => {
      this.#store.destroy()
      this.#storage.kv.put<Tombstone>(TOMBSTONE, { v: 1, slug, cursor: null })
      void this.#storage.setAlarm(Date.now() + WIPE_AFTER_MS)
    })
    log('info', 'egret.tenant.deleted', { 'egret.tenant.id': this.#store.id })
    await directoryObject(this.#env).release(slug, this.#store.id)
    await this.#wipeSnapshots(slug).catch((error: unknown) => this.#logFailure(error))
  }

  /** Every step can be repeated, so a crash or a failure only costs time. */
  async proceed(): Promise<void> {
    const tombstone = this.#storage.kv.get<Tombstone>(TOMBSTONE)
    if (!tombstone?.slug) return
    try {
      await directoryObject(this.#env).release(tombstone.slug, this.#store.id)
      const snapshotsAreGone = await this.#wipeSnapshots(tombstone.slug)
      const cursor = await this.#objects.wipeSessions(tombstone.cursor)
      if (cursor !== null || !snapshotsAreGone) {
        this.#storage.kv.put<Tombstone>(TOMBSTONE, { ...tombstone, cursor })
        return await this.#storage.setAlarm(Date.now())
      }
      await this.#objects.wipeRest()
      this.#storage.kv.put<Tombstone>(TOMBSTONE, { v: 1, slug: null, cursor: null })
      log('info', 'egret.tenant.wiped', { 'egret.tenant.id': this.#store.id })
    } catch (error) {
      this.#logFailure(error)
      await this.#storage.setAlarm(Date.now() + RETRY_AFTER_MS)
    }
  }

  /** True once none is left. */
  async #wipeSnapshots(slug: string): Promise<boolean> {
    const kv = this.#env.SNAPSHOTS
    await this.#store.mirror.settled
    // The slug may have a new tenant by now.
    if ((await kv.get(slugKey(slug))) === this.#store.id) await kv.delete(slugKey(slug))
    const { keys, list_complete } = await kv.list({ prefix: snapshotPrefix(this.#store.id), limit: KEYS_PER_STEP })
    await Promise.all(keys.map(({ name }) => kv.delete(name)))
    return list_complete
  }

  #logFailure(error: unknown): void {
    logError('egret.tenant.wipe_failed', error, { 'egret.tenant.id': this.#store.id })
  }
}
