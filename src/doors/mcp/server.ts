// The requests that decide nothing, served by the official SDK: the handshake, discovery and the lists. It also
// words the refusal of any request that breaks the protocol.
import {
  createMcpHandler,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server'
import type { EgretError } from '../../core/errors.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { exposedName } from '../../core/mcp/exposed-names.ts'
import { withSafeNames } from '../../outbound/http-schema.ts'
import { IMPLEMENTATION } from '../../outbound/mcp/handshake.ts'
import { LISTS, type ListKind } from '../../outbound/mcp/listing.ts'
import { allTargets, splitTool, type Target } from '../../outbound/target.ts'
import { gather, UpstreamLists } from '../upstream-lists.ts'
import { type McpVisit, type Peer, setLogLevel } from './peer.ts'

const CAPABILITIES = { tools: {}, resources: {}, prompts: {}, completions: {}, logging: {} }

async function itemsOf(
  visit: McpVisit,
  peer: Peer,
  lists: UpstreamLists,
  kind: ListKind,
  target: Target,
): Promise<JsonObject[]> {
  const renamed = (definition: JsonObject, name: string): JsonObject =>
    visit.only ? definition : { ...definition, name: exposedName(target.name, name) }
  if (kind === 'tools') {
    return (await lists.tools(target, visit.caller.name, 'fresh')).map(({ name, definition }) => {
      const httpTool = target.config.tools?.[splitTool(name)[1]]
      const { outputSchema, ...rest } = definition
      if (httpTool) rest.inputSchema = withSafeNames(httpTool, rest.inputSchema as JsonObject)
      // A client of the 2025 revisions refuses the whole list over one output schema that is not an object's.
      const keepsOutput = !httpTool && (peer.isModern || Object(outputSchema).type === 'object')
      return renamed(keepsOutput ? definition : rest, splitTool(name)[1])
    })
  }
  if (!target.config.mcp) return []
  const { entries } = await lists.listing(target, kind, 'fresh')
  return Array.from(entries, ([name, { definition }]) => (kind === 'prompts' ? renamed(definition, name) : definition))
}

/** In one page, because many clients never ask for a second. */
async function list(visit: McpVisit, peer: Peer, kind: ListKind): Promise<JsonObject> {
  const lists = new UpstreamLists(visit, visit.session, peer.inputs)
  const targets = visit.only ? [visit.only] : allTargets(visit.env, visit.tenant)
  const { items, unavailable } = await gather(targets, (target) => itemsOf(visit, peer, lists, kind, target))
  const [failure] = unavailable
  if (failure && unavailable.length === targets.length) {
    const message = `The upstream "${failure.upstream}" could not be listed. ${failure.message}`
    throw new ProtocolError(ProtocolErrorCode.InternalError, message, { unavailable })
  }
  return { [kind]: items, ...(failure && { _meta: { 'egret/unavailable': unavailable } }) }
}

function createServer(visit: McpVisit, peer: Peer, asError: (thrown: unknown) => EgretError): Server {
  const server = new Server(IMPLEMENTATION, { capabilities: CAPABILITIES })
  for (const kind of Object.keys(LISTS) as ListKind[]) {
    server.setRequestHandler(LISTS[kind].method, async ({ params }) => {
      if (params?.cursor) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'This list has only one page.')
      const result = await list(visit, peer, kind).catch((error: unknown) => {
        throw error instanceof ProtocolError
          ? error
          : new ProtocolError(ProtocolErrorCode.InternalError, asError(error).message)
      })
      // The definitions are the upstreams' own, which the SDK's types would narrow.
      return result as never
    })
  }
  server.setRequestHandler('logging/setLevel', ({ params }) => {
    setLogLevel(peer, params.level)
    return {}
  })
  return server
}

export async function serveWithSdk(
  visit: McpVisit,
  peer: Peer,
  parsedBody: unknown,
  asError: (thrown: unknown) => EgretError,
): Promise<Response> {
  const headers = new Headers(visit.request.headers)
  // Every answer here is JSON, which any client takes, and the body has been read already.
  headers.set('accept', 'application/json, text/event-stream')
  headers.set('content-type', 'application/json')
  const request = new Request(visit.request.url, { method: 'POST', headers })
  const server = createServer(visit, peer, asError)
  if (peer.isModern) return createMcpHandler(() => server, { legacy: 'reject' }).fetch(request, { parsedBody })
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true })
  await server.connect(transport)
  return transport.handleRequest(request, { parsedBody }).finally(() => server.close())
}
