// Digests that bind a caller to a text without showing it. No rule reads them.
import { type Digest, hashCanonical } from '../crypto/hash.ts'

/** The two slots are hashed apart, so that moving words from one to the other is a change. */
export function instructionsHash({ system, plan }: { system: string; plan?: string | null | undefined }): Digest {
  return hashCanonical({ system, plan: plan ?? null })
}

/** Keyed, because an approval prompt is a template with a name in it, and a plain digest would confirm a guess. */
export function shownTextHash(pseudonymSecret: string, text: string): Digest {
  return hashCanonical({ key: pseudonymSecret, shown_text: text })
}
