// A call that becomes a task gets its result later, in another message, which must also pass through the gateway.
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { announcedTask } from '../../core/mcp/tasks.ts'
import type { CallerGateway } from '../caller/gateway.ts'
import { INVALID_PARAMS, type Outcome, type Request, RequestError } from './messages.ts'
import { checkedOutcome, endingOf } from './results.ts'

const MAX_TASKS = 10_000

export class Tasks {
  readonly #gateway: CallerGateway
  /** Each task's action. */
  readonly #actions = new Map<unknown, string>()

  constructor(gateway: CallerGateway) {
    this.#gateway = gateway
  }

  /** Whether the call's result only announces a task, which is then followed. */
  adopt(request: Request, result: JsonObject, action: string): boolean {
    const task = announcedTask(request.params, result)
    if (!task) return false
    if (this.#actions.size === MAX_TASKS) this.#actions.delete(this.#actions.keys().next().value)
    this.#actions.set(task.taskId, action)
    return true
  }

  /** The answer to `tasks/result`, of revision 2025-11-25. */
  async checkResult(request: Request, answer: Outcome): Promise<Outcome> {
    const checked = await this.#gateway.report(this.#actionOf(request.params.taskId), endingOf(answer))
    return checkedOutcome({ method: 'tools/call', params: request.params }, checked)
  }

  /** A task's state, which in revision 2026-07-28 holds its result or error. */
  async checkState(task: JsonObject): Promise<JsonObject> {
    const { result, error, ...state } = task
    const action = this.#actions.get(task.taskId)
    if (task.status === 'cancelled' && action) {
      await this.#gateway.report(action, { outcome: 'ABANDONED', errorCode: 'cancelled' })
    }
    const answer = isJsonObject(result) ? { result } : isJsonObject(error) && { error }
    if (!answer) return task
    return { ...state, ...(await this.checkResult({ method: 'tasks/get', params: { taskId: task.taskId } }, answer)) }
  }

  #actionOf(taskId: unknown): string {
    const action = this.#actions.get(taskId)
    if (action) return action
    const message = 'This task was not started through this connection, so Egret cannot record its result.'
    throw new RequestError({ code: INVALID_PARAMS, message })
  }
}
