// Caller mode: claiming an approved call, and reporting what became of one.
import type { Digest } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import type { FinalStatus, Outcome } from '../core/evidence/record.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { Action } from './action.ts'
import { proceed } from './clearance.ts'
import { current } from './overdue.ts'
import { keepResult } from './run.ts'
import type { Session } from './session.ts'
import type { Tenant } from './tenant.ts'

export interface Report {
  outcome: Outcome
  result?: unknown
  resultHash?: Digest
  errorCode?: string
  errorMessage?: string
  /** When the caller says that the tool ended, which may be long before its report arrives. */
  executedAt?: string
  /** Where the caller signed its report: whether the door found the signature good, and the statement itself. */
  signed?: { valid: boolean; statement: JsonObject }
  /** For a wire with no amendments: the report must end a released call, and `note` joins the action's. */
  final?: { note: JsonObject }
}

const MAX_AMENDMENTS = 16

/** ESCALATED is absent: it says that the caller has gone to ask someone, which ends nothing. */
const ENDS_AS: Partial<Record<Outcome, FinalStatus>> = {
  EXECUTED: 'executed',
  FAILED: 'failed',
  ABANDONED: 'unknown',
  BLOCKED: 'skipped',
  SKIPPED: 'skipped',
  NOT_ATTEMPTED: 'skipped',
}

/** Releases an approved call to the first claim. Claims that come meanwhile wait, and find it taken. */
export async function claimApproved(session: Session, tenant: Tenant, position: number, claim: string): Promise<void> {
  while (session.tasks.has(position)) await session.tasks.get(position)
  const action = current(session, tenant, position)
  const { call } = action.phase.name === 'approved' ? session.payload(tenant, action) : {}
  if (!call) return
  proceed(session, tenant, action, { call, claim })
  await session.tasks.get(position)
}

export function recordReport(session: Session, tenant: Tenant, action: Action, report: Report): Action {
  checkReportable(action)
  const { outcome, errorCode, signed, final } = report
  if (final && action.phase.name !== 'released') {
    throw new EgretError('conflict', 'not_awaiting_result', 'This call has not been authorized, or has already ended.')
  }
  return session.change(tenant, action, (step) => {
    const { phase } = action
    if (final) step.updatePersonal({ note: { ...action.personal?.note, ...final.note } })
    const status = ENDS_AS[outcome]
    const waits = phase.name === 'held' || phase.name === 'approved'
    const resultHash = keepResult(tenant, step, report.result, report.errorMessage)
    // A waiting call's payload is its arguments, which a claim to have run it must not replace.
    if (waits) step.payload = undefined
    if (resultHash && report.resultHash && resultHash !== report.resultHash) {
      const message = 'result_hash is not the digest of result.'
      throw new EgretError('invalid_request', 'result_hash_mismatch', message, { param: 'result_hash' })
    }
    const detail = { statement: signed?.statement, executed_at: report.executedAt }
    const account = { resultHash: resultHash ?? report.resultHash, errorCode, detail }
    if (isRepeat(action, outcome, account.resultHash)) return
    if (status && (phase.name === 'released' || (waits && status === 'skipped'))) {
      const refusal = status === 'skipped' ? ({ by: 'caller', code: outcome.toLowerCase() } as const) : undefined
      step.end({ status, outcome, refusal }, { source: 'caller', signature_valid: signed?.valid }, account)
    } else if ((action.amendments?.length ?? 0) < MAX_AMENDMENTS) {
      step.amend({ outcome, signature_valid: signed?.valid }, account)
    } else {
      throw new EgretError('conflict', 'too_many_amendments', `An action takes at most ${MAX_AMENDMENTS} amendments.`)
    }
  })
}

function checkReportable({ mode, phase }: Action): void {
  if (mode === 'caller' || (phase.name === 'ended' && phase.status === 'unknown')) return
  const message = 'The gateway runs this call and records its outcome. Only one that ended `unknown` can be reconciled.'
  throw new EgretError('conflict', 'not_caller_mode', message)
}

/** Whether the caller has said this already, as it has when it retries. */
function isRepeat({ phase, amendments = [], personal }: Action, outcome: Outcome, resultHash?: Digest): boolean {
  if (outcome === 'ESCALATED') return amendments.some((amendment) => amendment.outcome === outcome)
  if (phase.name === 'released') return false
  const ownEnding = phase.name === 'ended' && phase.source === 'caller' ? phase.outcome : undefined
  const newest = amendments.findLast((amendment) => amendment.outcome !== 'ESCALATED')?.outcome ?? ownEnding
  return newest === outcome && (!personal || personal.resultHash === resultHash)
}
