// An action as an MCP task. The task's id is the action's, so nothing more is stored, and any isolate can answer for it.
import {
  type JSONRPCRequest,
  ProtocolError,
  ProtocolErrorCode,
  RELATED_TASK_META_KEY,
} from '@modelcontextprotocol/server'
import { SECOND } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { explanation } from '../../core/mcp/answers.ts'
import { TASK_CANCELLED, TASKS_EXTENSION } from '../../core/mcp/tasks.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { REPLAY_MS } from '../../gate/keys.ts'
import type { CallChannel, CallEvent } from '../../gate/upstream.ts'
import { splitTool, targetNamed } from '../../outbound/target.ts'
import { reachAction } from '../reach.ts'
import type { McpVisit, Peer } from './peer.ts'
import { openChannel, type Questions, readInputResponses } from './relay.ts'
import { LEG_MS, type Outcome, type Reply } from './reply.ts'
import { inEra, outcomeOf } from './results.ts'

const POLL_MS = { running: SECOND, held: 2 * SECOND }
/** Long enough for a running call's questions to arrive. */
const LOOK_MS = 250
const CANCEL_WAIT_MS = 3 * SECOND
const MAX_MESSAGE_LENGTH = 2000
/** A question's key in a task: its round, a dot, and the upstream's own key. */
const QUESTION_KEY = /^(\d+)\.(.*)$/s

export function isTaskMethod(method: string, { isModern }: Peer): boolean {
  return ['tasks/get', 'tasks/cancel', isModern ? 'tasks/update' : 'tasks/result'].includes(method)
}

function isCancelled({ status, failure }: ActionView): boolean {
  return status === 'cancelled' || failure?.code === TASK_CANCELLED
}

function statusMessage(action: ActionView): string | undefined {
  const { status, reason, approval } = action
  if (status === 'pending_approval') return `Waiting for a person's approval at ${approval?.url} ${reason}`
  if (action.ended_at === undefined || status === 'executed') return undefined
  return explanation(action).slice(0, MAX_MESSAGE_LENGTH).toWellFormed()
}

function taskOf({ isModern }: Peer, action: ActionView, status: string): JsonObject {
  const { id, created_at, released_at, ended_at } = action
  const ttl = (ended_at ? Date.parse(ended_at) : Date.now()) - Date.parse(created_at) + REPLAY_MS
  const poll = action.status === 'pending_approval' ? POLL_MS.held : POLL_MS.running
  return {
    taskId: id,
    status,
    statusMessage: statusMessage(action),
    createdAt: created_at,
    lastUpdatedAt: ended_at ?? released_at ?? created_at,
    ...(isModern ? { ttlMs: ttl, pollIntervalMs: poll } : { ttl, pollInterval: poll }),
  }
}

/** The answer to a call that has become a task. */
export function taskCreated(peer: Peer, action: ActionView): Outcome {
  const task = taskOf(peer, action, 'working')
  return inEra(peer, 'tools/call', peer.isModern ? { resultType: 'task', ...task } : { task })
}

function invalid(message: string): ProtocolError {
  return new ProtocolError(ProtocolErrorCode.InvalidParams, message)
}

function noSuchTask(): ProtocolError {
  return invalid('There is no such task, or it is no longer kept.')
}

/** One request about a task. */
class TaskRequest {
  readonly #visit: McpVisit
  readonly #peer: Peer
  readonly #place: ReturnType<typeof reachAction>

  constructor(visit: McpVisit, peer: Peer, taskId: unknown) {
    this.#visit = visit
    this.#peer = peer
    this.#place = reachAction(visit, typeof taskId === 'string' ? taskId : '')
  }

  async get(): Promise<JsonObject> {
    const peer = this.#peer
    let asked: Questions | undefined
    const notify = (event: CallEvent): void => {
      if ('requests' in event) asked = event
    }
    const mayBeAsked = peer.inputs.length > 0
    const action = await this.#look(mayBeAsked ? { notify } : {}, mayBeAsked ? LOOK_MS : 0)
    if (isCancelled(action)) return taskOf(peer, action, 'cancelled')
    if (action.ended_at !== undefined) {
      // In revision 2025-11-25 a tool's own error fails its task, and later only an error of the protocol does.
      if (!peer.isModern) return taskOf(peer, action, action.status === 'executed' ? 'completed' : 'failed')
      const outcome = this.#outcome(action)
      return { ...taskOf(peer, action, 'error' in outcome ? 'failed' : 'completed'), ...outcome }
    }
    if (!asked) return taskOf(peer, action, 'working')
    const { round, requests } = asked
    const inputRequests = Object.fromEntries(Object.entries(requests).map(([key, one]) => [`${round}.${key}`, one]))
    return { ...taskOf(peer, action, 'input_required'), ...(peer.isModern && { inputRequests }) }
  }

  async update(inputResponses: unknown): Promise<JsonObject> {
    const { gate, actor, position } = this.#place
    const given = Object.entries(readInputResponses(inputResponses ?? {}) ?? {}).flatMap(([key, answer]) => {
      const [, round, own] = QUESTION_KEY.exec(key) ?? []
      return own === undefined ? [] : [{ round: Number(round), own, answer }]
    })
    // Only the latest round can still be open.
    const round = given.reduce((latest, one) => Math.max(latest, one.round), 0)
    const answers = given.filter((one) => one.round === round).map(({ own, answer }) => [own, answer])
    await gate.attach(actor, position, { round, answers: Object.fromEntries(answers) })
    return {}
  }

  /** A held call never runs. One that was sent stops only if its upstream made a task of it, and agrees. */
  async cancel(): Promise<JsonObject> {
    const { gate, actor, position } = this.#place
    const { isModern } = this.#peer
    const { action: before } = await gate.get(actor, position, { runningMs: 0, pendingMs: 0 })
    if (before.ended_at !== undefined && !isModern) throw invalid('This task has already ended.')
    if (before.status === 'pending_approval') {
      await gate.cancel(actor, position).catch((error: unknown) => {
        if (!(error instanceof EgretError && error.type === 'conflict')) throw error
      })
    }
    const action = await this.#look({ cancel: true }, isModern ? 0 : CANCEL_WAIT_MS)
    if (isModern) return {}
    if (isCancelled(action)) return taskOf(this.#peer, action, 'cancelled')
    throw invalid(
      'This call had already been sent, and its server did not stop it. Fetch its result with tasks/result.',
    )
  }

  /** Revision 2025-11-25: waits for the ending, and meanwhile carries the upstream's questions. */
  async result(taskId: unknown, reply: Reply): Promise<Outcome> {
    const related = (holder: unknown): JsonObject => ({
      ...Object(holder),
      _meta: { ...Object(holder)._meta, [RELATED_TASK_META_KEY]: { taskId } },
    })
    const send = (message: JsonObject): void => reply.send({ ...message, params: related(message.params) })
    const channel = openChannel(this.#visit, this.#peer, {}, { canStream: reply.canStream, send }, () => undefined)
    let action = await this.#look(channel, LEG_MS, LEG_MS)
    while (action.ended_at === undefined && !reply.isAbandoned) {
      reply.keepAlive()
      action = await this.#look(channel, LEG_MS, LEG_MS)
    }
    const outcome = this.#outcome(action)
    return 'result' in outcome ? { result: related(outcome.result) } : outcome
  }

  async #look(channel: CallChannel, runningMs: number, pendingMs = 0): Promise<ActionView> {
    const { gate, actor, position } = this.#place
    const { action } = await gate.collect(actor, position, { runningMs, pendingMs }, channel)
    if (action.mode !== 'gateway') throw noSuchTask()
    return action
  }

  #outcome(action: ActionView): Outcome {
    const target = targetNamed(this.#visit.env, this.#visit.tenant, splitTool(action.tool)[0])
    if (!target) throw invalid(`The task ended as ${action.status}, and its upstream has since been removed.`)
    return outcomeOf(this.#peer, 'tools/call', { target, tool: action.tool, args: {} }, action)
  }
}

export async function serveTask(visit: McpVisit, peer: Peer, request: JSONRPCRequest, reply: Reply): Promise<Outcome> {
  const { method, params: { taskId, inputResponses } = {} } = request
  if (peer.isModern && !peer.knowsTasks) {
    const message = `Declare the extension ${TASKS_EXTENSION} to use tasks.`
    const data = { requiredCapabilities: { extensions: { [TASKS_EXTENSION]: {} } } }
    throw new ProtocolError(ProtocolErrorCode.MissingRequiredClientCapability, message, data)
  }
  try {
    const task = new TaskRequest(visit, peer, taskId)
    if (method === 'tasks/result') return await task.result(taskId, reply)
    if (method === 'tasks/update') return inEra(peer, method, await task.update(inputResponses))
    return inEra(peer, method, await (method === 'tasks/get' ? task.get() : task.cancel()))
  } catch (error) {
    throw error instanceof EgretError && error.type === 'not_found' ? noSuchTask() : error
  }
}
