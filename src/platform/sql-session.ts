import type { Action } from '../gate/action.ts'
import { LOG } from '../gate/journal/message.ts'
import type { DetailedCommit } from '../gate/journal/store.ts'
import type { SessionStore } from '../gate/ports.ts'
import { BLOBS_TABLE, Blobs, migrate } from './sql.ts'
import { type Columns, commitsTable, SqlJournalStore } from './sql-journal.ts'

// Each row written is paid for, so an action and its payload ride in the row of its decision.
const MIGRATIONS = [
  `${commitsTable('key TEXT', 'seq INTEGER', 'ended_at INTEGER', 'action TEXT', 'sealed BLOB')} ${BLOBS_TABLE}
  CREATE INDEX commits_by_key ON commits (key) WHERE key IS NOT NULL;
  CREATE INDEX commits_by_seq ON commits (seq) WHERE seq IS NOT NULL;`,
]

/** A larger payload goes to the blobs table, and leaves an empty value in its row to say so. */
const MAX_INLINE_BYTES = 256 * 1024
const IN_BLOBS = new Uint8Array()

/** `details` is a JSON array, so the old one loses its last bracket and the new one its first. */
const JOINED = [
  'at = ?',
  'notices = ?',
  'bodies = bodies || char(10) || ?',
  `details = rtrim(details, ']') || ',' || substr(?, 2)`,
]
const IS_JOINABLE = `position = (SELECT max(position) FROM commits) AND details IS NOT NULL
  AND json_remove(notices, '$.${LOG}') = '{}'`

export class SqlSessionStore extends SqlJournalStore implements SessionStore {
  readonly #blobs: Blobs
  #hasTables: boolean

  /** Tables are made at the first write, so that asking after a session that never was stores nothing. */
  constructor(storage: DurableObjectStorage) {
    super(storage)
    this.#blobs = new Blobs(storage.sql)
    this.#hasTables = storage.kv.get('schema_version') !== undefined
    if (this.#hasTables) migrate(storage, MIGRATIONS)
  }

  override transaction(work: () => void): void {
    if (!this.#hasTables) migrate(this.storage, MIGRATIONS)
    this.#hasTables = true
    super.transaction(work)
  }

  listStates<T>(prefix: string): [string, T][] {
    return [...this.storage.kv.list<T>({ prefix })]
  }

  action(position: number): Action | undefined {
    return this.#actions('position = ? AND action IS NOT NULL', position)[0]
  }

  actionByKey(key: string): Action | undefined {
    return this.#actions('key = ? ORDER BY position DESC LIMIT 1', key)[0]
  }

  hasSeq(seq: number): boolean {
    return this.storage.sql.exec('SELECT 1 FROM commits WHERE seq = ? LIMIT 1', seq).toArray().length > 0
  }

  openActions(from: number): Action[] {
    return this.#actions('position >= ? AND action IS NOT NULL AND ended_at IS NULL', from)
  }

  insertAction(commit: DetailedCommit, action: Action, sealed?: Uint8Array | null): void {
    this.insertRow(commit, { ...this.#columns(action, sealed), key: action.key ?? null, seq: action.seq ?? null })
  }

  joinEnding({ at, notices, bodies, details }: DetailedCommit, action: Action, sealed?: Uint8Array | null): boolean {
    const values = [at, JSON.stringify(notices), bodies.join('\n'), JSON.stringify(details)]
    return this.#update(action, sealed, JOINED, values, IS_JOINABLE)
  }

  updateAction(action: Action, sealed?: Uint8Array | null): void {
    this.#update(action, sealed, [], [], 'true')
  }

  payload(position: number): Uint8Array | null {
    const query = 'SELECT sealed FROM commits WHERE position = ?'
    const sealed = this.storage.sql.exec<{ sealed: ArrayBuffer | null }>(query, position).toArray()[0]?.sealed
    if (!sealed) return null
    return sealed.byteLength === 0 ? this.#blobs.get(String(position)) : new Uint8Array(sealed)
  }

  firstUnsettled(from: number, time: number): number | undefined {
    const query = `SELECT position FROM commits WHERE position >= ?1
      AND (at > ?2 OR (action IS NOT NULL AND (ended_at IS NULL OR ended_at > ?2))) ORDER BY position LIMIT 1`
    return this.storage.sql.exec<{ position: number }>(query, from, time).toArray()[0]?.position
  }

  dropReplays(from: number, time: number): void {
    const youngest = 'coalesce((SELECT position FROM commits WHERE position >= ?1 AND at > ?2 LIMIT 1), 1 << 32)'
    const rows = `position >= ?1 AND position < ${youngest} AND ended_at <= ?2`
    this.#dropPayloads('key = NULL', `${rows} AND (key IS NOT NULL OR sealed IS NOT NULL)`, from, time)
  }

  erasePersonal(from: number, to: number): void {
    const rows = `position >= ?1 AND position < ?2 AND action ->> '$.personal' IS NOT NULL`
    this.#dropPayloads(`action = json_remove(action, '$.personal')`, rows, from, to)
  }

  override deleteBefore(position: number): void {
    this.storage.sql.exec('DELETE FROM blobs WHERE CAST(name AS INTEGER) < ?', position)
    super.deleteBefore(position)
  }

  /** Says whether the action's row met `condition`, and so was changed. */
  #update(
    action: Action,
    sealed: Uint8Array | null | undefined,
    alsoSet: string[],
    values: (string | number)[],
    condition: string,
  ): boolean {
    // Only a held call or an amended one can have had a payload before.
    if (sealed !== undefined && (action.hold || action.amendments)) this.#blobs.delete(String(action.position))
    const columns = this.#columns(action, sealed)
    const assignments = [...alsoSet, ...Object.keys(columns).map((column) => `${column} = ?`)]
    const query = `UPDATE commits SET ${assignments} WHERE position = ? AND ${condition}`
    return this.storage.sql.exec(query, ...values, ...Object.values(columns), action.position).rowsWritten > 0
  }

  #columns(action: Action, sealed: Uint8Array | null | undefined): Columns {
    const { position, phase } = action
    const columns = { action: JSON.stringify(action), ended_at: phase.name === 'ended' ? phase.at : null }
    if (sealed === undefined) return columns
    if (sealed === null || sealed.length <= MAX_INLINE_BYTES) return { ...columns, sealed }
    this.#blobs.put(String(position), sealed)
    return { ...columns, sealed: IN_BLOBS }
  }

  #dropPayloads(alsoSet: string, rows: string, ...values: number[]): void {
    const { sql } = this.storage
    sql.exec(`DELETE FROM blobs WHERE name IN (SELECT CAST(position AS TEXT) FROM commits WHERE ${rows})`, ...values)
    sql.exec(`UPDATE commits SET sealed = NULL, ${alsoSet} WHERE ${rows}`, ...values)
  }

  #actions(where: string, value: string | number): Action[] {
    const rows = this.storage.sql.exec<{ action: string }>(`SELECT action FROM commits WHERE ${where}`, value)
    return rows.toArray().map(({ action }) => JSON.parse(action))
  }
}
