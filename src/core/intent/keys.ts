// The keys that sign intents.
import { fromBase64Url, toBase64Url } from '../crypto/base64.ts'
import type { Signer } from '../crypto/ed25519.ts'
import { createNativeSigner } from '../crypto/ed25519-native.ts'
import { nativeHash } from '../crypto/hash-native.ts'

/** `kid` and `public_key` are the `signing_key` of `POST /v1/keys`. The keys are 32 bytes in base64url. */
export interface SigningKeyPair {
  kid: string
  public_key: string
  private_key: string
}

/** The first 16 bytes of the public key's SHA-256, in hex. */
export async function kidOf(publicKey: string): Promise<string> {
  return (await nativeHash(fromBase64Url(publicKey))).slice('sha256:'.length).slice(0, 32)
}

/**
 * Makes a key pair for signed intents. Register `public_key` with the API key, and keep `private_key`.
 *
 * @example
 * ```ts
 * const signingKey = await generateSigningKey()
 * const egret = new Egret({ baseUrl, apiKey, signingKey })
 * ```
 */
export async function generateSigningKey(): Promise<SigningKeyPair> {
  const seed = crypto.getRandomValues(new Uint8Array(32))
  const { publicKey } = await createNativeSigner(seed)
  return { kid: await kidOf(publicKey), public_key: publicKey, private_key: toBase64Url(seed) }
}

/**
 * Turns a saved key pair into a signer for `signIntent`. Without a `kid`, the key has the one that `generateSigningKey`
 * gave it.
 *
 * @example
 * ```ts
 * const signer = await intentSigner(await generateSigningKey())
 * ```
 */
export async function intentSigner({ kid, private_key }: { kid?: string; private_key: string }): Promise<Signer> {
  const signer = await createNativeSigner(fromBase64Url(private_key))
  return { ...signer, kid: kid ?? (await kidOf(signer.publicKey)) }
}
