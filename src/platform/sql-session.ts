// A session's tables. Each row written is paid for, so one row holds a call's decision, its action, its payload and,
// where nothing came between them, its ending.
import type { Action } from '../gate/action/action.ts'
import { LOG } from '../gate/journal/message.ts'
import { SESSION_INFO, type SessionInfo } from '../gate/session/info.ts'
import type { ActionWrite, ContextChange, SessionStore } from '../gate/session/store.ts'
import { BLOBS_TABLE, Blobs, migrate } from './sql.ts'
import { type Columns, commitsTable, SqlJournalStore } from './sql-journal.ts'
import { ActionPacker, type ActionRow } from './stored-action.ts'
import { packDetails } from './stored-details.ts'
import { InfoPacker, type StoredInfo } from './stored-info.ts'
import { Vault } from './vault.ts'

const COMMITS_TABLE = commitsTable(
  'key TEXT',
  'other_key TEXT',
  'ended_at INTEGER',
  'context TEXT',
  'action TEXT',
  'sealed BLOB',
)
const KEY_INDEXES = ['key', 'other_key']
  .map((key) => `CREATE INDEX IF NOT EXISTS commits_by_${key} ON commits (${key}) WHERE ${key} IS NOT NULL;`)
  .join('')

/** A new session gets the newest table at once, so the first step only ever ran under an earlier release. */
const MIGRATIONS = [
  '',
  `ALTER TABLE commits ADD COLUMN other_key TEXT;
  ALTER TABLE commits ADD COLUMN context TEXT;
  UPDATE commits SET other_key = 'seq|' || seq WHERE seq IS NOT NULL;
  DROP INDEX commits_by_seq;
  ${KEY_INDEXES}`,
]

/** An index costs a row for each call, and below this a scan for a key is as quick. */
const INDEXED_FROM_POSITION = 256
const MAX_KEYS_IN_MEMORY = 1000
/** Dropping the table is billed as about this many rows, however many it holds. */
const ROWS_WORTH_DROPPING = 6
/** A larger payload goes to the blobs table, and leaves an empty value in its row to say so. */
const MAX_INLINE_BYTES = 256 * 1024
const IN_BLOBS = new Uint8Array()

/** `details` is a JSON array, so the old one loses its last bracket and the new one its first. */
const JOINED = [
  'at = ?',
  'notices = ?',
  'bodies = bodies || char(10) || ?',
  `details = rtrim(details, ']') || ',' || substr(?, 2)`,
  'context = ?',
]
/** The newest row, if it holds all of its action's records and is addressed to the log alone. */
const IS_JOINABLE = `position = (SELECT max(position) FROM commits) AND details IS NOT NULL AND ended_at IS NULL
  AND json_remove(notices, '$.${LOG}') = '{}'`

export class SqlSessionStore extends SqlJournalStore implements SessionStore {
  readonly #blobs: Blobs
  readonly #actionPacker = new ActionPacker(this.vault)
  readonly #infoPacker = new InfoPacker(this.vault)
  #vaultKey: Uint8Array | undefined
  #hasTable: boolean
  /** Unknown after a failed transaction, which may have undone their making. */
  #hasIndexes = false
  /** A key that is not here is not stored, which saves a new call its query. Null once there are too many. */
  #keys: Set<string | null> | null | undefined

  /** Tables are made at their first write, so that asking after a session that never was stores nothing. */
  constructor(storage: DurableObjectStorage) {
    super(storage, new Vault(() => this.#requireKey()))
    this.#blobs = new Blobs(storage.sql)
    this.#hasTable = storage.kv.get('schema_version') !== undefined
    if (this.#hasTable) migrate(storage, MIGRATIONS)
  }

  override transaction(work: () => void): void {
    try {
      super.transaction(() => {
        if (!this.#hasTable && this.storage.kv.get('schema_version') === undefined) {
          this.storage.sql.exec(COMMITS_TABLE)
          this.storage.kv.put('schema_version', MIGRATIONS.length)
        }
        work()
      })
      this.#hasTable = true
    } catch (error) {
      this.#hasIndexes = false
      throw error
    }
  }

  unlock(key: Uint8Array): void {
    this.#vaultKey = key
  }

  get isUnlocked(): boolean {
    return this.#vaultKey !== undefined
  }

  info(): SessionInfo | undefined {
    const stored = this.getState<StoredInfo>(SESSION_INFO)
    return stored && this.#infoPacker.unpack(stored)
  }

  putInfo(info: SessionInfo): void {
    this.putState(SESSION_INFO, this.#infoPacker.pack(info))
  }

  listStates<T>(prefix: string): [string, T][] {
    return [...this.storage.kv.list<T>({ prefix })]
  }

  action(position: number): Action | undefined {
    return this.#actions('position = ? AND action IS NOT NULL', position)[0]
  }

  actionByKey(key: string): Action | undefined {
    if (this.#keys === undefined) this.#keys = this.#storedKeys()
    if (this.#keys?.has(key) === false) return undefined
    const found =
      'SELECT position FROM commits WHERE key = ?1 UNION ALL SELECT position FROM commits WHERE other_key = ?1'
    return this.#actions(`position = (SELECT max(position) FROM (${found}))`, key)[0]
  }

  openActions(from: number): Action[] {
    return this.#actions('position >= ? AND ended_at IS NULL AND action IS NOT NULL', from)
  }

  owedReadBacks(from: number): [number, number][] {
    const query = `SELECT position, action ->> '$.readBack.dueAt' AS due FROM commits
      WHERE position >= ? AND action -> '$.readBack' IS NOT NULL AND (ended_at IS NULL OR due IS NOT NULL)`
    const rows = this.storage.sql.exec<{ position: number; due: number | null }>(query, from).toArray()
    return rows.map(({ position, due }) => [position, due ?? Number.POSITIVE_INFINITY])
  }

  writeAction({ action, commit, keys = [], sealed, context: change }: ActionWrite): void {
    const context = change ? JSON.stringify(change) : null
    if (commit?.position === action.position) {
      const [key = null, other_key = null] = keys
      this.#actionPacker.noteDecision(commit.details?.[0])
      this.insertRow(commit, { ...this.#columns(action, sealed), key, other_key, context })
      if ((this.#keys?.add(key).add(other_key).size ?? 0) > MAX_KEYS_IN_MEMORY) this.#keys = null
      if (key !== null && commit.position >= INDEXED_FROM_POSITION) this.#makeIndexes()
      return
    }
    // Only a call that was held, is amended or is read back can have had a payload before.
    if (sealed !== undefined && (action.hold || action.amendments || action.readBack !== undefined))
      this.#deleteBlobs('position = ?', action.position)
    const columns = this.#columns(action, sealed)
    if (commit && action.phase.name === 'ended' && Object.keys(commit.notices).length === 1) {
      const { at, notices, bodies, details } = commit
      const values = [at, JSON.stringify(notices), bodies.join('\n'), packDetails(this.vault, details ?? []), context]
      if (this.#update(action, columns, JOINED, values, IS_JOINABLE)) return
    }
    if (commit) this.insertRow(commit, { context })
    this.#update(action, columns, [], [], 'true')
  }

  payload(position: number): Uint8Array | null {
    const query = 'SELECT sealed FROM commits WHERE position = ?'
    const sealed = this.storage.sql.exec<{ sealed: ArrayBuffer | null }>(query, position).toArray()[0]?.sealed
    if (!sealed) return null
    return sealed.byteLength === 0 ? this.#blobs.get(String(position)) : new Uint8Array(sealed)
  }

  /** Begins one row early, since an ending may have joined the row that was newest when `from` was noted. */
  contextChanges(from: number): ContextChange[] {
    const query = `SELECT context FROM commits WHERE context IS NOT NULL
      AND position >= coalesce((SELECT max(position) FROM commits WHERE position < ?), 0) ORDER BY position`
    return this.storage.sql
      .exec<{ context: string }>(query, from)
      .toArray()
      .map(({ context }) => JSON.parse(context))
  }

  firstUnsettled(from: number, time: number): number | undefined {
    const query = `SELECT position FROM commits WHERE position >= ?1
      AND (at > ?2 OR (action IS NOT NULL AND (ended_at IS NULL OR ended_at > ?2))) ORDER BY position LIMIT 1`
    return this.storage.sql.exec<{ position: number }>(query, from, time).toArray()[0]?.position
  }

  dropPayloads(from: number, time: number): void {
    const youngest = 'coalesce((SELECT position FROM commits WHERE position >= ?1 AND at > ?2 LIMIT 1), 1 << 32)'
    const rows = `position >= ?1 AND position < ${youngest} AND ended_at <= ?2 AND sealed IS NOT NULL`
    this.#deleteBlobs(rows, from, time)
    this.storage.sql.exec(`UPDATE commits SET sealed = NULL WHERE ${rows}`, from, time)
  }

  erasePersonalBefore(position: number): void {
    const rows = 'position < ? AND (details IS NOT NULL OR context IS NOT NULL)'
    const erased = `details = NULL, sealed = NULL, context = NULL, action = json_remove(action, '$.personal')`
    this.#deleteBlobs(rows, position)
    this.storage.sql.exec(`UPDATE commits SET ${erased} WHERE ${rows}`, position)
  }

  /** Where only the newest row is to stay, the table is dropped whole and that row is put back. */
  override deleteBefore(position: number): void {
    const { sql } = this.storage
    this.#deleteBlobs('position < ?', position)
    const count = 'SELECT count(*) AS count FROM (SELECT 1 FROM commits WHERE position < ? LIMIT ?)'
    const isMany =
      sql.exec<{ count: number }>(count, position, ROWS_WORTH_DROPPING).toArray()[0]?.count === ROWS_WORTH_DROPPING
    const columns = 'position, at, key, other_key, ended_at, context, action, sealed, notices, bodies, details'
    const kept = isMany
      ? sql.exec(`SELECT ${columns} FROM commits WHERE position >= ? LIMIT 2`, position).toArray()
      : []
    if (kept.length !== 1) {
      super.deleteBefore(position)
      return
    }
    const values = Object.values(kept[0] ?? {})
    sql.exec(`DROP TABLE commits; ${COMMITS_TABLE}`)
    sql.exec(`INSERT INTO commits (${columns}) VALUES (${values.map(() => '?')})`, ...values)
    this.#hasIndexes = false
  }

  #requireKey(): Uint8Array {
    if (!this.#vaultKey) throw new Error("The session was read before its tenant's key was known.")
    return this.#vaultKey
  }

  #storedKeys(): Set<string | null> | null {
    const query = `SELECT key, other_key FROM commits LIMIT ${INDEXED_FROM_POSITION}`
    const rows = this.storage.sql.exec<{ key: string | null; other_key: string | null }>(query).toArray()
    return rows.length < INDEXED_FROM_POSITION ? new Set(rows.flatMap(({ key, other_key }) => [key, other_key])) : null
  }

  #makeIndexes(): void {
    if (!this.#hasIndexes) this.storage.sql.exec(KEY_INDEXES)
    this.#hasIndexes = true
  }

  /** Says whether the action's row met `condition`, and so was changed. */
  #update(action: Action, columns: Columns, alsoSet: string[], values: Columns[string][], condition: string): boolean {
    const assignments = [...alsoSet, ...Object.keys(columns).map((column) => `${column} = ?`)]
    const query = `UPDATE commits SET ${assignments} WHERE position = ? AND ${condition}`
    return this.storage.sql.exec(query, ...values, ...Object.values(columns), action.position).rowsWritten > 0
  }

  #columns(action: Action, sealed: Uint8Array | null | undefined): Columns {
    const { position, phase } = action
    const columns = { action: this.#actionPacker.pack(action), ended_at: phase.name === 'ended' ? phase.at : null }
    if (sealed === undefined) return columns
    if (sealed === null || sealed.length <= MAX_INLINE_BYTES) return { ...columns, sealed }
    this.storage.sql.exec(BLOBS_TABLE.replace('TABLE', 'TABLE IF NOT EXISTS'))
    this.#blobs.put(String(position), sealed)
    return { ...columns, sealed: IN_BLOBS }
  }

  #deleteBlobs(rows: string, ...values: number[]): void {
    const query = `SELECT position FROM commits WHERE ${rows} AND length(sealed) = 0`
    const large = this.storage.sql.exec<{ position: number }>(query, ...values).toArray()
    for (const { position } of large) this.#blobs.delete(String(position))
  }

  #actions(where: string, value: string | number): Action[] {
    const rows = this.storage.sql.exec<ActionRow>(`SELECT action, bodies, details FROM commits WHERE ${where}`, value)
    return rows.toArray().map((row) => this.#actionPacker.unpack(row))
  }
}
