// The gate's port to a remote authority: a second judge, which is told of a call only in its reduced form.
import type { Digest } from '../../core/crypto/hash.ts'
import type { Outcome } from '../../core/evidence/record.ts'
import type { JsonObject } from '../../core/json/value.ts'
import type { CallFacts } from '../../core/policy/inputs.ts'
import type { Effect, Verdict } from '../../core/policy/vocabulary.ts'
import type { StatedSignals } from '../../core/reduce/signals.ts'
import type { Grant, Task } from '../../core/reduce/task-grant.ts'
import type { Principal, Vote } from '../people.ts'
import type { Tenant } from '../tenant.ts'

export interface RemoteOpening {
  session: string
  agent: string
  principal?: Principal
  request?: { hash: Digest; tokens: string[] }
  task?: Task
  grant?: Grant
  at: number
}

/** What a call's sender stated beside its facts. No rule here reads it. */
export type StatedDetails = Pick<
  StatedSignals,
  'approver' | 'shown_text_hash' | 'instructions_hash' | 'inference_model' | 'inference_prompt_hash' | 'inference_slice'
> & { prior?: Vote['decision'] }

export interface RemoteCall {
  tool: string
  server?: string
  provider?: string
  kept: JsonObject
  argsHash: Digest
  resource?: string
  facts: CallFacts
  statedDetails: StatedDetails
}

export interface Question {
  session: string
  /** Asking again under one id is a replay. */
  id: string
  seq: number
  /** The newest hash of its chain that the authority has given this session. */
  prev: string
  call: RemoteCall
  /** A person's answer to the authority's own STEP_UP. */
  answer?: { to: string; vote: Vote }
  at: number
}

/** The authority's names for an action and its decision. */
export interface RemoteAction {
  action: string
  decision: string
}

export interface Ruling extends RemoteAction {
  verdict: Verdict
  effect: Effect
  head: string
  reason?: string
  transform?: JsonObject
  pending?: JsonObject
}

/** What became of a call that the authority has decided. */
export interface Statement extends RemoteAction {
  outcome: Outcome
  resultHash?: Digest
  errorCode?: string
  at: number
}

/** Whether a call is waiting on the request, or it reports on one afterwards. */
export type Urgency = 'deciding' | 'reporting'

/** The code of the error by which an authority says that it has no such session or action. */
export const UNKNOWN_TO_AUTHORITY = 'authority_not_found'

/** Without a usable answer each method rejects with an `EgretError`, whose message may be shown to an agent. */
export interface Authority<T extends Tenant = Tenant> {
  /** Gives the first hash of the session's chain there. */
  open(tenant: T, opening: RemoteOpening, urgency: Urgency): Promise<string>
  ask(tenant: T, question: Question, urgency: Urgency): Promise<Ruling>
}

/** Stored with an action of which the authority must hear. */
export interface Consultation {
  /** Its newest ruling. */
  ruling?: Omit<Ruling, 'head' | 'reason' | 'transform' | 'pending'>
  /** How many of the action's votes it has been sent. */
  relayed: number
}

export function permits({ verdict, effect }: Pick<Ruling, 'verdict' | 'effect'>): boolean {
  return verdict === 'ALLOW' || effect === 'advisory'
}

export function asksForPerson({ verdict, effect }: Pick<Ruling, 'verdict' | 'effect'>): boolean {
  return verdict === 'STEP_UP' && effect === 'enforced'
}
