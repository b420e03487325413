import { LOG_LEVEL_META_KEY, RELATED_TASK_META_KEY, SERVER_INFO_META_KEY } from '@modelcontextprotocol/server'
import { MINUTE } from '../../core/duration.ts'
import { parseActionId } from '../../core/ids.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { withoutNulls } from '../../core/mcp/nulls.ts'
import { announcedTask } from '../../core/mcp/tasks.ts'
import { maskSensitive } from '../../core/sensitive/index.ts'
import { kindsToMask } from '../../core/sensitive/redaction.ts'
import type { InputAnswer, RelayedMessage, UpstreamAnswer, UpstreamCall } from '../../gate/upstream.ts'
import { malformedAnswer } from '../answer-body.ts'
import type { Attempt } from '../failure.ts'
import { type CallRelay, inputKindOf } from './call-relay.ts'
import { Connection, type Use } from './connection.ts'
import { followTask, NO_INPUT } from './tasks.ts'

/** How much longer a call may take once its upstream has asked the client for something. */
export const INPUT_WAIT_MS: number = 5 * MINUTE
const MAX_ROUNDS = 20
/** The pause before a retry that an upstream asks for without a question. */
const POLL_MS = 250

const RELAYED = /^notifications\/(message|resources\/updated|elicitation\/complete|\w+\/list_changed)$/

export interface McpRequest {
  method: string
  params: JsonObject
  /** Sent only in revision 2026-07-28. */
  headers?: Record<string, string>
  /** In revision 2025-11-25, the tool runs only as a task. */
  needsTask?: boolean
}

export interface McpUse extends Omit<Use, 'holder' | 'inputs'> {
  /** Each sign of progress starts the timeout again, until the call has taken this long. */
  maxTimeoutMs: number
}

export async function callMcp(
  use: McpUse,
  request: McpRequest,
  call: UpstreamCall,
  relay: CallRelay,
): Promise<Attempt> {
  const { deadline, target } = use
  const { inputs = [], trace, progress, logLevel } = call.channel ?? {}
  // One upstream session for each of ours, so that none carries state from one context into another.
  const connection = new Connection({ ...use, inputs, holder: `${call.owner} ${parseActionId(call.action)?.locator}` })
  const timeoutMs = deadline.remainingMs
  const startedAt = Date.now()
  let hasAsked = false
  let questions = 0

  const onProgress = (): void => {
    const endsAt = startedAt + use.maxTimeoutMs + deadline.queuedMs + (hasAsked ? INPUT_WAIT_MS : 0)
    deadline.reset(Math.max(deadline.remainingMs, Math.min(timeoutMs, endsAt - Date.now())))
  }
  // Progress, log lines and questions can reach the model as a result does.
  const masked = ({ method, params }: RelayedMessage): RelayedMessage => {
    const message = use.credentials.redact({ method, params: params && withoutHopMeta(params) })
    return maskSensitive(message, kindsToMask(target.tenant.config.redact, call.tool)).value
  }
  const ask = async (requests: JsonObject): Promise<[string, InputAnswer][]> => {
    const asked = Object.entries(requests as Record<string, RelayedMessage>)
    if (!asked.every(([, one]) => isJsonObject(one) && inputs.some((kind) => kind === inputKindOf(one)))) return []
    if (!hasAsked) deadline.reset(deadline.remainingMs + INPUT_WAIT_MS)
    hasAsked = true
    return relay.ask(Object.fromEntries(asked.map(([key, one]) => [key, masked(one)])))
  }
  const answer = async (requests: JsonObject): Promise<JsonObject | undefined> => {
    const results = (await ask(requests)).flatMap(([key, one]) => ('result' in one ? [[key, one.result]] : []))
    return results.length === Object.keys(requests).length ? Object.fromEntries(results) : undefined
  }

  connection.onRequest = async (question) => (await ask({ [`input-${++questions}`]: question }))[0]?.[1]
  connection.onNotification = (notification) => {
    const { method, params } = notification
    const isProgress = method === 'notifications/progress' && params?.progressToken === call.action
    if (isProgress) onProgress()
    if (isProgress ? progress : RELAYED.test(method)) relay.tell(masked(notification))
  }

  const exchange = async (): Promise<UpstreamAnswer> => {
    const { isModern } = await connection.handshake()
    const meta = {
      ...(target.config.pass_meta !== false && call.meta),
      ...trace,
      // Progress keeps a call alive, so a tool is asked for it even where no client listens.
      ...((progress || request.method === 'tools/call') && { progressToken: call.action }),
      ...(isModern && logLevel && { [LOG_LEVEL_META_KEY]: logLevel }),
    }
    const params = {
      ...request.params,
      ...(Object.keys(meta).length > 0 && { _meta: meta }),
      ...(request.needsTask && !isModern && { task: { ttl: use.maxTimeoutMs + INPUT_WAIT_MS } }),
    }
    const headers = { ...trace, ...(isModern && request.headers) }
    let continuation: JsonObject = {}
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const result = await connection.request(request.method, { ...params, ...continuation }, headers)
      const task = announcedTask(params, result)
      if (task) {
        const waiter = { isModern, signal: deadline.signal, cancelled: relay.cancelled, onProgress, answer }
        const ending = await followTask(connection, task, waiter)
        return 'result' in ending ? finished(ending.result, isModern) : { kind: 'failed', ...ending }
      }
      if (!isModern || result.resultType !== 'input_required') return finished(result, isModern)
      const requests = isJsonObject(result.inputRequests) ? result.inputRequests : {}
      continuation = { requestState: result.requestState ?? undefined }
      if (Object.keys(requests).length === 0) {
        await new Promise((resolve) => setTimeout(resolve, POLL_MS))
        continue
      }
      continuation.inputResponses = await answer(requests)
      if (!continuation.inputResponses) break
    }
    return { kind: 'failed', ...NO_INPUT }
  }

  try {
    return { answer: await deadline.run(exchange), answered: true }
  } catch (error) {
    const attempt = connection.explain(error)
    // A person who is slow to answer says nothing of the upstream's health.
    return hasAsked ? { ...attempt, answered: true } : attempt
  } finally {
    connection.close()
    await relay.flush()
  }
}

/** The upstream's name and its task's id describe the hop to it, and mean nothing to the client. */
function withoutHopMeta({ _meta, ...rest }: JsonObject): JsonObject {
  const { [SERVER_INFO_META_KEY]: _server, [RELATED_TASK_META_KEY]: _task, ...meta } = Object(_meta)
  return Object.keys(meta).length > 0 ? { ...rest, _meta: meta } : rest
}

function finished(
  { ttlMs: _ttl, cacheScope: _scope, resultType, ...own }: JsonObject,
  isModern: boolean,
): UpstreamAnswer {
  if (isModern && (resultType ?? 'complete') !== 'complete') throw malformedAnswer('has an unknown resultType')
  const result = withoutHopMeta(withoutNulls(own))
  // Only revision 2026-07-28 allows null there as a value.
  if (isModern && own.structuredContent === null) result.structuredContent = null
  return result.isError === true
    ? { kind: 'failed', code: 'tool_error', message: 'The tool reported an error.', result }
    : { kind: 'executed', result }
}
