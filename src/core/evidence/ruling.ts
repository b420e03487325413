// The one account of what was decided for a call, which the API, the console and the verifier all give.
import type { Effect, Verdict } from '../policy/vocabulary.ts'
import type { HoldEntry, Outcome, Refusal, Status } from './record.ts'

export interface Ruling {
  verdict: Verdict
  effect: Effect
  rule: string
}

/** What has happened to a call since its policy's verdict. */
export interface Course {
  status?: Status
  refusal?: Refusal
  heldBy?: HoldEntry['by']
  /** An earlier approval spared it a hold. */
  isRemembered?: boolean
}

/** Refusals that stand in for the policy's verdict. A person's no, an expiry or an outage leaves it as it was. */
const OVERRULING = ['policy', 'stop', 'budget', 'authority', 'gateway']

/** What a caller reports of a call that it tried to run. */
export const RAN: readonly Outcome[] = ['EXECUTED', 'FAILED', 'ABANDONED']

export function rulingOf({ verdict, effect, rule }: Ruling, { status, refusal, heldBy, isRemembered }: Course): Ruling {
  if (status === 'denied' && refusal && OVERRULING.includes(refusal.by)) {
    return { verdict: 'DENY', effect: 'enforced', rule: refusal.rule ?? refusal.code }
  }
  if (refusal?.by === 'authority') {
    return { verdict: status === 'deferred' ? 'DEFER' : 'MODIFY', effect: 'enforced', rule: refusal.code }
  }
  if (heldBy === 'authority') return { verdict: 'STEP_UP', effect: 'enforced', rule: 'authority_step_up' }
  return { verdict: isRemembered ? 'ALLOW' : verdict, effect, rule }
}

/** In a window the verdict was only advice, and kept nothing from running. Such a call is counted apart. */
export function isOnlyAdvised({ verdict, effect }: Pick<Ruling, 'verdict' | 'effect'>): boolean {
  return effect === 'advisory' && verdict !== 'ALLOW'
}
