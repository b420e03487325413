import type { Door } from '../core/evidence/record.ts'
import type { ActionSummary } from '../core/wire/action.ts'
import type { Action } from './action/action.ts'
import type { Authority } from './authority/port.ts'
import type { Charge, Shortfall } from './budgets.ts'
import type { JournalPorts } from './journal/journal.ts'
import type { SessionStore } from './session/store.ts'
import type { Tenant } from './tenant.ts'
import type { Upstreams } from './upstream.ts'

export interface Meter {
  /** Takes every charge or none. Repeating it for one action takes nothing more. */
  reserve(action: string, charges: Charge[]): Promise<Shortfall | null>
  refund(action: string): Promise<void>
}

/** `version` is the position of the action's newest record, so that news which comes late can be ignored. */
export type IndexEntry = ActionSummary & Pick<Action, 'matched' | 'trials'> & { version: number; door: Door }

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
  /** As `linkPrincipal`, for someone who has answered in the session between the times `at` and `now`. */
  linkApprover(approverKey: string, locator: string, at: number, now: number): Promise<{ erased: boolean }>
  unlinkApprover(approverKey: string, locator: string): Promise<void>
}

export interface GatePorts extends JournalPorts {
  store: SessionStore
  /** The tenant as it stands, at most a lease old. Rejects where that cannot be known. */
  tenant(): Promise<Tenant>
  upstreams: Upstreams
  authority: Authority
  meter: Meter
  index: SessionIndex
  /** The session has been erased, so what its object keeps for it outside the gate must go too. */
  onErased?(): void
  /** Hears of a failure in work that no caller is waiting on. */
  onError(error: unknown): void
}
