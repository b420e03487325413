// An action's state, stored as version 2. `machine.ts` has every way that it changes.

import type { Digest } from '../../core/crypto/hash.ts'
import { EgretError } from '../../core/errors.ts'
import type {
  Door,
  FinalStatus,
  HoldEntry,
  Mode,
  Outcome,
  OutcomeEntry,
  ReadBackReport,
  Refusal,
  RememberedUse,
  Status,
} from '../../core/evidence/record.ts'
import type { JsonObject } from '../../core/json/value.ts'
import type { ApprovalTerms } from '../../core/policy/advice.ts'
import type { Classification, Effect, Origin, Verdict } from '../../core/policy/vocabulary.ts'
import type { CallAnchors } from '../../core/reduce/reducer.ts'
import type { ToolCall } from '../../core/reduce/unwrap.ts'
import type { SensitiveCounts } from '../../core/sensitive/kinds.ts'
import type { ActionView } from '../../core/wire/action.ts'
import type { Consultation } from '../authority/port.ts'
import type { Charge } from '../budgets.ts'
import type { Vote } from '../people.ts'
import type { Call } from '../submission.ts'
import type { RuleTargets } from '../tenant.ts'

export type Phase =
  /** Only within the commit that records the decision, so it is never stored. */
  | { name: 'decided' }
  | { name: 'held'; expiresAt: number }
  /** People have said yes. A gateway call is being cleared; a caller-mode call waits for its claim. */
  | { name: 'approved'; expiresAt: number }
  /** Waiting on the meter, the authority or a breaker. */
  | { name: 'clearing' }
  /** `claim` is the hash of the winning claim, in caller mode. */
  | { name: 'released'; deadline: number; claim?: Digest }
  | ({ name: 'ended'; at: number; source: OutcomeEntry['source'] } & Ending)

export interface Ending {
  status: FinalStatus
  outcome: Outcome
  /** Present where the call certainly did not run. */
  refusal?: Refusal & { resetsAt?: number; connectUrl?: string }
  /** Stands in for the verdict's own reason. */
  reason?: string
}

export interface Hold {
  by: HoldEntry['by']
  terms: ApprovalTerms
  expiresAt: number
  url: string
  approvedAt?: number
  /** Stands for the one later action that the approval has passed to, with what the authority had said by then. */
  transfer?: { to: string; consultation?: Consultation }
}

/** From the release of a call whose contract names a read. */
export interface ReadBack {
  tool: string
  delayMs: number
  attempts: number
  /** When the next read is made. Set from an `executed` or `unknown` ending until the `report`. */
  dueAt?: number
  report?: ReadBackReport
  reportedAt?: number
}

/** What erasure removes from an action, along with its payload and its records' details. */
export interface Personal {
  argsHash: Digest
  /** So that a result which repeats them does not vouch for them. */
  anchors?: CallAnchors
  resultHash?: Digest
  errorCode?: string
  votes?: Vote[]
  /** What an approval of this call can be remembered for. */
  targets?: RuleTargets
  /** The position of the record whose detail holds what the tenant keeps of a held or refused call. */
  keptAt?: number
  callId?: string
  metadata?: JsonObject
}

export interface Action {
  v: 2
  id: string
  /** Of its decision record. */
  position: number
  createdAt: number
  door: Door
  mode: Mode
  /** The name that was judged. */
  tool: string
  /** The name that was called, where a tool bus made it another. */
  calledAs?: string
  definition?: Digest
  /** A keyed hash of the call's mode, tool and arguments. */
  fingerprint: string
  /** The earlier, held action whose answers stand for this one. */
  approvalOf?: string
  /** The earlier approvals that spared it a hold. */
  remembered?: RememberedUse[]
  /** On a call that others may join: how many callers have been handed its ending. */
  collectors?: number
  policy: Digest
  classification: Classification
  origin?: Origin
  verdict: Verdict
  effect: Effect
  rule: string
  /** The rules that matched besides that one, monitored ones included. */
  matched?: string[]
  /** What each trial made of the call, by a candidate's id or `MONITOR`. */
  trials?: Record<string, 'same' | 'unjudged' | { verdict: Verdict; rule: string }>
  reason: string
  transform?: JsonObject
  pending?: JsonObject
  narrows?: ActionView['narrows']
  charges: Charge[]
  /** How long a caller has to report, from the release. */
  reportWithinMs?: number
  /** The gateway is not to run it until its caller asks, even once it is approved. */
  holdOnly?: true
  /** The caller's W3C trace context, kept only where the tenant exports spans. */
  traceparent?: string
  hold?: Hold
  consultation?: Consultation
  releasedAt?: number
  /** Its release is a record of format 1, which entered the session's history for good. */
  isCountedAtRelease?: true
  amendments?: { outcome: Outcome; at: number }[]
  readBack?: ReadBack
  phase: Phase
  /** The action's newest record, which its receipt names. */
  last: { position: number; head: Digest }
  /** Absent once erased. From then on nothing personal is written for this action. */
  personal?: Personal
}

/** Raw data. It rests only sealed, and only while it is needed. */
export interface Payload {
  /** Kept while the call is held. */
  call?: Call
  /** The call, unwrapped, while its read-back is owed. */
  toReadBack?: ToolCall
  result?: unknown
  errorMessage?: string
  responseHeaders?: Record<string, string>
  /** What was masked in the members above. */
  redacted?: SensitiveCounts
  suggestedArgs?: JsonObject
}

/** The status for everyone but the one caller that is told `authorized`. */
export function statusOf(action: Action): Status {
  const { phase } = action
  if (phase.name === 'ended') return phase.status
  if (phase.name === 'held') return 'pending_approval'
  return phase.name === 'approved' && waitsForCaller(action) ? 'approved' : 'running'
}

/** What a read-back's verdict makes of a call's outcome. One that could not be made changes nothing. */
export function outcomeAfter({ phase }: Action, { verdict }: ReadBackReport): Outcome {
  if (verdict !== 'unverifiable') return verdict === 'verified' ? 'EXECUTED' : 'FAILED'
  return phase.name === 'ended' ? phase.outcome : 'ABANDONED'
}

/** When the action's time is up, or `Infinity`. */
export function dueAt({ phase }: Action): number {
  if (phase.name === 'held' || phase.name === 'approved') return phase.expiresAt
  return phase.name === 'released' ? phase.deadline : Number.POSITIVE_INFINITY
}

/** An authority's hold is its own to lift, each time. */
export function rememberableTargets({ hold, personal }: Action): RuleTargets | undefined {
  return hold?.by === 'policy' ? personal?.targets : undefined
}

export function cannotRemember(param: string): EgretError {
  const message =
    'This approval cannot be remembered: a locked rule, a quorum or an authority held the call, or it has over 100 targets.'
  return new EgretError('unprocessable', 'cannot_remember', message, { param })
}

/** The name that its upstream knows. */
export function calledName(action: Action): string {
  return action.calledAs ?? action.tool
}

export function noSuchAction(): EgretError {
  return new EgretError('not_found', 'action_not_found', 'No such action.', { param: 'id' })
}

export function notPending(action: Action): EgretError {
  const message = `This action is not waiting for approval: it is ${statusOf(action)}.`
  return new EgretError('conflict', 'not_pending', message)
}

/** Whether an approval leaves the next move to the caller. Otherwise the gateway runs the call at once. */
export function waitsForCaller({ mode, holdOnly }: Action): boolean {
  return mode === 'caller' || holdOnly === true
}
