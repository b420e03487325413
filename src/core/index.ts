// `egret-gateway/core`: the formats' building blocks, for a caller that signs, hashes or reduces for itself.
export { createSigner, type Signer, signCanonical, verifyCanonical } from './crypto/ed25519.ts'
export { chainLink, hashCanonical, hashText } from './crypto/hash.ts'
export { canonicalize } from './crypto/jcs.ts'
export { createTokeniser } from './crypto/pseudonym.ts'
export { generateSigningKey, intentSigner } from './intent/keys.ts'
export { signIntent } from './intent/sign.ts'
export { buildCatalogue, catalogueConflicts, indexCatalogue } from './policy/catalogue.ts'
export { stripMeasured } from './reduce/claims.ts'
export { instructionsHash, shownTextHash } from './reduce/commitments.ts'
export { contractResolver } from './reduce/contracts.ts'
export { detectCredentialWrite } from './reduce/credentials.ts'
export {
  buildIntentQuestion,
  INTENT_PROMPT,
  INTENT_PROMPT_HASH,
  INTENT_TAXONOMY,
  intentSignals,
  parseIntentAnswer,
} from './reduce/inference.ts'
export { classifyAtEdge } from './reduce/measure.ts'
export { collectAnchors, redact, replaceAnchors } from './reduce/redact.ts'
