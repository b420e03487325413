import type { RecordDetail } from '../core/evidence/record.ts'
import type { Commit, DetailedCommit, JournalStore } from '../gate/journal/store.ts'
import { packDetails, unpackDetails } from './stored-details.ts'
import type { Vault } from './vault.ts'

/** For the first migration of an object that keeps a journal. Its own columns come first, where they are quick to read. */
export function commitsTable(...ownColumns: string[]): string {
  const records = ['notices TEXT NOT NULL', 'bodies TEXT NOT NULL', 'details TEXT']
  return `CREATE TABLE commits (position INTEGER PRIMARY KEY, at INTEGER NOT NULL, ${[...ownColumns, ...records]});`
}

export type Columns = Record<string, string | number | Uint8Array | null>

type CommitRow = { position: number; at: number; notices: string; bodies: string }

const COLUMNS = 'position, at, notices, bodies'
const FROM_POSITION = `FROM commits
  WHERE position >= coalesce((SELECT max(position) FROM commits WHERE position <= ?), 0) ORDER BY position LIMIT ?`

export class SqlJournalStore implements JournalStore {
  protected readonly storage: DurableObjectStorage
  protected readonly vault: Vault

  constructor(storage: DurableObjectStorage, vault: Vault) {
    this.vault = vault
    this.storage = storage
  }

  transaction(work: () => void): void {
    this.storage.transactionSync(work)
  }

  getState<T>(name: string): T | undefined {
    return this.storage.kv.get<T>(name)
  }

  putState(name: string, value: unknown): void {
    if (value !== undefined) this.storage.kv.put(name, value)
    // A read costs a thousandth of what a delete does.
    else if (this.storage.kv.get(name) !== undefined) this.storage.kv.delete(name)
  }

  insert(commit: DetailedCommit): void {
    this.insertRow(commit, {})
  }

  protected insertRow({ position, at, notices, bodies, details }: DetailedCommit, others: Columns): void {
    // RFC 8785 text holds no raw newline, so one can separate the bodies.
    const own = [position, at, JSON.stringify(notices), bodies.join('\n'), details && packDetails(this.vault, details)]
    const values = [...own, ...Object.values(others)]
    const names = [COLUMNS, 'details', ...Object.keys(others)]
    this.storage.sql.exec(`INSERT INTO commits (${names}) VALUES (${values.map(() => '?')})`, ...values)
  }

  last(): Commit | undefined {
    const query = `SELECT ${COLUMNS} FROM commits ORDER BY position DESC LIMIT 1`
    return this.storage.sql.exec<CommitRow>(query).toArray().map(toCommit)[0]
  }

  commits(position: number, limit: number): Commit[] {
    return this.storage.sql
      .exec<CommitRow>(`SELECT ${COLUMNS} ${FROM_POSITION}`, position, limit)
      .toArray()
      .map(toCommit)
  }

  detailedCommits(position: number, limit: number): DetailedCommit[] {
    return this.storage.sql
      .exec<CommitRow & { details: string | null }>(`SELECT ${COLUMNS}, details ${FROM_POSITION}`, position, limit)
      .toArray()
      .map((row) => ({
        ...toCommit(row),
        details: row.details === null ? null : unpackDetails(this.vault, row.details),
      }))
  }

  replaceDetails(position: number, details: (RecordDetail | null)[]): void {
    const query = 'UPDATE commits SET details = ? WHERE position = ?'
    this.storage.sql.exec(query, packDetails(this.vault, details), position)
  }

  deleteBefore(position: number): void {
    this.storage.sql.exec('DELETE FROM commits WHERE position < ?', position)
  }
}

function toCommit({ position, at, notices, bodies }: CommitRow): Commit {
  return { position, at, notices: JSON.parse(notices), bodies: bodies.split('\n') }
}
