// Between a server's answers, the reports that the gateway takes, and what the client is told.
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { explanation, failedRequest, INTERNAL_ERROR, toolError, withFacts } from '../../core/mcp/answers.ts'
import { withoutNulls } from '../../core/mcp/nulls.ts'
import type { ActionView } from '../../core/wire/action.ts'
import type { Ending } from '../../sdk/report.ts'
import { type Checked, UNREADABLE_RESULT } from '../caller/gateway.ts'
import { isModern, type Outcome, type Request } from './messages.ts'

/** A call that asks for a task must be answered with one, or with an error. */
const takesToolError = ({ method, params }: Request): boolean => method === 'tools/call' && params.task === undefined

function ownResult(request: Request, result: JsonObject): Outcome {
  return { result: isModern(request) ? { resultType: 'complete', ...result } : result }
}

/** As a result where the request has one that can say so, since a model sees those. */
export function failure(request: Request, message: string, action?: ActionView): Outcome {
  if (!takesToolError(request)) return { error: { code: INTERNAL_ERROR, message } }
  return ownResult(request, action ? withFacts(toolError(message), action) : toolError(message))
}

export function withoutResult(request: Request, action: ActionView): Outcome {
  return takesToolError(request) ? failure(request, explanation(action), action) : failedRequest(action)
}

export function endingOf(answer: Outcome): Ending {
  if ('error' in answer) return { outcome: 'FAILED', errorCode: 'mcp_error', result: answer }
  const { result } = answer
  return result.isError === true
    ? { outcome: 'FAILED', errorCode: 'tool_error', result }
    : { outcome: 'EXECUTED', result }
}

export function checkedOutcome(request: Request, { action, result }: Checked): Outcome {
  if (!isJsonObject(result))
    return failure(request, `This call ran (action ${action.id}). ${UNREADABLE_RESULT}`, action)
  if (action.failure?.code === 'mcp_error') return result as Outcome
  // A read from a client's cache would be neither decided nor recorded.
  const caching = 'ttlMs' in result && { ttlMs: 0, cacheScope: 'private' }
  return ownResult(request, withFacts({ ...withoutNulls(result), ...caching }, action))
}
