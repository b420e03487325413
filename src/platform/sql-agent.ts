// What must hold across all of one agent's sessions: a nonce is used once, and so is a key that spans sessions.
// Keys and fingerprints arrive as keyed hashes, so there is nothing here for an erasure to remove.
import type { Digest } from '../core/crypto/hash.ts'
import { SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import type { Vouched } from '../core/intent/check.ts'
import { checkRepeat, REPLAY_MS } from '../gate/keys.ts'
import { migrate } from './sql.ts'

const MIGRATIONS = [
  `CREATE TABLE nonces (nonce TEXT PRIMARY KEY, retry TEXT, keep_until INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE claims (key TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, intent TEXT, keep_until INTEGER NOT NULL)
    WITHOUT ROWID;`,
]

/** An idempotency key, and the request that it stands for. */
export interface KeyedRequest {
  key: string
  fingerprint: string
}

export interface Claim {
  isNew: boolean
  /** Of the intent that came with the key's first use. */
  intentHash?: Digest
}

/** A Worker that dies holding a key or a wait never says so. */
const ABANDONED_AFTER_MS = 30 * SECOND
const MAX_OPEN_WAITS = 20

export class SqlAgent {
  readonly #storage: DurableObjectStorage
  readonly #now: () => number
  /** When each lapses. They are kept only in memory: losing them loosens a limit, and runs nothing twice. */
  readonly #keysInUse = new Map<string, number>()
  readonly #waits = new Map<string, number>()

  constructor(storage: DurableObjectStorage, now: () => number) {
    migrate(storage, MIGRATIONS)
    this.#storage = storage
    this.#now = now
  }

  /** `retry` names the one request that may bring this nonce again. */
  spend({ nonce, keepUntil }: Vouched, retry: string | null): void {
    const { sql } = this.#storage
    const query = 'SELECT retry FROM nonces WHERE nonce = ? AND keep_until >= ?'
    const [spent] = sql.exec<{ retry: string | null }>(query, nonce, this.#now()).toArray()
    if (!spent) {
      sql.exec('INSERT OR REPLACE INTO nonces VALUES (?, ?, ?)', nonce, retry, keepUntil)
    } else if (retry === null || spent.retry !== retry) {
      const message = 'This signed intent has been used. Sign each call, or retry under the same idempotency key.'
      throw new EgretError('permission', 'intent_replay', message, { param: 'nonce' })
    }
  }

  /** The key's claim, if it has one. Refuses a key that was claimed for another request. */
  recall({ key, fingerprint }: KeyedRequest): Claim | undefined {
    const query = 'SELECT fingerprint, intent FROM claims WHERE key = ? AND keep_until >= ?'
    const [row] = this.#storage.sql.exec<{ fingerprint: string; intent: string | null }>(query, key, this.#now())
    if (!row) return undefined
    checkRepeat({}, row.fingerprint, fingerprint)
    return { isNew: false, intentHash: row.intent ?? undefined }
  }

  /** A new claim spends its intent's nonce in the same commit. */
  claim(request: KeyedRequest, intent?: Vouched): Claim {
    return this.#storage.transactionSync(() => {
      const earlier = this.recall(request)
      if (earlier) return earlier
      if (intent) this.spend(intent, request.key)
      const row = [request.key, request.fingerprint, intent?.hash ?? null, this.#now() + REPLAY_MS]
      this.#storage.sql.exec('INSERT OR REPLACE INTO claims VALUES (?, ?, ?, ?)', ...row)
      return { isNew: true, intentHash: intent?.hash }
    })
  }

  /** For a claim whose request was refused, and changed nothing. */
  release(key: string): void {
    this.#storage.sql.exec('DELETE FROM claims WHERE key = ?', key)
  }

  /** Says whether the request has succeeded before. If it has not, its key is in use until `finish`. */
  begin(request: KeyedRequest): boolean {
    if (this.recall(request)) return true
    if (this.#unlapsed(this.#keysInUse).has(request.key)) {
      const message = 'A request with this idempotency key is still being served.'
      throw new EgretError('conflict', 'idempotency_key_in_use', message, { retryAfterSeconds: 1 })
    }
    this.#keysInUse.set(request.key, this.#now() + ABANDONED_AFTER_MS)
    return false
  }

  finish(request: KeyedRequest, succeeded: boolean): void {
    this.#keysInUse.delete(request.key)
    if (succeeded) this.claim(request)
  }

  openWait(id: string): void {
    if (this.#unlapsed(this.#waits).size >= MAX_OPEN_WAITS) {
      const message = `This agent already has ${MAX_OPEN_WAITS} requests waiting.`
      throw new EgretError('rate_limit', 'too_many_waits', message, { retryAfterSeconds: 1 })
    }
    this.#waits.set(id, this.#now() + ABANDONED_AFTER_MS)
  }

  closeWait(id: string): void {
    this.#waits.delete(id)
  }

  /** Drops what has expired, and says whether anything is left. */
  trim(): boolean {
    const { sql } = this.#storage
    sql.exec('DELETE FROM nonces WHERE keep_until < ?', this.#now())
    sql.exec('DELETE FROM claims WHERE keep_until < ?', this.#now())
    return sql.exec('SELECT 1 FROM nonces UNION ALL SELECT 1 FROM claims LIMIT 1').toArray().length > 0
  }

  /** Entries lapse in the order that they were made. */
  #unlapsed(entries: Map<string, number>): Map<string, number> {
    for (const [name, lapsesAt] of entries) {
      if (lapsesAt > this.#now()) break
      entries.delete(name)
    }
    return entries
  }
}
