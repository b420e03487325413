import { hmac } from '@noble/hashes/hmac.js'
import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex } from '@noble/hashes/utils.js'
import { utf8 } from './bytes.ts'

/** HMAC-SHA256 of a text under one key, as 64 hex digits. */
export type Mac = (message: string) => string

/** A key given as text is used as that text, never decoded. */
export function createMac(key: string | Uint8Array): Mac {
  // Cloning the keyed state halves the cost for short messages.
  const keyed = hmac.create(sha256, typeof key === 'string' ? utf8(key) : key)
  return (message) => bytesToHex(keyed.clone().update(utf8(message)).digest())
}
