// Forgetting: results after a day, details after the tenant's retention, and everything personal on request.
import { DAY, HOUR } from '../../core/duration.ts'
import { sessionEndedDenial } from '../action/denials.ts'
import { REPLAY_MS } from '../keys.ts'
import type { Tenant } from '../tenant.ts'
import { contextKeptUntil } from './idleness.ts'
import { retentionMs, slackMs } from './lifetimes.ts'
import { cancelUnreleased, closeSession } from './opening.ts'
import type { Session } from './session.ts'

/** A sleeping session learns within this long that its tenant's retention was shortened. */
const LONGEST_SLEEP_MS = 30 * DAY

/** Removes all that is personal. The chain stays whole, and idempotency keys still keep a retry from running. */
export function erase(session: Session, tenant: Tenant): void {
  session.transaction((at) => {
    if (session.opened.standing) cancelUnreleased(session, tenant, sessionEndedDenial('erased'), at)
    else closeSession(session, tenant, { cause: 'erasure' }, at)
    const { next } = session.journal.head
    session.context.forgetOrigins(next)
    session.erasePersonalBefore(next)
    session.saveInfo({ ...session.opened, personal: undefined })
  })
}

/** Removes what has expired, and sets the time of the next sweep. */
export function sweep(session: Session, tenant: Tenant): void {
  const { journal, context } = session
  const { store } = session.ports
  session.transaction((at) => {
    const { standing } = session.opened
    const end = journal.head.next
    const firstUnsettled = (from: number, age: number): number =>
      Math.min(store.firstUnsettled(from, at - age) ?? end, session.readBacks.first)
    store.dropPayloads(session.opened.replaysFrom, at - REPLAY_MS)
    const firstReplay = firstUnsettled(session.opened.replaysFrom, REPLAY_MS)
    const retainedFrom = firstUnsettled(0, retentionMs(tenant))
    const hasExpired = retainedFrom === end
    if (hasExpired && !standing) closeSession(session, tenant, { cause: 'retention' }, at)
    // A `close` has no payload to come back for.
    const replaysFrom = firstReplay === end ? journal.head.next : firstReplay
    // A short retention must not make a standing session careless sooner than idleness would.
    const originsKeptUntil = contextKeptUntil(session, tenant)
    if (hasExpired && !standing) context.clear()
    else if (hasExpired && originsKeptUntil <= at) context.forgetOrigins(journal.head.next)
    else if (retainedFrom > 0) context.save(journal.head.next)

    // The newest commit always stays, since the chain goes on from it.
    const [needed] = store.commits(journal.oldestUndelivered, 1)
    store.deleteBefore(Math.min(retainedFrom, firstReplay, needed?.position ?? 0))
    session.erasePersonalBefore(hasExpired ? journal.head.next : retainedFrom)
    const personal = hasExpired ? undefined : session.opened.personal
    const dueAt = Math.min(
      expiryOf(session, replaysFrom, REPLAY_MS),
      expiryOf(session, retainedFrom, retentionMs(tenant)),
      hasExpired && context.hasOrigins ? originsKeptUntil : Number.POSITIVE_INFINITY,
    )
    const isPurged = !personal && !context.hasOrigins && store.commits(0, 2).length < 2
    const isDone = isPurged && expiryOf(session, replaysFrom, REPLAY_MS) === Number.POSITIVE_INFINITY
    const sweepAt = isDone ? null : sweepTime(tenant, at, dueAt)
    const { opened } = session
    if (sweepAt !== null && personal === opened.personal && replaysFrom === opened.replaysFrom)
      session.putOffSweep(sweepAt)
    else session.saveInfo({ ...opened, personal, replaysFrom, sweepAt })
  })
}

/** When the commit at `position` is `age` old, or `Infinity` where there is none. */
function expiryOf({ journal, ports }: Session, position: number, age: number): number {
  const [commit] = position < journal.head.next ? ports.store.commits(position, 1) : []
  return commit ? commit.at + age : Number.POSITIVE_INFINITY
}

function sweepTime(tenant: Tenant, now: number, dueAt: number): number {
  // What is already due is held back by an action that is still open, or that ended later.
  if (dueAt <= now) return now + Math.min(HOUR, retentionMs(tenant))
  return Math.min(dueAt, now + LONGEST_SLEEP_MS) + slackMs(tenant)
}
