// The rare requests, served by the official SDK: the handshake, discovery and subscriptions. It also words the
// refusal of any request that breaks the protocol. Its server is built anew for each.
import {
  createMcpHandler,
  InMemoryServerEventBus,
  Server,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server'
import { TASKS_EXTENSION } from '../../core/mcp/tasks.ts'
import { IMPLEMENTATION } from '../../outbound/mcp/handshake.ts'
import { ChangeWatch } from './changes.ts'
import { type McpVisit, type Peer, setLogLevel } from './peer.ts'

function createServer(peer: Peer): Server {
  const list = { listChanged: true }
  const tasks = peer.isModern
    ? { extensions: { [TASKS_EXTENSION]: {} } }
    : { tasks: { cancel: {}, requests: { tools: { call: {} } } } }
  const capabilities = { tools: list, resources: list, prompts: list, completions: {}, logging: {}, ...tasks }
  const server = new Server(IMPLEMENTATION, { capabilities })
  server.setRequestHandler('logging/setLevel', ({ params }) => {
    setLogLevel(peer, params.level)
    return {}
  })
  return server
}

async function serveModern(visit: McpVisit, peer: Peer, request: Request, parsedBody: unknown): Promise<Response> {
  const bus = new InMemoryServerEventBus()
  const handler = createMcpHandler(() => createServer(peer), { legacy: 'reject', bus })
  const response = await handler.fetch(request, { parsedBody })
  if (bus.listenerCount === 0) return response
  const watch = new ChangeWatch(visit, peer, {
    onChange: (offer) => bus.publish({ kind: `${offer}_list_changed` }),
    isListening: () => bus.listenerCount > 0,
    onEnd: () => handler.close(),
  })
  // A client takes the acknowledgement to mean that it will miss nothing from then on.
  await watch.ready
  // A compressor would hold events back until it had enough of them.
  response.headers.set('content-encoding', 'identity')
  return response
}

export async function serveWithSdk(visit: McpVisit, peer: Peer, parsedBody: unknown): Promise<Response> {
  const headers = new Headers(visit.request.headers)
  // Any client takes JSON, and the body has been read already.
  headers.set('accept', 'application/json, text/event-stream')
  headers.set('content-type', 'application/json')
  const request = new Request(visit.request.url, { method: 'POST', headers })
  if (peer.isModern) return serveModern(visit, peer, request, parsedBody)
  const server = createServer(peer)
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true })
  await server.connect(transport)
  return transport.handleRequest(request, { parsedBody }).finally(() => server.close())
}
