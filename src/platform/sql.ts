import { concatBytes } from '@noble/hashes/utils.js'

/**
 * Brings an object's tables up to date. `steps` only ever grows: step n takes schema version n to n + 1.
 * Storage written by a newer release is refused, since this one would misread it.
 */
export function migrate(storage: DurableObjectStorage, steps: readonly string[]): void {
  const version = storage.kv.get<number>('schema_version') ?? 0
  if (version > steps.length) throw new Error(`Storage has schema ${version}; this release knows ${steps.length}.`)
  if (version === steps.length) return
  storage.transactionSync(() => {
    for (const step of steps.slice(version)) storage.sql.exec(step)
    storage.kv.put('schema_version', steps.length)
  })
}

/** Well under the 2 MB that a row may hold. */
const PART_BYTES = 1024 * 1024

export const BLOBS_TABLE = 'CREATE TABLE blobs (name TEXT, part INTEGER, bytes BLOB, PRIMARY KEY (name, part));'

/** Named values of any size, kept in `BLOBS_TABLE`. Write them inside a transaction. */
export class Blobs {
  readonly #sql: SqlStorage

  constructor(sql: SqlStorage) {
    this.#sql = sql
  }

  get(name: string): Uint8Array | null {
    const parts = this.#sql
      .exec<{ bytes: ArrayBuffer }>('SELECT bytes FROM blobs WHERE name = ? ORDER BY part', name)
      .toArray()
    return parts.length === 0 ? null : concatBytes(...parts.map(({ bytes }) => new Uint8Array(bytes)))
  }

  put(name: string, bytes: Uint8Array): void {
    this.delete(name)
    for (let part = 0; part === 0 || part * PART_BYTES < bytes.length; part++) {
      const slice = bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES)
      this.#sql.exec('INSERT INTO blobs VALUES (?, ?, ?)', name, part, slice)
    }
  }

  delete(name: string): void {
    this.#sql.exec('DELETE FROM blobs WHERE name = ?', name)
  }
}
