// The package's `./core`: pure functions that run wherever web standards do.
export { type Contract, catalogueSchema, contractsSchema, perimeterSchema, unwrapSchema } from './config/edge.ts'
export { type PolicySection, policySchema, type Template, templateSchema } from './config/policy.ts'
export { createSigner, type Signer, signCanonical, verifyCanonical } from './crypto/ed25519.ts'
export { chainLink, type Digest, hashCanonical, hashText } from './crypto/hash.ts'
export { canonicalize } from './crypto/jcs.ts'
export { createTokeniser, type Tokenise } from './crypto/pseudonym.ts'
export { EgretError, type Fault } from './errors.ts'
export { generateSigningKey, intentSigner, type SigningKeyPair } from './intent/keys.ts'
export { type IntendedCall, type IntentSigner, signIntent } from './intent/sign.ts'
export { type Advice, advise } from './policy/advice.ts'
export {
  buildCatalogue,
  type Catalogue,
  type CatalogueDocument,
  type CatalogueEntry,
  catalogueConflicts,
  catalogueEntries,
  indexCatalogue,
} from './policy/catalogue.ts'
export { type CompiledPolicy, compilePolicy } from './policy/compile.ts'
export { type Decision, decide, ENGINE } from './policy/decide.ts'
export type { Policy } from './policy/document.ts'
export { expandPolicy } from './policy/expand.ts'
export { afterRelease, contextOf, EMPTY_HISTORY, type SessionHistory } from './policy/history.ts'
export type { DecisionInputs, DimensionSignals } from './policy/inputs.ts'
export {
  type Classification,
  DIMENSIONS,
  ORIGINS,
  type Origin,
  SOURCES,
  VERDICTS,
  type Verdict,
} from './policy/vocabulary.ts'
export { stripMeasured } from './reduce/claims.ts'
export { instructionsHash, shownTextHash } from './reduce/commitments.ts'
export { contractResolver } from './reduce/contracts.ts'
export { type CredentialWarning, detectCredentialWrite } from './reduce/credentials.ts'
export { compileEdge, type Edge, narrow, type ReducedCall, reduceCall } from './reduce/edge.ts'
export {
  buildIntentQuestion,
  INTENT_PROMPT,
  INTENT_PROMPT_HASH,
  INTENT_TAXONOMY,
  type IntentClaim,
  intentSignals,
  parseIntentAnswer,
} from './reduce/intent.ts'
export { classifyAtEdge, type EdgeClassifierOptions } from './reduce/measure.ts'
export { OriginMemory, sightRequest, sightResult } from './reduce/origin.ts'
export { collectAnchors, redact, replaceAnchors } from './reduce/redact.ts'
export { type StatedSignals, statedSignalsSchema } from './reduce/signals.ts'
export { type Grant, grantSchema, type Task, taskSchema } from './reduce/task-grant.ts'
