// The package's `./deeds`: checks and seals Deedglass's deeds, wherever web standards run.
export { type Deed, type DeedBody, genesisHash, sealDeed } from './deed.ts'
export type { DeedCode, DeedFailure } from './failure.ts'
export { type DeedKeys, parseDeedKeys, type SealKey, type SealKeySet } from './keys.ts'
export { deedLines } from './lines.ts'
export {
  type ChainHead,
  type ChainOptions,
  type ChainReport,
  type DeedOptions,
  type DeedReport,
  verifyDeed,
  verifyDeeds,
} from './verify.ts'
