// An action as a door is given it: what the actor's role may see, and a receipt.

import { type Digest, hashText } from '../../core/crypto/hash.ts'
import { signReceipt } from '../../core/evidence/receipt.ts'
import type { RecordBody, Role } from '../../core/evidence/record.ts'
import type { JsonObject } from '../../core/json/value.ts'
import type { ApprovalTerms } from '../../core/policy/advice.ts'
import type { ActionView } from '../../core/wire/action.ts'
import type { Action } from '../action/action.ts'
import { factsOf } from '../action/view.ts'
import { isNamedApprover } from '../action/votes.ts'
import { headAfter } from '../journal/chain.ts'
import type { Actor } from '../people.ts'
import type { Session } from '../session/session.ts'
import type { Tenant } from '../tenant.ts'
import { approvalShown } from './approval-shown.ts'
import { anchorsOf } from './held-anchors.ts'
import { keptCallOf } from './kept-call.ts'
import { masksOf } from './masking.ts'

/** The chain's hash before a decision, and the release, hold or refusal committed with it, or else the decision. */
export interface DecisionLink {
  prev: Digest | null
  position: number
  head: Digest
}

export interface Shown {
  action: ActionView
  /** The hash of the policy that decided it. */
  policy: string
  metadata?: JsonObject
  /** The submission found its action already made. */
  replayed?: true
  /** For a submission that asked for it. */
  link?: DecisionLink
}

/** An action with no raw data and no receipt. What was erased is absent. */
export interface ActionFacts extends Pick<Shown, 'policy' | 'metadata'> {
  action: Omit<ActionView, 'receipt'>
  intentHash?: Digest
  /** Who may answer it, where it was held. */
  terms?: ApprovalTerms
}

const CALLERS: readonly Role[] = ['agent', 'platform']

/** `claim` is the actor's own. Only the one that won is told `authorized`. */
export async function show(
  session: Session,
  tenant: Tenant,
  action: Action,
  actor: Actor,
  claim?: string,
): Promise<Shown> {
  const { agent, personal: sessionPersonal, chain } = session.opened
  const { phase, personal } = action
  const view = factsOf(action, agent, actor.role !== 'agent')
  view.session = sessionPersonal?.id
  view.approval &&= approvalShown(session, action, view.approval, actor)
  if (phase.name === 'released' && claim !== undefined && phase.claim === hashText(claim)) view.status = 'authorized'
  if (phase.name === 'released' && action.mode === 'caller') view.masks = masksOf(tenant, action)
  if (phase.name === 'ended' && CALLERS.includes(actor.role)) {
    const { result, errorMessage, responseHeaders, redacted, suggestedArgs } = session.payload(tenant, action)
    view.result = result
    view.result_hash = personal?.resultHash
    view.response_headers = responseHeaders
    view.redacted = redacted
    view.suggested_args = suggestedArgs
    if (personal?.errorCode !== undefined) view.failure = { code: personal.errorCode, message: errorMessage }
  } else if (phase.name === 'ended' && action.hold && personal?.errorCode !== undefined) {
    // Those who approved a call are told how it failed. The message may hold raw data.
    view.failure = { code: personal.errorCode }
  }
  if (phase.name === 'held' && mayReadHeld(action, actor)) {
    const { call } = session.payload(tenant, action)
    view.args = call?.args
    view.args_hash = personal?.argsHash
    view.principal = sessionPersonal?.principal?.ref
    view.anchors = call && anchorsOf(session, tenant, call)
  }
  if (!view.args && mayReadKept(action, actor)) view.kept = keptCallOf(session, tenant, action)
  const receipt = await signReceipt(tenant.signer, { tenant: tenant.id, locator: chain, ...action.last })
  return { action: Object.assign(view, { receipt }), policy: action.policy, metadata: personal?.metadata }
}

export function describe(session: Session, action: Action): ActionFacts {
  const { agent, personal: sessionPersonal } = session.opened
  const { position, policy, personal } = action
  const [decision] = session.journal.records(position, position + 1)
  const view = {
    ...factsOf(action, agent, true),
    session: sessionPersonal?.id,
    principal: personal && sessionPersonal?.principal?.ref,
    result_hash: personal?.resultHash,
    failure: personal?.errorCode === undefined ? undefined : { code: personal.errorCode },
  }
  return {
    action: view,
    policy,
    metadata: personal?.metadata,
    intentHash: decision?.detail?.intent_hash as Digest | undefined,
    terms: action.hold?.terms,
  }
}

export function mayReadHeld(action: Action, { role, name }: Actor): boolean {
  if (role === 'approver') return isNamedApprover(action, name)
  return role === 'platform' || role === 'admin' || role === 'operator'
}

/** Callers know what they sent. An approver reads only what they could have been asked about. */
function mayReadKept(action: Action, actor: Actor): boolean {
  return actor.role === 'auditor' || (actor.role !== 'platform' && mayReadHeld(action, actor))
}

export function decisionLink({ ports }: Session, { position }: Action): DecisionLink {
  const [commit] = ports.store.commits(position, 1)
  const { prev }: RecordBody = JSON.parse(commit?.bodies[0] ?? '')
  // The action's ending may join this row later, and a replay must give the same link.
  const { next, hash } = headAfter(commit && { ...commit, bodies: commit.bodies.slice(0, 2) })
  return { prev, position: next - 1, head: hash as Digest }
}
