import type { Door } from '../core/evidence/record.ts'
import type { ActionSummary } from '../core/wire/action.ts'
import type { Action } from './action.ts'
import type { Authority } from './authority/port.ts'
import type { Charge, Shortfall } from './budgets.ts'
import type { JournalPorts } from './journal/journal.ts'
import type { DetailedCommit, JournalStore } from './journal/store.ts'
import type { Tenant } from './tenant.ts'
import type { Upstreams } from './upstream.ts'

/** A session's storage. An action is stored with the commit that holds its decision. */
export interface SessionStore extends JournalStore {
  /** The states whose names start with `prefix`, by name. */
  listStates<T>(prefix: string): [name: string, value: T][]
  action(position: number): Action | undefined
  /** The newest action that has this key. */
  actionByKey(key: string): Action | undefined
  /** Whether an action has this number of its caller's. */
  hasSeq(seq: number): boolean
  openActions(from: number): Action[]
  /** Stores a decision's commit together with the action that it starts. */
  insertAction(commit: DetailedCommit, action: Action, sealed?: Uint8Array | null): void
  /**
   * Joins an action's ending to its own commit, where that is the newest and has notices for the log alone, and says
   * whether it did. The ending's time and notices replace that commit's.
   */
  joinEnding(commit: DetailedCommit, action: Action, sealed?: Uint8Array | null): boolean
  /** `sealed` replaces the payload; null removes it; undefined leaves it. */
  updateAction(action: Action, sealed?: Uint8Array | null): void
  payload(position: number): Uint8Array | null
  /** The first position from `from` on that was written after `time`, or whose action had not ended by then. */
  firstUnsettled(from: number, time: number): number | undefined
  /** From `from` on, removes the keys and payloads of actions that had ended by `time`. */
  dropReplays(from: number, time: number): void
  /** Removes the payloads and personal parts of the actions in [from, to). */
  erasePersonal(from: number, to: number): void
}

export interface Meter {
  /** Takes every charge or none. Repeating it for one action takes nothing more. */
  reserve(action: string, charges: Charge[]): Promise<Shortfall | null>
  refund(action: string): Promise<void>
}

/** `version` is the position of the action's newest record, so that news which comes late can be ignored. */
export type IndexEntry = ActionSummary & { version: number; door: Door }

/** The tenant's search index. */
export interface SessionIndex {
  /**
   * Makes a session findable by its principal's pseudonym, which erasure depends on, and its actions from `from` on.
   * `erased` says that an erasure of that principal was requested at or after the time `at`.
   */
  linkPrincipal(principalKey: string, locator: string, from: number, at: number): Promise<{ erased: boolean }>
  /** Tells it at once what delivery would tell it a moment later. */
  note(entries: IndexEntry[]): Promise<void>
  unlinkPrincipal(principalKey: string, locator: string): Promise<void>
}

export interface GatePorts extends JournalPorts {
  store: SessionStore
  /** The tenant as it stands, at most a lease old. Rejects where that cannot be known. */
  tenant(): Promise<Tenant>
  upstreams: Upstreams
  authority: Authority
  meter: Meter
  index: SessionIndex
  /** Hears of a failure in work that no caller is waiting on. */
  onError(error: unknown): void
}
