// Follows a task that an upstream has made of a call. At the gate it stays one running action, which ends with the task.
import { SECOND } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { TASK_CANCELLED, type Task } from '../../core/mcp/tasks.ts'
import { within } from '../../core/timeout.ts'
import { malformedAnswer } from '../answer-body.ts'
import { type Connection, refusalIn } from './connection.ts'
import { protocolError } from './transport.ts'

const POLL_MS = { least: 100, usual: SECOND, most: 5 * SECOND }
const MAX_FAILED_POLLS = 5

export const NO_INPUT = { code: 'input_required', message: 'The tool asked for input that this client did not give.' }

export interface TaskWaiter {
  isModern: boolean
  /** Aborts when the call's time is up. */
  signal: AbortSignal
  /** Resolves once the client has asked for the call to be cancelled. */
  cancelled: Promise<true>
  onProgress(): void
  /** The client's answers to the task's questions, by key. Undefined where it cannot give them all. */
  answer(questions: JsonObject): Promise<JsonObject | undefined>
}

/** How a task ended: with the call's result, or without one. */
export type TaskEnding = { result: JsonObject } | { code: string; message: string }

function pollMs({ pollIntervalMs, pollInterval }: JsonObject): number {
  return Math.max(POLL_MS.least, Math.min(Number(pollIntervalMs ?? pollInterval) || POLL_MS.usual, POLL_MS.most))
}

/** The call was taken, so a refusal to speak of its task does not show that it failed. */
function taskLost(): EgretError {
  return new EgretError(
    'unavailable',
    'task_lost',
    'The server made a task of the call, and then did not report on it.',
  )
}

export async function followTask(connection: Connection, first: Task, waiter: TaskWaiter): Promise<TaskEnding> {
  const { taskId } = first
  const cancel = (): Promise<unknown> => connection.request('tasks/cancel', { taskId }).catch(() => undefined)
  const answered = new Set<string>()
  let { cancelled } = waiter
  waiter.signal.addEventListener('abort', cancel)

  for (let task: JsonObject = first, failures = 0; ; ) {
    if (failures === 0) waiter.onProgress()
    const ending = await endingOf(connection, { ...task, taskId }, waiter.isModern)
    if (ending) return ending
    const questions = Object.entries(Object(task.inputRequests)).filter(([key]) => !answered.has(key))
    if (questions.length > 0) {
      const inputResponses = await waiter.answer(Object.fromEntries(questions))
      if (!inputResponses) return cancel().then(() => NO_INPUT)
      await connection.request('tasks/update', { taskId, inputResponses }).catch(() => Promise.reject(taskLost()))
      for (const [key] of questions) answered.add(key)
    } else if (await within(pollMs(task), cancelled)) {
      cancelled = new Promise(() => undefined)
      await cancel()
    }
    try {
      task = await connection.request('tasks/get', { taskId })
      failures = 0
    } catch (error) {
      if (waiter.signal.aborted || refusalIn(error) || ++failures === MAX_FAILED_POLLS) throw taskLost()
    }
  }
}

async function endingOf(connection: Connection, task: Task, isModern: boolean): Promise<TaskEnding | undefined> {
  const { taskId, status, statusMessage, result, error } = task
  if (status === 'cancelled') return { code: TASK_CANCELLED, message: 'The server cancelled the task part-way.' }
  if (isModern) {
    // The result that announces a task holds no ending, so the task is asked for it.
    if ((status !== 'completed' && status !== 'failed') || task.resultType === 'task') return undefined
    if (isJsonObject(result)) return { result }
    throw isJsonObject(error) && Number.isInteger(error.code)
      ? protocolError(error)
      : malformedAnswer('says that the task has ended, and not how')
  }
  if (status !== 'completed' && status !== 'failed' && status !== 'input_required') return undefined
  // In revision 2025-11-25 this request carries the task's questions, and is answered when the task ends.
  try {
    return { result: await connection.request('tasks/result', { taskId }) }
  } catch (thrown) {
    if (status !== 'failed') throw status === 'input_required' && refusalIn(thrown) ? thrown : unreported(thrown)
    if (typeof statusMessage !== 'string') throw thrown
    return { result: { content: [{ type: 'text', text: statusMessage }], isError: true } }
  }
}

function unreported(thrown: unknown): EgretError {
  return thrown instanceof EgretError ? thrown : taskLost()
}
