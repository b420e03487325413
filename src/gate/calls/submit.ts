// A call's way in: find its earlier action, or decide it and commit what follows.

import { hashCanonical } from '../../core/crypto/hash.ts'
import { EgretError } from '../../core/errors.ts'
import { randomId } from '../../core/ids.ts'
import { checkMayGoUnsigned } from '../../core/intent/required.ts'
import { DEFAULT_APPROVAL } from '../../core/policy/advice.ts'
import { isLeftOut } from '../../core/policy/tool-filter.ts'
import { narrow } from '../../core/reduce/reducer.ts'
import type { Action } from '../action/action.ts'
import { DECLINED, lookupDenial, policyDenial, stillHeldDenial, stopDenial } from '../action/denials.ts'
import type { ActionEvent, Transition } from '../action/events.ts'
import { extend } from '../action/machine.ts'
import { indexEntry } from '../action/notices.ts'
import { needsAuthority } from '../authority/consultation.ts'
import { recall } from '../remembered/recall.ts'
import { checkNotClosed, checkOwner } from '../session/access.ts'
import type { ApproverLinks } from '../session/approver-links.ts'
import { noteRetry, resetIfIdle } from '../session/idleness.ts'
import { ensureOpen } from '../session/opening.ts'
import type { PrincipalLink } from '../session/principal-link.ts'
import type { Session } from '../session/session.ts'
import type { Call, Submission } from '../submission.ts'
import type { Tenant } from '../tenant.ts'
import type { ToolLookup } from '../upstream.ts'
import { awaitsClearance, releaseEvent } from './clearance.ts'
import { decided, givenBy, type Judgement, judge, type Known } from './decision.ts'
import { keepingCall } from './kept-call.ts'
import { type CallIdentity, earlierAction, identify, storedKeys } from './repeats.ts'
import type { Runner } from './runner.ts'
import { decisionLink, type Shown, show } from './show.ts'
import { attach, upstreamUser } from './upstream-call.ts'

export interface GateParts {
  session: Session
  runner: Runner
  link: PrincipalLink
  approvers: ApproverLinks
}

const MAX_OPEN_ACTIONS = 20_000
const MAX_RUNNING_CALLS = 1000
/** How long the caller of a held call waits for the index to list it. */
const LISTING_WAIT_MS = 500
const LEFT_OUT: ToolLookup = { status: 'unknown', reason: 'The tenant file leaves this tool out of its upstream.' }

export async function submit(parts: GateParts, leased: Tenant, given: Submission): Promise<Shown> {
  const { session, runner, link } = parts
  const identity = identify(leased, given)
  let earlier = findEarlier(parts, leased, given, identity)
  if (earlier) return replay(parts, leased, given, earlier)

  const lookup = await lookUp(session, leased, given)
  const tenant = await session.ports.tenant()
  // From this second look to the commit nothing is awaited, so one key makes one action.
  earlier = findEarlier(parts, tenant, given, identity)
  if (earlier) return replay(parts, tenant, given, earlier)

  const submission = given.mode === 'caller' ? { ...given, claim: given.claim ?? randomId('claim') } : given
  const made = session.transaction((at) => {
    ensureOpen(session, tenant, given.actor, given.session, at)
    resetIfIdle(session, tenant, at)
    if (given.holdOnly && !mayBeHeld(session, tenant, given, identity, at)) return undefined
    return decideNew(session, tenant, submission, identity, lookup, at)
  })
  if (made) runner.start(tenant, made.action, { ...submission, call: made.call })
  link.send(tenant)
  parts.approvers.send(tenant)
  if (made) return respond(parts, tenant, submission, made.action)
  const message = 'This call needs no approval, and was not recorded. Submit it without hold_only.'
  throw new EgretError('precondition_failed', 'not_held', message, { param: 'hold_only' })
}

function needsApproval({ decision }: Pick<Judgement, 'decision'>): boolean {
  return decision.verdict === 'STEP_UP' && decision.effect === 'enforced'
}

function mayBeHeld(
  session: Session,
  tenant: Tenant,
  { call, mode }: Submission,
  { argsHash }: CallIdentity,
  at: number,
): boolean {
  // Only a remote authority knows whether it holds a call, and a caller's call is not run by asking it.
  if (mode === 'caller' && needsAuthority(session, tenant)) return true
  const judgement = judge(session, tenant, call, at)
  return needsApproval(judgement) && !recall(session, tenant, judgement, argsHash, at).remembered
}

/** Throws where there is no earlier action and there may be no new one. */
function findEarlier(
  { session, runner }: GateParts,
  tenant: Tenant,
  { actor, session: ref, keys, intentHash }: Submission,
  { fingerprint }: CallIdentity,
): Action | undefined {
  checkOwner(session.info, actor, ref)
  const earlier = earlierAction(session, runner, tenant, keys, fingerprint)
  if (earlier) return earlier
  if (intentHash === undefined)
    checkMayGoUnsigned(tenant.config.intents, session.info?.agent ?? ref.agent ?? actor.name)
  checkNotClosed(session.info)
  if (session.openActions.size < MAX_OPEN_ACTIONS && runner.runningCount < MAX_RUNNING_CALLS) return undefined
  const message = `A session may have ${MAX_RUNNING_CALLS} calls running and ${MAX_OPEN_ACTIONS} without an outcome.`
  throw new EgretError('rate_limit', 'session_busy', message, { retryAfterSeconds: 1 })
}

/** The tool behind a call, once its arguments are known to fit. A caller's own tool needs only not to be left out. */
async function lookUp(session: Session, tenant: Tenant, submission: Submission): Promise<ToolLookup | undefined> {
  const { call, mode, notAttempted, actor } = submission
  if (notAttempted) return undefined
  if (mode === 'caller') return isLeftOut(tenant.config.upstreams, call.tool) ? LEFT_OUT : undefined
  const user = upstreamUser(session, tenant, { agent: actor.name, ...submission.session })
  const lookup = await session.ports.upstreams.find(tenant, call.tool, user, submission.channel)
  const fault = lookup.status === 'ready' ? lookup.argsFault(call.args) : null
  if (fault !== null) throw new EgretError('invalid_request', 'invalid_arguments', fault, { param: 'args' })
  return lookup
}

/** Only inside a transaction. Gives the action that the caller is told of, and the call that it is for. */
function decideNew(
  session: Session,
  tenant: Tenant,
  submission: Submission,
  identity: CallIdentity,
  lookup: ToolLookup | undefined,
  at: number,
): { action: Action; call: Call } {
  const decideAs = (submitted: Submission, known: Known): { change: Transition; judgement: Judgement } => {
    const judgement = judge(session, tenant, submitted.call, at)
    const recalled = submitted.approval ? {} : recall(session, tenant, judgement, known.argsHash, at)
    const change = decided(session, tenant, submitted, judgement, { ...known, ...recalled }, at)
    const event = eventAfterDecision(session, tenant, submitted, judgement, change.action, lookup)
    return { change: extend(change, event), judgement }
  }
  const definition = lookup?.status === 'ready' ? lookup.definition : undefined
  const known = { ...identity, definition, consultation: firstConsultation(session, tenant, submission) }
  const keys = storedKeys(submission.keys, identity.fingerprint)
  const { change, judgement } = decideAs(submission, known)
  const call = narrowedCall(session, tenant, submission.call, judgement, change.action, lookup)
  if (!call || submission.mode === 'caller') {
    // What a narrowing took out of a call, such as a masked value, is not kept.
    const whole = call
      ? { ...change, payload: { suggestedArgs: call.args } }
      : keepingCall(session, tenant, change, submission.call)
    return { action: session.write(tenant, whole, keys), call: submission.call }
  }
  // The keys go to the narrowed action, which is the one that a retry must find.
  const { id, rule, reason } = session.write(tenant, change)
  const narrows = { action: id, rule, reason }
  const narrowed = decideAs({ ...submission, call }, { ...known, argsHash: hashCanonical(call.args), narrows })
  return { action: session.write(tenant, keepingCall(session, tenant, narrowed.change, call), keys), call }
}

/** An approval brings what the authority has said so far. An answer that lifts nothing is no call for it to hear of. */
function firstConsultation(session: Session, tenant: Tenant, { approval }: Submission): Action['consultation'] {
  if (approval?.status === 'approved') return approval.consultation
  return approval?.action === undefined && needsAuthority(session, tenant) ? { relayed: 0 } : undefined
}

/** What follows a decision in its own commit: a refusal, a hold, a wait for clearance, or the release. */
function eventAfterDecision(
  session: Session,
  tenant: Tenant,
  submission: Submission,
  { decision, advice }: Judgement,
  action: Action,
  lookup: ToolLookup | undefined,
): ActionEvent {
  const { notAttempted, call, tenantUrl, approval } = submission
  if (notAttempted) {
    const refusal = { by: 'caller', code: 'not_attempted' } as const
    const ending = { status: 'skipped', outcome: 'NOT_ATTEMPTED', refusal } as const
    return { type: 'end', ending, by: { source: 'caller' }, output: notAttempted }
  }
  const denial =
    (approval?.status === 'declined' ? DECLINED : undefined) ??
    stopDenial(tenant, session.opened.agent, action) ??
    policyDenial(decision, advice) ??
    lookupDenial(lookup, tenantUrl) ??
    (approval?.status === 'pending' ? stillHeldDenial(approval.reason) : undefined)
  if (denial) return { type: 'refuse', denial }
  if (needsApproval({ decision }) && !approval && !action.remembered) {
    return { type: 'hold', call, terms: advice.approval ?? DEFAULT_APPROVAL, by: 'policy', tenantUrl }
  }
  return awaitsClearance(session, tenant, action)
    ? { type: 'clear' }
    : releaseEvent(session, tenant, action, submission)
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

async function replay(parts: GateParts, tenant: Tenant, submission: Submission, earlier: Action): Promise<Shown> {
  const { claim, mode, channel } = submission
  noteRetry(parts.session, tenant)
  const isWaiting = earlier.phase.name === 'held' || earlier.phase.name === 'approved'
  if (isWaiting && earlier.holdOnly && !submission.holdOnly)
    parts.session.apply(tenant, earlier, { type: 'request_run' })
  if (channel) attach(parts.session, tenant, earlier, channel)
  if (mode === 'caller' && claim !== undefined && !(isWaiting && submission.holdOnly))
    await parts.runner.claim(tenant, earlier.position, claim)
  return { ...(await respond(parts, tenant, submission, earlier)), replayed: true }
}

function respond(
  { session, runner }: GateParts,
  tenant: Tenant,
  submission: Submission,
  action: Action,
): Promise<Shown> {
  const { actor, mode, waitLimits, claim } = submission
  const { position } = action
  const wait = async (): Promise<Action> => {
    if (action.phase.name === 'held') await listHold(session, action)
    if (mode === 'gateway') return runner.settled(tenant, position, waitLimits)
    // A caller is never told `running` of a call that may yet be released to it.
    await runner.finished(position)
    return runner.settled(tenant, position, { ...waitLimits, runningMs: 0 })
  }
  return session.watchers.watch(position, async () => {
    const latest = await runner.collect(tenant, action, wait)
    if (latest.phase.name === 'held' && action.phase.name !== 'held') await listHold(session, latest)
    const shown = await show(session, tenant, latest, actor, claim)
    return submission.showsLink ? { ...shown, link: decisionLink(session, latest) } : shown
  })
}

/** Lets approvers list a hold by the time that its caller hears of it. Delivery makes up for a failure or a delay. */
function listHold({ ports, opened }: Session, action: Action): Promise<void> {
  return new Promise((resolve) => {
    const cancel = ports.clock.after(LISTING_WAIT_MS, resolve)
    const listed = ports.index.note([indexEntry(action, opened.agent, action.last.position)]).catch(ports.onError)
    listed.finally(() => {
      cancel()
      resolve()
    })
  })
}
