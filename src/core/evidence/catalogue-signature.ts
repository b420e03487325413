import type { Digest } from '../crypto/hash.ts'
import { canonicalize } from '../crypto/jcs.ts'

/** The text that a tenant's key signs when it publishes a catalogue. */
export function catalogueText(tenant: string, catalogue: Digest): string {
  return `egret/catalogue/v1\n${canonicalize({ tenant, catalogue })}`
}
