// What a remote authority is told afterwards. A filing travels through the queue, so it holds only ids, times and
// closed vocabularies; the session adds the rest when the filing's turn comes.
import type { Digest } from '../core/crypto/hash.ts'
import type { Outcome } from '../core/evidence/record.ts'
import { parseActionId } from '../core/ids.ts'
import { asksForPerson, permits, type RemoteAction, type Statement } from './authority.ts'
import type { Session } from './session.ts'
import type { Step } from './step.ts'
import type { Tenant } from './tenant.ts'

/** The destination of filings. */
export const AUTHORITY = 'authority'

/** `at` is when the thing happened, however late it is delivered. */
export type Filing = {
  v: 1
  at: number
} /** `record` is the position of the record whose detail has the result's digest and the error's code. */ & (
  | { kind: 'statement'; of: RemoteAction; outcome: Outcome; errorCode?: string; record?: number }
  /** A call that was stopped before the authority had decided it. */
  | { kind: 'unattempted'; action: string; errorCode: string; record: number }
  /** A person's no to the authority's STEP_UP. */
  | { kind: 'declined'; action: string; of: RemoteAction }
  | { kind: 'close' }
)

/** What is left to send for a filing. Null where nothing is. */
export type Errand = { statement: Statement } | { close: string } | null

/** `answers` counts the votes that have been sent, this question's included. */
export function questionId(action: string, answers: number): string {
  return answers === 0 ? action : `${action}.${answers}`
}

export function escalation({ action, decision }: RemoteAction, at: number): Filing {
  return { v: 1, at, kind: 'statement', of: { action, decision }, outcome: 'ESCALATED' }
}

/** `last` is the position of the step's last record, which is the one that ends or amends an action. */
export function stepFilings(step: Step, last: number): Filing[] {
  const closing = closingFiling(step, last)
  return closing ? [...step.filings, closing] : step.filings
}

function closingFiling({ action, drafts, at }: Step, record: number): Filing | undefined {
  const entry = drafts.at(-1)?.entry
  if (!action.consultation || (entry?.type !== 'outcome' && entry?.type !== 'amendment')) return undefined
  const { ruling } = action.consultation
  const refusal = entry.type === 'outcome' && action.releasedAt === undefined ? entry.refusal : undefined
  if (!ruling) return refusal && { v: 1, at, kind: 'unattempted', action: action.id, errorCode: refusal.code, record }

  const of = { action: ruling.action, decision: ruling.decision }
  const stated = { v: 1, at, kind: 'statement', of } as const
  if (!refusal) return { ...stated, outcome: entry.outcome, record }
  if (asksForPerson(ruling)) {
    if (refusal.by === 'person') return { v: 1, at, kind: 'declined', action: action.id, of }
    return { ...stated, outcome: entry.outcome === 'SKIPPED' ? 'SKIPPED' : 'NOT_ATTEMPTED', errorCode: refusal.code }
  }
  if (permits(ruling)) return { ...stated, outcome: 'NOT_ATTEMPTED', errorCode: refusal.code }
  return { ...stated, outcome: 'BLOCKED', errorCode: `heron_${ruling.verdict.toLowerCase()}` }
}

/** Submits the action that a filing needs, where the authority does not have it yet. Safe to repeat. */
export async function prepareFiling(session: Session, tenant: Tenant, filing: Filing): Promise<Errand> {
  const { remote } = session
  const { at } = filing
  if (filing.kind === 'close') return remote.id === undefined ? null : { close: remote.id }
  if (filing.kind === 'statement') {
    const { of, outcome, errorCode, record } = filing
    const { result_hash, error_code } = record === undefined ? {} : accountAt(session, record)
    return { statement: { ...of, outcome, resultHash: result_hash, errorCode: errorCode ?? error_code, at } }
  }

  const position = parseActionId(filing.action)?.position ?? 0
  const recorded = remote.recordedCall(position)
  const call = recorded && { ...recorded, kept: recorded.kept ?? {} }
  if (filing.kind === 'unattempted') {
    if (!call) return null
    const { action, decision } = await remote.ask(tenant, { id: questionId(filing.action, 0), call }, 'filing')
    // A caller that stopped the call itself has its own word for why.
    const errorCode = accountAt(session, filing.record).error_code ?? filing.errorCode
    return { statement: { action, decision, outcome: 'NOT_ATTEMPTED', errorCode, at } }
  }

  const skipped = { outcome: 'SKIPPED', errorCode: 'declined', at } as const
  const votes = session.action(position)?.personal?.votes ?? []
  const vote = votes.at(-1)
  if (!call || vote?.decision !== 'decline') return { statement: { ...filing.of, ...skipped } }
  const asked = { id: questionId(filing.action, votes.length), call, answer: { to: filing.of.action, vote } }
  const { action, decision } = await remote.ask(tenant, asked, 'filing')
  return { statement: { action, decision, ...skipped } }
}

/** Empty once the record's detail is erased. */
function accountAt({ journal }: Session, record: number): { result_hash?: Digest; error_code?: string } {
  return (journal.records(record, record + 1)[0]?.detail ?? {}) as { result_hash?: Digest; error_code?: string }
}
