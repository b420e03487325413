import type { Outcome } from '../core/evidence/record.ts'
import type { Grant, Task } from '../core/reduce/task-grant.ts'
import type { Call, Principal } from './call.ts'
import type { StepUp } from './decision.ts'
import type { EgretError } from './error.ts'
import type { IntentFork } from './fork.ts'
import type { Report } from './report.ts'
import type { RequestOptions } from './transport.ts'

/**
 * Whom a session is for, and the hooks that it calls.
 *
 * @example
 * ```ts
 * const options: SessionOptions = { id: conversationId, principal: 'usr_17', onStepUp: notifyApprovers }
 * ```
 */
export interface SessionOptions {
  /** Your id for the conversation or run. Give it again in another process to carry on. Random unless given. */
  id?: string
  /** For a platform key: the agent that it acts for. */
  agent?: string
  principal?: Principal
  /** What the user asked for. Its addresses become trusted. Needs a platform key. */
  request?: string
  task?: Task
  /** What the run was allowed. `document` is hashed here and never sent. Needs a platform key. */
  grant?: Omit<Grant, 'hash'> & ({ document: unknown } | { hash: string })
  /** This user's credentials for upstreams. */
  secrets?: Record<string, string>
  /** How long a tool has to end. 600,000 unless given. */
  deadlineMs?: number
  /** A larger result is reported by its digest alone. 4 MiB unless given; 0 keeps every result here. */
  maxResultBytes?: number
  /** For `decideTurn`. Needs a platform key. */
  intent?: IntentFork
  /** The call to judge in place of the one that runs, such as the real target of a tool bus. */
  resolveCall?(call: Call): Call
  /** The outcome of a tool that threw. Unless given: `ABANDONED` for an abort or a timeout, else `FAILED`. */
  classifyError?(error: unknown, call: Call): Outcome
  /** Read at each call. Only a digest is sent. Needs a platform key. */
  instructions?(): { system: string; plan?: string | null }
  /** Told of each held call once. It is not awaited. */
  onStepUp?(decision: StepUp): unknown
  /** Takes each report as JSON, for `egret.report` to send later. If it throws, the report is sent at once. */
  deliver?(job: { actionId: string; report: Report }): unknown
  /** Told of what is not thrown: an outage, a lost report, a hook that failed. `console.warn` unless given. */
  onError?(error: EgretError): unknown
}

export interface WaitOptions extends RequestOptions {
  /** How long to wait for a person where the call is held. 0 unless given. */
  approvalTimeoutMs?: number
}

export interface DecideOptions extends WaitOptions {
  /** Takes up the same call where the session already has it held. True for a call with no id, unless given. */
  joinHeld?: boolean
  /** Only asks whether the call needs approval. One that needs none is not recorded, and is `blocked` as `not_held`. */
  holdOnly?: boolean
}
