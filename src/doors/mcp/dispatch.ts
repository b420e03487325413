// Sends each message its way. Calls, lists and tasks skip the SDK's server, which is built anew for each request and
// cannot keep a call open across requests.
import {
  classifyInboundRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  ProtocolError,
  ProtocolErrorCode,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/server'
import { EgretError } from '../../core/errors.ts'
import { MODERN_REVISION } from '../../core/mcp/revisions.ts'
import { headerValue } from '../../outbound/mcp/headers.ts'
import { Exchange, noteCancellation } from './exchange.ts'
import { LIST_KINDS, list } from './lists.ts'
import { legacyPeer, type McpVisit, modernPeer, newSessionId, type Peer } from './peer.ts'
import { deliverAnswer } from './relay.ts'
import { type Outcome, Reply } from './reply.ts'
import { inEra, refusalOf } from './results.ts'
import { isGated } from './routing.ts'
import { SEARCH_TOOL, search, searchModeTools } from './search.ts'
import { serveWithSdk } from './server.ts'
import { isTaskMethod, serveTask } from './tasks.ts'

type AsError = (thrown: unknown) => EgretError
type Answerer = (reply: Reply) => Promise<Outcome>

const MAX_BATCH = 20

const accepted = (): Response => new Response(null, { status: 202 })

/** Where this is false, the SDK says which header is at fault. */
function headersAgree({ headers }: Request, { method, params }: JSONRPCRequest): boolean {
  if (headers.get('mcp-protocol-version') !== MODERN_REVISION || !headers.has('mcp-method')) return false
  const name = method === 'resources/read' ? params?.uri : method.startsWith('tasks/') ? params?.taskId : params?.name
  if (typeof name !== 'string' || method === 'completion/complete') return true
  return [headerValue(name), headerValue(name, true)].includes(headers.get('mcp-name') ?? '')
}

/** How a request that decides nothing is answered, where the SDK is not needed for it. */
function answererOf(visit: McpVisit, peer: Peer, request: JSONRPCRequest): Answerer | undefined {
  const { method, params } = request
  if (isTaskMethod(method, peer)) return (reply) => serveTask(visit, peer, request, reply)
  if (method === 'ping' && !peer.isModern) return async () => ({ result: {} })
  if (method === 'tools/call' && visit.searches && params?.name === SEARCH_TOOL) {
    return async () => inEra(peer, method, await search(visit, peer, params.arguments))
  }
  const kind = LIST_KINDS.get(method)
  if (!kind) return undefined
  return async () => {
    if (params?.cursor) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'This list has only one page.')
    const isSearched = kind === 'tools' && visit.searches
    return inEra(peer, method, isSearched ? { tools: searchModeTools(visit, peer) } : await list(visit, peer, kind))
  }
}

/** Undefined for a request that is left to the SDK. */
function serveRequest(
  visit: McpVisit,
  peer: Peer,
  request: JSONRPCRequest,
  asError: AsError,
  mayStream: boolean,
): Promise<Response> | undefined {
  const answer = answererOf(visit, peer, request)
  if (!answer) {
    return isGated(request.method, peer) ? new Exchange(visit, peer, request, mayStream).respond(asError) : undefined
  }
  const reply = new Reply(request.id, visit.request, mayStream)
  const refuse = (thrown: unknown): void =>
    reply.end(...refusalOf(peer, request.method, thrown instanceof ProtocolError ? thrown : asError(thrown)))
  visit.waitUntil(
    answer(reply)
      .then((outcome) => reply.end(outcome))
      .catch(refuse),
  )
  return reply.response
}

export async function dispatch(visit: McpVisit, body: unknown, asError: AsError): Promise<Response> {
  const header = (name: string): string | undefined => visit.request.headers.get(name) ?? undefined
  const kind = classifyInboundRequest({
    httpMethod: 'POST',
    protocolVersionHeader: header('mcp-protocol-version'),
    mcpMethodHeader: header('mcp-method'),
    mcpNameHeader: header('mcp-name'),
    body,
  })
  if (kind.kind === 'legacy') {
    return Array.isArray(body)
      ? serveBatch(visit, body, asError)
      : serveLegacy(visit, body as JSONRPCMessage, asError, true)
  }
  const request = kind.kind === 'modern' && kind.messageKind === 'request' ? kind.message : undefined
  const peer = modernPeer(request?.params?._meta)
  const isSound = request && headersAgree(visit.request, request)
  return (isSound && serveRequest(visit, peer, request, asError, true)) || serveWithSdk(visit, peer, body)
}

async function serveLegacy(
  visit: McpVisit,
  message: JSONRPCMessage,
  asError: AsError,
  mayStream: boolean,
): Promise<Response> {
  const peer = legacyPeer(visit)
  if (!('method' in message)) return deliverAnswer(visit, message).then(accepted)
  if (!('id' in message)) {
    if (message.method === 'notifications/cancelled') noteCancellation(peer, message.params?.requestId)
    return accepted()
  }
  const version = visit.request.headers.get('mcp-protocol-version')
  const isSound = version === null || SUPPORTED_PROTOCOL_VERSIONS.includes(version)
  const served = isSound && serveRequest(visit, peer, message, asError, mayStream)
  if (served) return served
  const response = await serveWithSdk(visit, peer, message)
  if (message.method === 'initialize')
    response.headers.set('mcp-session-id', newSessionId(message.params?.capabilities))
  return response
}

/** Only revision 2025-03-26 has batches. */
async function serveBatch(visit: McpVisit, messages: JSONRPCMessage[], asError: AsError): Promise<Response> {
  if (messages.length > MAX_BATCH) {
    throw new EgretError('too_large', 'batch_too_large', `A batch may hold ${MAX_BATCH} messages.`)
  }
  const responses = await Promise.all(messages.map((message) => serveLegacy(visit, message, asError, false)))
  const answers = await Promise.all(responses.filter(({ body }) => body !== null).map((response) => response.text()))
  return answers.length > 0
    ? new Response(`[${answers.join(',')}]`, { headers: { 'content-type': 'application/json' } })
    : accepted()
}
