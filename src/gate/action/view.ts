// An action as the API shows it.
import { isoTime } from '../../core/duration.ts'
import { RAN, rulingOf } from '../../core/evidence/ruling.ts'
import type { ActionSummary, ActionView, ApprovalView } from '../../core/wire/action.ts'
import { type Action, outcomeAfter, rememberableTargets, statusOf } from './action.ts'
import { quorumOf } from './votes.ts'

const EFFECT_CONFIRMED =
  "The call's answer was lost, and a read-back has confirmed that it took effect. Do not repeat it."
const EFFECT_NOT_FOUND =
  "A read-back did not find the effect that this call should have had. Check the tool's own system before repeating it."

export function summaryOf(action: Action, agent: string): ActionSummary {
  const { id, tool, phase, hold, releasedAt, amendments, remembered } = action
  const status = statusOf(action)
  const refusal = phase.name === 'ended' ? phase.refusal : undefined
  const ruling = rulingOf(action, { status, refusal, heldBy: hold?.by, isRemembered: remembered !== undefined })
  const summary: ActionSummary = { id, status, ...ruling, tool, agent, created_at: isoTime(action.createdAt) }
  const ranAnyway = releasedAt === undefined && amendments?.some(({ outcome }) => RAN.includes(outcome))
  return ranAnyway ? { ...summary, executed_against_verdict: true } : summary
}

export function refusalOf({ phase }: Action): ActionView['refusal'] {
  if (phase.name !== 'ended' || !phase.refusal) return undefined
  const { resetsAt, connectUrl, ...refusal } = phase.refusal
  return { ...refusal, resets_at: optionalTime(resetsAt), connect_url: connectUrl }
}

export function approvalOf(action: Action, withNames: boolean): ApprovalView | undefined {
  const { hold, personal } = action
  if (!hold) return undefined
  return {
    status: approvalStatus(action),
    quorum: quorumOf(hold.terms),
    expires_at: isoTime(hold.expiresAt),
    url: hold.url,
    can_remember: rememberableTargets(action) !== undefined,
    votes: (personal?.votes ?? []).map(({ decision, at, approver, reason, isErased }) => ({
      decision,
      at: isoTime(at),
      approver: withNames && !isErased ? approver : undefined,
      reason,
      erased: isErased,
    })),
  }
}

/** All that is not raw data or a signature. */
export function factsOf(action: Action, agent: string, withNames: boolean): Omit<ActionView, 'receipt'> {
  const { phase } = action
  const ending = phase.name === 'ended' ? phase : undefined
  return {
    ...summaryOf(action, agent),
    reason: reasonOf(action),
    classification: action.classification,
    called_as: action.calledAs,
    call_id: action.personal?.callId,
    mode: action.mode,
    origin: action.origin,
    released_at: optionalTime(action.releasedAt),
    ended_at: optionalTime(ending?.at),
    deadline: phase.name === 'released' ? isoTime(phase.deadline) : undefined,
    refusal: refusalOf(action),
    transform: action.transform,
    narrows: action.narrows,
    pending: action.pending,
    approval: approvalOf(action, withNames),
    remembered: action.remembered && [...new Set(action.remembered.map(({ approval }) => approval))],
    outcome: ending?.outcome,
    amendments: amendmentsOf(action),
    read_back: readBackOf(action),
  }
}

export function readBackOf({ readBack }: Action): ActionView['read_back'] {
  if (readBack?.dueAt === undefined) return readBack?.report
  return { verdict: 'pending', tool: readBack.tool, attempts: readBack.attempts }
}

function amendmentsOf(action: Action): ActionView['amendments'] {
  const { report, reportedAt = 0 } = action.readBack ?? {}
  const read = report && { outcome: outcomeAfter(action, report), at: reportedAt, read_back: report.verdict }
  const all = read ? [...(action.amendments ?? []), read].sort((a, b) => a.at - b.at) : action.amendments
  return all?.map((amendment) => ({ ...amendment, at: isoTime(amendment.at) }))
}

/** A decline's own words are quoted and marked as the approver's, so that a model does not take them for the gateway's. */
function reasonOf({ phase, personal, reason, readBack }: Action): string {
  if (phase.name !== 'ended') return reason
  if (readBack?.report?.verdict === 'mismatch') return EFFECT_NOT_FOUND
  if (readBack?.report?.verdict === 'verified' && phase.status === 'unknown') return EFFECT_CONFIRMED
  const words =
    phase.refusal?.by === 'person' && personal?.votes?.find(({ decision }) => decision === 'decline')?.reason?.trim()
  return `${phase.reason ?? reason}${words ? ` The approver wrote: ${JSON.stringify(words)}` : ''}`
}

function approvalStatus({ hold, phase }: Action): ApprovalView['status'] {
  if (hold?.approvedAt !== undefined) return 'approved'
  if (phase.name !== 'ended') return 'pending'
  if (phase.refusal?.by === 'person') return 'declined'
  return phase.status === 'expired' ? 'expired' : 'cancelled'
}

function optionalTime(at: number | undefined): string | undefined {
  return at === undefined ? undefined : isoTime(at)
}
