// Ed25519 by WebCrypto alone. The offline verifier and the SDK use only this, and so carry no curve arithmetic.
import { fromBase64Url, toBase64Url } from './base64.ts'
import { utf8 } from './bytes.ts'

type Bytes = Uint8Array<ArrayBuffer>

/**
 * An Ed25519 key that can sign.
 *
 * @example
 * ```ts
 * const signer: Signer = await createSigner('key-1', seed)
 * const signature = await signer.sign(bytes)
 * ```
 */
export interface Signer {
  kid: string
  /** Unpadded base64url. */
  publicKey: string
  sign(message: Uint8Array): Promise<Uint8Array>
}

export type Verifier = (message: Uint8Array, signature: Uint8Array) => Promise<boolean>

const ALGORITHM = 'Ed25519'
export const SIGNATURE_BYTES = 64
/** RFC 8410: what stands before a raw seed in a PKCS #8 key. */
const PKCS8_PREFIX = [48, 46, 2, 1, 0, 48, 5, 6, 3, 43, 101, 112, 4, 34, 4, 32]
const P = 2n ** 255n - 19n
const ORDER_8_Y = 0x5fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826n
/** The y of the eight points of small order. WebCrypto would take one as a key, and it would verify any message. */
const SMALL_ORDER_Y = [0n, 1n, P - 1n, ORDER_8_Y, P - ORDER_8_Y]

/** The key's bytes, or null where they are malformed, not canonical or of small order. */
export function usableKey(publicKey: string): Uint8Array | null {
  if (!/^[\w-]{42}[AEIMQUYcgkosw048]$/.test(publicKey)) return null
  const raw = fromBase64Url(publicKey)
  const y = raw.reduceRight((sum, byte) => sum * 256n + BigInt(byte), 0n) % 2n ** 255n
  return y < P && !SMALL_ORDER_Y.includes(y) ? raw : null
}

/** Null where the key is not usable. Rejects in a runtime that has no Ed25519. */
export async function createNativeVerifier(publicKey: string): Promise<Verifier | null> {
  const raw = usableKey(publicKey)
  const key = raw && (await crypto.subtle.importKey('raw', raw as Bytes, ALGORITHM, false, ['verify']))
  return (
    key &&
    (async (message, signature) =>
      signature.length === SIGNATURE_BYTES &&
      crypto.subtle.verify(ALGORITHM, key, signature as Bytes, message as Bytes))
  )
}

/** Rejects in a runtime that has no Ed25519. */
export async function createNativeSigner(seed: Uint8Array): Promise<Omit<Signer, 'kid'>> {
  const key = await crypto.subtle.importKey('pkcs8', Uint8Array.of(...PKCS8_PREFIX, ...seed), ALGORITHM, true, ['sign'])
  const { x } = (await crypto.subtle.exportKey('jwk', key)) as { x: string }
  return {
    publicKey: x,
    sign: async (message) => new Uint8Array(await crypto.subtle.sign(ALGORITHM, key, message as Bytes)),
  }
}

/** A signature over text, in unpadded base64url. */
export async function signText(signer: Signer, text: string): Promise<string> {
  return toBase64Url(await signer.sign(utf8(text)))
}

export async function verifyText(verifier: Verifier | null, text: string, signature: string): Promise<boolean> {
  try {
    return verifier !== null && (await verifier(utf8(text), fromBase64Url(signature)))
  } catch {
    return false
  }
}
