// The gate's port to a session's storage. An action is stored in the row of the commit that holds its decision.
import type { SessionHistory } from '../../core/policy/history.ts'
import type { SeenAnchors } from '../../core/reduce/origin.ts'
import type { Action } from '../action/action.ts'
import type { DetailedCommit, JournalStore } from '../journal/store.ts'
import type { SessionInfo } from './info.ts'

/** What a commit adds to its session's context. */
export interface ContextChange {
  history?: SessionHistory
  seen?: SeenAnchors[]
}

/** All that one transition of an action writes. */
export interface ActionWrite {
  action: Action
  /** Absent where the transition has no records. */
  commit?: DetailedCommit
  /** The ids of a new action's keys. */
  keys?: string[]
  /** Replaces the payload; null removes it. */
  sealed?: Uint8Array | null
  context?: ContextChange
}

export interface SessionStore extends JournalStore {
  /** Gives the key that seals what is personal. Until then, reading or writing any of that throws. */
  unlock(key: Uint8Array): void
  readonly isUnlocked: boolean
  info(): SessionInfo | undefined
  putInfo(info: SessionInfo): void
  /** The states whose names start with `prefix`, by name. */
  listStates<T>(prefix: string): [name: string, value: T][]
  action(position: number): Action | undefined
  /** The newest action that has this key. */
  actionByKey(key: string): Action | undefined
  openActions(from: number): Action[]
  /** The actions from `from` on that are owed a read-back, each with when it is due or else `Infinity`. */
  owedReadBacks(from: number): [position: number, dueAt: number][]
  writeAction(write: ActionWrite): void
  payload(position: number): Uint8Array | null
  /** What the commits from `from` on added to the context, in order. */
  contextChanges(from: number): ContextChange[]
  /** The first position from `from` on that was written after `time`, or whose action had not ended by then. */
  firstUnsettled(from: number, time: number): number | undefined
  /** From `from` on, removes the payloads of actions that had ended by `time`. */
  dropPayloads(from: number, time: number): void
  /** Removes the details, payloads, context changes and personal parts of the commits that start before `position`. */
  erasePersonalBefore(position: number): void
}
