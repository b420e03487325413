// Encryption at rest. It is synchronous so that a payload can be sealed inside the step that commits it.
import { xchacha20poly1305 } from '@noble/ciphers/chacha.js'
import { managedNonce } from '@noble/ciphers/utils.js'
import { fromUtf8, utf8 } from './bytes.ts'

const cipher = managedNonce(xchacha20poly1305)

/** XChaCha20-Poly1305 under a 32-byte key, with a random nonce in front. `place` binds the bytes to where they rest. */
export function seal(key: Uint8Array, text: string, place: string): Uint8Array {
  return cipher(key, utf8(place)).encrypt(utf8(text))
}

export function unseal(key: Uint8Array, sealed: Uint8Array, place: string): string {
  return fromUtf8(cipher(key, utf8(place)).decrypt(sealed))
}
