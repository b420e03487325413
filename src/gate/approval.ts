// People's answers to a held call.
import { type Digest, hashCanonical } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import type { AnswerEntry } from '../core/evidence/record.ts'
import type { ApprovalTerms } from '../core/policy/advice.ts'
import { type Action, statusOf } from './action.ts'
import { chargesFor } from './budgets.ts'
import { judge } from './decision.ts'
import { DECLINED } from './denials.ts'
import { personKey } from './locator.ts'
import type { Session } from './session.ts'
import type { Step } from './step.ts'
import type { Tenant } from './tenant.ts'

export interface Answer {
  decision: AnswerEntry['decision']
  approver: string
  via: AnswerEntry['via']
  reason?: string
  /** The text that the person saw, or a digest of it that the caller keyed for itself. */
  shown?: { text: string } | { hash: Digest }
  /** The arguments that the person saw. Where given, the vote counts only if they are the held ones. */
  argsHash?: Digest
}

type Requirement = ApprovalTerms['requirements'][number]

export function isNamedApprover({ hold }: Action, name: string): boolean {
  return hold?.terms.requirements.some((requirement) => names(requirement, name)) ?? false
}

/** Why this person cannot answer this action now, if they cannot. */
export function voteFault(
  session: Session,
  action: Action,
  { approver, decision, argsHash }: Answer,
): EgretError | undefined {
  const { hold, personal, phase } = action
  if (phase.name !== 'held' || !hold) return notPending(action)
  if (argsHash !== undefined && argsHash !== personal?.argsHash) {
    const message = 'These are not the arguments of the held call.'
    return new EgretError('unprocessable', 'arguments_changed', message, { param: 'args_hash' })
  }
  if (!isNamedApprover(action, approver)) {
    return new EgretError('permission', 'not_an_approver', 'The rule that held this call does not name this approver.')
  }
  // Anyone who may be asked may say no, even after saying yes: refusing gains them nothing.
  if (decision === 'decline') return undefined
  if (!hold.terms.requirements.some((requirement) => counts(session, requirement, approver))) {
    return new EgretError('permission', 'own_call', 'A call cannot be approved by the person it is made for.')
  }
  if (personal?.votes?.some((vote) => personKey(vote.approver) === personKey(approver))) {
    return new EgretError('conflict', 'already_answered', 'This person has already approved this call.')
  }
  return undefined
}

/** Records a vote that `voteFault` has passed, and ends or approves the action where the vote decides it. */
export function castVote(session: Session, tenant: Tenant, step: Step, answer: Answer): void {
  const { id, hold, personal, definition } = step.action
  const { decision, approver, via, reason, shown } = answer
  const shownTextHash =
    shown && ('hash' in shown ? shown.hash : hashCanonical({ key: tenant.pseudonymSecret, shown_text: shown.text }))
  step.record(
    { type: 'answer', action: id, decision, via, shown_text: shown !== undefined },
    { approver, reason, args_hash: personal?.argsHash, definition, shown_text_hash: shownTextHash },
  )
  const votes = [...(personal?.votes ?? []), { decision, approver, at: step.at, reason, shownTextHash }]
  step.updatePersonal({ votes })
  const isMet = (requirement: Requirement): boolean =>
    votes.filter((vote) => counts(session, requirement, vote.approver)).length >= requirement.quorum
  if (decision === 'decline') step.refuse(DECLINED)
  else if (hold?.terms.requirements.every(isMet)) approve(session, tenant, step)
}

/** Budgets may have changed while the policy held the call. One that the authority held has been charged already. */
function approve(session: Session, tenant: Tenant, step: Step): void {
  const { call } = step.action.hold?.by === 'policy' ? session.payload(tenant, step.action) : {}
  if (call) {
    const { inputs, decision } = judge(session, tenant, call, step.at)
    step.update({ charges: chargesFor(tenant, session.opened, inputs, decision.classification) })
  }
  step.approve()
}

export function notPending(action: Action): EgretError {
  return new EgretError(
    'conflict',
    'not_pending',
    `This action is not waiting for approval: it is ${statusOf(action)}.`,
  )
}

function names({ approvers }: Requirement, name: string): boolean {
  return approvers === undefined || approvers.some((approver) => personKey(approver) === personKey(name))
}

function counts(session: Session, requirement: Requirement, name: string): boolean {
  const principal = session.opened.personal?.principal?.ref
  const isOwnCall = principal !== undefined && personKey(principal) === personKey(name)
  return names(requirement, name) && (requirement.allowPrincipal || !isOwnCall)
}
