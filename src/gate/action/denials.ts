// Each way that the gate itself refuses a call, and what it tells the caller.
import { isoTime } from '../../core/duration.ts'
import type { FinalStatus } from '../../core/evidence/record.ts'
import type { Advice } from '../../core/policy/advice.ts'
import type { Decision } from '../../core/policy/decide.ts'
import type { Verdict } from '../../core/policy/vocabulary.ts'
import type { Shortfall } from '../budgets.ts'
import type { Tenant } from '../tenant.ts'
import type { NotConnected, ToolLookup } from '../upstream.ts'
import type { Action, Ending } from './action.ts'
import { coveringStop } from './stops.ts'

/** Why a call does not run, for the record and for whoever asked. */
export type Denial = Pick<Ending, 'status' | 'reason'> & Required<Pick<Ending, 'refusal'>>

export const MAY_HAVE_RUN =
  'The call may or may not have taken effect, and will not be sent again. Check before repeating it.'
/** The code that ends a call which was made anew while its approval was still pending. */
export const STILL_HELD = 'still_held'

export const REFUSING: Partial<Record<Verdict, FinalStatus>> = {
  DENY: 'denied',
  MODIFY: 'needs_change',
  DEFER: 'deferred',
}

export function policyDenial({ verdict, effect, rule }: Decision, advice: Advice): Denial | undefined {
  const status = effect === 'enforced' ? REFUSING[verdict] : undefined
  return (
    status && {
      status,
      refusal: { by: 'policy', code: `policy_${verdict.toLowerCase()}`, rule },
      reason: advice.reason,
    }
  )
}

/** The widest stop that covers the call. The agent never learns who set it or why. */
export function stopDenial(tenant: Tenant, agent: string, { tool, calledAs }: Action): Denial | undefined {
  if (tenant.stops.length === 0) return undefined
  const scope = coveringStop(tenant, tenant.stops, { agent, tool, calledAs })?.scope
  if (!scope) return undefined
  const reason = `An administrator has stopped this ${scope}. The call did not run, and none will until the stop is lifted.`
  return { status: 'denied', refusal: { by: 'stop', code: `${scope}_stopped` }, reason }
}

/** `gatewayUrl` is any URL on the origin that the caller reached. */
export function notConnectedDenial({ reason, connectPath }: NotConnected, gatewayUrl: string | undefined): Denial {
  const connectUrl = connectPath && URL.parse(connectPath, gatewayUrl)?.href
  const remedy = connectUrl ? ` Give them this link, and make a new call once they have connected: ${connectUrl}` : ''
  return {
    status: 'failed',
    refusal: { by: 'gateway', code: 'not_connected', connectUrl },
    reason: `${reason} The call did not run.${remedy}`,
  }
}

export function lookupDenial(lookup: ToolLookup | undefined, gatewayUrl: string | undefined): Denial | undefined {
  if (lookup === undefined || lookup.status === 'ready') return undefined
  if (lookup.status === 'not_connected') return notConnectedDenial(lookup, gatewayUrl)
  const { status, reason } = lookup
  if (status === 'unavailable')
    return { status: 'failed', refusal: { by: 'gateway', code: 'upstream_unavailable' }, reason }
  return {
    status: 'denied',
    refusal: { by: 'gateway', code: status === 'unknown' ? 'unknown_tool' : 'definition_changed' },
    reason,
  }
}

export function budgetDenial({ budget, resetsAt }: Shortfall): Denial {
  const reset = resetsAt === undefined ? 'It does not reset.' : `It resets at ${isoTime(resetsAt)}.`
  const reason = `This call would exceed the budget "${budget}", so it did not run. ${reset}`
  return { status: 'denied', refusal: { by: 'budget', code: 'budget_exceeded', rule: budget, resetsAt }, reason }
}

export const BREAKER_OPEN: Denial = {
  status: 'failed',
  refusal: { by: 'breaker', code: 'breaker_open' },
  reason: 'The tool’s server has stopped answering, so the call was not sent. Try a new call in 30 seconds.',
}

export const INTERRUPTED: Denial = {
  status: 'failed',
  refusal: { by: 'gateway', code: 'interrupted' },
  reason: 'The gateway could not finish clearing this call, so it did not run. It is safe to make a new call.',
}

export const REDEFINED: Denial = {
  status: 'denied',
  refusal: { by: 'gateway', code: 'definition_changed' },
  reason: 'The tool’s definition changed after this call was held, so its approval no longer applies. Make a new call.',
}

export const EXPIRED: Denial = {
  status: 'expired',
  refusal: { by: 'expiry', code: 'approval_expired' },
  reason: 'The time for approving and running this call passed, so it did not run.',
}

export const DECLINED: Denial = {
  status: 'denied',
  refusal: { by: 'person', code: 'declined' },
  reason: 'A person declined this call, so it did not run. Do not try it again without asking the user.',
}

export const CANCELLED: Denial = {
  status: 'cancelled',
  refusal: { by: 'caller', code: 'cancelled' },
  reason: 'The call was cancelled before it ran.',
}

export const TRANSFERRED: Denial = {
  status: 'skipped',
  refusal: { by: 'caller', code: 'answered' },
  reason: 'This call was approved, and went on as the action that brought the answer.',
}

export function stillHeldDenial(reason: string): Denial {
  return { status: 'skipped', refusal: { by: 'person', code: STILL_HELD }, reason }
}

export function sessionEndedDenial(code: 'session_closed' | 'erased'): Denial {
  return { status: 'cancelled', refusal: { by: 'caller', code }, reason: 'The session ended before this call ran.' }
}
