// What a reader is told of an approval beyond its votes: every reason, who is still needed, and erased answers.
import type { RecordBody } from '../../core/evidence/record.ts'
import type { ApprovalView } from '../../core/wire/action.ts'
import type { Action } from '../action/action.ts'
import { approvalsFor, partOf } from '../action/votes.ts'
import type { Actor } from '../people.ts'
import { principalNames } from '../session/info.ts'
import type { Session } from '../session/session.ts'

/** Erasure removes an action's votes, and leaves the records of them. */
function erasedVotes({ journal }: Session, { id, position, last }: Action): ApprovalView['votes'] {
  const votes: ApprovalView['votes'] = []
  for (let from = position; from <= last.position; ) {
    const records = journal.records(from, last.position + 1)
    for (const { body } of records.filter(({ body }) => body.includes(id))) {
      const record: RecordBody = JSON.parse(body)
      if (record.type === 'answer' && record.action === id)
        votes.push({ decision: record.decision, at: record.at, erased: true })
    }
    from = (records.at(-1)?.position ?? last.position) + 1
  }
  return votes
}

export function approvalShown(session: Session, action: Action, approval: ApprovalView, actor: Actor): ApprovalView {
  const { hold, personal, phase } = action
  if (!hold) return approval
  const { requirements, reasons } = hold.terms
  const shown = { ...approval, reasons, votes: personal ? approval.votes : erasedVotes(session, action) }
  if (phase.name !== 'held' || actor.role === 'agent') return shown
  const [votes, principal] = [personal?.votes ?? [], principalNames(session.opened)]
  const voter = { approver: actor.name, aliases: actor.aliases }
  return {
    ...shown,
    requirements: requirements.map((one) => ({
      approvers: one.approvers,
      quorum: one.quorum,
      approvals: approvalsFor(one, votes, principal),
    })),
    you: actor.role === 'approver' ? partOf(hold.terms, votes, principal, voter) : undefined,
  }
}
