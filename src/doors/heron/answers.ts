// On this wire a person's answer arrives as a new action, which names the held one. The door counts the answer at the
// held action, and hands its approval to the new one.
import { EgretError } from '../../core/errors.ts'
import { parseActionId } from '../../core/ids.ts'
import type { StatedSignals } from '../../core/reduce/signals.ts'
import type { Answer } from '../../gate/people.ts'
import type { PriorApproval, Submission } from '../../gate/submission.ts'
import { reachAction, reachSession, type Visit } from '../reach.ts'

/** Stands for the person behind an answer that names nobody. */
const UNNAMED = '(unnamed)'

/** What the answer in a call's signals means for it. Undefined where it has none, or approves nothing that is held. */
export async function approvalFor(visit: Visit, submission: Submission): Promise<PriorApproval | undefined> {
  const { call, mode, session, keys } = submission
  if (call.signals?.resolves_action === undefined) return undefined
  const answer = answerIn(call.signals)
  const { gate, actor } = reachSession(visit, session)
  const owner = await gate.owner(actor)
  if (owner === null) return undefined
  const to = visit.tenant.mac(`heron-answer|${JSON.stringify([session.id, keys[0]?.id])}`).slice(0, 32)
  const redeem = async (id: string | undefined): Promise<{ approval?: PriorApproval; heldAction?: string }> => {
    if (id === undefined || parseActionId(id) === null) return {}
    const held = reachAction(visit, id)
    return held.gate.redeem(held.actor, held.position, { call, mode, answer, owner, to }).catch((error: unknown) => {
      if (error instanceof EgretError && error.type === 'not_found') return {}
      throw error
    })
  }
  const named = await redeem(call.signals.resolves_action)
  // A client that needs a second approval names the answer that it was last told STEP_UP of.
  const { approval } = named.heldAction === undefined ? named : await redeem(named.heldAction)
  return approval ?? (answer.decision === 'decline' ? { status: 'declined' } : undefined)
}

function answerIn({ human_decision, approver, shown_text_hash: hash }: StatedSignals): Answer {
  return {
    decision: human_decision === 'APPROVE' ? 'approve' : 'decline',
    approver: approver ?? UNNAMED,
    isAnonymous: approver === undefined,
    via: 'relay',
    shown: hash === undefined ? undefined : { hash },
  }
}
