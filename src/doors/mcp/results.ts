// An action, as MCP answers it.
import { ProtocolErrorCode, SERVER_INFO_META_KEY } from '@modelcontextprotocol/server'
import { type EgretError, ERROR_STATUS } from '../../core/errors.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { IMPLEMENTATION } from '../../outbound/mcp/connection.ts'
import type { Peer } from './peer.ts'
import type { Outcome } from './reply.ts'
import type { RoutedCall } from './routing.ts'

const ACTION_META_KEY = 'egret/action'
/** A refused read or prompt, which has no `isError`. Our codes are HTTP's, well outside those that MCP reserves. */
const REFUSED = ERROR_STATUS.permission
/** A larger result of an HTTP tool is sent once, as text. */
const MAX_STRUCTURED_CHARS = 1024 * 1024

const text = (words: string): JsonObject => ({ type: 'text', text: words })
const asText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value))

export function toolError(words: string): JsonObject {
  return { content: [text(words)], isError: true }
}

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

/** What a model needs in order to do the right thing next. */
function explanation({ id, status, rule, reason, refusal, approval, failure, result, transform }: ActionView): string {
  if (status === 'pending_approval') {
    return [
      `This call has not run yet: it is waiting for a person's approval (action ${id}, rule ${rule}). ${reason}`,
      `Give the user this link to answer it, before ${approval?.expires_at}: ${approval?.url}`,
      'Then send exactly the same call again to get its result. It will run only once.',
    ].join('\n')
  }
  if (status === 'executed') return `This call ran (action ${id}), and its result is no longer kept.`
  if (status === 'unknown') return `${failure?.message ?? ''} ${reason} (action ${id})`.trim()
  if (!refusal) return [failure?.message, result == null ? '' : asText(result)].join('\n').trim()
  const cause = [reason, failure?.message, transform?.note === reason ? '' : transform?.note].filter(Boolean).join(' ')
  return `Egret did not run this call (${status}, ${refusal.rule ?? refusal.code}, action ${id}). ${cause}`
}

function httpResult(result: unknown): JsonObject {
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

function toolResult(peer: Peer, { target }: RoutedCall, action: ActionView): JsonObject {
  const { status, result, narrows } = action
  const fromHttp = status === 'executed' && result !== undefined ? httpResult : undefined
  const own = target.config.mcp ? isJsonObject(result) && mcpResult(peer, result) : fromHttp?.(result)
  if (!own) return toolError(explanation(action))
  if (!narrows) return own
  const note = text(`Egret narrowed this call's arguments before it ran (rule ${narrows.rule}). ${narrows.reason}`)
  return { ...own, content: [own.content, note].flat() }
}

export function outcomeOf(peer: Peer, method: string, call: RoutedCall, action: ActionView): Outcome {
  const { id, status, verdict, effect, rule, refusal, approval, receipt, result, failure } = action
  const facts = { id, status, verdict, effect, rule, refusal, approval, receipt }
  const withFacts = (answer: JsonObject): Outcome =>
    inEra(peer, method, { ...answer, _meta: { ...(answer._meta as JsonObject | undefined), [ACTION_META_KEY]: facts } })

  if (failure?.code === 'mcp_error' && isJsonObject(result)) return result as Outcome
  if (refusal?.code === 'unknown_tool')
    return { error: { code: ProtocolErrorCode.InvalidParams, message: action.reason } }
  if (method === 'tools/call') return withFacts(toolResult(peer, call, action))
  if (status === 'executed' && isJsonObject(result)) return withFacts(result)
  const code = status === 'failed' || status === 'unknown' ? ProtocolErrorCode.InternalError : REFUSED
  return { error: { code, message: explanation(action), data: { [ACTION_META_KEY]: facts } } }
}
