// A standing session has no end, so it forgets its context once the model that used it surely has.
import { MINUTE } from '../../core/duration.ts'
import type { Tenant } from '../tenant.ts'
import { contextMs } from './lifetimes.ts'
import type { Session } from './session.ts'

/** Until when a standing session keeps its context, if nothing more happens. Never while an action is open. */
export function contextKeptUntil(session: Session, tenant: Tenant): number {
  if (session.openActions.size > 0) return Number.POSITIVE_INFINITY
  return Math.max(session.journal.head.at, session.opened.activeUntil ?? 0) + contextMs(tenant)
}

/** Only inside a transaction, before a call is decided. */
export function resetIfIdle(session: Session, tenant: Tenant, at: number): void {
  if (!session.opened.standing || at < contextKeptUntil(session, tenant)) return
  const { next } = session.journal.append([{ entry: { type: 'reset', idle_ms: contextMs(tenant) } }], {}, at)
  session.context.forgetHistory(next)
  session.context.forgetOrigins(next)
}

/** Counts a retry as activity. The time is rounded up, so that a burst of retries costs one write. */
export function noteRetry(session: Session, tenant: Tenant): void {
  const { standing, activeUntil = 0 } = session.opened
  if (!standing || session.journal.now() <= activeUntil) return
  const margin = Math.min(MINUTE, contextMs(tenant) / 10)
  session.transaction((at) => session.saveInfo({ ...session.opened, activeUntil: at + margin }))
}
