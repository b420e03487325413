// People's answers to a held call, and passing an approval on to the same call made anew.
import { hashCanonical } from '../../core/crypto/hash.ts'
import type { Task } from '../../core/reduce/task-grant.ts'
import type { Action } from '../action/action.ts'
import { DECLINED } from '../action/denials.ts'
import type { ActionEvent } from '../action/events.ts'
import { extend, transition } from '../action/machine.ts'
import { voteFault } from '../action/votes.ts'
import { chargesFor } from '../budgets.ts'
import { keyedId, REJOIN_MS } from '../keys.ts'
import type { Answer } from '../people.ts'
import { principalNames } from '../session/info.ts'
import type { Session } from '../session/session.ts'
import type { PriorApproval, Submission } from '../submission.ts'
import type { Tenant } from '../tenant.ts'
import { judge } from './decision.ts'
import { identify } from './repeats.ts'

/** A request to count an answer to a held action and, once that approves it, to take its approval. */
export interface Redemption extends Pick<Submission, 'call' | 'mode'> {
  answer: Answer
  /** What `ownerOf` gives for the session that the call is to be made in. */
  owner: string
  /** Stands for the new action. Asking again for the same one is a retry; no other can have the approval. */
  to: string
}

export function castVote(session: Session, tenant: Tenant, action: Action, answer: Answer): void {
  const fault = voteFault(action, answer, principalNames(session.opened))
  if (fault) throw fault
  session.apply(tenant, action, voteEvent(session, tenant, action, answer))
}

/** A keyed hash of the session's agent, principal and task. An approval passes only between sessions that share it. */
export function ownerOf({ opened, journal }: Session, tenant: Tenant): string {
  const { task } = (journal.records(0, 1)[0]?.detail ?? {}) as { task?: Task }
  return keyedId(tenant, `approval-owner|${JSON.stringify([opened.agent, opened.personal?.principal?.ref, task?.ref])}`)
}

/** Undefined where `held` is not this call's, or has no approval left to give. */
export function redeem(
  session: Session,
  tenant: Tenant,
  held: Action,
  redemption: Redemption,
): PriorApproval | undefined {
  const { id: action, phase, hold, fingerprint } = held
  const { answer, owner, to } = redemption
  if (!hold || owner !== ownerOf(session, tenant) || fingerprint !== identify(tenant, redemption).fingerprint)
    return undefined
  const declined = answer.decision === 'decline' ? ({ status: 'declined', action } as const) : undefined

  if (phase.name === 'ended') {
    if (phase.refusal?.by === 'person') return { status: 'declined', action, votes: held.personal?.votes }
    // The new action's own key takes over from here, and this time is too short for that key to have lapsed.
    const isRetry = hold.transfer?.to === to && session.ports.clock.now() - phase.at < REJOIN_MS
    return isRetry
      ? { status: 'approved', action, votes: held.personal?.votes, consultation: hold.transfer?.consultation }
      : undefined
  }
  if (phase.name !== 'held' && phase.name !== 'approved') return undefined
  const fault = phase.name === 'held' ? voteFault(held, answer, principalNames(session.opened)) : undefined
  if (fault) return declined ?? { status: 'pending', action, reason: fault.message }

  return session.transaction((at): PriorApproval => {
    let change = transition(held, at)
    if (phase.name === 'held') change = extend(change, voteEvent(session, tenant, held, answer))
    else if (declined) change = extend(change, { type: 'refuse', denial: DECLINED })
    const { phase: counted, personal, consultation } = change.action
    session.write(tenant, counted.name === 'approved' ? extend(change, { type: 'transfer', to }) : change)
    if (counted.name === 'approved') return { status: 'approved', action, votes: personal?.votes, consultation }
    return declined ?? { status: 'pending', action, reason: 'The approval was counted, and the call needs another.' }
  })
}

function voteEvent(session: Session, tenant: Tenant, action: Action, answer: Answer): ActionEvent {
  const { decision, approver, aliases, via, reason, shown } = answer
  const shownTextHash =
    shown && ('hash' in shown ? shown.hash : hashCanonical({ key: tenant.pseudonymSecret, shown_text: shown.text }))
  const remember = decision === 'approve' ? answer.remember : undefined
  const vote = { decision, approver, aliases, reason, shownTextHash, remember }
  const event = { type: 'vote', vote, via, principal: principalNames(session.opened) } as const
  // Budgets may have changed while the policy held the call. One that the authority held has been charged already.
  const { call } = decision === 'approve' && action.hold?.by === 'policy' ? session.payload(tenant, action) : {}
  if (!call) return event
  const { inputs, decision: judged } = judge(session, tenant, call, session.journal.now())
  return { ...event, charges: chargesFor(tenant, session.opened, inputs, judged.classification) }
}
