// Between a decision and its release: the answers that must be awaited, then a fresh look at the tenant.
import { MINUTE, SECOND } from '../../core/duration.ts'
import { type Action, calledName } from '../action/action.ts'
import {
  BREAKER_OPEN,
  budgetDenial,
  type Denial,
  lookupDenial,
  policyDenial,
  REDEFINED,
  stopDenial,
} from '../action/denials.ts'
import type { ActionEvent } from '../action/events.ts'
import { transition } from '../action/machine.ts'
import { type Consulted, consult, holdForAuthority, needsAuthority } from '../authority/consultation.ts'
import type { RemoteSession } from '../authority/remote-session.ts'
import { planReadBack } from '../read-back/contract.ts'
import type { Session } from '../session/session.ts'
import type { Submission } from '../submission.ts'
import type { Tenant } from '../tenant.ts'
import { judge } from './decision.ts'
import { keepingCall } from './kept-call.ts'
import { upstreamUser } from './upstream-call.ts'

/** What a release needs that is not stored with its action. */
export type Attempt = Pick<Submission, 'call' | 'claim' | 'channel'> & Partial<Pick<Submission, 'tenantUrl'>>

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

export function releaseEvent({ ports }: Session, tenant: Tenant, action: Action, attempt: Attempt): ActionEvent {
  const withinMs =
    action.mode === 'caller'
      ? (action.reportWithinMs ?? DEFAULT_REPORT_WITHIN_MS)
      : ports.upstreams.timeoutMs(tenant, calledName(action), attempt.channel) + UPSTREAM_GRACE_MS
  return { type: 'release', withinMs, claim: attempt.claim, readBack: planReadBack(tenant, attempt.call) }
}

/**
 * Commits the release, the refusal or the authority's hold, and gives a released action with the tenant as it then
 * stands. A crash before that commit leaves a call that never ran.
 */
export async function clear(
  session: Session,
  remote: RemoteSession,
  tenant: Tenant,
  action: Action,
  attempt: Attempt,
): Promise<{ tenant: Tenant; action: Action } | undefined> {
  let awaited = presentDenial(session, tenant, action, attempt) ?? (await awaitedDenial(session, tenant, action))
  let consulted: Consulted | undefined
  if (!awaited && needsAuthority(session, tenant))
    consulted = await consult(session, remote, tenant, action, attempt.call)
  awaited ??= consulted?.denial ?? (consulted?.waits ? undefined : await breakerDenial(session, tenant, action))
  const present = await session.ports.tenant()
  const latest = session.action(action.position)
  // It may have been cancelled, or have expired, meanwhile.
  if (latest?.phase.name !== action.phase.name) return undefined

  const events: ActionEvent[] = []
  const denial = awaited ?? presentDenial(session, present, latest, attempt)
  if (consulted) events.push({ type: 'consulted', ...consulted, isRefused: consulted.denial !== undefined })
  if (denial) events.push({ type: 'refuse', denial })
  else if (consulted?.waits) events.push(holdForAuthority(consulted, attempt.call, attempt.tenantUrl))
  else events.push(releaseEvent(session, present, latest, attempt))
  const cleared = session.transaction((at) =>
    session.write(present, keepingCall(session, present, transition(latest, at, ...events), attempt.call)),
  )
  return cleared.phase.name === 'released' ? { tenant: present, action: cleared } : undefined
}

/** A stop; or, for a call that has waited on people, a deny rule as the policy and the session now stand. */
function presentDenial(session: Session, tenant: Tenant, action: Action, { call }: Attempt): Denial | undefined {
  const stop = stopDenial(tenant, session.opened.agent, action)
  if (stop || !action.hold) return stop
  const { decision, advice } = judge(session, tenant, call, session.journal.now())
  const denial = policyDenial(decision, advice)
  return denial?.status === 'denied' ? denial : undefined
}

async function awaitedDenial(session: Session, tenant: Tenant, action: Action): Promise<Denial | undefined> {
  const { upstreams, meter } = session.ports
  if (action.mode === 'gateway' && action.hold) {
    const lookup = await upstreams.find(tenant, calledName(action), upstreamUser(session, tenant))
    if (lookup.status !== 'ready') return lookupDenial(lookup, action.hold.url)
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
