// A Tenant object's storage. A change, its documents and its log records commit together or not at all.
import { parseTenantFile } from '../core/config/tenant-file.ts'
import { fromUtf8, utf8 } from '../core/crypto/bytes.ts'
import { type Digest, hashText } from '../core/crypto/hash.ts'
import { type AdminEntry, TENANT_CHAIN } from '../core/evidence/record.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { StopView, WindowView } from '../core/wire/controls.ts'
import type { Clock } from '../gate/clock.ts'
import type { Draft } from '../gate/journal/chain.ts'
import { Journal } from '../gate/journal/journal.ts'
import type { Notices } from '../gate/journal/store.ts'
import { eventNotices, type Subscribers } from '../gate/notices.ts'
import type { Env } from '../platform/env.ts'
import { objectClock, queueSender } from '../platform/journal-ports.ts'
import { noteSlug } from '../platform/log.ts'
import { BLOBS_TABLE, Blobs, migrate } from '../platform/sql.ts'
import { commitsTable, SqlJournalStore } from '../platform/sql-journal.ts'
import type { Author } from './caller.ts'
import { deploymentOf } from './deployment.ts'
import type { Keyring } from './keyring.ts'
import { KvMirror, type KvWrite } from './kv-mirror.ts'
import { slugKey, snapshotKey, tenantNotFound } from './lease.ts'

export interface TenantState {
  v: 1
  slug: string
  version: number
  documents: Record<string, Digest>
  stops: StopView[]
  windows: WindowView[]
  openBreakers: string[]
  /** The template, with locked rules, that the operator put this tenant under. */
  requiredTemplate?: string
}

/** `data` is logged for ever, so it holds only ids, hashes, times and names that fit a grammar. */
export interface AdminEvent extends Pick<AdminEntry, 'event' | 'data'> {
  detail?: JsonObject
}

export interface Change {
  /** New text by name; null removes a document. */
  documents?: Record<string, string | null>
  /** Text that is kept outside the lease, by name. */
  blobs?: Record<string, string>
  state?: Partial<Pick<TenantState, 'stops' | 'windows' | 'openBreakers' | 'requiredTemplate'>>
  events?: AdminEvent[]
}

const MIGRATIONS = [commitsTable() + BLOBS_TABLE]
const STATE = 'state'
/** Decisions name these by hash, so every version is kept. */
const KEPT_FOR_GOOD: ReadonlySet<string> = new Set(['policy', 'catalogue', 'candidate/policy', 'candidate/catalogue'])

const keptBlob = (hash: Digest): string => `kept/${hash}`
const blobName = (name: string, hash: Digest): string => (KEPT_FOR_GOOD.has(name) ? keptBlob(hash) : `current/${name}`)

function draft({ role, name, keyId }: Author, { event, data, detail }: AdminEvent): Draft {
  return { entry: { type: 'admin', event, actor: { role, key: keyId }, data }, detail: { ...detail, by: name } }
}

export class TenantStore {
  readonly id: string
  readonly journal: Journal
  readonly keyring: Keyring
  readonly mirror: KvMirror
  readonly #storage: DurableObjectStorage
  readonly #blobs: Blobs
  #cached: TenantState | undefined
  #subscribers: (Subscribers & { config?: Digest }) | undefined

  constructor(id: string, storage: DurableObjectStorage, env: Env) {
    migrate(storage, MIGRATIONS)
    this.id = id
    this.keyring = deploymentOf(env).keyring
    this.#storage = storage
    this.mirror = new KvMirror(id, env.SNAPSHOTS, storage.kv, () => this.#kvCopies())
    this.#blobs = new Blobs(storage.sql)
    const timers = objectClock(storage)
    // A flush that was timed before the tenant's deletion would look for records that are gone.
    const clock: Clock = { ...timers, after: (ms, run) => timers.after(ms, () => this.exists && run()) }
    const ports = { store: new SqlJournalStore(storage), clock, sender: queueSender(env) }
    const owner = { nextDue: () => Number.POSITIVE_INFINITY, forget: () => this.#forget() }
    this.journal = new Journal({ tenant: id, chain: TENANT_CHAIN }, ports, owner)
    if (this.exists) noteSlug(id, this.state.slug)
  }

  get exists(): boolean {
    this.#cached ??= this.#storage.kv.get<TenantState>(STATE)
    return this.#cached !== undefined
  }

  get state(): TenantState {
    if (!this.exists || this.#cached === undefined) throw tenantNotFound()
    return this.#cached
  }

  text(name: string): string | null {
    const hash = this.state.documents[name]
    return hash === undefined ? null : this.blobText(blobName(name, hash))
  }

  read<Value>(name: string, otherwise?: Value): Value {
    const text = this.text(name)
    return text === null && otherwise !== undefined ? otherwise : JSON.parse(text ?? '')
  }

  keptText(hash: Digest): string | null {
    return this.blobText(keptBlob(hash))
  }

  create(slug: string, author: Author, change: Change): void {
    const empty: TenantState = { v: 1, slug, version: 0, documents: {}, stops: [], windows: [], openBreakers: [] }
    const writes = this.#apply(empty, author, change)
    this.mirror.write([...writes, [slugKey(slug), this.id]])
  }

  commit(author: Author, change: Change): void {
    this.mirror.write(this.#apply(this.state, author, change))
  }

  /** Removes every key, document and record. Only inside a transaction. */
  destroy(): void {
    this.#storage.sql.exec('DELETE FROM blobs; DELETE FROM commits;')
    this.#storage.kv.delete(STATE)
    this.mirror.cancelCheck()
    this.#forget()
  }

  /** Returns what KV should be told. */
  #apply(before: TenantState, author: Author, change: Change): KvWrite[] {
    const documents = { ...before.documents }
    const written = new Map<Digest, string>()
    this.journal.transaction(() => {
      for (const [name, text] of Object.entries(change.documents ?? {})) {
        if (text === null) {
          this.#blobs.delete(`current/${name}`)
          delete documents[name]
          continue
        }
        const hash = hashText(text)
        if (hash === documents[name]) continue
        this.#blobs.put(blobName(name, hash), utf8(text))
        documents[name] = hash
        written.set(hash, text)
      }
      for (const [name, text] of Object.entries(change.blobs ?? {})) this.#blobs.put(name, utf8(text))
      if (change.documents || change.state) {
        this.#cached = { ...before, ...change.state, documents, version: before.version + 1 }
        this.#storage.kv.put(STATE, this.#cached)
      }
      const { events = [] } = change
      const drafts = events.map((event) => draft(author, event))
      const at = this.journal.now()
      if (drafts.length > 0) this.journal.append(drafts, this.#notices(author, events, at), at)
    })
    const current = Object.values(documents)
    const replaced = Object.values(before.documents).filter((hash) => !current.includes(hash))
    return [...written, ...replaced.map((hash) => [hash, null] as const)].map(([hash, text]) => [
      snapshotKey(this.id, hash),
      text,
    ])
  }

  /** Every record of the tenant's chain is an event, for those who ask in the tenant file as this commit leaves it. */
  #notices({ role, keyId }: Author, events: AdminEvent[], at: number): Notices {
    const { config } = this.state.documents
    if (!this.#subscribers || this.#subscribers.config !== config) {
      const { webhooks, telemetry } = this.read<JsonObject>('config')
      const parsed = parseTenantFile({ webhooks, telemetry })
      this.#subscribers = { config, webhooks: parsed.webhooks, telemetry: parsed.telemetry }
    }
    const actor = { role, key: keyId }
    const told = events.map(({ event, data }) => ({ type: event, data: { ...data, actor } }))
    return eventNotices(this.#subscribers, told, at)
  }

  #kvCopies(): Map<string, string> {
    if (!this.exists) return new Map()
    const { slug, documents } = this.state
    const copies = Object.entries(documents).map(
      ([name, hash]) => [snapshotKey(this.id, hash), this.text(name) ?? ''] as const,
    )
    return new Map([...copies, [slugKey(slug), this.id]])
  }

  blobText(name: string): string | null {
    const bytes = this.#blobs.get(name)
    return bytes && fromUtf8(bytes)
  }

  #forget(): void {
    this.#cached = undefined
  }
}
