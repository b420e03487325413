// For a wire that numbers its calls, and on which a person's answer arrives as a new action.
import type { Digest } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import type { RecordBody } from '../core/evidence/record.ts'
import { parseActionId } from '../core/ids.ts'
import type { StatedSignals } from '../core/reduce/signals.ts'
import type { Action } from './action.ts'
import { type Answer, castVote, voteFault } from './approval.ts'
import type { Identity } from './decision.ts'
import { DECLINED } from './denials.ts'
import { headAfter } from './journal/chain.ts'
import { current } from './overdue.ts'
import type { Session } from './session.ts'
import { type Denial, quorumOf, Step } from './step.ts'
import type { Submission } from './submission.ts'
import type { Tenant } from './tenant.ts'

/** What an answer means for the new action that brought it. */
export interface Resolution {
  /** The held action, as it stood once the answer was counted. Absent where the answer fits none. */
  held?: Action
  /** Why the new action does not run. With neither, `held` is approved and has handed over to it. */
  declined?: Denial
  stillHeld?: Denial
}

/** The chain's hash before a decision, and the release, hold or refusal committed with it, or else the decision. */
export interface DecisionLink {
  prev: Digest | null
  position: number
  head: Digest
}

/** Ends an answer that leaves the held action waiting. */
export const STILL_HELD = 'still_held'
/** Stands for the person behind an answer that names nobody. */
const UNNAMED = '(unnamed)'

const HANDED_OVER: Denial = {
  status: 'skipped',
  refusal: { by: 'caller', code: 'answered' },
  reason: 'This call was approved, and went on as the action that brought the answer.',
}

export function checkSeqIsFree({ ports }: Session, seq: number): void {
  if (!ports.store.hasSeq(seq)) return
  throw new EgretError('conflict', 'seq_used', `This session has already used seq ${seq}.`, { param: 'seq' })
}

export function decisionLink({ ports }: Session, { position }: Action): DecisionLink {
  const [commit] = ports.store.commits(position, 1)
  const { prev }: RecordBody = JSON.parse(commit?.bodies[0] ?? '')
  // The action's ending may join this row later, and a replay must give the same link.
  const { next, hash } = headAfter(commit && { ...commit, bodies: commit.bodies.slice(0, 2) })
  return { prev, position: next - 1, head: hash as Digest }
}

/** The action that a call answers, where it was held in this session for the same tool and arguments. */
export function answeredAction(
  session: Session,
  tenant: Tenant,
  { call }: Submission,
  { fingerprint }: Identity,
): Action | undefined {
  const find = (id: string | undefined): Action | undefined => {
    const place = id === undefined ? null : parseActionId(id)
    return place?.locator === session.journal.name.chain ? session.action(place.position) : undefined
  }
  const named = find(call.signals?.resolves_action)
  // A client that needs a second approval names the answer that it was last told STEP_UP of.
  const held = named?.hold ? named : find(named?.resolves)
  return held?.fingerprint === fingerprint ? current(session, tenant, held.position) : undefined
}

/** Counts the answer that a call brings, if any. Only inside a transaction, before the call's own decision. */
export function resolve(
  session: Session,
  tenant: Tenant,
  { call: { signals } }: Submission,
  held: Action | undefined,
  at: number,
): Resolution {
  if (signals?.resolves_action === undefined) return {}
  const answer = answerIn(signals)
  const declined = answer.decision === 'decline' ? DECLINED : undefined
  if (held?.phase.name === 'ended' && held.phase.refusal?.by === 'person') return { held, declined: DECLINED }
  if (!held || (held.phase.name !== 'held' && held.phase.name !== 'approved')) return { declined }

  const step = new Step(held, at)
  const fault = held.phase.name === 'held' ? faultOf(session, held, answer) : undefined
  if (fault !== undefined) return { held, declined, stillHeld: stillHeldFor(fault) }
  if (held.phase.name === 'held') castVote(session, tenant, step, answer)
  else if (declined) step.refuse(declined)
  const counted = step.action
  const isApproved = counted.phase.name === 'approved'
  if (isApproved) {
    step.update({ consultation: undefined })
    step.refuse(HANDED_OVER)
  }
  session.write(tenant, step)
  if (isApproved) return { held: counted }
  return { held: counted, declined, stillHeld: stillHeldFor('The approval was counted, and the call needs another.') }
}

/** Makes a new action the heir of the approved one that it resolves. An answer that lifts nothing is nobody's call. */
export function inherit(step: Step, { held, declined, stillHeld }: Resolution): void {
  if (!held) return
  const isHeir = !declined && !stillHeld
  step.update({ consultation: isHeir ? held.consultation : undefined })
  if (isHeir) step.updatePersonal({ votes: held.personal?.votes })
}

function answerIn({ human_decision, approver = UNNAMED, shown_text_hash: hash }: StatedSignals): Answer {
  const decision = human_decision === 'APPROVE' ? 'approve' : 'decline'
  return { decision, approver, via: 'relay', shown: hash === undefined ? undefined : { hash } }
}

function faultOf(session: Session, held: Action, answer: Answer): string | undefined {
  // Someone unnamed may be any of those who have already approved.
  const mayCountTwice = answer.approver === UNNAMED && held.hold && quorumOf(held.hold.terms) > 1
  if (mayCountTwice && answer.decision === 'approve') return 'This call needs several people, so each must be named.'
  return voteFault(session, held, answer)?.message
}

function stillHeldFor(reason: string): Denial {
  return { status: 'skipped', refusal: { by: 'person', code: STILL_HELD }, reason }
}
