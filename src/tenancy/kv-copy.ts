// A document as it rests in KV: sealed, but for the credentials, which hold the wrapped key that opens the rest.
import { type Digest, hashText } from '../core/crypto/hash.ts'
import type { Vault } from '../platform/vault.ts'

export const CREDENTIALS = 'credentials'
/** No JSON text starts so. Release 1 wrote its copies plain. */
const SEALED = 'sealed/1:'

export function sealCopy(vault: Vault, hash: Digest, text: string): string {
  return SEALED + vault.seal(text, hash)
}

export function isSealedCopy(stored: string): boolean {
  return stored.startsWith(SEALED)
}

/** Null unless `stored` is the document that has this hash. */
export function openCopy(vault: Vault, hash: Digest, stored: string | null): string | null {
  if (stored === null) return null
  try {
    const text = isSealedCopy(stored) ? vault.open(stored.slice(SEALED.length), hash) : stored
    return hashText(text) === hash ? text : null
  } catch {
    return null
  }
}
