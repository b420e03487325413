// The action state machine. A step gathers one action's transitions, which are then committed together.
import type { WebhookEventType } from '../core/config/webhooks.ts'
import { type Digest, hashText } from '../core/crypto/hash.ts'
import { isoTime } from '../core/duration.ts'
import type { AmendmentEntry, Entry, FinalStatus, HoldEntry, OutcomeEntry } from '../core/evidence/record.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { ApprovalTerms } from '../core/policy/advice.ts'
import type { SeenAnchors } from '../core/reduce/origin.ts'
import type { Action, Ending, Payload, Personal } from './action.ts'
import type { AuthorityNotice } from './authority/notices.ts'
import { permits } from './authority/port.ts'
import type { Draft } from './journal/chain.ts'
import type { Call } from './submission.ts'

/** Why a call does not run, for the record and for whoever asked. */
export interface Denial {
  status: FinalStatus
  refusal: NonNullable<Ending['refusal']>
  reason?: string
}

/** What is known of a call that was released. */
export interface Account {
  resultHash?: Digest
  errorCode?: string
  /** What else belongs in the record's detail. */
  detail?: JsonObject
}

export class Step {
  action: Action
  readonly at: number
  readonly drafts: Draft[] = []
  readonly events: WebhookEventType[] = []
  /** For the remote authority, besides the one that an ending brings. */
  readonly authorityNotices: AuthorityNotice[] = []
  /** Replaces the stored payload; null removes it. */
  payload: Payload | null | undefined
  /** Anchors that a result showed. */
  seenAnchors: SeenAnchors | undefined
  /** Whether the action may hold a reservation that it no longer needs. */
  refund = false

  constructor(action: Action, at: number) {
    this.action = action
    this.at = at
  }

  record(entry: Entry, detail?: JsonObject): void {
    this.drafts.push({ entry, detail: this.action.personal && detail })
  }

  update(changes: Partial<Action>): void {
    this.action = { ...this.action, ...changes }
  }

  updatePersonal(changes: Partial<Personal>): void {
    const { personal } = this.action
    if (personal) this.update({ personal: { ...personal, ...changes } })
  }

  hold(call: Call, terms: ApprovalTerms, by: HoldEntry['by'], tenantUrl: string): void {
    const { id, hold: earlier } = this.action
    const expiresAt = this.at + terms.expiresMs
    this.record({ type: 'hold', action: id, by, quorum: quorumOf(terms), expires_at: isoTime(expiresAt) })
    this.update({
      hold: { by, terms, expiresAt, url: earlier?.url ?? `${tenantUrl}/console/approvals/${id}` },
      phase: { name: 'held', expiresAt },
    })
    this.payload = { call }
    this.events.push('approval.requested')
  }

  /** An approval stays good for as long as it could have waited. */
  approve(): void {
    const { hold } = this.action
    if (!hold) throw new Error('Only a held action can be approved.')
    this.update({
      hold: { ...hold, approvedAt: this.at },
      phase: { name: 'approved', expiresAt: this.at + hold.terms.expiresMs },
    })
    this.events.push('approval.decided')
  }

  release(withinMs: number, claim: string | undefined): void {
    const { id, hold, resolves, charges, consultation } = this.action
    // Only break-glass, or the authority's removal, releases a call without its leave. It is then owed no statement.
    const leave = consultation?.ruling && permits(consultation.ruling) ? consultation.ruling : undefined
    const deadline = this.at + withinMs
    this.record({
      type: 'release',
      action: id,
      deadline: isoTime(deadline),
      approval: hold ? id : resolves,
      budgets: charges.length > 0 ? charges.map((charge) => charge.budget) : undefined,
      authority: leave && { verdict: leave.verdict, effect: leave.effect },
    })
    this.update({
      releasedAt: this.at,
      consultation: leave && consultation,
      phase: { name: 'released', deadline, claim: claim === undefined ? undefined : hashText(claim) },
    })
    if (hold) this.payload = null
  }

  /** Ends an action that never ran. */
  refuse({ status, refusal, reason }: Denial, account: Account = {}): void {
    const outcome = ['person', 'expiry', 'caller'].includes(refusal.by) ? 'SKIPPED' : 'BLOCKED'
    this.end({ status, outcome, refusal, reason }, { source: 'gateway' }, account)
    if (refusal.by === 'budget') this.events.push('budget.exceeded')
  }

  end(
    ending: Omit<Ending, 'name' | 'at' | 'source'>,
    word: Pick<OutcomeEntry, 'source' | 'signature_valid'>,
    account: Account = {},
  ): void {
    const { id, phase, charges, hold } = this.action
    const { status, outcome, refusal } = ending
    const recorded = refusal && { by: refusal.by, code: refusal.code, rule: refusal.rule }
    // Nothing can be reserved while the policy's hold lasts, or before the decision's own commit.
    const isPolicyHeld = phase.name === 'held' && hold?.by === 'policy'
    const mayHaveReserved = !isPolicyHeld && !this.drafts.some(({ entry }) => entry.type === 'decision')
    this.record({ type: 'outcome', action: id, status, outcome, refusal: recorded, ...word }, detailOf(account))
    this.updatePersonal({ resultHash: account.resultHash, errorCode: account.errorCode })
    this.update({ phase: { name: 'ended', at: this.at, source: word.source, ...ending } })
    if (hold) this.payload ??= null
    this.refund = charges.length > 0 && mayHaveReserved && refusal !== undefined && refusal.by !== 'budget'
    if (phase.name === 'held') this.events.push('approval.decided')
    this.events.push('action.ended')
  }

  amend(word: Pick<AmendmentEntry, 'outcome' | 'signature_valid'>, account: Account): void {
    const { id, amendments = [] } = this.action
    this.record({ type: 'amendment', action: id, ...word }, detailOf(account))
    this.updatePersonal({ resultHash: account.resultHash, errorCode: account.errorCode })
    this.update({ amendments: [...amendments, { outcome: word.outcome, at: this.at }] })
  }
}

export function quorumOf(terms: ApprovalTerms): number {
  return Math.max(...terms.requirements.map(({ quorum }) => quorum))
}

function detailOf({ resultHash, errorCode, detail }: Account): JsonObject {
  return { ...detail, result_hash: resultHash, error_code: errorCode }
}
