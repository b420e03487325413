// What goes into the state machine, and what comes out.

import type { Digest } from '../../core/crypto/hash.ts'
import type { EventName } from '../../core/events.ts'
import type { AnswerEntry, HoldEntry, OutcomeEntry, ReadBackReport } from '../../core/evidence/record.ts'
import type { JsonObject } from '../../core/json/value.ts'
import type { ApprovalTerms } from '../../core/policy/advice.ts'
import type { SeenAnchors } from '../../core/reduce/origin.ts'
import type { ToolCall } from '../../core/reduce/unwrap.ts'
import type { Consultation, RemoteAction, Ruling } from '../authority/port.ts'
import type { Charge } from '../budgets.ts'
import type { Draft } from '../journal/chain.ts'
import type { Vote } from '../people.ts'
import type { Call, Report } from '../submission.ts'
import type { RuleTargets } from '../tenant.ts'
import type { Action, Ending, Payload } from './action.ts'
import type { Denial } from './denials.ts'

/** What a tool gave back. */
export interface Output {
  payload?: Payload
  /** The anchors in its result and in its error's text. */
  seen?: SeenAnchors[]
  resultHash?: Digest
  errorCode?: string
  /** What else belongs in the record's detail. */
  detail?: JsonObject
}

/** Whose word an ending is. */
export type Attribution = Pick<OutcomeEntry, 'source' | 'signature_valid'>

/** What a release must keep for the call to be read back. */
export interface ReadBackPlan {
  tool: string
  delayMs: number
  call: ToolCall
}

export type ActionEvent =
  | { type: 'decide'; record: Draft }
  /** Something must be awaited before the release. */
  | { type: 'clear' }
  /** The caller of a `holdOnly` action now wants it run. */
  | { type: 'request_run' }
  | { type: 'hold'; call: Call; terms: ApprovalTerms; by: HoldEntry['by']; tenantUrl: string; reason?: string }
  /** One that `voteFault` has passed. `principal` has every name of the person that the call is for. */
  | { type: 'vote'; vote: Omit<Vote, 'at'>; via: AnswerEntry['via']; principal: string[]; charges?: Charge[] }
  | { type: 'approve'; charges?: Charge[] }
  /** The approval passes to a later action for the same call. */
  | { type: 'transfer'; to: string }
  /** What the remote authority said, with one ruling for each time that it was asked. */
  | { type: 'consulted'; consultation: Consultation; rulings: Ruling[]; isRefused: boolean }
  | { type: 'release'; withinMs: number; claim?: string; readBack?: ReadBackPlan }
  | { type: 'refuse'; denial: Denial; output?: Output }
  /** The upstream's answer to a gateway call. */
  | { type: 'answered'; ending: Ending; output: Output }
  /** The caller's word on a call. */
  | { type: 'report'; report: Pick<Report, 'outcome' | 'signed' | 'mustEnd' | 'metadata'>; output: Output }
  | { type: 'end'; ending: Ending; by: Attribution; output?: Output }
  | { type: 'amend'; outcome: Ending['outcome']; signatureValid?: boolean; output: Output }
  | { type: 'schedule_read'; attempts: number; dueAt: number }
  | { type: 'read_back'; report: ReadBackReport }
  /** Changes the count of callers that have been handed the ending. */
  | { type: 'collect'; change: number }

/** What must be committed, and done, for events to have happened. */
export interface Effects {
  records: Draft[]
  /** The events that webhooks and a collector are told of. */
  webhooks: EventName[]
  /** The authority's own holds, of which it is told that people have been asked. */
  escalations: RemoteAction[]
  /** Replaces the stored payload; null removes it. */
  payload?: Payload | null
  seen?: SeenAnchors[]
  /** The action may hold a reservation of budget that it no longer needs. */
  refund?: boolean
  /** The call may have run, so it stays in the session's history. */
  entersHistory?: boolean
  /** The session is to remember that these targets were approved. */
  remembers?: RuleTargets
}

export interface Transition extends Effects {
  action: Action
  at: number
}
