import type { Signer } from '../core/crypto/ed25519.ts'
import type { Digest } from '../core/crypto/hash.ts'
import type { Trail } from './trail.ts'

/** Entries that were appended together, packed as in an entry bundle. They share a row. */
export interface Segment {
  /** A row is overwritten once its entries are in the bucket, which costs one write where a delete would add one. */
  slot: number
  start: number
  end: number
  entries: Uint8Array
}

/** How much of the log is in the bucket, and the unfilled tiles' hashes at that size. */
export interface Archived {
  size: number
  edge: Uint8Array
}

export interface ChainHead {
  /** The first position that is not held. */
  next: number
  hash: Digest | null
}

/** A chain as far as the bucket holds it. */
export interface ArchivedChain extends ChainHead {
  trail: Trail
}

/** A record that was offered and does not belong to its chain as the log holds it. */
export interface Fork {
  chain: string
  position: number
  record: string
}

/** The earliest and the latest time among the records of a tile in the bucket. */
export interface TileTimes {
  tile: number
  earliest: number
  latest: number
}

/** The times [since, until). */
export interface Period {
  since: number
  until: number
}

/** The object's own storage. Each call is synchronous and atomic; one that throws may or may not have committed. */
export interface LedgerStore {
  archived(): Archived | undefined
  /** The segments that end after `index`, in order. */
  segmentsAfter(index: number): Segment[]
  putSegments(segments: readonly Segment[]): void
  putArchived(archived: Archived, chains: ReadonlyMap<string, ArchivedChain>, times: readonly TileTimes[]): void
  putTileTimes(times: readonly TileTimes[]): void
  /** Every tile in the bucket from this one on has its times. */
  firstTimedTile(): number | undefined
  /** The tiles whose times overlap the period. */
  tilesMeeting(period: Period, page: { before: number; first: 'oldest' | 'newest'; limit: number }): number[]
  chain(name: string): ArchivedChain | undefined
  /** In order. */
  chainsAfter(name: string, limit: number): string[]
  /** Keeps only a chain's first fork. */
  putFork(fork: Fork): void
  forks(limit: number): Fork[]
  countForks(): number
  /** Removes everything but the mark that `isWiped` reads. */
  wipe(): void
  isWiped(): boolean
}

/** One tenant's files. A path is only ever written with the same bytes. */
export interface LogBucket {
  get(path: string): Promise<Uint8Array | null>
  put(path: string, bytes: Uint8Array): Promise<void>
  clear(): Promise<void>
}

export interface LedgerPorts {
  store: LedgerStore
  bucket: LogBucket
  signer(): Promise<Signer>
}
