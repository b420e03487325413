import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, hexToBytes } from '@noble/hashes/utils.js'
import { utf8 } from './bytes.ts'
import { canonicalize } from './jcs.ts'
import { writeCanonical } from './jcs-writer.ts'

/** `sha256:` and 64 lower-case hex digits. */
export type Digest = string

export const DIGEST: RegExp = /^sha256:[0-9a-f]{64}$/
const TAG = 'sha256:'

export function hashBytes(bytes: Uint8Array): Digest {
  return TAG + bytesToHex(sha256(bytes))
}

/**
 * The digest of text as it stands, with no JSON quoting.
 *
 * @example
 * ```ts
 * hashText('abc') // 'sha256:ba7816bf…'
 * ```
 */
export function hashText(text: string): Digest {
  return hashBytes(utf8(text))
}

/**
 * The digest of a value's RFC 8785 form.
 *
 * @example
 * ```ts
 * hashCanonical({ a: 1, b: 2 }) === hashCanonical({ b: 2, a: 1 }) // true
 * ```
 */
export function hashCanonical(value: unknown): Digest {
  const hash = sha256.create()
  writeCanonical(value, (piece) => hash.update(utf8(piece)))
  return TAG + bytesToHex(hash.digest())
}

/** The 32 bytes of a digest, whose tag is optional. */
export function digestBytes(digest: Digest): Uint8Array {
  const bytes = hexToBytes(digest.startsWith(TAG) ? digest.slice(TAG.length) : digest)
  if (bytes.length !== sha256.outputLen) throw new TypeError('A SHA-256 digest has 64 hex digits.')
  return bytes
}

/** A chain's next hash, from a record's canonical bytes and the hash before it (null for the first record). */
export function linkBytes(record: Uint8Array, previous: Digest | null): Digest {
  if (previous === null) return hashBytes(record)
  return TAG + bytesToHex(sha256.create().update(record).update(digestBytes(previous)).digest())
}

/**
 * A chain's next digest. `previous` is null for its first record.
 *
 * @example
 * ```ts
 * const head = chainLink({ n: 2 }, chainLink({ n: 1 }, null))
 * ```
 */
export function chainLink(record: unknown, previous: Digest | null): Digest {
  return linkBytes(utf8(canonicalize(record)), previous)
}
