import type { Witness } from '../../core/config/witnesses.ts'
import type { Signer } from '../../core/crypto/ed25519.ts'
import type { Span } from '../../core/crypto/merkle.ts'
import type { SignedHead } from '../ledger.ts'

/** A size of the log that witnesses have signed. The log's own signature is made anew, with the key of the day. */
export interface CosignedHead {
  size: number
  /** Base64. */
  root: string
  /** When it was sent to them. */
  at: number
  /** Each one's line of the note, by its key. */
  lines: Record<string, string>
}

export interface WitnessProgress {
  /** The size that it last cosigned, and its own time for that. */
  size: number
  cosignedAt?: number
  failure?: { code: string; count: number; retryAt: number }
}

export interface WitnessingState {
  v: 1
  /** An alarm brings no address. */
  tenant: string
  /** By key. Empty once the tenant file names none. */
  witnesses: Record<string, WitnessProgress>
  /** Each witness's latest, in order of size. */
  heads: CosignedHead[]
  lastRoundAt: number
  /** Counts the changes to the tenant file that no round has seen. */
  changes: number
}

export interface WitnessingStore {
  /** Undefined where the tenant has never named a witness. */
  state(): WitnessingState | undefined
  /** `kept` join the history, in the same commit. */
  put(state: WitnessingState, kept?: readonly CosignedHead[]): void
  /** The kept heads of sizes above `size`, in order. */
  historyAfter(size: number): CosignedHead[]
}

export interface WitnessAnswer {
  status: number
  body: string
  /** The time that its `Retry-After` names. */
  until: number | null
}

export interface WitnessingPorts {
  store: WitnessingStore
  now(): number
  /** As the tenant file has them now. `logKey` is the key that witnesses know the log by. */
  settings(): Promise<{ witnesses: readonly Witness[]; logKey: Signer }>
  signer(): Promise<Signer>
  size(): number
  /** A checkpoint that a full bundle may end at. */
  head(): Promise<SignedHead>
  hashes(nodes: readonly Span[]): Promise<string[]>
  /** Throws an `EgretError` where there is no answer. */
  addCheckpoint(url: string, body: string): Promise<WitnessAnswer>
  /** Asks for a round at this time, unless one is due sooner. */
  wakeAt(time: number): Promise<void>
  failed(witness: string, code: string): void
}
