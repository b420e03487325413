import { concatBytes } from '@noble/hashes/utils.js'
import { fromUtf8, utf8 } from '../core/crypto/bytes.ts'
import { seal, unseal } from '../core/crypto/seal.ts'
import { Blobs } from '../platform/sql.ts'
import { CREDENTIALS } from './kv-copy.ts'

/** It holds the wrapped key that opens the others, and names nobody. */
export const CREDENTIALS_BLOB: string = `current/${CREDENTIALS}`
/** Begins a sealed blob. No UTF-8 text holds this byte, so what release 1 stored plain is told apart. */
const SEALED = 0xff

/** A tenant's named texts. */
export class SealedBlobs {
  readonly #blobs: Blobs
  readonly #key: () => Uint8Array

  constructor(sql: SqlStorage, key: () => Uint8Array) {
    this.#blobs = new Blobs(sql)
    this.#key = key
  }

  get(name: string): string | null {
    const bytes = this.#blobs.get(name)
    return bytes && (bytes[0] === SEALED ? unseal(this.#key(), bytes.subarray(1), name) : fromUtf8(bytes))
  }

  put(name: string, text: string): void {
    const isPlain = name === CREDENTIALS_BLOB
    this.#blobs.put(name, isPlain ? utf8(text) : concatBytes(Uint8Array.of(SEALED), seal(this.#key(), text, name)))
  }

  delete(name: string): void {
    this.#blobs.delete(name)
  }
}
