// An action, as MCP answers it.
import { type ProtocolError, ProtocolErrorCode, SERVER_INFO_META_KEY } from '@modelcontextprotocol/server'
import { EgretError, ERROR_STATUS } from '../../core/errors.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import {
  asText,
  explanation,
  failedRequest,
  text,
  toolError,
  withFacts,
  withNarrowing,
} from '../../core/mcp/answers.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { IMPLEMENTATION } from '../../outbound/mcp/handshake.ts'
import { errorHeaders } from '../context.ts'
import { HEADER_MISMATCH } from './arguments.ts'
import { connectError } from './connect.ts'
import type { Peer } from './peer.ts'
import type { Outcome } from './reply.ts'
import type { RoutedCall } from './routing.ts'

/** A larger result of an HTTP tool is sent once, as text. */
const MAX_STRUCTURED_CHARS = 1024 * 1024

export function jsonRpcError({ type, code, message, extras }: EgretError, requestId?: string): Outcome {
  const invalid = code === 'invalid_json' ? ProtocolErrorCode.ParseError : ProtocolErrorCode.InvalidRequest
  const data = { type, code, param: extras.param, request_id: requestId }
  return { error: { code: type === 'invalid_request' ? invalid : ERROR_STATUS[type], message, data } }
}

/** Adds what revision 2026-07-28 asks of every result. */
export function inEra({ isModern }: Peer, method: string, result: JsonObject): Outcome {
  if (!isModern) return { result }
  const _meta = { ...(result._meta as JsonObject | undefined), [SERVER_INFO_META_KEY]: IMPLEMENTATION }
  // A read from a client's cache would be neither decided nor recorded, and a list is one caller's.
  const isCacheable = method === 'resources/read' || method.endsWith('/list')
  const caching = isCacheable && !result.resultType && { ttlMs: 0, cacheScope: 'private' }
  return { result: { resultType: 'complete', ...result, ...caching, _meta } }
}

/** The errors that revision 2026-07-28 sends with status 400. */
const BAD_REQUESTS: readonly number[] = [HEADER_MISMATCH, ProtocolErrorCode.MissingRequiredClientCapability]

export function statusOf({ isModern }: Peer, outcome: Outcome): number {
  return isModern && 'error' in outcome && BAD_REQUESTS.includes(outcome.error.code) ? 400 : 200
}

/** The answer to a request that could not be served. */
export function refusalOf(peer: Peer, method: string, error: EgretError | ProtocolError): [Outcome, ResponseInit?] {
  if (!(error instanceof EgretError)) {
    const outcome = { error: { code: error.code, message: error.message, data: error.data } }
    return [outcome, { status: statusOf(peer, outcome) }]
  }
  if (error.code !== 'invalid_arguments') {
    if (peer.endsAtHttpError && error.type !== 'authentication') return [jsonRpcError(error)]
    return [jsonRpcError(error), { status: ERROR_STATUS[error.type], headers: errorHeaders(error) }]
  }
  // As a result, so that the model sees it and can mend its call.
  return [inEra(peer, method, toolError(`The arguments do not fit the tool. ${error.message}`))]
}

/** The block for a result that is bytes, as `{ content_type, base64 }`. */
function mediaBlock(result: unknown, action: string): JsonObject | undefined {
  const { content_type: type, base64: data, ...others } = isJsonObject(result) ? result : ({} as JsonObject)
  if (typeof type !== 'string' || typeof data !== 'string' || Object.keys(others).length > 0) return undefined
  const mimeType = type.split(';')[0]?.trim().toLowerCase() || 'application/octet-stream'
  const [kind] = mimeType.split('/')
  if (kind === 'image' || kind === 'audio') return { type: kind, data, mimeType }
  return { type: 'resource', resource: { uri: `egret://actions/${action}/result`, mimeType, blob: data } }
}

function httpResult({ id, result }: ActionView): JsonObject {
  const media = mediaBlock(result, id)
  if (media) return { content: [media] }
  const words = asText(result)
  const isStructured = isJsonObject(result) && words.length <= MAX_STRUCTURED_CHARS
  return { content: [text(words)], ...(isStructured && { structuredContent: result }) }
}

function mcpResult({ isModern }: Peer, result: JsonObject): JsonObject {
  const { content, structuredContent: structured } = result
  // The 2025 revisions allow only an object there.
  const wrapped = !isModern && structured !== undefined && !isJsonObject(structured)
  return { ...result, content: content ?? [], ...(wrapped && { structuredContent: { result: structured } }) }
}

/** In a block of their own, so that the result keeps its shape. */
function withHeaders(result: JsonObject, { response_headers: headers }: ActionView): JsonObject {
  if (!headers) return result
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`)
  return { ...result, content: [result.content, text(['Response headers:', ...lines].join('\n'))].flat() }
}

function toolResult(peer: Peer, { target }: RoutedCall, action: ActionView): JsonObject {
  const { status, result, narrows } = action
  const fromHttp = status === 'executed' && result !== undefined ? httpResult : undefined
  const own = target.config.mcp ? isJsonObject(result) && mcpResult(peer, result) : fromHttp?.(action)
  return withHeaders(own ? withNarrowing(own, narrows) : toolError(explanation(action)), action)
}

export function outcomeOf(peer: Peer, method: string, call: RoutedCall, action: ActionView): Outcome {
  const { status, refusal, result, failure } = action
  const answer = (own: JsonObject): Outcome => inEra(peer, method, withFacts(own, action))

  if (failure?.code === 'mcp_error' && isJsonObject(result)) return result as Outcome
  if (refusal?.connect_url && !peer.isModern && peer.inputs.includes('url'))
    return connectError(action, call.target.name)
  if (refusal?.code === 'unknown_tool')
    return { error: { code: ProtocolErrorCode.InvalidParams, message: action.reason } }
  if (method === 'tools/call') return answer(toolResult(peer, call, action))
  if (status === 'executed' && isJsonObject(result)) return answer(result)
  return failedRequest(action)
}
