import {
  LOG_LEVEL_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  SERVER_INFO_META_KEY,
} from '@modelcontextprotocol/client'
import { MINUTE } from '../../core/duration.ts'
import { parseActionId } from '../../core/ids.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { maskSensitive } from '../../core/sensitive/index.ts'
import { kindsToMask } from '../../core/sensitive/redaction.ts'
import type { InputAnswer, RelayedMessage, UpstreamAnswer, UpstreamCall } from '../../gate/upstream.ts'
import type { Attempt } from '../failure.ts'
import { type CallRelay, inputKindOf } from './call-relay.ts'
import { Connection, type Use } from './connection.ts'

/** How much longer a call may take once its upstream has asked the client for something. */
export const INPUT_WAIT_MS: number = 5 * MINUTE
const MAX_ROUNDS = 20
/** The pause before a retry that an upstream asks for without a question. */
const POLL_MS = 250

const RELAYED = /^notifications\/(progress|message|resources\/updated|elicitation\/complete)$/

export interface McpRequest {
  method: string
  params: JsonObject
  /** Sent only in revision 2026-07-28. */
  headers?: Record<string, string>
}

function failed(code: string, message: string, result?: unknown): UpstreamAnswer {
  return { kind: 'failed', code, message, result }
}

export async function callMcp(
  use: Omit<Use, 'holder' | 'inputs'>,
  request: McpRequest,
  call: UpstreamCall,
  relay: CallRelay,
): Promise<Attempt> {
  const { deadline } = use
  const { inputs = [], trace, progress, logLevel } = call.channel ?? {}
  // One upstream session for each of ours, so that none carries state from one context into another.
  const connection = new Connection({ ...use, inputs, holder: `${call.owner} ${parseActionId(call.action)?.locator}` })
  let hasAsked = false
  let questions = 0

  // Progress, log lines and questions can reach the model as a result does.
  const masked = <T>(message: T): T =>
    maskSensitive(use.credentials.redact(message), kindsToMask(use.target.tenant.config.redact, call.tool)).value
  const canAsk = (question: RelayedMessage): boolean => inputs.some((kind) => kind === inputKindOf(question))
  const ask = (requests: Record<string, RelayedMessage>): Promise<[string, InputAnswer][]> => {
    if (!hasAsked) deadline.reset(deadline.remainingMs + INPUT_WAIT_MS)
    hasAsked = true
    return relay.ask(masked(requests))
  }

  connection.onNotification = async ({ method, params }) => {
    const isAnothers = method === 'notifications/progress' && params?.progressToken !== call.action
    if (RELAYED.test(method) && !isAnothers) relay.tell(masked({ method, params }))
  }
  connection.onRequest = async ({ method, params }) => {
    const [[, answer] = []] = canAsk({ method, params })
      ? await ask({ [`input-${++questions}`]: { method, params } })
      : []
    if (answer && 'result' in answer) return answer.result
    const { code = ProtocolErrorCode.MethodNotFound, message = 'The client cannot be asked this.' } =
      answer?.error ?? {}
    throw new ProtocolError(code, message)
  }

  const exchange = async (): Promise<UpstreamAnswer> => {
    const { isModern } = await connection.handshake()
    const meta = {
      ...trace,
      ...(progress && { progressToken: call.action }),
      ...(isModern && logLevel && { [LOG_LEVEL_META_KEY]: logLevel }),
    }
    const params = Object.keys(meta).length > 0 ? { ...request.params, _meta: meta } : request.params
    const headers = { ...trace, ...(isModern && request.headers) }
    let continuation: JsonObject = {}
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const result = await connection.request(request.method, { ...params, ...continuation }, headers)
      if (result.resultType !== 'input_required') return finished(result)
      const requests = result.inputRequests as Record<string, RelayedMessage>
      if (!Object.values(requests).every((question) => isJsonObject(question) && canAsk(question))) break
      continuation = { requestState: result.requestState }
      if (Object.keys(requests).length === 0) {
        await new Promise((resolve) => setTimeout(resolve, POLL_MS))
        continue
      }
      const answers = await ask(requests)
      const results = answers.flatMap(([key, answer]) => ('result' in answer ? [[key, answer.result]] : []))
      if (results.length < answers.length) break
      continuation.inputResponses = Object.fromEntries(results)
    }
    return failed('input_required', 'The tool asked for input that this client did not give.')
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

/** Takes out what describes the hop, not the tool's answer. */
function finished({ ttlMs: _ttl, cacheScope: _scope, _meta, ...rest }: JsonObject): UpstreamAnswer {
  const { [SERVER_INFO_META_KEY]: _server, ...meta } = isJsonObject(_meta) ? _meta : ({} as JsonObject)
  const result = Object.keys(meta).length > 0 ? { ...rest, _meta: meta } : rest
  return rest.isError === true
    ? failed('tool_error', 'The tool reported an error.', result)
    : { kind: 'executed', result }
}
