// A Tenant object's storage. A change, its documents and its log records commit together or not at all.
import { parseTenantFile } from '../core/config/tenant-file.ts'
import { type Digest, hashText } from '../core/crypto/hash.ts'
import { type AdminEntry, type RecordDetail, TENANT_CHAIN } from '../core/evidence/record.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { Engine } from '../core/policy/vocabulary.ts'
import type { StopView, WindowView } from '../core/wire/controls.ts'
import type { Clock } from '../gate/clock.ts'
import type { Draft } from '../gate/journal/chain.ts'
import { rewriteDetails } from '../gate/journal/erasure.ts'
import { Journal } from '../gate/journal/journal.ts'
import type { Notices } from '../gate/journal/store.ts'
import { eventNotices, type Subscribers } from '../gate/notices.ts'
import type { Env } from '../platform/env.ts'
import { objectClock, queueSender } from '../platform/journal-ports.ts'
import { noteSlug } from '../platform/log.ts'
import { BLOBS_TABLE, migrate } from '../platform/sql.ts'
import { commitsTable, SqlJournalStore } from '../platform/sql-journal.ts'
import { Vault } from '../platform/vault.ts'
import type { Author } from './caller.ts'
import { deploymentOf } from './deployment.ts'
import type { Keyring } from './keyring.ts'
import { CREDENTIALS } from './kv-copy.ts'
import { KvMirror } from './kv-mirror.ts'
import { mergedName, tenantNotFound } from './lease.ts'
import { CREDENTIALS_BLOB, SealedBlobs } from './sealed-blobs.ts'
import { openVaultKey } from './tenant-keys.ts'

export interface TemplateState {
  /** The template, with locks, that the operator put this tenant under. */
  requiredTemplate?: string
  /** The hash of each value in the operator's last file. */
  operatorValues?: Record<string, Digest>
  lockedSecrets?: string[]
  /** The last move by a rollout, with the engine that the tenant had before it. */
  rollout?: { from: string; to: string; engine: Engine }
}

export interface TenantState extends TemplateState {
  v: 1
  slug: string
  version: number
  documents: Record<string, Digest>
  stops: StopView[]
  windows: WindowView[]
  openBreakers: string[]
}

/** Stops and windows name people, and are sealed. Release 1 stored them plain. */
type StoredState = TenantState & { sealed?: string }

/** `data` is logged for ever, so it holds only ids, hashes, times and names that fit a grammar. */
export interface AdminEvent extends Pick<AdminEntry, 'event' | 'data'> {
  detail?: JsonObject
}

export interface Change {
  /** New text by name; null removes a document. */
  documents?: Record<string, string | null>
  /** Text that is kept outside the lease, by name. */
  blobs?: Record<string, string>
  state?: Partial<Pick<TenantState, 'stops' | 'windows' | 'openBreakers'>> & TemplateState
  events?: AdminEvent[]
}

/** Schema 2 has the same tables, and keeps a release that cannot open what is sealed from misreading it. */
const MIGRATIONS = [commitsTable() + BLOBS_TABLE, 'SELECT 1;']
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
  readonly #blobs: SealedBlobs
  readonly #records: SqlJournalStore
  readonly #vault = new Vault(() => this.#vaultKey())
  #key: Uint8Array | undefined
  #cached: TenantState | undefined
  #subscribers: (Subscribers & { config?: Digest }) | undefined

  constructor(id: string, storage: DurableObjectStorage, env: Env) {
    migrate(storage, MIGRATIONS)
    this.id = id
    this.keyring = deploymentOf(env).keyring
    this.#storage = storage
    this.mirror = new KvMirror(id, env.SNAPSHOTS, storage.kv, this.#vault, {
      state: () => (this.exists ? this.state : undefined),
      text: (name) => this.text(name) ?? '',
    })
    this.#blobs = new SealedBlobs(storage.sql, () => this.#vaultKey())
    this.#records = new SqlJournalStore(storage, this.#vault)
    const timers = objectClock(storage)
    // A flush that was timed before the tenant's deletion would look for records that are gone.
    const clock: Clock = { ...timers, after: (ms, run) => timers.after(ms, () => this.exists && run()) }
    const ports = { store: this.#records, clock, sender: queueSender(env) }
    const owner = { nextDue: () => Number.POSITIVE_INFINITY, forget: () => this.#forget() }
    this.journal = new Journal({ tenant: id, chain: TENANT_CHAIN }, ports, owner)
    const stored = storage.kv.get<StoredState>(STATE)
    if (stored) noteSlug(id, stored.slug)
  }

  get exists(): boolean {
    return this.#cached !== undefined || this.#storage.kv.get(STATE) !== undefined
  }

  get state(): TenantState {
    this.#cached ??= this.#readState()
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
    this.#key = openVaultKey(this.id, this.keyring, change.documents?.[CREDENTIALS] ?? '')
    this.#apply(empty, author, change)
    this.mirror.writeSlug(slug)
  }

  commit(author: Author, change: Change): void {
    this.#apply(this.state, author, change)
  }

  eraseDetails(isErased: (detail: RecordDetail) => boolean): void {
    this.journal.transaction(() =>
      rewriteDetails(this.#records, this.journal.head.next, (detail) => (isErased(detail) ? null : detail)),
    )
  }

  /** Removes every key, document and record. Only inside a transaction. */
  destroy(): void {
    this.#storage.sql.exec('DELETE FROM blobs; DELETE FROM commits;')
    this.#storage.kv.delete(STATE)
    this.mirror.cancelCheck()
    this.#forget()
  }

  #apply(before: TenantState, author: Author, change: Change): void {
    const documents = { ...before.documents }
    this.journal.transaction(() => {
      for (const [name, text] of Object.entries(change.documents ?? {})) {
        if (text === null) {
          this.#blobs.delete(`current/${name}`)
          delete documents[name]
          continue
        }
        const hash = hashText(text)
        if (hash === documents[name]) continue
        this.#blobs.put(blobName(name, hash), text)
        documents[name] = hash
      }
      for (const [name, text] of Object.entries(change.blobs ?? {})) this.#blobs.put(name, text)
      if (change.documents || change.state) {
        this.#cached = { ...before, ...change.state, documents, version: before.version + 1 }
        this.#writeState(this.#cached)
      }
      const { events = [] } = change
      const drafts = events.map((event) => draft(author, event))
      const at = this.journal.now()
      if (drafts.length > 0) this.journal.append(drafts, this.#notices(author, events, at), at)
    })
    this.mirror.update(before.documents, documents, change.documents ?? {})
  }

  /** Every record of the tenant's chain is an event, for those who ask in the tenant file as this commit leaves it. */
  #notices({ role, keyId }: Author, events: AdminEvent[], at: number): Notices {
    const name = mergedName('config') in this.state.documents ? mergedName('config') : 'config'
    const config = this.state.documents[name]
    if (!this.#subscribers || this.#subscribers.config !== config) {
      const { webhooks, telemetry } = this.read<JsonObject>(name)
      const parsed = parseTenantFile({ webhooks, telemetry })
      this.#subscribers = { config, webhooks: parsed.webhooks, telemetry: parsed.telemetry }
    }
    const actor = { role, key: keyId }
    const told = events.map(({ event, data }) => ({ type: event, data: { ...data, actor } }))
    return eventNotices(this.#subscribers, told, at)
  }

  #readState(): TenantState {
    const stored = this.#storage.kv.get<StoredState>(STATE)
    if (!stored) throw tenantNotFound()
    const { sealed, ...state } = stored
    return sealed ? { ...state, ...JSON.parse(this.#vault.open(sealed, STATE)) } : state
  }

  #writeState({ stops, windows, ...state }: TenantState): void {
    const sealed = this.#vault.seal(JSON.stringify({ stops, windows }), STATE)
    this.#storage.kv.put<StoredState>(STATE, { ...state, stops: [], windows: [], sealed })
  }

  #vaultKey(): Uint8Array {
    this.#key ??= openVaultKey(this.id, this.keyring, this.#blobs.get(CREDENTIALS_BLOB) ?? '')
    return this.#key
  }

  blobText(name: string): string | null {
    return this.#blobs.get(name)
  }

  #forget(): void {
    this.#cached = undefined
    this.#key = undefined
  }
}
