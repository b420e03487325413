// Who may answer a held call, and when the answers are enough.
import { EgretError } from '../../core/errors.ts'
import type { ApprovalRequirement, ApprovalTerms } from '../../core/policy/advice.ts'
import type { ApprovalView } from '../../core/wire/action.ts'
import { personKey } from '../locator.ts'
import { type Answer, namesOf, type Vote } from '../people.ts'
import { type Action, cannotRemember, notPending, rememberableTargets } from './action.ts'

type Voter = Pick<Vote, 'approver' | 'aliases'>

/**
 * How many people must approve. One person counts for each rule that names them, so a rule adds those whom the earlier
 * rules' approvers cannot supply. That is exact for two rules, and never too high for more.
 */
export function quorumOf({ requirements }: ApprovalTerms): number {
  const largestFirst = requirements.toSorted((a, b) => b.quorum - a.quorum)
  const earlier = new Set<string>()
  let people = 0
  for (const { approvers, quorum } of largestFirst) {
    if (!approvers) continue
    const names = approvers.map(personKey)
    people += Math.max(0, quorum - names.filter((name) => earlier.has(name)).length)
    for (const name of names) earlier.add(name)
  }
  return Math.max(people, largestFirst[0]?.quorum ?? 1)
}

export function isNamedApprover({ hold }: Action, name: string): boolean {
  return hold?.terms.requirements.some((requirement) => isNamed(requirement, name)) ?? false
}

/** `principal` has every name of the person that the call is made for. */
export function isApproved({ requirements }: ApprovalTerms, votes: Vote[], principal: string[]): boolean {
  return requirements.every((requirement) => approvalsFor(requirement, votes, principal) >= requirement.quorum)
}

export function approvalsFor(requirement: ApprovalRequirement, votes: Vote[], principal: string[]): number {
  return votes.filter((vote) => !vote.isErased && counts(requirement, vote, principal)).length
}

/** Whether a held call waits for this person's approval, or why it does not. */
export function partOf(
  { requirements }: ApprovalTerms,
  votes: Vote[],
  principal: string[],
  voter: Voter,
): ApprovalView['you'] {
  if (votes.some((vote) => isSamePerson(namesOf(vote), namesOf(voter)))) return 'approved'
  const theirs = requirements.filter((requirement) => counts(requirement, voter, principal))
  if (theirs.length === 0 && isSamePerson(principal, namesOf(voter))) return 'own_call'
  return theirs.some((one) => approvalsFor(one, votes, principal) < one.quorum) ? 'needed' : 'not_needed'
}

/** Why this person cannot answer this action now, if they cannot. */
export function voteFault(action: Action, answer: Answer, principal: string[]): EgretError | undefined {
  const { hold, personal, phase } = action
  if (phase.name !== 'held' || !hold) return notPending(action)
  if (answer.argsHash !== undefined && answer.argsHash !== personal?.argsHash) {
    const message = 'These are not the arguments of the held call.'
    return new EgretError('unprocessable', 'arguments_changed', message, { param: 'args_hash' })
  }
  if (answer.isAnonymous && answer.decision === 'approve' && hold.terms.requirements.some(({ quorum }) => quorum > 1)) {
    return new EgretError('permission', 'approver_required', 'This call needs several people, so each must be named.')
  }
  if (!isNamedApprover(action, answer.approver)) {
    return new EgretError('permission', 'not_an_approver', 'The rule that held this call does not name this approver.')
  }
  // Anyone who may be asked may say no, even after saying yes: refusing gains them nothing.
  if (answer.decision === 'decline') return undefined
  if (!hold.terms.requirements.some((requirement) => counts(requirement, answer, principal))) {
    return new EgretError('permission', 'own_call', 'A call cannot be approved by the person it is made for.')
  }
  if (answer.remember && !rememberableTargets(action)) return cannotRemember('remember')
  if (personal?.votes?.some((vote) => isSamePerson(namesOf(vote), namesOf(answer)))) {
    return new EgretError('conflict', 'already_answered', 'This person has already approved this call.')
  }
  return undefined
}

function isSamePerson(names: string[], others: string[]): boolean {
  const known = new Set(names.map(personKey))
  return others.some((name) => known.has(personKey(name)))
}

function isNamed({ approvers }: ApprovalRequirement, name: string): boolean {
  return approvers === undefined || isSamePerson(approvers, [name])
}

function counts(requirement: ApprovalRequirement, voter: Voter, principal: string[]): boolean {
  const isOwnCall = isSamePerson(principal, namesOf(voter))
  return isNamed(requirement, voter.approver) && (requirement.allowPrincipal || !isOwnCall)
}
