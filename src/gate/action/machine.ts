// An action's whole life. A state and events go in; the new state, records and effects come out. Nothing here reads
// storage or a clock, waits or sends.
//
//   decided ──> held ──> approved ──┐
//      ├──────> clearing ───────────┼──> released ──> ended
//      └────────────────────────────┘
//
// Any phase can go straight to `ended`, and a remote authority can send `clearing` or `approved` back to `held`.
import { hashText } from '../../core/crypto/hash.ts'
import { isoTime } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import type { FinalStatus, Outcome } from '../../core/evidence/record.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { mayHaveRun } from '../../core/policy/history.ts'
import { asksForPerson, permits } from '../authority/port.ts'
import { type Action, dueAt, type Hold, outcomeAfter, type Personal, type Phase } from './action.ts'
import { DECLINED, EXPIRED, INTERRUPTED, MAY_HAVE_RUN, TRANSFERRED } from './denials.ts'
import type { ActionEvent, Effects, Output, Transition } from './events.ts'
import { isApproved, quorumOf } from './votes.ts'

type EventType = ActionEvent['type']
type EventOf<Type extends EventType> = Extract<ActionEvent, { type: Type }>

/** What one event does. `next` is an event that follows from it at once. */
interface Step extends Partial<Effects> {
  set?: Partial<Action>
  personal?: Partial<Personal>
  next?: ActionEvent
}

const ACCEPTS: Record<Phase['name'], EventType[]> = {
  decided: ['decide', 'hold', 'clear', 'release', 'refuse', 'end'],
  held: ['request_run', 'vote', 'approve', 'refuse', 'report', 'end', 'amend'],
  approved: ['request_run', 'consulted', 'hold', 'transfer', 'release', 'refuse', 'report', 'end', 'amend'],
  clearing: ['consulted', 'hold', 'release', 'refuse', 'report', 'end', 'amend'],
  released: ['answered', 'report', 'end', 'amend'],
  ended: ['answered', 'report', 'amend', 'schedule_read', 'read_back', 'collect'],
}

const MAX_AMENDMENTS = 16

/** ESCALATED is absent: it says that the caller has gone to ask someone, which ends nothing. */
const REPORTED_AS: Partial<Record<Outcome, FinalStatus>> = {
  EXECUTED: 'executed',
  FAILED: 'failed',
  ABANDONED: 'unknown',
  BLOCKED: 'skipped',
  SKIPPED: 'skipped',
  NOT_ATTEMPTED: 'skipped',
}

const STEPS: { [Type in EventType]: (action: Action, event: EventOf<Type>, at: number) => Step } = {
  decide: (_action, { record }) => ({ records: [record] }),

  clear: () => ({ set: { phase: { name: 'clearing' } } }),

  request_run: () => ({ set: { holdOnly: undefined } }),

  hold({ id, hold: earlier, reason: ownReason }, { call, terms, by, tenantUrl, reason = ownReason }, at) {
    const expiresAt = at + terms.expiresMs
    const url = earlier?.url ?? `${tenantUrl}/console/approvals/${id}`
    return {
      records: [{ entry: { type: 'hold', action: id, by, quorum: quorumOf(terms), expires_at: isoTime(expiresAt) } }],
      set: { reason, hold: { by, terms, expiresAt, url }, phase: { name: 'held', expiresAt } },
      payload: { call },
      webhooks: ['approval.requested'],
    }
  },

  vote(action, { vote, via, principal, charges }, at) {
    const { id, personal, definition } = action
    const { decision, approver, reason, shownTextHash, remember } = vote
    const entry = {
      type: 'answer',
      action: id,
      decision,
      via,
      shown_text: shownTextHash !== undefined,
      remember,
    } as const
    const detail = { approver, reason, args_hash: personal?.argsHash, definition, shown_text_hash: shownTextHash }
    const votes = [...(personal?.votes ?? []), { ...vote, at }]
    const counted = { records: [{ entry, detail }], personal: { votes } }
    if (decision === 'decline') return { ...counted, next: { type: 'refuse', denial: DECLINED } }
    return isApproved(holdOf(action).terms, votes, principal)
      ? { ...counted, remembers: remember && personal?.targets, next: { type: 'approve', charges } }
      : counted
  },

  // An approval stays good for as long as the call could have waited.
  approve(action, { charges = action.charges }, at) {
    const hold = { ...holdOf(action), approvedAt: at }
    const phase = { name: 'approved', expiresAt: at + hold.terms.expiresMs } as const
    return { set: { hold, charges, phase }, webhooks: ['approval.decided'] }
  },

  transfer: (action, { to }) => ({
    set: { hold: { ...holdOf(action), transfer: { to, consultation: action.consultation } }, consultation: undefined },
    next: { type: 'refuse', denial: TRANSFERRED },
  }),

  consulted(_action, { consultation, rulings, isRefused }) {
    const { transform, pending } = rulings.at(-1) ?? {}
    return {
      set: { consultation, ...(isRefused && { transform, pending }) },
      escalations: rulings.filter(asksForPerson),
    }
  },

  release({ id, hold, approvalOf, remembered, charges, consultation }, { withinMs, claim, readBack }, at) {
    // Only break-glass, or the authority's removal, releases a call without its consent. It is then told nothing more.
    const consent = consultation?.ruling && permits(consultation.ruling) ? consultation.ruling : undefined
    const deadline = at + withinMs
    const entry = {
      type: 'release',
      action: id,
      deadline: isoTime(deadline),
      approval: hold ? id : approvalOf,
      remembered,
      budgets: charges.length > 0 ? charges.map((charge) => charge.budget) : undefined,
      authority: consent && { verdict: consent.verdict, effect: consent.effect },
    } as const
    const phase = { name: 'released', deadline, claim: claim === undefined ? undefined : hashText(claim) } as const
    return {
      records: [{ entry }],
      set: {
        releasedAt: at,
        consultation: consent && consultation,
        phase,
        readBack: readBack && { tool: readBack.tool, delayMs: readBack.delayMs, attempts: 0 },
      },
      payload: readBack ? { toReadBack: readBack.call } : hold && null,
    }
  },

  refuse(_action, { denial, output }) {
    const outcome = ['person', 'expiry', 'caller'].includes(denial.refusal.by) ? 'SKIPPED' : 'BLOCKED'
    return { next: { type: 'end', ending: { ...denial, outcome }, by: { source: 'gateway' }, output } }
  },

  // An answer that comes after the deadline finds the action ended as unknown.
  answered: ({ phase }, { ending, output }) => ({
    next:
      phase.name === 'ended'
        ? { type: 'amend', outcome: ending.outcome, output }
        : { type: 'end', ending, by: { source: 'gateway' }, output },
  }),

  report(action, { report: { outcome, signed, mustEnd, metadata }, output: given }) {
    const { phase, personal, amendments = [] } = action
    checkReportable(action, mustEnd)
    const waits = phase.name === 'held' || phase.name === 'approved'
    // A waiting call's payload is its arguments, which a claim to have run it must not replace.
    const output = waits ? { ...given, payload: undefined } : given
    const noted = { personal: metadata && { metadata: { ...personal?.metadata, ...metadata } } }
    if (isRepeatedReport(action, outcome, output)) return { ...noted, payload: output.payload, seen: output.seen }

    const status = REPORTED_AS[outcome]
    if (status && (phase.name === 'released' || (waits && status === 'skipped'))) {
      const refusal = status === 'skipped' ? ({ by: 'caller', code: outcome.toLowerCase() } as const) : undefined
      const by = { source: 'caller', signature_valid: signed?.valid } as const
      return { ...noted, next: { type: 'end', ending: { status, outcome, refusal }, by, output } }
    }
    if (amendments.length >= MAX_AMENDMENTS) {
      throw new EgretError('conflict', 'too_many_amendments', `An action takes at most ${MAX_AMENDMENTS} amendments.`)
    }
    return { ...noted, next: { type: 'amend', outcome, signatureValid: signed?.valid, output } }
  },

  end(action, { ending, by, output = {} }, at) {
    const { id, phase, charges, hold, readBack } = action
    const { status, outcome, refusal } = ending
    const recorded = refusal && { by: refusal.by, code: refusal.code, rule: refusal.rule }
    const entry = {
      type: 'outcome',
      action: id,
      status,
      outcome,
      refusal: recorded,
      redacted: output.payload?.redacted,
      ...by,
    } as const
    // Nothing can be reserved before the decision's own commit, or while the policy's hold lasts.
    const mayHaveReserved = phase.name !== 'decided' && !(phase.name === 'held' && hold?.by === 'policy')
    const isReadBack = readBack && (status === 'executed' || status === 'unknown')
    return {
      ...keeping(output),
      records: [{ entry, detail: detailOf(output) }],
      set: {
        phase: { name: 'ended', at, source: by.source, ...ending },
        readBack: isReadBack ? { ...readBack, dueAt: at + readBack.delayMs } : readBack,
      },
      payload: output.payload ?? (hold && null),
      refund: charges.length > 0 && mayHaveReserved && refusal !== undefined && refusal.by !== 'budget',
      entersHistory: isUncounted(action) && mayHaveRun(entry),
      webhooks: [
        ...(phase.name === 'held' ? (['approval.decided'] as const) : []),
        'action.ended',
        ...(refusal?.by === 'budget' ? (['budget.exceeded'] as const) : []),
      ],
    }
  },

  amend(action, { outcome, signatureValid, output }, at) {
    const entry = {
      type: 'amendment',
      action: action.id,
      outcome,
      redacted: output.payload?.redacted,
      signature_valid: signatureValid,
    } as const
    return {
      ...keeping(output),
      records: [{ entry, detail: detailOf(output) }],
      set: { amendments: [...(action.amendments ?? []), { outcome, at }] },
      entersHistory: isUncounted(action) && wasSaidNotToHaveRun(action) && mayHaveRun(entry),
    }
  },

  schedule_read: ({ readBack }, { attempts, dueAt }) => ({
    set: { readBack: readBack && { ...readBack, attempts, dueAt } },
  }),

  read_back: (action, { report }, at) => ({
    records: [
      { entry: { type: 'amendment', action: action.id, outcome: outcomeAfter(action, report), read_back: report } },
    ],
    set: { readBack: action.readBack && { ...action.readBack, dueAt: undefined, report, reportedAt: at } },
    webhooks: ['action.read_back'],
  }),

  collect: ({ collectors }, { change }) =>
    collectors === undefined ? {} : { set: { collectors: Math.max(0, collectors + change) } },
}

/** Applies events to an action, in order. They all happen at `at`. */
export function transition(action: Action, at: number, ...events: ActionEvent[]): Transition {
  return extend({ action, at, records: [], webhooks: [], escalations: [] }, ...events)
}

/** Applies more events to a transition that has not been committed. */
export function extend(earlier: Transition, ...events: ActionEvent[]): Transition {
  return events.reduce(apply, earlier)
}

/** What time or a restart has done to an action, if anything. `isTended` says whether this instance is working on it. */
export function overdueEvent(action: Action, now: number, isTended: boolean): ActionEvent | undefined {
  const { phase, mode } = action
  const isLate = dueAt(action) <= now
  if (phase.name === 'released' && (isLate || (mode === 'gateway' && !isTended))) {
    const ending = { status: 'unknown', outcome: 'ABANDONED', reason: MAY_HAVE_RUN } as const
    const errorCode = isLate ? 'deadline_passed' : 'interrupted'
    return { type: 'end', ending, by: { source: 'silence' }, output: { errorCode } }
  }
  if (isLate) return { type: 'refuse', denial: EXPIRED }
  return phase.name === 'clearing' && !isTended ? { type: 'refuse', denial: INTERRUPTED } : undefined
}

function apply(before: Transition, event: ActionEvent): Transition {
  const { action, at } = before
  if (!ACCEPTS[action.phase.name].includes(event.type)) {
    throw new Error(`An action that is ${action.phase.name} cannot take the event ${event.type}.`)
  }
  const stepOf = STEPS[event.type] as (action: Action, event: ActionEvent, at: number) => Step
  const step = stepOf(action, event, at)
  const { records = [], webhooks = [], escalations = [] } = step
  const personal = action.personal && (step.personal ? { ...action.personal, ...step.personal } : action.personal)
  const payload = step.payload === undefined ? before.payload : step.payload
  // Nothing personal is written for an action that has been erased.
  const after: Transition = {
    action: { ...action, ...step.set, personal },
    at,
    records: [...before.records, ...(personal ? records : records.map(({ entry }) => ({ entry })))],
    webhooks: [...before.webhooks, ...webhooks],
    escalations: [...before.escalations, ...escalations],
    payload: personal ? payload : null,
    seen: personal && (step.seen ?? before.seen),
    refund: before.refund || step.refund,
    entersHistory: before.entersHistory || step.entersHistory,
    remembers: step.remembers ?? before.remembers,
  }
  return step.next ? apply(after, step.next) : after
}

function holdOf({ hold }: Action): Hold {
  if (!hold) throw new Error('This action was never held.')
  return hold
}

function isUncounted({ releasedAt, isCountedAtRelease }: Action): boolean {
  return releasedAt !== undefined && !isCountedAtRelease
}

function wasSaidNotToHaveRun({ phase }: Action): boolean {
  return phase.name === 'ended' && phase.refusal !== undefined
}

function keeping({ payload, seen, resultHash, errorCode }: Output): Step {
  return { payload, seen, personal: { resultHash, errorCode } }
}

function detailOf({ resultHash, errorCode, detail }: Output): JsonObject {
  return { ...detail, result_hash: resultHash, error_code: errorCode }
}

function checkReportable({ mode, phase }: Action, mustEnd = false): void {
  if (mode !== 'caller' && !(phase.name === 'ended' && phase.status === 'unknown')) {
    const message =
      'The gateway runs this call and records its outcome. Only one that ended `unknown` can be reconciled.'
    throw new EgretError('conflict', 'not_caller_mode', message)
  }
  if (mustEnd && phase.name !== 'released') {
    throw new EgretError('conflict', 'not_awaiting_result', 'This call has not been authorized, or has already ended.')
  }
}

/** Whether the caller has said this already, as it has when it retries. */
function isRepeatedReport({ phase, amendments = [], personal }: Action, outcome: Outcome, output: Output): boolean {
  if (outcome === 'ESCALATED') return amendments.some((amendment) => amendment.outcome === outcome)
  if (phase.name === 'released') return false
  const ownEnding = phase.name === 'ended' && phase.source === 'caller' ? phase.outcome : undefined
  const newest = amendments.findLast((amendment) => amendment.outcome !== 'ESCALATED')?.outcome ?? ownEnding
  return newest === outcome && (!personal || personal.resultHash === output.resultHash)
}
