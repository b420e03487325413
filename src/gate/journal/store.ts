import type { RecordDetail } from '../../core/evidence/record.ts'

/** What each destination is to be told of a commit, by destination. Never arguments or results. */
export type Notices = Record<string, unknown[]>

/** Records that share a row, because each row written is paid for: those written together, and maybe their ending. */
export interface Commit {
  /** The position of the first record. */
  position: number
  at: number
  /** Each body's RFC 8785 text. */
  bodies: string[]
  notices: Notices
}

export interface DetailedCommit extends Commit {
  /** Null once erased, as a whole or singly. */
  details: (RecordDetail | null)[] | null
}

/** An object's storage. Every call is synchronous, so nothing can come between a check and its commit. */
export interface JournalStore {
  /** All of `work`'s writes, or none. */
  transaction(work: () => void): void
  getState<T>(name: string): T | undefined
  /** `undefined` removes it. */
  putState(name: string, value: unknown): void
  insert(commit: DetailedCommit): void
  last(): Commit | undefined
  /** Up to `limit` commits, from the one that holds `position`. */
  commits(position: number, limit: number): Commit[]
  detailedCommits(position: number, limit: number): DetailedCommit[]
  /** Of the commit that starts at `position`. */
  replaceDetails(position: number, details: (RecordDetail | null)[]): void
  /** Removes the commits that start before `position`. */
  deleteBefore(position: number): void
}
