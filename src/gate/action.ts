// An action's stored state, version 1.
//
//   held ──> approved ──┐
//   clearing ───────────┼──> released ──> ended        Any phase can also go straight to `ended`.
//   (nothing awaited) ──┘
import type { Digest } from '../core/crypto/hash.ts'
import type {
  Door,
  FinalStatus,
  HoldEntry,
  Mode,
  Outcome,
  OutcomeEntry,
  Refusal,
  Status,
} from '../core/evidence/record.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { ApprovalTerms } from '../core/policy/advice.ts'
import type { Classification, Effect, Origin, Verdict } from '../core/policy/vocabulary.ts'
import type { CallAnchors } from '../core/reduce/reducer.ts'
import type { ActionView } from '../core/wire/action.ts'
import type { Consultation } from './authority/port.ts'
import type { Charge } from './budgets.ts'
import type { Call } from './submission.ts'

export type Phase =
  | { name: 'held'; expiresAt: number }
  /** People have said yes. A gateway call is being cleared; a caller-mode call waits for its claim. */
  | { name: 'approved'; expiresAt: number }
  /** Decided, and waiting on the meter, the authority or a breaker. */
  | { name: 'clearing' }
  /** `claim` is the hash of the winning claim, in caller mode. */
  | { name: 'released'; deadline: number; claim?: Digest }
  | Ending

export interface Ending {
  name: 'ended'
  at: number
  status: FinalStatus
  outcome: Outcome
  source: OutcomeEntry['source']
  refusal?: Refusal & { resetsAt?: number }
  /** Stands in for the verdict's own reason. */
  reason?: string
}

export interface Vote {
  decision: 'approve' | 'decline'
  approver: string
  at: number
  reason?: string
  shownTextHash?: Digest
}

export interface Hold {
  by: HoldEntry['by']
  terms: ApprovalTerms
  expiresAt: number
  url: string
  approvedAt?: number
}

/** What erasure removes from an action, along with its payload and its records' details. */
export interface Personal {
  argsHash: Digest
  /** So that a result which repeats them does not vouch for them. */
  anchors?: CallAnchors
  resultHash?: Digest
  errorCode?: string
  votes?: Vote[]
  callId?: string
  note?: JsonObject
}

export interface Action {
  v: 1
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
  /** The idempotency key, and what it is bound to. Both are keyed hashes. */
  key?: string
  fingerprint: string
  /** The caller's own number for it. */
  seq?: number
  /** The held action that it brought an answer to. */
  resolves?: string
  /** On a call that others may join: how many callers have been handed its ending. */
  collectors?: number
  policy: Digest
  classification: Classification
  origin?: Origin
  verdict: Verdict
  effect: Effect
  rule: string
  reason: string
  transform?: JsonObject
  pending?: JsonObject
  narrows?: ActionView['narrows']
  charges: Charge[]
  /** How long a caller has to report, from the release. */
  reportWithinMs?: number
  hold?: Hold
  consultation?: Consultation
  releasedAt?: number
  amendments?: { outcome: Outcome; at: number }[]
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
  result?: unknown
  errorMessage?: string
  suggestedArgs?: JsonObject
}

/** The status for everyone but the one caller that is told `authorized`. */
export function statusOf({ phase, mode }: Action): Status {
  if (phase.name === 'ended') return phase.status
  if (phase.name === 'held') return 'pending_approval'
  return phase.name === 'approved' && mode === 'caller' ? 'approved' : 'running'
}

/** When the action must be looked at again, or `Infinity`. */
export function dueAt({ phase }: Action): number {
  if (phase.name === 'held' || phase.name === 'approved') return phase.expiresAt
  return phase.name === 'released' ? phase.deadline : Number.POSITIVE_INFINITY
}
