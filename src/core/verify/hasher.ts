import type { Digest } from '../crypto/hash.ts'
import { HASH_BYTES, type Hash, type Sha256 } from '../crypto/merkle.ts'

const encoder = new TextEncoder()

/** A byte of a well-formed digest, read in place. */
function byteOf(digest: Digest, index: number): number {
  const nibble = (code: number): number => (code & 15) + 9 * (code >> 6)
  const at = 'sha256:'.length + 2 * index
  return 16 * nibble(digest.charCodeAt(at)) + nibble(digest.charCodeAt(at + 1))
}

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

  /** Whether the text, linked to `previous` if there is one, has this digest. */
  gives(digest: Digest, previous: Digest | null): boolean {
    let end = this.#end
    for (let at = 0; previous !== null && at < HASH_BYTES; at++) this.#buffer[end++] = byteOf(previous, at)
    return this.#sha256(this.#buffer.subarray(1, end)).every((byte, at) => byte === byteOf(digest, at))
  }
}
