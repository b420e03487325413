// An action, as MCP answers it.
import { ProtocolErrorCode, SERVER_INFO_META_KEY } from '@modelcontextprotocol/server'
import { type EgretError, ERROR_STATUS } from '../../core/errors.ts'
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
  // A read from a client's cache would be neither decided nor recorded.
  const caching = method === 'resources/read' && !result.resultType && { ttlMs: 0, cacheScope: 'private' }
  return { result: { resultType: 'complete', ...result, ...caching, _meta } }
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
