// Digests that bind a caller to a text without showing it. No rule reads them.
import type { Digest } from '../crypto/hash.ts'
import { nativeHashCanonical } from '../crypto/hash-native.ts'

/** The two slots are hashed apart, so that moving words from one to the other is a change. */
export function instructionsHash({
  system,
  plan,
}: {
  system: string
  plan?: string | null | undefined
}): Promise<Digest> {
  return nativeHashCanonical({ system, plan: plan ?? null })
}

/** Keyed, because an approval prompt is a template with a name in it, and a plain digest would confirm a guess. */
export function shownTextHash(secret: string, text: string): Promise<Digest> {
  return nativeHashCanonical({ key: secret, shown_text: text })
}
