import { bytesToHex } from '@noble/hashes/utils.js'
import { type Digest, digestBytes } from '../crypto/hash.ts'
import { HASH_BYTES, type Hash, type Sha256 } from '../crypto/merkle.ts'

const encoder = new TextEncoder()

/** `leafHash`, `linkBytes` and `hashText` over any SHA-256, in one reused buffer. Hashing is most of verifying. */
export class Hasher {
  readonly #sha256: Sha256
  /** A zero, which is a leaf's prefix, then the text, then room for a link's previous hash. */
  #buffer = new Uint8Array(0)
  #end = 1

  constructor(sha256: Sha256) {
    this.#sha256 = sha256
  }

  load(text: string): this {
    const most = 1 + 3 * text.length + HASH_BYTES
    if (most > this.#buffer.length) this.#buffer = new Uint8Array(2 * most)
    this.#end = 1 + encoder.encodeInto(text, this.#buffer.subarray(1)).written
    return this
  }

  leaf(): Hash {
    return this.#sha256(this.#buffer.subarray(0, this.#end))
  }

  digest(previous: Digest | null = null): Digest {
    if (previous !== null) this.#buffer.set(digestBytes(previous), this.#end)
    const end = previous === null ? this.#end : this.#end + HASH_BYTES
    return `sha256:${bytesToHex(this.#sha256(this.#buffer.subarray(1, end)))}`
  }
}
