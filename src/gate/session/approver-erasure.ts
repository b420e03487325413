// Takes one approver out of a session, and leaves the rest of it: their answers stay in the log, with no name.
import type { RecordBody, RecordDetail } from '../../core/evidence/record.ts'
import { parseActionId } from '../../core/ids.ts'
import { rewriteDetails } from '../journal/erasure.ts'
import { approverKey } from '../locator.ts'
import { namesOf, type Vote } from '../people.ts'
import type { Tenant } from '../tenant.ts'
import type { Session } from './session.ts'

/** The keyed hash of everyone who has answered in the session, by its records. */
export function approversIn(session: Session, tenant: Tenant): string[] {
  const names = new Set<string>()
  rewriteDetails(session.ports.store, session.journal.head.next, (detail) => {
    if (typeof detail.approver === 'string') names.add(detail.approver)
    return detail
  })
  return Array.from(names, (name) => approverKey(tenant, name))
}

/** Says whether the session named them. Only inside a transaction. */
export function eraseApprover(session: Session, tenant: Tenant, key: string): boolean {
  const { store } = session.ports
  /** A vote that is found by an alias leads to the name in its record. */
  const found = new Set<string>()
  const isTheirs = (name: string): boolean => found.has(name) || approverKey(tenant, name) === key

  const eraseVote = (vote: Vote): Vote => {
    if (!namesOf(vote).some(isTheirs)) return vote
    found.add(vote.approver)
    return { decision: vote.decision, at: vote.at, approver: '', isErased: true }
  }
  const eraseVotes = (id: string): void => {
    const action = store.action(parseActionId(id)?.position ?? -1)
    const before = action?.personal?.votes
    const votes = before?.map(eraseVote)
    if (!action?.personal || !votes?.some((vote, index) => vote !== before?.[index])) return
    store.writeAction({ action: { ...action, personal: { ...action.personal, votes } } })
  }
  const rewrite = (detail: RecordDetail, body: string): RecordDetail | null => {
    const record: RecordBody = JSON.parse(body)
    if (record.type === 'answer' || (record.type === 'decision' && record.resolves)) eraseVotes(record.action)
    if (typeof detail.approver !== 'string' || !isTheirs(detail.approver)) return detail
    // An action is read back with the help of its decision's detail, which without its salt is shown as erased.
    return record.type === 'decision' ? { ...detail, approver: undefined, salt: '' } : null
  }
  const hasChanged = rewriteDetails(store, session.journal.head.next, rewrite)
  session.unloadActions()
  return hasChanged || found.size > 0
}
