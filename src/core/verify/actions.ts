// An action's life: a decision, perhaps a hold and answers, at most one release, and one outcome.

import type {
  AmendmentEntry,
  AnswerEntry,
  DecisionEntry,
  HoldEntry,
  OutcomeEntry,
  ReadBackReport,
  RecordBody,
  ReleaseEntry,
  RememberedUse,
  Status,
} from '../evidence/record.ts'
import { RAN } from '../evidence/ruling.ts'
import { actionId, parseActionId } from '../ids.ts'
import type { Classification } from '../policy/vocabulary.ts'
import { type Counts, tally } from './counts.ts'
import { GRACE_MS } from './keys.ts'
import type { Publication } from './publication.ts'
import type { Audit, FindingCode } from './report.ts'
import type { Needs } from './verdicts.ts'

export type ActionEntry = HoldEntry | AnswerEntry | ReleaseEntry | OutcomeEntry | AmendmentEntry

interface Hold {
  tool: string
  agent: string
  /** How many more approvals it needs. */
  lacks: number
  expiresAt: number
  /** Declined, or already used for a release. */
  isSpent: boolean
  /** The rules whose approval the approver asked to have remembered. */
  remembers?: string[] | null
}

/** What a session's history needs of a released call. `v` is the format of its `release`. */
export interface Release {
  tool: string
  classification: Classification
  v: number
}

/** Small once the action has ended, since an amendment may come at any time and so all are kept. */
interface Action {
  chain: string
  line: number
  /** Until the action is released or ends. */
  decision: (RecordBody<DecisionEntry> & Needs) | null
  hold: Hold | null
  /** Run by its caller, who must then report. */
  isCallers: boolean
  isReleased: boolean
  /** Until the call is known to have run. */
  release?: Release
  status: Status | null
  endedAt: number
  owesStatement: boolean
  isUnknown: boolean
  wasReadBack?: true
  /** What its caller's reports have shown, so that each counts once however many there are. */
  shown?: string[]
}

export class Actions {
  readonly #audit: Audit
  readonly #counts: Counts
  readonly #publication: Publication | null
  readonly #actions = new Map<string, Action>()
  /** Releases under another session's approval, whose records may come later in the log. */
  readonly #borrowed: { approval: string; inputs: DecisionEntry['inputs']; line: number | null }[] = []

  constructor(audit: Audit, counts: Counts, publication: Publication | null) {
    this.#publication = publication
    this.#audit = audit
    this.#counts = counts
  }

  decided(decision: RecordBody<DecisionEntry>, chain: string, needs: Needs): void {
    const id = decision.action
    this.#audit.ran('actions')
    this.#counts.actions++
    if (id !== actionId({ locator: chain, position: decision.position })) {
      this.#fault('action_id_invalid', 'action', "The id is not made of this record's session and position.")
    }
    // The caller is only ever told of the narrowed call.
    const narrowed = this.#actions.get(decision.narrows ?? '')
    if (narrowed) narrowed.owesStatement = false
    this.#actions.set(id, {
      chain,
      line: this.#audit.line ?? 0,
      decision: { ...decision, ...needs },
      hold: null,
      isCallers: decision.mode === 'caller',
      isReleased: false,
      status: null,
      endedAt: Infinity,
      owesStatement: decision.door === 'heron',
      isUnknown: false,
    })
  }

  /** `isOutOfScope` says whether an action was decided before the bundle begins. Gives the action's release. */
  advance(entry: RecordBody<ActionEntry>, at: number, isOutOfScope: (id: string) => boolean): Release | undefined {
    const action = this.#actions.get(entry.action)
    const decision = action?.decision ?? null
    if (entry.type === 'amendment' && entry.read_back) this.#readBack(action, entry.action, entry.read_back)
    if (action?.chain !== entry.chain) {
      if (!isOutOfScope(entry.action)) this.#fault('action_unknown', 'action', 'This session decided no such action.')
    } else if (entry.type === 'amendment') {
      if (!entry.read_back) this.#report(action, entry)
    } else if (action.status !== null) this.#fault('action_ended', 'type', 'The action has already ended.')
    else if (entry.type === 'outcome') this.#end(action, entry, at)
    else if (decision === null) this.#fault('already_released', 'type', 'The action has already been released.')
    else if (entry.type === 'hold') this.#hold(action, decision, entry)
    else if (entry.type === 'answer') this.#answer(action, entry, at)
    else this.#release(action, decision, entry, isOutOfScope)
    const release = action?.release
    if (action && entry.type === 'outcome' && !entry.refusal) action.release = undefined
    return release
  }

  finish(): void {
    this.settle(Infinity)
    for (const { status } of this.#actions.values()) tally(this.#counts.statuses, status ?? 'open')
  }

  /** Judges what needs later records. An action that had not ended by `endedBy` may yet be explained, and is left. */
  settle(endedBy: number): void {
    for (const borrowed of this.#borrowed.splice(0)) {
      const { approval, inputs, line } = borrowed
      const held = this.#actions.get(approval)
      if (!held?.status) {
        this.#borrowed.push(borrowed)
        this.#audit.undecided('actions', 'approval_elsewhere', `The approval ${approval} is not whole in this bundle.`)
      } else if (!spend(held.hold, inputs)) this.#lacksApproval(line)
    }
    for (const [id, { line, endedAt, owesStatement, isUnknown }] of this.#actions) {
      if (endedAt > endedBy) continue
      if (owesStatement) this.#audit.find('missing_execution', id, line)
      if (isUnknown) this.#audit.find('outcome_unknown', id, line)
    }
  }

  #hold(action: Action, decision: DecisionEntry & Needs, { quorum, expires_at }: HoldEntry): void {
    // A second hold, as an authority's, does not excuse what the first still lacks.
    const least = Math.max(1, action.hold?.lacks ?? (isStepUp(decision) ? decision.quorum : 1))
    if (quorum < least) this.#fault('quorum_too_low', 'quorum', `The call needs ${least} approvals.`)
    const lacks = Math.max(quorum, least)
    action.hold = {
      tool: decision.inputs.tool,
      agent: decision.inputs.agent,
      lacks,
      expiresAt: Date.parse(expires_at),
      isSpent: action.hold?.isSpent ?? false,
    }
  }

  #answer({ hold, decision: decided }: Action, { decision, shown_text, remember }: AnswerEntry, at: number): void {
    const { approvals } = this.#counts
    approvals[decision === 'approve' ? 'approved' : 'declined']++
    if (shown_text) approvals.bound_to_text++
    if (hold === null || at > hold.expiresAt + GRACE_MS)
      this.#fault('not_held', 'type', 'The action was not waiting for an answer.')
    else if (decision === 'decline') hold.isSpent = true
    else {
      hold.lacks--
      if (remember) hold.remembers = decided?.rememberable
    }
  }

  #release(
    action: Action,
    decision: RecordBody<DecisionEntry> & Needs,
    entry: RecordBody<ReleaseEntry>,
    isOutOfScope: (id: string) => boolean,
  ): void {
    const binding = [decision, entry.authority].flatMap((judge) => (judge?.effect === 'enforced' ? judge.verdict : []))
    const refusal = binding.find((verdict) => verdict !== 'ALLOW' && verdict !== 'STEP_UP')
    const { approval = '' } = entry
    if (refusal) {
      this.#fault('released_against_verdict', 'type', `The call was released against an enforced ${refusal}.`)
    } else if (entry.remembered && !action.hold && !isStepUp(entry.authority)) {
      this.#recall(decision, entry.remembered, isOutOfScope)
    } else if (action.hold || isStepUp(decision) || isStepUp(entry.authority)) {
      const isOwn = approval === entry.action || approval === decision.resolves
      const { inputs } = decision
      const held = this.#actions.get(approval)
      const isElsewhere = entry.v > 1 && (parseActionId(approval)?.locator ?? action.chain) !== action.chain
      if (isOwn && isElsewhere) this.#borrowed.push({ approval, inputs, line: this.#audit.line })
      else if (!isOwn || !(held?.chain === action.chain ? spend(held.hold, inputs) : isOutOfScope(approval))) {
        this.#lacksApproval(this.#audit.line)
      }
    }
    action.isReleased = true
    action.release = { tool: decision.inputs.tool, classification: decision.classification, v: entry.v }
    action.decision = null
  }

  /** Each rule that holds the call needs an approval that is remembered for it. The targets are the gateway's word. */
  #recall(
    decision: RecordBody<DecisionEntry> & Needs,
    uses: RememberedUse[],
    isOutOfScope: (id: string) => boolean,
  ): void {
    const { rememberable, inputs, chain, at } = decision
    const isGood = (use: RememberedUse): boolean => {
      const { approval, rule } = use
      const earlier = this.#actions.get(approval)
      if (parseActionId(approval))
        return earlier?.chain === chain ? Boolean(earlier.hold?.remembers?.includes(rule)) : isOutOfScope(approval)
      if (this.#publication) this.#publication.useStanding(use, inputs.agent, Date.parse(at), this.#audit.line ?? 0)
      else this.#audit.undecided('actions', 'approval_elsewhere', `The approval ${approval} is not in this bundle.`)
      return true
    }
    const isCovered = rememberable?.every((id) => uses.some(({ rule }) => rule === id))
    if (!isCovered || !uses.every(isGood)) this.#lacksApproval(this.#audit.line)
  }

  #end(action: Action, entry: OutcomeEntry, at: number): void {
    const { status, source, outcome } = entry
    if (!action.isReleased && source !== 'caller' && (RAN.includes(outcome) || status === 'executed')) {
      this.#fault('ran_without_release', 'outcome', 'The gateway ran a call that it had not released.')
    }
    if (source === 'caller') this.#report(action, entry)
    action.owesStatement ||= source === 'silence' && action.isCallers
    action.isUnknown = status === 'unknown'
    action.status = status
    action.endedAt = at
    action.decision = null
  }

  /** A mismatch is a finding even where the bundle begins after the action's decision. */
  #readBack(action: Action | undefined, id: string, { verdict }: ReadBackReport): void {
    this.#counts.read_backs ??= {}
    tally(this.#counts.read_backs, verdict)
    if (verdict === 'mismatch') this.#audit.find('read_back_mismatch', id)
    if (!action) return
    if (!action.isReleased || action.wasReadBack || (action.status !== 'executed' && action.status !== 'unknown')) {
      this.#fault('read_back_misplaced', 'read_back', 'Only a call that ended executed or unknown is read back, once.')
    }
    action.wasReadBack = true
    action.isUnknown &&= verdict === 'unverifiable'
  }

  /** The caller's word on what became of the call. */
  #report(action: Action, { action: id, outcome, signature_valid }: OutcomeEntry | AmendmentEntry): void {
    const show = (fact: FindingCode | 'not_attempted'): void => {
      if (action.shown?.includes(fact)) return
      action.shown = [...(action.shown ?? []), fact]
      if (fact === 'not_attempted') this.#counts[fact]++
      else this.#audit.find(fact, id)
    }
    if (signature_valid === false) show('invalid_caller_signature')
    if (!action.isReleased && RAN.includes(outcome)) show('executed_against_verdict')
    if (outcome === 'NOT_ATTEMPTED') show('not_attempted')
    action.owesStatement = false
    action.isUnknown &&= outcome === 'ABANDONED'
  }

  #lacksApproval(line: number | null): void {
    this.#audit.fault(
      'actions',
      'approval_missing',
      'body.approval',
      'The call was released without its approvals.',
      line,
    )
  }

  #fault(code: string, field: string, message: string): void {
    this.#audit.fault('actions', code, `body.${field}`, message)
  }
}

/** Uses up a hold's approval, and says whether it was there to use. */
function spend(hold: Hold | null, { tool, agent }: DecisionEntry['inputs']): boolean {
  if (!hold) return false
  const isMet = hold.lacks <= 0 && !hold.isSpent && hold.tool === tool && hold.agent === agent
  hold.isSpent = true
  return isMet
}

function isStepUp(judge: ReleaseEntry['authority']): boolean {
  return judge?.verdict === 'STEP_UP' && judge.effect === 'enforced'
}
