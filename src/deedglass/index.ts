// `egret-gateway/deeds`: checks Deedglass's deeds, wherever web standards run.
export type { Deed, DeedBody } from './deed.ts'
export type { DeedCode, DeedFailure } from './failure.ts'
export { type DeedKeys, parseDeedKeys } from './keys.ts'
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
