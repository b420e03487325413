// A signed intent: the holder of a signing key vouches for one call, so a stolen API key alone cannot make it.
import { toBase64Url } from '../crypto/base64.ts'
import { toHex, utf8 } from '../crypto/bytes.ts'
import type { Signer } from '../crypto/ed25519.ts'
import type { Digest } from '../crypto/hash.ts'
import { nativeHash, nativeHashCanonical } from '../crypto/hash-native.ts'
import { canonicalize } from '../crypto/jcs.ts'

export const INTENT_HEADER = 'Egret-Intent'
export const INTENT_TAG = 'egret/intent/v1\n'
/** The longest that an intent may be good for. */
export const MAX_INTENT_LIFETIME_MS = 300_000

/** `createSigner` makes one from a seed. A key service can stand behind `sign` as well. */
export type IntentSigner = Pick<Signer, 'kid' | 'sign'>

/** Times are epoch milliseconds. */
export interface Intent {
  v: 1
  tenant: string
  agent: string
  kid: string
  tool: string
  args_hash: Digest
  session: string | null
  principal: string | null
  nonce: string
  iat: number
  exp: number
}

/** The call as `POST /v1/actions` is to be sent it, and who sends it. */
export interface IntendedCall {
  /** The tenant's id (`tenant_id` of `whoami`), not its slug. */
  tenant: string
  agent: string
  tool: string
  args?: object
  session?: string
  principal?: string | { ref: string }
}

/**
 * The `Egret-Intent` header of one call. A retry under the same idempotency key may send it again.
 *
 * @example
 * ```ts
 * const call = { tenant: tenantId, agent: 'billing', tool: 'shop.refund', args }
 * const headers = { 'Egret-Intent': await signIntent(signer, call) }
 * ```
 */
export async function signIntent(
  signer: IntentSigner,
  { tenant, agent, tool, args = {}, session, principal }: IntendedCall,
  lifetimeMs: number = MAX_INTENT_LIFETIME_MS,
): Promise<string> {
  const iat = Date.now()
  const intent: Intent = {
    v: 1,
    tenant,
    agent,
    kid: signer.kid,
    tool,
    args_hash: await nativeHashCanonical(args),
    session: session ?? null,
    principal: (typeof principal === 'object' ? principal.ref : principal) ?? null,
    nonce: toHex(crypto.getRandomValues(new Uint8Array(16))),
    iat,
    exp: iat + lifetimeMs,
  }
  return sealIntent(signer, INTENT_TAG, intent)
}

/** The RFC 8785 bytes and a signature over the tag and their digest, each in base64url, joined by a dot. */
export async function sealIntent(signer: IntentSigner, tag: string, intent: object): Promise<string> {
  const bytes = utf8(canonicalize(intent))
  const signature = await signer.sign(utf8(tag + (await nativeHash(bytes))))
  return `${toBase64Url(bytes)}.${toBase64Url(signature)}`
}
