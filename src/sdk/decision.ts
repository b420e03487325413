import type { ActionView } from '../core/wire/action.ts'
import type { Call } from './call.ts'
import type { EgretError } from './error.ts'
import { explain } from './explain.ts'

interface Decided<Args extends object> {
  /** With a copy of the arguments as they were judged. Run these. */
  call: Call<Args>
  action: ActionView
}

interface Withheld {
  code: string
  /** What happened and what to do next, written for the model. */
  reason: string
}

export interface Run<Args extends object = object> extends Decided<Args> {
  kind: 'run'
  /** The policy would have stopped this call, but a shadow window or break-glass is open. */
  rehearsed: boolean
  /** When a call with no report becomes `unknown`, in epoch milliseconds on this machine's clock. */
  deadline: number
}

export type StepUp<Args extends object = object> = Decided<Args> & Withheld & { kind: 'step_up' }

/**
 * What to do about a call. Only `run` lets the tool run.
 *
 * @example
 * ```ts
 * const decision = await session.decide({ tool: 'refund', args })
 * const answer = decision.kind === 'run' ? await session.run(decision, refundOrder) : decision.reason
 * ```
 */
export type Decision<Args extends object = object> =
  | Run<Args>
  | StepUp<Args>
  | (Decided<Args> & Withheld & { kind: 'modify' | 'defer' })
  | (Withheld & { kind: 'blocked'; call: Call<Args>; action?: ActionView; error?: EgretError })

const KINDS = new Map<string, 'step_up' | 'modify' | 'defer'>([
  ['pending_approval', 'step_up'],
  ['approved', 'step_up'],
  ['needs_change', 'modify'],
  ['deferred', 'defer'],
])

/** Goes by the status alone: the gateway has already weighed the verdict, any window and any person's answer. */
export function decisionOf<Args extends object>(call: Call<Args>, action: ActionView): Decision<Args> {
  if (action.status !== 'authorized') {
    return { kind: KINDS.get(action.status) ?? 'blocked', call, action, ...explain(action) }
  }
  // The difference of two of the gateway's times, so that a wrong clock here does not matter.
  const allowedMs = Date.parse(action.deadline ?? '') - Date.parse(action.released_at ?? '')
  const rehearsed = action.effect === 'advisory' && action.verdict !== 'ALLOW'
  return { kind: 'run', call, action, rehearsed, deadline: Date.now() + allowedMs }
}

export function blockedBy<Args extends object>(call: Call<Args>, error: EgretError): Decision<Args> {
  const reason = `The call did not run, because it could not be checked. ${error.message}`
  return { kind: 'blocked', call, error, code: error.code, reason }
}
