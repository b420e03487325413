// Between a decision and its release: the answers that must be awaited, then a fresh look at the tenant.
import { MINUTE, SECOND } from '../core/duration.ts'
import type { Action } from './action.ts'
import { type Consulted, consult, holdForAuthority, needsAuthority, noteConsulted } from './authority/consultation.ts'
import { judge } from './decision.ts'
import { BREAKER_OPEN, budgetDenial, lookupDenial, policyDenial, REDEFINED, stopDenial } from './denials.ts'
import { run, upstreamUser } from './run.ts'
import type { Session } from './session.ts'
import type { Denial } from './step.ts'
import type { Submission } from './submission.ts'
import type { Tenant } from './tenant.ts'
import type { CallChannel } from './upstream.ts'

/** What a release needs that is not stored with its action. */
type Attempt = Pick<Submission, 'call' | 'claim' | 'channel'> & Partial<Pick<Submission, 'tenantUrl'>>

const DEFAULT_REPORT_WITHIN_MS = 10 * MINUTE
/** Beyond the upstream's own timeout, which normally ends the call first. */
const UPSTREAM_GRACE_MS = 10 * SECOND

export function awaitsClearance(session: Session, tenant: Tenant, action: Action): boolean {
  return (
    action.charges.length > 0 ||
    needsAuthority(session, tenant) ||
    (action.mode === 'gateway' && !session.ports.upstreams.isHealthy(tenant, calledName(action)))
  )
}

export function releaseWindow({ ports }: Session, tenant: Tenant, action: Action, channel?: CallChannel): number {
  if (action.mode === 'caller') return action.reportWithinMs ?? DEFAULT_REPORT_WITHIN_MS
  return ports.upstreams.timeoutMs(tenant, calledName(action), channel) + UPSTREAM_GRACE_MS
}

/**
 * Carries an action on in the background, from the commit that has just been made. Call it before anything is
 * awaited: an action that is clearing or running with no task is taken for one that a restart has orphaned.
 */
export function proceed(session: Session, tenant: Tenant, action: Action, attempt: Attempt): void {
  const { position, phase, mode } = action
  const isRunnable = phase.name === 'released' && mode === 'gateway'
  if (phase.name !== 'clearing' && phase.name !== 'approved' && !isRunnable) return
  const work = async (): Promise<void> => {
    const released = isRunnable ? { tenant, action } : await clear(session, tenant, action, attempt)
    if (released && mode === 'gateway') await run(session, released.tenant, released.action, attempt)
  }
  const task = work()
    .catch(async (error: unknown) => {
      session.ports.onError(error)
      // An approved call is tried again by whoever next looks at it, so a failure must not come back at once.
      if (phase.name === 'approved') await new Promise<void>((resolve) => session.ports.clock.after(SECOND, resolve))
    })
    .finally(() => {
      session.tasks.delete(position)
      session.waiters.wake(position)
    })
  session.tasks.set(position, task)
}

/** Commits the release, the refusal or the authority's hold. A crash before that commit leaves a call that never ran. */
async function clear(
  session: Session,
  tenant: Tenant,
  action: Action,
  attempt: Attempt,
): Promise<{ tenant: Tenant; action: Action } | undefined> {
  let awaited = objection(session, tenant, action, attempt) ?? (await awaitedDenial(session, tenant, action))
  let consulted: Consulted | undefined
  if (!awaited && needsAuthority(session, tenant)) consulted = await consult(session, tenant, action, attempt.call)
  awaited ??= consulted?.denial ?? (consulted?.waits ? undefined : await breakerDenial(session, tenant, action))
  const present = await session.ports.tenant()
  const latest = session.action(action.position)
  // It may have been cancelled, or have expired, meanwhile.
  if (latest?.phase.name !== action.phase.name) return undefined
  const cleared = session.change(present, latest, (step) => {
    const denial = awaited ?? objection(session, present, latest, attempt)
    if (consulted) noteConsulted(step, consulted)
    if (denial) step.refuse(denial)
    else if (consulted?.waits) holdForAuthority(step, consulted, attempt.call, attempt.tenantUrl)
    else step.release(releaseWindow(session, present, latest, attempt.channel), attempt.claim)
  })
  return cleared.phase.name === 'released' ? { tenant: present, action: cleared } : undefined
}

/** A stop; or, for a call that has waited on people, a deny rule as the policy now stands. */
function objection(session: Session, tenant: Tenant, action: Action, { call }: Attempt): Denial | undefined {
  const stop = stopDenial(tenant, session.opened.agent, action)
  if (stop || !action.hold) return stop
  const denial = policyDenial(judge(session, tenant, call, session.journal.now()))
  return denial?.status === 'denied' ? denial : undefined
}

async function awaitedDenial(session: Session, tenant: Tenant, action: Action): Promise<Denial | undefined> {
  const { upstreams, meter } = session.ports
  const runsHere = action.mode === 'gateway'
  if (runsHere && action.hold) {
    const lookup = await upstreams.find(tenant, calledName(action), upstreamUser(session, tenant))
    if (lookup.status !== 'ready') return lookupDenial(lookup)
    if (lookup.definition !== action.definition) return REDEFINED
  }
  const shortfall = action.charges.length > 0 ? await meter.reserve(action.id, action.charges) : null
  return shortfall ? budgetDenial(shortfall) : undefined
}

/** Asked last, because an open breaker's one probe must go to a call that will be sent. */
async function breakerDenial({ ports }: Session, tenant: Tenant, action: Action): Promise<Denial | undefined> {
  const isShut = action.mode === 'gateway' && !(await ports.upstreams.allow(tenant, calledName(action)))
  return isShut ? BREAKER_OPEN : undefined
}

function calledName(action: Action): string {
  return action.calledAs ?? action.tool
}
