// The bodies of chain records, formats 1 and 2. A body is logged for ever, so it holds only closed vocabularies, numbers,
// hashes, times and names that fit a grammar. All else goes in the record's detail, which can be erased.

import type { Digest } from '../crypto/hash.ts'
import type { DecisionInputs } from '../policy/inputs.ts'
import type { Trial } from '../policy/trial.ts'
import type { Classification, Effect, Verdict } from '../policy/vocabulary.ts'
import type { SensitiveCounts } from '../sensitive/kinds.ts'

/** Format 2 has `reset`, counts a call only if it may have run, and lets an approval pass to a later session. */
export const RECORD_VERSION = 2

/** The name of a tenant's administrative chain. A session's chain is named by its locator. */
export const TENANT_CHAIN = 'tenant'

export const DOORS = ['api', 'mcp', 'heron', 'deedglass'] as const
export type Door = (typeof DOORS)[number]

export const MODES = ['gateway', 'caller'] as const
export type Mode = (typeof MODES)[number]

/** What the side that runs a tool says became of the call. */
export const OUTCOMES = ['EXECUTED', 'FAILED', 'BLOCKED', 'ESCALATED', 'ABANDONED', 'SKIPPED', 'NOT_ATTEMPTED'] as const
export type Outcome = (typeof OUTCOMES)[number]

export const OPEN_STATUSES = ['running', 'authorized', 'pending_approval', 'approved'] as const
export const FINAL_STATUSES = [
  'executed',
  'failed',
  'unknown',
  'denied',
  'needs_change',
  'deferred',
  'expired',
  'cancelled',
  'skipped',
] as const
export type FinalStatus = (typeof FINAL_STATUSES)[number]
export type Status = FinalStatus | (typeof OPEN_STATUSES)[number]

export const REFUSERS = [
  'policy',
  'stop',
  'budget',
  'person',
  'expiry',
  'caller',
  'authority',
  'breaker',
  'gateway',
] as const

/** Who kept a call from running. `rule` names the rule, budget or stop. */
export interface Refusal {
  by: (typeof REFUSERS)[number]
  code: string
  rule?: string
}

export const ROLES = ['operator', 'admin', 'platform', 'agent', 'approver', 'auditor'] as const
export type Role = (typeof ROLES)[number]

export interface OpenEntry {
  type: 'open'
  agent: string
  /** Marks a standing session. In format 1, its history is emptied after this long without a record. */
  idle_reset_ms?: number
  /** Which of these the opener stated. Their values are in the detail. */
  stated: ('principal' | 'task' | 'grant')[]
}

/** A turn of the user's, whose anchors become trusted. */
export interface RequestEntry {
  type: 'request'
}

/** A standing session was idle for `idle_ms` or longer, and its context starts afresh. */
export interface ResetEntry {
  type: 'reset'
  idle_ms: number
}

export interface DecisionEntry {
  type: 'decision'
  action: string
  door: Door
  mode: Mode
  engine: number
  policy: Digest
  catalogue: Digest
  inputs: DecisionInputs
  classification: Classification
  verdict: Verdict
  rule: string
  effect: Effect
  /** The hash of the tool's pinned definition. */
  definition?: Digest
  /** The MODIFY action whose narrowed call this is. */
  narrows?: string
  /** The held action that this one answers, on a wire where an answer is a new action. */
  resolves?: string
  /** The caller's word that a person had already answered. It lifts nothing. */
  prior_answer?: { decision: 'approve' | 'decline'; shown_text: boolean }
  instructions_hash?: Digest
  /** The chain hash that the caller says it last saw. */
  claimed_prev_hash?: Digest
  /** The agent signed this call, and the gateway checked the signature. */
  signed_intent?: true
  /** What the tenant's candidate would have decided. */
  candidate?: Trial & { policy: Digest; catalogue: Digest }
  /** What the policy would have decided with its monitored rules enforced, where one covers this tool and agent. */
  monitor?: Trial
}

/** The call waits for people. */
export interface HoldEntry {
  type: 'hold'
  action: string
  by: 'policy' | 'authority'
  quorum: number
  expires_at: string
}

export interface AnswerEntry {
  type: 'answer'
  action: string
  decision: 'approve' | 'decline'
  /** How the person was known: by their key, by their identity provider, on a platform's word, or by Slack. */
  via: 'key' | 'jwt' | 'relay' | 'slack'
  /** Whether the detail holds a digest of the text that the person was shown. */
  shown_text: boolean
  /** The rules that held this call are not to hold its targets again in this session. */
  remember?: 'session'
}

/** `approval` is an earlier action of the session's, or a standing approval. */
export interface RememberedUse {
  rule: string
  approval: string
}

/** Committed before a tool is sent a call or a caller is authorised. */
export interface ReleaseEntry {
  type: 'release'
  action: string
  deadline: string
  /** The action whose `answer` records lift the hold: this one, or the one that it resolves. */
  approval?: string
  /** The earlier approvals that stand in for a hold. */
  remembered?: RememberedUse[]
  /** The budgets that were charged. */
  budgets?: string[]
  authority?: { verdict: Verdict; effect: Effect }
}

/** Ends an action. Each action has exactly one. */
export interface OutcomeEntry {
  type: 'outcome'
  action: string
  status: FinalStatus
  outcome: Outcome
  /** Whose word this is. `silence` is the gateway's, where a release was never answered. */
  source: 'gateway' | 'caller' | 'silence'
  refusal?: Refusal
  /** How many values of each kind were masked in what the tool gave back. */
  redacted?: SensitiveCounts
  /** Where the caller signed its report: whether that signature held. */
  signature_valid?: boolean
}

export const READ_BACK_VERDICTS = ['verified', 'mismatch', 'unverifiable'] as const

/** What the gateway found when it read a call's effect back from the tool's system. */
export interface ReadBackReport {
  verdict: (typeof READ_BACK_VERDICTS)[number]
  /** The tool that reads. */
  tool: string
  attempts: number
  /** Why it is not `verified`, as a code of the gateway's. */
  cause?: string
  /** The hash of the contract's `read_back`, with its defaults. */
  contract?: Digest
}

/**
 * A read-back's verdict, or a caller's report that does not end the action: late, reconciled, or about a call that was
 * not released.
 */
export interface AmendmentEntry {
  type: 'amendment'
  action: string
  outcome: Outcome
  redacted?: SensitiveCounts
  signature_valid?: boolean
  read_back?: ReadBackReport
}

export interface CloseEntry {
  type: 'close'
  cause: 'caller' | 'erasure' | 'retention'
}

/** A change to a tenant, in its own chain. */
export interface AdminEntry {
  type: 'admin'
  /** A noun and what happened to it, such as `config.written`. */
  event: string
  /** `key` is the id of the key that was used. The gateway itself acts as `system`. */
  actor: { role: Role | 'system'; key?: string }
  data: Record<string, string | number | boolean>
}

export type Entry =
  | OpenEntry
  | RequestEntry
  | ResetEntry
  | DecisionEntry
  | HoldEntry
  | AnswerEntry
  | ReleaseEntry
  | OutcomeEntry
  | AmendmentEntry
  | CloseEntry
  | AdminEntry

/** Where an entry stands. Times never fall within a chain. */
export interface Placement {
  v: 1 | typeof RECORD_VERSION
  tenant: string
  chain: string
  position: number
  /** The chain's hash after the record before; null at position 0. This record's hash is `chainLink(body, prev)`. */
  prev: Digest | null
  at: string
  /** `hashCanonical` of the detail. */
  detail_hash: Digest
}

/**
 * A record of the log, with its place in its chain.
 *
 * @example
 * ```ts
 * const { record } = await verifyProof(proofText, { keys })
 * if (record?.type === 'decision') console.log(record.verdict)
 * ```
 */
export type RecordBody<E extends Entry = Entry> = E & Placement

/** The erasable part of a record. Its salt keeps `detail_hash` from confirming a guess. */
export interface RecordDetail {
  salt: string
  [member: string]: unknown
}
