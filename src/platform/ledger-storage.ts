import { EgretError } from '../core/errors.ts'
import { bucketBinding, jurisdictionOf, lacksBucket } from '../core/jurisdiction.ts'
import type {
  Archived,
  ArchivedChain,
  Fork,
  LedgerStore,
  LogBucket,
  Period,
  Segment,
  TileTimes,
} from '../ledger/ports.ts'
import type { Env } from './env.ts'
import { ArchivedChains } from './ledger-chains.ts'
import { migrate } from './sql.ts'

// No table has an index beside its key, because an index's rows are paid for as well.
const MIGRATIONS = [
  `CREATE TABLE segments (slot INTEGER PRIMARY KEY, start INTEGER NOT NULL, end INTEGER NOT NULL, entries BLOB NOT NULL);
   CREATE TABLE chains (name TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE forks (chain TEXT PRIMARY KEY, position INTEGER NOT NULL, record TEXT NOT NULL) WITHOUT ROWID;`,
  // No table changes, but release 1 would misread recent chains and compressed bundles, and so must refuse them.
  'SELECT 1;',
  'CREATE TABLE tile_times (tile INTEGER PRIMARY KEY, earliest INTEGER, latest INTEGER);',
]

export class SqlLedgerStore implements LedgerStore {
  readonly #storage: DurableObjectStorage
  readonly #sql: SqlStorage
  readonly #chains: ArchivedChains

  constructor(storage: DurableObjectStorage) {
    migrate(storage, MIGRATIONS)
    this.#storage = storage
    this.#sql = storage.sql
    this.#chains = new ArchivedChains(storage)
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

  putArchived(archived: Archived, chains: ReadonlyMap<string, ArchivedChain>, times: readonly TileTimes[]): void {
    this.#storage.transactionSync(() => {
      this.#storage.kv.put('archived', archived)
      this.#chains.put(chains)
      this.#insertTimes(times)
    })
  }

  putTileTimes(times: readonly TileTimes[]): void {
    this.#storage.transactionSync(() => this.#insertTimes(times))
  }

  firstTimedTile(): number | undefined {
    return this.#sql.exec<{ tile: number | null }>('SELECT min(tile) AS tile FROM tile_times').one().tile ?? undefined
  }

  tilesMeeting(
    { since, until }: Period,
    { before, first, limit }: Parameters<LedgerStore['tilesMeeting']>[1],
  ): number[] {
    const query = `SELECT tile FROM tile_times WHERE tile < ? AND latest >= ? AND earliest < ?
      ORDER BY tile ${first === 'oldest' ? 'ASC' : 'DESC'} LIMIT ?`
    return this.#sql
      .exec<{ tile: number }>(query, before, since, until, limit)
      .toArray()
      .map(({ tile }) => tile)
  }

  chain(name: string): ArchivedChain | undefined {
    return this.#chains.get(name)
  }

  chainsAfter(name: string, limit: number): string[] {
    return this.#chains.namesAfter(name, limit)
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
      this.#sql.exec('DELETE FROM segments; DELETE FROM forks; DELETE FROM tile_times;')
      this.#chains.clear()
      this.#storage.kv.delete('archived')
      this.#storage.kv.put('wiped', true)
    })
  }

  isWiped(): boolean {
    return this.#storage.kv.get('wiped') === true
  }

  #insertTimes(times: readonly TileTimes[]): void {
    for (const { tile, earliest, latest } of times) {
      this.#sql.exec('INSERT OR REPLACE INTO tile_times VALUES (?, ?, ?)', tile, earliest, latest)
    }
  }
}

/** These are JSON and are kept for ever, so they are stored compressed. Hashes would not shrink. */
const ENTRY_BUNDLES = 'tile/entries/'

async function bytesOf(stream: ReadableStream): Promise<Uint8Array> {
  return new Uint8Array(await new Response(stream).arrayBuffer())
}

function bucketOf(env: Env, tenant: string): R2Bucket {
  const jurisdiction = jurisdictionOf(tenant)
  if (jurisdiction === undefined) return env.LOG
  const bucket = env[bucketBinding(jurisdiction)]
  if (bucket) return bucket
  throw new EgretError('unavailable', 'not_configured', `The tenant's jurisdiction ${lacksBucket(jurisdiction)}.`)
}

/** A tenant's part of the R2 bucket: everything under its id. */
export function logBucket(env: Env, tenant: string): LogBucket {
  const prefix = `${tenant}/`
  // Found at each use, so that a log whose bucket is not bound still takes records, and keeps them in its object.
  const bucket = (): R2Bucket => bucketOf(env, tenant)
  return {
    async get(path) {
      const file = await bucket().get(prefix + path)
      if (file === null) return null
      const isCompressed = file.customMetadata?.encoding === 'gzip'
      return bytesOf(isCompressed ? file.body.pipeThrough(new DecompressionStream('gzip')) : file.body)
    },
    async put(path, bytes) {
      if (!path.startsWith(ENTRY_BUNDLES)) return void (await bucket().put(prefix + path, bytes))
      const compressed = await bytesOf(new Blob([bytes]).stream().pipeThrough(new CompressionStream('gzip')))
      await bucket().put(prefix + path, compressed, { customMetadata: { encoding: 'gzip' } })
    },
    async clear() {
      for (
        let page = await bucket().list({ prefix });
        page.objects.length > 0;
        page = await bucket().list({ prefix })
      ) {
        await bucket().delete(page.objects.map(({ key }) => key))
      }
    },
  }
}
