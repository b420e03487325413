// Sends each message its way. A call skips the SDK's server, which is built anew for each request and cannot keep a
// call open across requests.
import {
  classifyInboundRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/server'
import { EgretError } from '../../core/errors.ts'
import { headerValue } from '../../outbound/mcp/headers.ts'
import { Exchange, noteCancellation } from './exchange.ts'
import { legacyPeer, type McpVisit, modernPeer, newSessionId } from './peer.ts'
import { deliverAnswer } from './relay.ts'
import { isGated } from './routing.ts'
import { serveWithSdk } from './server.ts'

type AsError = (thrown: unknown) => EgretError

export const MODERN_REVISION = '2026-07-28'
const MAX_BATCH = 20

const accepted = (): Response => new Response(null, { status: 202 })

/** Where this is false, the SDK says which header is at fault. */
function headersAgree({ headers }: Request, { method, params }: JSONRPCRequest): boolean {
  if (headers.get('mcp-protocol-version') !== MODERN_REVISION || !headers.has('mcp-method')) return false
  const name = method === 'resources/read' ? params?.uri : params?.name
  if (typeof name !== 'string' || method === 'completion/complete') return true
  return [headerValue(name), headerValue(name, true)].includes(headers.get('mcp-name') ?? '')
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
  return request && isGated(request.method, peer) && headersAgree(visit.request, request)
    ? new Exchange(visit, peer, request, true).respond(asError)
    : serveWithSdk(visit, peer, body, asError)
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
  if (isGated(message.method, peer) && (version === null || SUPPORTED_PROTOCOL_VERSIONS.includes(version))) {
    return new Exchange(visit, peer, message, mayStream).respond(asError)
  }
  const response = await serveWithSdk(visit, peer, message, asError)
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
