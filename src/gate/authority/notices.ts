// What a remote authority is told afterwards. A notice travels through the queue, so it holds only ids, times and
// closed vocabularies; the session adds the rest when the notice's turn comes.
import type { Outcome } from '../../core/evidence/record.ts'
import type { Transition } from '../action/events.ts'
import { asksForPerson, permits, type RemoteAction, type Statement } from './port.ts'

/** The destination of these notices. */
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

/** `last` is the position of the transition's last record, which is the one that ends or amends an action. */
export function authorityNotices(change: Transition, last: number): AuthorityNotice[] {
  const notices = change.escalations.map(
    ({ action, decision }): AuthorityNotice => ({
      v: 1,
      at: change.at,
      kind: 'statement',
      of: { action, decision },
      outcome: 'ESCALATED',
    }),
  )
  const closing = closingNotice(change, last)
  return closing ? [...notices, closing] : notices
}

function closingNotice({ action, records, at }: Transition, record: number): AuthorityNotice | undefined {
  const entry = records.at(-1)?.entry
  if (!action.consultation || (entry?.type !== 'outcome' && entry?.type !== 'amendment')) return undefined
  // A read-back is news to the authority only where it changes the outcome that was stated.
  const isReadBack = entry.type === 'amendment' && entry.read_back !== undefined
  if (isReadBack && action.phase.name === 'ended' && action.phase.outcome === entry.outcome) return undefined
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
