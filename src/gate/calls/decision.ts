// Judging a call in its session, and recording that as a new action.
import { type Digest, hashText } from '../../core/crypto/hash.ts'
import { canonicalize } from '../../core/crypto/jcs.ts'
import type { DecisionEntry } from '../../core/evidence/record.ts'
import { actionId } from '../../core/ids.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { type Advice, advise } from '../../core/policy/advice.ts'
import { type Decision, decide } from '../../core/policy/decide.ts'
import { contextOf } from '../../core/policy/history.ts'
import type { DecisionInputs } from '../../core/policy/inputs.ts'
import { recordedInputs } from '../../core/policy/recorded-inputs.ts'
import { adoptReduced, type Given, type ReducedCall, reduceCall } from '../../core/reduce/reducer.ts'
import type { Action, Personal } from '../action/action.ts'
import type { Transition } from '../action/events.ts'
import { transition } from '../action/machine.ts'
import { keptTraceparent } from '../action/trace.ts'
import { chargesFor } from '../budgets.ts'
import type { Session } from '../session/session.ts'
import type { Call, Submission } from '../submission.ts'
import { type Judge, type Tenant, windowFor } from '../tenant.ts'
import { sourcesOf } from './sources.ts'
import { trialsOf } from './trials.ts'

export interface Judgement {
  reduced: ReducedCall
  inputs: DecisionInputs
  decision: Decision
  advice: Advice
}

/** What is known of a new action besides its submission and its judgement. */
export type Known = Pick<Action, 'fingerprint' | 'definition' | 'narrows' | 'consultation' | 'remembered'> &
  Pick<Personal, 'argsHash' | 'targets'>

/** A detail shares a row with the rest of its action, so a larger member is kept only as its hash. */
export const MAX_DETAIL_MEMBER_CHARS: number = 128 * 1024

const REMEMBERED_REASON = 'A person approved the same target earlier, and that approval is remembered.'

export function givenBy({ info }: Session): Given {
  return { labels: info?.personal?.principal?.labels, agent: info?.agent }
}

export function reduce(session: Session, { reducer }: Judge, call: Call): ReducedCall {
  const { tool, args, server, provider, signals, reduced } = call
  const given = givenBy(session)
  if (!reduced) return reduceCall(reducer, { tool, args, server, provider }, { ...given, signals })
  const statement = { tool, server, provider, args_redacted: args, signals, resource_ref: reduced.resource }
  return adoptReduced(reducer, statement, given)
}

export function judge(session: Session, tenant: Tenant, call: Call, at: number, by: Judge = tenant): Judgement {
  const { agent } = session.opened
  const reduced = reduce(session, by, call)
  const inputs: DecisionInputs = {
    ...reduced.facts,
    ...session.context.origins.factsOf(reduced),
    tool: reduced.tool,
    agent,
    context: contextOf(by.policy, session.history),
    window: windowFor(tenant, agent, at),
  }
  const decision = decide(by.policy, by.catalogue, inputs)
  return { reduced, inputs, decision, advice: advise(by.policy, decision, inputs) }
}

/** A new action, which takes the chain's next position. Write it before starting another. */
export function decided(
  session: Session,
  tenant: Tenant,
  submission: Submission,
  judgement: Judgement,
  { argsHash, targets, ...known }: Known,
  at: number,
): Transition {
  const { call, door, mode, metadata, callId, approval, keys } = submission
  const { inputs, decision, advice } = judgement
  const { classification, verdict, rule, effect } = decision
  const position = session.journal.head.next
  const id = actionId({ locator: session.journal.name.chain, position })
  const judged = { door, mode, policy: tenant.policy.hash, classification, verdict, rule, effect }
  const votes = approval?.status === 'pending' ? undefined : approval?.votes
  const action: Action = {
    v: 2,
    id,
    position,
    createdAt: at,
    ...judged,
    ...known,
    tool: inputs.tool,
    calledAs: call.tool === inputs.tool ? undefined : call.tool,
    approvalOf: approval?.action,
    collectors: keys.some(({ lasts }) => lasts === 'until_collected') ? 0 : undefined,
    origin: inputs.origin,
    reason: known.remembered ? REMEMBERED_REASON : advice.reason,
    transform: advice.transform && { ...advice.transform },
    pending: advice.pending && { ...advice.pending },
    charges: chargesFor(tenant, session.opened, inputs, classification),
    reportWithinMs: submission.reportWithinMs,
    holdOnly: submission.holdOnly || undefined,
    traceparent: keptTraceparent(tenant, submission.channel),
    phase: { name: 'decided' },
    last: { position, head: '' },
    personal: { argsHash, anchors: judgement.reduced.anchors, callId, metadata, votes, targets },
  }
  const entry: DecisionEntry = {
    ...submission.recordMembers,
    type: 'decision',
    action: id,
    ...judged,
    engine: tenant.policy.document.v,
    catalogue: tenant.catalogue.hash,
    inputs: recordedInputs(tenant.policy, tenant.catalogue, inputs, decision),
    definition: known.definition,
    narrows: known.narrows?.action,
    resolves: approval?.action,
    prior_answer: approval?.action === undefined ? priorAnswer(call) : undefined,
    instructions_hash: call.signals?.instructions_hash,
    signed_intent: submission.intentHash === undefined ? undefined : true,
  }
  const judgeBy = (by: Judge): Judgement => judge(session, tenant, call, at, by)
  const { recorded, indexed } = trialsOf({ tenant, decision, entry, judgeBy, onError: session.ports.onError })
  Object.assign(entry, recorded)
  Object.assign(action, indexed)
  const sources = sourcesOf(session, judgement.reduced.anchors, inputs, verdict)
  const detail = { ...decisionDetail(submission, judgement, argsHash), sources }
  return transition(action, at, { type: 'decide', record: { entry, detail } })
}

/** A person's answer that fits no held action. It is recorded, and lifts nothing. */
function priorAnswer({ signals }: Call): DecisionEntry['prior_answer'] {
  if (!signals?.human_authorized && signals?.human_decision === undefined) return undefined
  return {
    decision: signals.human_authorized || signals.human_decision === 'APPROVE' ? 'approve' : 'decline',
    shown_text: signals.shown_text_hash !== undefined,
  }
}

function decisionDetail(submission: Submission, { reduced }: Judgement, argsHash: Digest): JsonObject {
  const { call, callId, metadata, intentHash } = submission
  const { approver, shown_text_hash, inference_model, inference_prompt_hash, inference_slice } = call.signals ?? {}
  return {
    args_hash: argsHash,
    ...bounded('kept', reduced.kept),
    ...bounded('anchors', reduced.anchors),
    resource: reduced.resource,
    server: reduced.server,
    provider: reduced.provider,
    approver,
    shown_text_hash,
    inference_model,
    inference_prompt_hash,
    inference_slice,
    intent_hash: intentHash,
    call_id: callId,
    note: metadata,
  }
}

function bounded(name: string, value: unknown): JsonObject {
  const text = canonicalize(value)
  return text.length <= MAX_DETAIL_MEMBER_CHARS ? { [name]: value } : { [`${name}_hash`]: hashText(text) }
}
