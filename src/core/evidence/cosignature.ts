// A witness's signature on a checkpoint: C2SP tlog-cosignature, of the Ed25519 kind.
import { fromBase64, toBase64Url } from '../crypto/base64.ts'
import { toHex, utf8 } from '../crypto/bytes.ts'
import { createNativeVerifier, SIGNATURE_BYTES, usableKey } from '../crypto/ed25519-native.ts'
import { sameHash } from '../crypto/merkle.ts'
import { type Checkpoint, ED25519, type NoteSignature, noteKeyId } from './checkpoint.ts'

const COSIGNATURE = 4
const TIME_BYTES = 8
/** The end of the year 9999, past which a time has no ISO 8601 form. */
const MAX_SECONDS = 253_402_300_799

export interface WitnessKey {
  name: string
  /** Unpadded base64url. */
  publicKey: string
}

export const WITNESS_KEY_FAULT = "must be a witness's Ed25519 verifier key, as name+hexid+base64"

/** Null for anything else, ML-DSA keys included. Witnesses publish the same key with either type byte. */
export function parseWitnessKey(text: string): WitnessKey | null {
  const [, name = '', id, encoded] = /^([^\s+\p{C}]{1,255})\+([\da-f]{8})\+([\w+/]{44})$/u.exec(text) ?? []
  if (!encoded || encoded.includes('_')) return null
  const bytes = fromBase64(encoded)
  const type = bytes[0] as number
  const publicKey = toBase64Url(bytes.subarray(1))
  const isKey = (type === ED25519 || type === COSIGNATURE) && usableKey(publicKey)
  return isKey && toHex(noteKeyId(name, publicKey, type)) === id ? { name, publicKey } : null
}

/** The line of a note that claims to be this witness's. */
export function findCosignature({ signatures }: Checkpoint, key: WitnessKey): NoteSignature | undefined {
  const id = noteKeyId(key.name, key.publicKey, COSIGNATURE)
  return signatures.find(({ name, keyId }) => name === key.name && sameHash(keyId, id))
}

/** When the witness signed, in epoch milliseconds. Null where the signature does not hold. */
export async function cosignedAt(text: string, { signature }: NoteSignature, key: WitnessKey): Promise<number | null> {
  const seconds = signature.subarray(0, TIME_BYTES).reduce((sum, byte) => sum * 256 + byte, 0)
  if (signature.length !== TIME_BYTES + SIGNATURE_BYTES || seconds > MAX_SECONDS) return null
  const verify = await createNativeVerifier(key.publicKey)
  const holds = await verify?.(utf8(`cosignature/v1\ntime ${seconds}\n${text}`), signature.subarray(TIME_BYTES))
  return holds ? seconds * 1000 : null
}
