// An action in Deedglass's terms. Its view and its deed are both made of these, so the two cannot disagree.
import { type Digest, digestBytes, hashCanonical } from '../core/crypto/hash.ts'
import { idFrom } from '../core/ids.ts'
import type { JsonObject } from '../core/json/value.ts'
import { OTHERWISE } from '../core/policy/document.ts'
import type { ActionView } from '../core/wire/action.ts'
import type { DeedBody, Execution, PolicyDecision, Witness } from './deed.ts'
import { ERROR_CODE } from './grammar.ts'
import type { Refs } from './intent.ts'
import { type Issuer, withPrefix } from './issuer.ts'

export type Facts = Omit<ActionView, 'receipt'>
type Source = 'rule' | 'default' | 'budget' | 'stop' | 'builtin'

/** An action as the gate tells of it. */
interface Account {
  action: Facts
  policy: Digest
  metadata?: JsonObject
}

/** What the door keeps with an action of its own, until that is erased. */
export interface Note extends Refs {
  v: 1
  request_digest: Digest
  /** The times that a proxy call's report gave. */
  reported?: { started_at: string; finished_at: string }
}

const EXECUTION_STATUS: Partial<Record<Facts['status'], Execution['status']>> = {
  executed: 'succeeded',
  failed: 'failed',
  unknown: 'unknown',
}

export function noteOf({ metadata: note }: Account): Note | undefined {
  return typeof note?.request_digest === 'string' ? (note as unknown as Note) : undefined
}

export function modeOf({ mode }: Facts): 'gateway' | 'proxy' {
  return mode === 'caller' ? 'proxy' : 'gateway'
}

/** An action that came by another door, or was erased, gets a stand-in that confirms no guess at its arguments. */
export function requestDigestOf(issuer: Issuer, account: Account): Digest {
  return noteOf(account)?.request_digest ?? `sha256:${issuer.mac(`deed-request|${account.action.id}`)}`
}

export function sourceOf({ refusal, rule, approval, status }: Facts): Source {
  if (!approval && status === 'denied' && refusal && refusal.by !== 'policy') {
    return refusal.by === 'budget' || refusal.by === 'stop' ? refusal.by : 'builtin'
  }
  return rule === OTHERWISE ? 'default' : 'rule'
}

function decisionOf({ approval, verdict }: Facts): PolicyDecision {
  if (approval || verdict === 'STEP_UP') return 'require_approval'
  return verdict === 'ALLOW' ? 'allow' : 'deny'
}

export function policyOf(issuer: Issuer, { action, policy }: Account): NonNullable<DeedBody['policy']> {
  const source = sourceOf(action)
  const byPolicy = source === 'rule' || source === 'default'
  // After a hold, a refusal's rule stands in for the one that asked for approval.
  const isOwnRule = source === 'rule' && !(action.approval && action.verdict === 'DENY')
  return {
    id: byPolicy ? withPrefix('pol', issuer.id) : null,
    version_id: byPolicy ? idFrom('pv', digestBytes(policy)) : null,
    version_hash: byPolicy ? policy : null,
    mode: action.effect === 'advisory' ? 'shadow' : 'enforce',
    decision: decisionOf(action),
    rule_id: isOwnRule || source === 'budget' ? action.rule : null,
  }
}

export function approvalStatusOf({
  status,
}: NonNullable<Facts['approval']>): 'pending' | NonNullable<DeedBody['approval']>['outcome'] {
  return status === 'declined' ? 'denied' : status
}

export function executionOf(account: Account): Execution | null {
  const { action } = account
  const status = EXECUTION_STATUS[action.status]
  if (status === undefined || action.ended_at === undefined) return null
  const note = noteOf(account)
  const own = { started_at: action.released_at ?? action.ended_at, finished_at: action.ended_at }
  const { started_at, finished_at } = note?.reported ?? own
  return {
    status,
    started_at,
    finished_at,
    latency_ms: Date.parse(finished_at) - Date.parse(started_at),
    // A deed cannot be erased, so it takes an unsalted digest only from a caller whose wire promises one.
    result_digest: (note && !action.amendments?.some(({ read_back }) => !read_back) && action.result_hash) || null,
    error_code: status === 'succeeded' ? null : errorCodeOf(action, note),
  }
}

function errorCodeOf({ mode, failure, refusal }: Facts, note: Note | undefined): string {
  const code = refusal?.code ?? failure?.code ?? ''
  if (code === 'deadline_passed' && !note?.reported) return mode === 'caller' ? 'edge_lost' : 'timeout'
  // Another door's caller may have written anything there.
  return (note || mode === 'gateway') && ERROR_CODE.test(code) ? code : 'tool_error'
}

/** Level 0 is the word of the tool or the caller. */
export function witnessOf(action: Facts): Witness | null {
  if (action.status !== 'executed' && action.status !== 'unknown') return null
  return {
    level: 'L0',
    verdict: action.status === 'executed' ? 'VERIFIED' : 'UNVERIFIABLE',
    method: action.mode === 'caller' ? 'edge_reported' : 'reported',
    detail_digest: null,
  }
}

const WITNESS_VERDICTS = { verified: 'VERIFIED', mismatch: 'MISMATCH', unverifiable: 'UNVERIFIABLE' } as const

/** Level 1 is a read-back from the tool's system. The digest is of the `read_back` in the log's amendment. */
export function readBackWitnessOf({ read_back }: Facts): Witness | null {
  if (!read_back || read_back.verdict === 'pending') return null
  const verdict = WITNESS_VERDICTS[read_back.verdict]
  return { level: 'L1', verdict, method: 'read_back', detail_digest: hashCanonical(read_back) }
}

/** The id of the deed that amends an action's own with its read-back. */
export function amendmentDeedId({ id }: Pick<Facts, 'id'>): string {
  return idFrom('deed', digestBytes(hashCanonical({ read_back: id })))
}
