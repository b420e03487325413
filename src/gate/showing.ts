// Answers an actor: waits as long as they will, then shows what their role may see.
import { type Digest, hashText } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import { signReceipt } from '../core/evidence/receipt.ts'
import type { Role } from '../core/evidence/record.ts'
import type { JsonObject } from '../core/json/value.ts'
import { ORIGINS } from '../core/policy/vocabulary.ts'
import { locateAnchors } from '../core/reduce/origin.ts'
import type { ReducedCall } from '../core/reduce/reducer.ts'
import type { ActionView } from '../core/wire/action.ts'
import { type Action, statusOf } from './action.ts'
import { isNamedApprover } from './approval.ts'
import { reduce } from './decision.ts'
import { current } from './overdue.ts'
import type { DecisionLink } from './resolution.ts'
import type { Session } from './session.ts'
import type { Actor, Call, WaitLimits } from './submission.ts'
import type { Tenant } from './tenant.ts'
import { factsOf } from './view.ts'

export interface Shown {
  action: ActionView
  /** The hash of the policy that decided it. */
  policy: string
  note?: JsonObject
  /** The submission found its action already made. */
  replayed?: true
  /** For a submission with a `seq`. */
  link?: DecisionLink
}

/** An action with no raw data and no receipt. What was erased is absent. */
export interface ActionFacts extends Pick<Shown, 'policy' | 'note'> {
  action: Omit<ActionView, 'receipt'>
  intentHash?: Digest
}

export const MAX_ANCHORS_SHOWN = 200
const CALLERS: readonly Role[] = ['agent', 'platform']

/** Waits until the action is neither running nor pending, for as long as `waitLimits` allows each. */
export async function settled(
  session: Session,
  tenant: Tenant,
  position: number,
  waitLimits: WaitLimits,
): Promise<Action> {
  const { clock } = session.ports
  const started = clock.now()
  for (;;) {
    const action = current(session, tenant, position)
    const status = statusOf(action)
    const allowed =
      status === 'running' ? waitLimits.runningMs : status === 'pending_approval' ? waitLimits.pendingMs : 0
    const left = started + allowed - clock.now()
    if (left <= 0) return action
    await session.waiters.next(position, left)
  }
}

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
  if (phase.name === 'released' && claim !== undefined && phase.claim === hashText(claim)) view.status = 'authorized'
  if (phase.name === 'ended' && CALLERS.includes(actor.role)) {
    const { result, errorMessage, suggestedArgs } = session.payload(tenant, action)
    view.result = result
    view.result_hash = personal?.resultHash
    view.suggested_args = suggestedArgs
    if (personal?.errorCode !== undefined) view.failure = { code: personal.errorCode, message: errorMessage }
  }
  if (phase.name === 'held' && mayReadHeld(action, actor)) {
    const { call } = session.payload(tenant, action)
    view.args = call?.args
    view.args_hash = personal?.argsHash
    view.principal = sessionPersonal?.principal?.ref
    view.anchors = call && anchorsOf(session, tenant, call)
  }
  const receipt = await signReceipt(tenant.signer, { tenant: tenant.id, locator: chain, ...action.last })
  return { action: Object.assign(view, { receipt }), policy: action.policy, note: personal?.note }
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
  return { action: view, policy, note: personal?.note, intentHash: decision?.detail?.intent_hash as Digest | undefined }
}

function mayReadHeld(action: Action, { role, name }: Actor): boolean {
  if (role === 'approver') return isNamedApprover(action, name)
  return role === 'platform' || role === 'admin' || role === 'operator'
}

/** An `unwrap` rule that came after the hold may not fit the call, which must still be listed and declined. */
function reduceHeld(session: Session, tenant: Tenant, call: Call): ReducedCall | undefined {
  try {
    return reduce(session, tenant, call)
  } catch (error) {
    if (error instanceof EgretError && error.code === 'invalid_wrapped_call') return undefined
    throw error
  }
}

function anchorsOf(session: Session, tenant: Tenant, call: Call): ActionView['anchors'] {
  const reduced = reduceHeld(session, tenant, call)
  if (!reduced) return undefined
  const explained = session.context.origins.explain(reduced.anchors)
  const byToken = new Map(explained.map((anchor) => [anchor.token, anchor]))
  const located = locateAnchors(tenant.reducer, reduced.args, tenant.reducer.contractFor(reduced))
  const anchors = located.flatMap(({ path, value, token }) => {
    const anchor = byToken.get(token)
    return anchor ? [{ path, value, origin: anchor.origin, first_seen_in: anchor.tool }] : []
  })
  // Where some must go, the least trusted stay, so that a crowd of known addresses cannot hide a planted one.
  if (anchors.length > MAX_ANCHORS_SHOWN) anchors.sort((a, b) => ORIGINS.indexOf(b.origin) - ORIGINS.indexOf(a.origin))
  return anchors.slice(0, MAX_ANCHORS_SHOWN)
}
