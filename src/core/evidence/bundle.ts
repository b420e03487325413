// The lines of a bundle, format 1. Each is written in its RFC 8785 form. Tree hashes are base64, as in a checkpoint.
import type { Digest } from '../crypto/hash.ts'
import { canonicalize } from '../crypto/jcs.ts'
import type { RecordBody, RecordDetail } from './record.ts'

export const BUNDLE_VERSION = 1
const SEAL_TAG = 'egret/bundle/v1\n'

export type BundleScope =
  | { scope: 'full' }
  /** The log's records [from, to). `before` and `after` are the perfect subtrees that cover the rest of the tree. */
  | { scope: 'range'; from: number; to: number; before: string[]; after: string[] }
  | { scope: 'session'; chain: string }

/** A checkpoint with witnesses' cosignatures, and the proof that the bundle's own extends it. */
export interface WitnessedCheckpoint {
  checkpoint: string
  proof: string[]
}

export type HeaderLine = BundleScope & {
  type: 'header'
  v: typeof BUNDLE_VERSION
  tenant: string
  exported_at: string
  checkpoint: string
  /** Whether details were asked for. A record that then has none was erased. */
  details: boolean
  /** Shows that the checkpoint extends an older one of this size. */
  consistency?: { from: number; proof: string[] }
  witnessed?: WitnessedCheckpoint[]
  /** Where given, the checkpoint is not the latest, but the newest that so many witnesses had cosigned. */
  quorum?: number
}

/** Stands before the first decision that names it. */
export interface DocumentLine {
  type: 'policy' | 'catalogue'
  hash: Digest
  document: unknown
}

export interface RecordLine {
  type: 'record'
  /** Its place in the log. */
  index: number
  body: RecordBody
  /** Its chain's hash after it. This follows from the body, and lets a changed line be named. */
  hash: Digest
  detail?: RecordDetail
  /** Only in a session's bundle. */
  proof?: string[]
}

export interface EndLine {
  type: 'end'
  kid: string
  signature: string
}

/**
 * One line of a bundle: its header, a document, a record or its end.
 *
 * @example
 * ```ts
 * const lines: BundleLine[] = verifiedText.trim().split('\n').map((line) => JSON.parse(line))
 * ```
 */
export type BundleLine = HeaderLine | DocumentLine | RecordLine | EndLine

/** What the last line signs: all that a bundle holds and its checkpoint does not cover. */
export interface Manifest {
  header: HeaderLine
  /** Each document's hash, after the number of records that stand before it. */
  documents: [number, Digest][]
  records: number
  details: number
}

export function sealText(manifest: Manifest, kid: string): string {
  return SEAL_TAG + canonicalize({ ...manifest, kid })
}
