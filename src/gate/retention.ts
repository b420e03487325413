// Forgetting: results after a day, details after the tenant's retention, and everything personal on request.
import { DAY, durationMs, HOUR } from '../core/duration.ts'
import { REPLAY_MS } from './idempotency.ts'
import { principalKey } from './locator.ts'
import { cancelUnreleased, closeSession } from './opening.ts'
import type { Session } from './session.ts'
import type { Tenant } from './tenant.ts'

/** A sleeping session learns within this long that its tenant's retention was shortened. */
const LONGEST_SLEEP_MS = 30 * DAY

function retentionMs(tenant: Tenant): number {
  return durationMs(tenant.config.retention.details)
}

/** Sweeping a little late lets one sweep serve many actions. */
function slackMs(tenant: Tenant): number {
  return Math.min(HOUR, retentionMs(tenant) / 10)
}

/** When something written at `at` first needs a sweep. */
export function firstSweepAt(tenant: Tenant, at: number): number {
  return at + Math.min(REPLAY_MS, retentionMs(tenant)) + slackMs(tenant)
}

/**
 * Removes all that is personal, and says whether there was any. The chain stays whole, and idempotency keys still
 * keep a retry from running. With `ofPrincipal`, a session that is not that principal's is left alone.
 */
export async function erase(session: Session, tenant: Tenant, ofPrincipal?: string): Promise<boolean> {
  const linked = linkedPrincipal(session, tenant)
  const erases = session.info?.personal !== undefined && (ofPrincipal === undefined || ofPrincipal === linked)
  if (erases) {
    session.transaction((at) => {
      if (session.opened.standing) cancelUnreleased(session, tenant, 'erased', at)
      else closeSession(session, tenant, 'erasure', at)
      erasePersonalBefore(session, session.journal.head.next)
      eraseSessionItself(session)
    })
  }
  await unlink(session, tenant, ofPrincipal ?? linked)
  return erases
}

export async function sweep(session: Session, tenant: Tenant): Promise<void> {
  const { journal, ports } = session
  const { store } = ports
  const linked = linkedPrincipal(session, tenant)
  session.transaction((at) => {
    const end = journal.head.next
    const firstUnsettled = (from: number, age: number): number => store.firstUnsettled(from, at - age) ?? end
    store.dropReplays(session.opened.replaysFrom, at - REPLAY_MS)
    const replaysFrom = firstUnsettled(session.opened.replaysFrom, REPLAY_MS)
    const retainedFrom = firstUnsettled(0, retentionMs(tenant))
    if (retainedFrom === end) {
      if (!session.opened.standing) closeSession(session, tenant, 'retention', at)
      eraseSessionItself(session)
    }
    // The newest commit always stays: with the session's own state it is the tombstone.
    const [needed] = store.commits(journal.oldestUndelivered, 1)
    const deletableTo = Math.min(retainedFrom, replaysFrom, needed?.position ?? 0)
    store.deleteBefore(deletableTo)
    erasePersonalBefore(session, retainedFrom === end ? journal.head.next : retainedFrom)
    session.saveInfo({
      ...session.opened,
      replaysFrom,
      sweepAt: nextSweepAt(session, tenant, at, replaysFrom, retainedFrom),
    })
  })
  await unlink(session, tenant, linked).catch(ports.onError)
}

function linkedPrincipal({ info }: Session, tenant: Tenant): string | undefined {
  return info?.personal?.principal && principalKey(tenant, info.personal.principal.ref)
}

/** Removes the index's link from a principal whom the session no longer holds. */
async function unlink(session: Session, tenant: Tenant, principal: string | undefined): Promise<void> {
  if (principal === undefined || principal === linkedPrincipal(session, tenant)) return
  const request = session.ports.index.unlinkPrincipal(principal, session.journal.name.chain)
  session.unlinking = Promise.allSettled([session.unlinking, request]).then(() => undefined)
  await request
}

/** Null once only the tombstone is left. */
function nextSweepAt(
  session: Session,
  tenant: Tenant,
  at: number,
  replaysFrom: number,
  retainedFrom: number,
): number | null {
  const { store } = session.ports
  const expiryOf = (position: number, age: number): number => {
    const [commit] = position < session.journal.head.next ? store.commits(position, 1) : []
    return commit ? commit.at + age : Number.POSITIVE_INFINITY
  }
  const isPurged = !session.opened.personal && session.openActions.size === 0
  const isTombstone = isPurged && store.commits(0, 2).length < 2
  if (isTombstone && expiryOf(replaysFrom, REPLAY_MS) === Number.POSITIVE_INFINITY) return null
  const due = Math.min(
    expiryOf(replaysFrom, REPLAY_MS),
    expiryOf(retainedFrom, retentionMs(tenant)),
    at + LONGEST_SLEEP_MS,
  )
  // What is already due is held back by an action that is still open, or that ended later.
  return due > at ? due + slackMs(tenant) : at + Math.min(HOUR, retentionMs(tenant))
}

function erasePersonalBefore(session: Session, position: number): void {
  session.ports.store.eraseDetails(0, position)
  session.ports.store.erasePersonal(0, position)
  session.forgetActions()
}

function eraseSessionItself(session: Session): void {
  session.context.eraseOrigins()
  session.saveInfo({ ...session.opened, personal: undefined })
}
