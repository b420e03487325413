import type { Archived, ArchivedChain, Fork, LedgerStore, LogBucket, Segment } from '../ledger/ports.ts'
import { migrate } from './sql.ts'

// No table has an index beside its key, because an index's rows are paid for as well.
const MIGRATIONS = [
  `CREATE TABLE segments (slot INTEGER PRIMARY KEY, start INTEGER NOT NULL, end INTEGER NOT NULL, entries BLOB NOT NULL);
   CREATE TABLE chains (name TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE forks (chain TEXT PRIMARY KEY, position INTEGER NOT NULL, record TEXT NOT NULL) WITHOUT ROWID;`,
]

export class SqlLedgerStore implements LedgerStore {
  readonly #storage: DurableObjectStorage
  readonly #sql: SqlStorage

  constructor(storage: DurableObjectStorage) {
    migrate(storage, MIGRATIONS)
    this.#storage = storage
    this.#sql = storage.sql
  }

  archived(): Archived | undefined {
    return this.#storage.kv.get<Archived>('archived')
  }

  segmentsAfter(index: number): Segment[] {
    type Row = { slot: number; start: number; end: number; entries: ArrayBuffer }
    const rows = this.#sql.exec<Row>('SELECT * FROM segments WHERE end > ? ORDER BY start', index).toArray()
    return rows.map((row) => ({ ...row, entries: new Uint8Array(row.entries) }))
  }

  putSegments(segments: readonly Segment[]): void {
    this.#storage.transactionSync(() => {
      for (const { slot, start, end, entries } of segments) {
        this.#sql.exec('INSERT OR REPLACE INTO segments VALUES (?, ?, ?, ?)', slot, start, end, entries)
      }
    })
  }

  putArchived(archived: Archived, chains: ReadonlyMap<string, ArchivedChain>): void {
    this.#storage.transactionSync(() => {
      this.#storage.kv.put('archived', archived)
      for (const [name, state] of chains) {
        this.#sql.exec('INSERT OR REPLACE INTO chains VALUES (?, ?)', name, JSON.stringify(state))
      }
    })
  }

  chain(name: string): ArchivedChain | undefined {
    const [row] = this.#sql.exec<{ state: string }>('SELECT state FROM chains WHERE name = ?', name).toArray()
    return row && JSON.parse(row.state)
  }

  chainsAfter(name: string, limit: number): string[] {
    const query = 'SELECT name FROM chains WHERE name > ? ORDER BY name LIMIT ?'
    return Array.from(this.#sql.exec<{ name: string }>(query, name, limit), (row) => row.name)
  }

  putFork({ chain, position, record }: Fork): void {
    this.#sql.exec('INSERT OR IGNORE INTO forks VALUES (?, ?, ?)', chain, position, record)
  }

  forks(limit: number): Fork[] {
    return this.#sql.exec<Pick<Fork, keyof Fork>>('SELECT * FROM forks ORDER BY chain LIMIT ?', limit).toArray()
  }

  countForks(): number {
    return this.#sql.exec<{ count: number }>('SELECT count(*) AS count FROM forks').one().count
  }

  wipe(): void {
    this.#storage.transactionSync(() => {
      this.#sql.exec('DELETE FROM segments; DELETE FROM chains; DELETE FROM forks;')
      this.#storage.kv.delete('archived')
      this.#storage.kv.put('wiped', true)
    })
  }

  isWiped(): boolean {
    return this.#storage.kv.get('wiped') === true
  }
}

/** A tenant's part of the R2 bucket: everything under its id. */
export function logBucket(bucket: R2Bucket, tenant: string): LogBucket {
  const prefix = `${tenant}/`
  return {
    async get(path) {
      const file = await bucket.get(prefix + path)
      return file && new Uint8Array(await file.arrayBuffer())
    },
    async put(path, bytes) {
      await bucket.put(prefix + path, bytes)
    },
    async clear() {
      for (let page = await bucket.list({ prefix }); page.objects.length > 0; page = await bucket.list({ prefix })) {
        await bucket.delete(page.objects.map(({ key }) => key))
      }
    },
  }
}
