import { getPublicKeyAsync, Point, signAsync, verifyAsync } from '@noble/ed25519'
import { base64urlnopad } from '@scure/base'
import {
  createNativeSigner,
  createNativeVerifier,
  SIGNATURE_BYTES,
  type Signer,
  signText,
  type Verifier,
  verifyText,
} from './ed25519-native.ts'
import { canonicalize } from './jcs.ts'

export { type Signer, signText, type Verifier, verifyText }

export interface PublicJwk {
  kty: 'OKP'
  crv: 'Ed25519'
  kid: string
  x: string
  alg: 'EdDSA'
  use: 'sig'
}

const SEED_BYTES = 32

/**
 * Signs with WebCrypto where the runtime has Ed25519, and otherwise with noble. The bytes are the same.
 *
 * @example
 * ```ts
 * const signer = await createSigner('key-1', crypto.getRandomValues(new Uint8Array(32)))
 * ```
 */
export async function createSigner(kid: string, seed: Uint8Array): Promise<Signer> {
  if (seed.length !== SEED_BYTES) throw new TypeError(`An Ed25519 seed is ${SEED_BYTES} bytes, not ${seed.length}.`)
  const portable = async (): Promise<Omit<Signer, 'kid'>> => ({
    publicKey: base64urlnopad.encode(await getPublicKeyAsync(seed)),
    sign: (message) => signAsync(message, seed),
  })
  return { kid, ...(await createNativeSigner(seed).catch(portable)) }
}

/** Whether this is a canonical curve point of large order. A small-order key would verify any message. */
export function isSoundPublicKey(publicKey: string): boolean {
  try {
    return !Point.fromBytes(base64urlnopad.decode(publicKey), false).isSmallOrder()
  } catch {
    return false
  }
}

/** Null where the key is not sound. WebCrypto would accept a small-order key, so that is checked first. */
export async function createVerifier(publicKey: string): Promise<Verifier | null> {
  if (!isSoundPublicKey(publicKey)) return null
  const portable: Verifier = async (message, signature) =>
    signature.length === SIGNATURE_BYTES &&
    verifyAsync(signature, message, base64urlnopad.decode(publicKey), { zip215: false })
  return createNativeVerifier(publicKey).catch(() => portable)
}

/**
 * The signature of a value's RFC 8785 form, in base64url.
 *
 * @example
 * ```ts
 * const signature = await signCanonical(signer, { outcome: 'EXECUTED' })
 * ```
 */
export function signCanonical(signer: Signer, payload: unknown): Promise<string> {
  return signText(signer, canonicalize(payload))
}

/**
 * Whether this key signed the value's RFC 8785 form. The key and the signature are in base64url.
 *
 * @example
 * ```ts
 * await verifyCanonical(signer.publicKey, { outcome: 'EXECUTED' }, signature) // true
 * ```
 */
export async function verifyCanonical(publicKey: string, payload: unknown, signature: string): Promise<boolean> {
  return verifyText(await createVerifier(publicKey), canonicalize(payload), signature)
}

export function publicJwk(kid: string, publicKey: string): PublicJwk {
  return { kty: 'OKP', crv: 'Ed25519', kid, x: publicKey, alg: 'EdDSA', use: 'sig' }
}
