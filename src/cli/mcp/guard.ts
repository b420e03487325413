// The requests that the wrapper answers for, rather than passing them straight on.
import { hashCanonical } from '../../core/crypto/hash.ts'
import { isJsonObject } from '../../core/json/value.ts'
import { IDEMPOTENCY_META_KEY } from '../../core/mcp/answers.ts'
import { GATED_METHODS } from '../../core/mcp/methods.ts'
import type { LocalCall } from '../caller/gateway.ts'
import { Call, newAttempt, type Parts, refuseChanged } from './call.ts'
import { INVALID_PARAMS, metaOf, type Outcome, type Request, RequestError } from './messages.ts'
import { Repeats } from './repeats.ts'

export type Handler = (request: Request, signal: AbortSignal) => Promise<Outcome>

function invalid(message: string): RequestError {
  return new RequestError({ code: INVALID_PARAMS, message })
}

/** `name` is the server's name at the gateway. */
export function guardedMethods(name: string, parts: Parts): ReadonlyMap<string, Handler> {
  const { gateway, child, tools, tasks } = parts
  const repeats = new Repeats()

  const decide = (call: LocalCall, request: Request, signal: AbortSignal): Promise<Outcome> => {
    const key = metaOf(request)[IDEMPOTENCY_META_KEY]
    if (key !== undefined && !(typeof key === 'string' && /^.{1,512}$/.test(key))) {
      throw invalid(`${IDEMPOTENCY_META_KEY} must be 1 to 512 characters.`)
    }
    const { start } = new Call(parts, call, newAttempt(key && hashCanonical(key)))
    return repeats.run(hashCanonical([call, key ?? null, 'task' in request.params]), request, signal, start)
  }

  const callTool: Handler = async (request, signal) => {
    const args = request.params.arguments ?? {}
    if (!isJsonObject(args)) throw invalid('arguments must be an object.')
    const { tool, status } = await tools.find(request)
    const call = { tool, args }
    return status === 'changed' ? refuseChanged(gateway, call, request) : decide(call, request, signal)
  }

  const decideAsTool: Handler = async (request, signal) => {
    const { _meta, task: _task, requestState: _state, inputResponses: _answers, ...args } = request.params
    return decide({ tool: `${name}.${GATED_METHODS.get(request.method)}`, args }, request, signal)
  }

  const handshake: Handler = async (request, signal) => {
    const answer = await child.request(request, signal)
    return 'result' in answer ? { result: await tools.withPinnedInstructions(answer.result) } : answer
  }

  const taskState: Handler = async (request, signal) => {
    const answer = await child.request(request, signal)
    return 'result' in answer ? { result: await tasks.checkState(answer.result) } : answer
  }

  return new Map<string, Handler>([
    ['initialize', handshake],
    ['server/discover', handshake],
    ['tools/list', async (request) => ({ result: await tools.list(request) })],
    ['tools/call', callTool],
    ...Array.from(GATED_METHODS.keys(), (method): [string, Handler] => [method, decideAsTool]),
    ['tasks/get', taskState],
    ['tasks/cancel', taskState],
    ['tasks/result', async (request, signal) => tasks.checkResult(request, await child.request(request, signal))],
  ])
}
