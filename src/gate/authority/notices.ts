// What a remote authority is told afterwards. A notice travels through the queue, so it holds only ids, times and
// closed vocabularies; the session adds the rest when the notice's turn comes.
import type { Digest } from '../../core/crypto/hash.ts'
import type { Outcome } from '../../core/evidence/record.ts'
import { parseActionId } from '../../core/ids.ts'
import type { Session } from '../session.ts'
import type { Step } from '../step.ts'
import type { Tenant } from '../tenant.ts'
import { asksForPerson, permits, type RemoteAction, type Statement } from './port.ts'

/** The destination of authorityNotices. */
export const AUTHORITY = 'authority'

/** `at` is when the thing happened, however late it is delivered. */
export type AuthorityNotice = {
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

/** What is left to send for a notice. Null where nothing is. */
export type AuthorityRequest = { statement: Statement } | { close: string } | null

/** `answers` counts the votes that have been sent, this question's included. */
export function questionId(action: string, answers: number): string {
  return answers === 0 ? action : `${action}.${answers}`
}

export function escalation({ action, decision }: RemoteAction, at: number): AuthorityNotice {
  return { v: 1, at, kind: 'statement', of: { action, decision }, outcome: 'ESCALATED' }
}

/** `last` is the position of the step's last record, which is the one that ends or amends an action. */
export function stepAuthorityNotices(step: Step, last: number): AuthorityNotice[] {
  const closing = closingNotice(step, last)
  return closing ? [...step.authorityNotices, closing] : step.authorityNotices
}

function closingNotice({ action, drafts, at }: Step, record: number): AuthorityNotice | undefined {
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

/** Submits the action that a notice needs, where the authority does not have it yet. Safe to repeat. */
export async function prepareNotice(
  session: Session,
  tenant: Tenant,
  notice: AuthorityNotice,
): Promise<AuthorityRequest> {
  const { remote } = session
  const { at } = notice
  if (notice.kind === 'close') return remote.id === undefined ? null : { close: remote.id }
  if (notice.kind === 'statement') {
    const { of, outcome, errorCode, record } = notice
    const { result_hash, error_code } = record === undefined ? {} : accountAt(session, record)
    return { statement: { ...of, outcome, resultHash: result_hash, errorCode: errorCode ?? error_code, at } }
  }

  const position = parseActionId(notice.action)?.position ?? 0
  const recorded = remote.recordedCall(position)
  const call = recorded && { ...recorded, kept: recorded.kept ?? {} }
  if (notice.kind === 'unattempted') {
    if (!call) return null
    const { action, decision } = await remote.ask(tenant, { id: questionId(notice.action, 0), call }, 'reporting')
    // A caller that stopped the call itself has its own word for why.
    const errorCode = accountAt(session, notice.record).error_code ?? notice.errorCode
    return { statement: { action, decision, outcome: 'NOT_ATTEMPTED', errorCode, at } }
  }

  const skipped = { outcome: 'SKIPPED', errorCode: 'declined', at } as const
  const votes = session.action(position)?.personal?.votes ?? []
  const vote = votes.at(-1)
  if (!call || vote?.decision !== 'decline') return { statement: { ...notice.of, ...skipped } }
  const asked = { id: questionId(notice.action, votes.length), call, answer: { to: notice.of.action, vote } }
  const { action, decision } = await remote.ask(tenant, asked, 'reporting')
  return { statement: { action, decision, ...skipped } }
}

/** Empty once the record's detail is erased. */
function accountAt({ journal }: Session, record: number): { result_hash?: Digest; error_code?: string } {
  return (journal.records(record, record + 1)[0]?.detail ?? {}) as { result_hash?: Digest; error_code?: string }
}
