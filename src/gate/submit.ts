// A call's way in: find its earlier action, or decide it and commit what follows.

import { hashCanonical } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import { randomId } from '../core/ids.ts'
import { checkMayGoUnsigned } from '../core/intent/required.ts'
import { DEFAULT_APPROVAL } from '../core/policy/advice.ts'
import { narrow } from '../core/reduce/reducer.ts'
import type { Action } from './action.ts'
import { needsAuthority } from './authority/consultation.ts'
import { claimApproved } from './caller.ts'
import { awaitsClearance, proceed, releaseWindow } from './clearance.ts'
import { decisionStep, givenBy, type Identity, type Judgement, judge } from './decision.ts'
import { lookupDenial, policyDenial, stopDenial } from './denials.ts'
import { collecting, earlierAction, identify } from './idempotency.ts'
import { indexEntry } from './notices.ts'
import { checkNotClosed, checkOwner, ensureOpen, linkPrincipal, reached } from './opening.ts'
import { answeredAction, checkSeqIsFree, decisionLink, inherit, type Resolution, resolve } from './resolution.ts'
import { upstreamUser } from './run.ts'
import type { Session } from './session.ts'
import { type Shown, settled, show } from './showing.ts'
import type { Step } from './step.ts'
import type { Call, Submission } from './submission.ts'
import type { Tenant } from './tenant.ts'
import type { ToolLookup } from './upstream.ts'

const MAX_OPEN_ACTIONS = 20_000
const MAX_RUNNING_CALLS = 1000

export async function submit(session: Session, tenant: Tenant, submission: Submission): Promise<Shown> {
  const identity = identify(tenant, submission)
  const findEarlier = (): Action | undefined => {
    const { actor, seq } = submission
    if (seq !== undefined) reached(session, actor)
    checkOwner(session, actor, submission.session)
    const earlier = earlierAction(session, tenant, submission, identity)
    if (earlier) return earlier
    const agent = session.info?.agent ?? submission.session.agent ?? submission.actor.name
    if (submission.intentHash === undefined) checkMayGoUnsigned(tenant.config.intents, agent)
    checkRoom(session)
    if (seq !== undefined) checkSeqIsFree(session, seq)
    return undefined
  }
  let earlier = findEarlier()
  if (earlier) return replay(session, tenant, submission, earlier)

  const lookup = await lookUp(session, tenant, submission)
  const present = await linkPrincipal(session, tenant, submission.session)
  // From this second look to the commit nothing is awaited, so one key makes one action.
  earlier = findEarlier()
  if (earlier) return replay(session, present, submission, earlier)

  const claim = submission.mode === 'caller' ? (submission.claim ?? randomId('claim')) : undefined
  const action = decideNew(session, present, { ...submission, claim }, identity, lookup)
  return answer(session, present, submission, action, claim)
}

function checkRoom(session: Session): void {
  checkNotClosed(session)
  if (session.openActions.size < MAX_OPEN_ACTIONS && session.tasks.size < MAX_RUNNING_CALLS) return
  const message = `A session may have ${MAX_RUNNING_CALLS} calls running and ${MAX_OPEN_ACTIONS} without an outcome.`
  throw new EgretError('rate_limit', 'session_busy', message, { retryAfterSeconds: 1 })
}

/** The tool behind a call that the gateway is to run, once its arguments are known to fit. */
async function lookUp(session: Session, tenant: Tenant, submission: Submission): Promise<ToolLookup | undefined> {
  const { call, mode, notAttempted, actor } = submission
  if (mode === 'caller' || notAttempted) return undefined
  const user = upstreamUser(session, tenant, { agent: actor.name, ...submission.session })
  const lookup = await session.ports.upstreams.find(tenant, call.tool, user, submission.channel)
  const fault = lookup.status === 'ready' ? lookup.argsFault(call.args) : null
  if (fault !== null) throw new EgretError('invalid_request', 'invalid_arguments', fault, { param: 'args' })
  return lookup
}

function decideNew(
  session: Session,
  tenant: Tenant,
  given: Submission,
  identity: Identity,
  lookup?: ToolLookup,
): Action {
  const definition = lookup?.status === 'ready' ? lookup.definition : undefined
  const answered = answeredAction(session, tenant, given, identity)
  let submission = given
  let action!: Action
  session.transaction((at) => {
    ensureOpen(session, tenant, submission.actor, submission.session, at)
    const resolution = resolve(session, tenant, submission, answered, at)
    const decideAs = (as: Identity): { step: Step; judgement: Judgement } => {
      const judgement = judge(session, tenant, submission.call, at)
      const step = decisionStep(
        session,
        tenant,
        submission,
        judgement,
        { ...as, definition, resolves: resolution.held?.id },
        at,
      )
      if (needsAuthority(session, tenant)) step.update({ consultation: { relayed: 0 } })
      inherit(step, resolution)
      dispose(session, tenant, submission, judgement, step, lookup, resolution)
      return { step, judgement }
    }
    let { step, judgement } = decideAs(identity)
    const narrowed = narrowedCall(session, tenant, submission.call, judgement, step.action, lookup)
    if (narrowed && submission.mode === 'caller') step.payload = { suggestedArgs: narrowed.args }
    if (narrowed && submission.mode === 'gateway') {
      // The key moves to the narrowed action, which is the one that a retry must find.
      step.update({ key: undefined })
      const { id, rule, reason } = session.write(tenant, step)
      submission = { ...submission, call: narrowed }
      step = decideAs({
        ...identity,
        argsHash: hashCanonical(narrowed.args),
        narrows: { action: id, rule, reason },
      }).step
    }
    action = session.write(tenant, step)
  })
  proceed(session, tenant, action, submission)
  return action
}

/** What follows a decision in its own commit: a refusal, a hold, or a release where nothing need be awaited. */
function dispose(
  session: Session,
  tenant: Tenant,
  submission: Submission,
  judgement: Judgement,
  step: Step,
  lookup: ToolLookup | undefined,
  { held, declined, stillHeld }: Resolution,
): void {
  const { notAttempted, call, tenantUrl } = submission
  const { verdict, effect } = judgement.decision
  const denial =
    declined ??
    stopDenial(tenant, session.opened.agent, step.action) ??
    policyDenial(judgement) ??
    lookupDenial(lookup) ??
    stillHeld
  if (notAttempted) {
    const refusal = { by: 'caller', code: 'not_attempted' } as const
    step.end({ status: 'skipped', outcome: 'NOT_ATTEMPTED', refusal }, { source: 'caller' }, notAttempted)
  } else if (denial) {
    step.refuse(denial)
  } else if (verdict === 'STEP_UP' && effect === 'enforced' && !held) {
    step.hold(call, judgement.advice.approval ?? DEFAULT_APPROVAL, 'policy', tenantUrl)
  } else if (!awaitsClearance(session, tenant, step.action)) {
    step.release(releaseWindow(session, tenant, step.action, submission.channel), submission.claim)
  }
}

/** The call as a MODIFY rule's `set` would have it, where that still fits the tool. */
function narrowedCall(
  session: Session,
  tenant: Tenant,
  call: Call,
  judgement: Judgement,
  { phase }: Action,
  lookup?: ToolLookup,
): Call | undefined {
  if (phase.name !== 'ended' || phase.status !== 'needs_change' || call.reduced) return undefined
  const args = narrow(tenant.reducer, judgement.advice, call, givenBy(session))
  if (args === null || (lookup?.status === 'ready' && lookup.argsFault(args) !== null)) return undefined
  return { ...call, args }
}

async function replay(session: Session, tenant: Tenant, submission: Submission, earlier: Action): Promise<Shown> {
  const { claim, mode, channel } = submission
  if (channel) session.ports.upstreams.attach(earlier.id, channel)
  if (mode === 'caller' && claim !== undefined) await claimApproved(session, tenant, earlier.position, claim)
  return { ...(await answer(session, tenant, submission, earlier, claim)), replayed: true }
}

function answer(
  session: Session,
  tenant: Tenant,
  submission: Submission,
  action: Action,
  claim?: string,
): Promise<Shown> {
  const { actor, mode, waitLimits } = submission
  const { position } = action
  const wait = async (): Promise<Action> => {
    if (action.phase.name === 'held') await announceHold(session, action)
    if (mode === 'gateway') return settled(session, tenant, position, waitLimits)
    // A caller is never told `running` of a call that may yet be released to it.
    await session.tasks.get(position)
    return settled(session, tenant, position, { ...waitLimits, runningMs: 0 })
  }
  return session.watching(position, async () => {
    const latest = await (submission.join ? collecting(session, tenant, action, wait) : wait())
    if (latest.phase.name === 'held' && action.phase.name !== 'held') await announceHold(session, latest)
    const shown = await show(session, tenant, latest, actor, claim)
    return submission.seq === undefined ? shown : { ...shown, link: decisionLink(session, latest) }
  })
}

/** Lets approvers list a hold by the time that its caller hears of it. Delivery makes up for a failure here. */
async function announceHold(session: Session, action: Action): Promise<void> {
  const entry = indexEntry(action, session.opened.agent, action.last.position)
  await session.ports.index.note([entry]).catch(session.ports.onError)
}
