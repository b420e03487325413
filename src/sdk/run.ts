// Honours a decision: runs the tool and reports its ending, or gives what stands in for it.

import { Timeout } from '../core/timeout.ts'
import type { ActionView } from '../core/wire/action.ts'
import type { Api } from './api.ts'
import type { Decision, Run } from './decision.ts'
import { EgretError } from './error.ts'
import { explain } from './explain.ts'
import { maskedError, maskedResult } from './masking.ts'
import type { Ending } from './report.ts'
import { aborted, type RequestOptions } from './transport.ts'

/**
 * What a guarded tool is given beside its arguments.
 *
 * @example
 * ```ts
 * const refund = (args: object, { signal, actionId }: RunContext) =>
 *   fetch(url, { method: 'POST', body: JSON.stringify(args), signal, headers: { 'idempotency-key': actionId } })
 * ```
 */
export interface RunContext {
  /** Ends at the call's deadline, or with the caller's own signal. */
  signal: AbortSignal
  /** Suits the idempotency key of whatever the tool calls. */
  actionId: string
}

export type Tool<Args extends object, Result> = (args: Args, context: RunContext) => Result

export interface RunOptions<Result = unknown> extends RequestOptions {
  /** What to report in place of the tool's value. */
  toResult?(value: Result): unknown
}

interface Reporter {
  report(ending: Ending): Promise<ActionView | undefined>
  classify(error: unknown): Ending['outcome']
  warn(error: unknown): void
}

const OTHER_RUN_WAIT_MS = 30_000

const spent = new WeakSet<Run>()

export async function runTool<Args extends object, Result>(
  decision: Run<Args>,
  tool: Tool<Args, Result>,
  { signal, toResult }: RunOptions<Awaited<Result>>,
  { report, classify, warn }: Reporter,
): Promise<Awaited<Result>> {
  const { call, action, deadline } = decision
  if (spent.has(decision)) throw new EgretError('conflict', 'already_ran', 'This decision has been used.', { action })
  spent.add(decision)
  const leftMs = deadline - Date.now()
  const late = (): EgretError =>
    new EgretError('unavailable', 'deadline_passed', 'The time for this call ran out.', { action })
  if (signal?.aborted || !(leftMs > 0)) {
    const error = signal?.aborted ? aborted(signal) : late()
    await report({ outcome: 'NOT_ATTEMPTED', errorCode: error.code })
    throw error
  }

  const returned = (value: Awaited<Result>): Promise<ActionView | undefined> => {
    const isMcpError = (value as { isError?: unknown } | undefined)?.isError === true
    const ending: Ending = { outcome: isMcpError ? 'FAILED' : 'EXECUTED' }
    try {
      ending.result = toResult ? toResult(value) : value
    } catch (error) {
      warn(error)
    }
    return report(ending)
  }
  let running: Promise<Awaited<Result>> | undefined
  let overdue: EgretError | undefined
  const giveUp = (): EgretError => (overdue = late())
  let value: Awaited<Result>
  try {
    value = await new Timeout(leftMs, giveUp).run((signal) => {
      running = Promise.resolve(tool(call.args, { signal, actionId: action.id }))
      return running
    }, signal)
  } catch (error) {
    const answer = await report({ outcome: overdue ? 'ABANDONED' : classify(error), error, errorCode: overdue?.code })
    // A tool that ignores its signal may yet succeed, and the record should then say so.
    if (overdue) running?.then(returned, () => undefined)
    throw action.masks && !overdue ? maskedError(error, answer) : error
  }
  const answer = await returned(value)
  return action.masks ? (maskedResult(value, action, answer) as Awaited<Result>) : value
}

/** The result of a call that another caller has run. For any other decision, the error that says why not. */
export async function recordedResult(
  api: Api,
  decision: Exclude<Decision, Run>,
  options: RequestOptions,
): Promise<unknown> {
  let { action } = decision
  if (!action) throw (decision as { error?: EgretError }).error
  if (action.status === 'running') action = await api.settled(action.id, OTHER_RUN_WAIT_MS, options)
  if (action.result !== undefined || (action.status === 'executed' && !action.result_hash)) return action.result
  const { code, reason } = explain(action)
  throw new EgretError(action.released_at ? 'conflict' : 'permission', code, reason, { action })
}
