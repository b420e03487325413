// Digests that bind a caller to a text without showing it. No rule reads them.
import type { Digest } from '../crypto/hash.ts'
import { nativeHashCanonical } from '../crypto/hash-native.ts'

/**
 * The digest of an agent's instructions. The two slots are hashed apart, so that moving words from one to the other is
 * a change.
 *
 * @example
 * ```ts
 * const instructions_hash = await instructionsHash({ system: systemPrompt, plan })
 * ```
 */
export function instructionsHash({
  system,
  plan,
}: {
  system: string
  plan?: string | null | undefined
}): Promise<Digest> {
  return nativeHashCanonical({ system, plan: plan ?? null })
}

/**
 * The digest of what an approver was shown. Keyed, because an approval prompt is a template with a name in it, and a
 * plain digest would confirm a guess.
 *
 * @example
 * ```ts
 * const shown_text_hash = await shownTextHash(secret, 'Refund 20.00 EUR to order A-17?')
 * ```
 */
export function shownTextHash(secret: string, text: string): Promise<Digest> {
  return nativeHashCanonical({ key: secret, shown_text: text })
}
