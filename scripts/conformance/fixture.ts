// A server on the official SDK with all that the conformance suite asks for.
import { randomUUID } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node'
import {
  createMcpHandler,
  InMemoryServerEventBus,
  localhostAllowedHostnames,
  ResourceNotFoundError,
  Server,
  validateHostHeader,
} from '@modelcontextprotocol/server'
import { asking, embedded, form, type Handler, image, TOOLS as PLAIN_TOOLS, PNG, text } from './fixture-tools.ts'

export const REVISIONS = ['2025-11-25', '2026-07-28'] as const
export type Revision = (typeof REVISIONS)[number]

type NodeHandler = (request: IncomingMessage, response: ServerResponse) => unknown

const messages = (...blocks: object[]): object => ({ messages: blocks.map((content) => ({ role: 'user', content })) })

const PROMPTS: Record<string, Handler> = {
  test_simple_prompt: () => messages(text('A prompt.')),
  test_prompt_with_arguments: (_request, { arg1, arg2 }) => messages(text(`${arg1} and ${arg2}`)),
  test_prompt_with_embedded_resource: (_request, { resourceUri }) => messages(embedded(resourceUri)),
  test_prompt_with_image: () => messages(image),
  test_input_required_result_prompt: asking([{ context: form({ context: { type: 'string' } }) }], (words) =>
    messages(text(words)),
  ),
}

const RESOURCES: Record<string, object> = {
  'test://static-text': { mimeType: 'text/plain', text: 'Some text.' },
  'test://static-binary': { mimeType: 'image/png', blob: PNG },
  'test://watched-resource': { mimeType: 'text/plain', text: 'Watched.' },
}

function readResource(uri: string): object {
  const [, id] = /^test:\/\/template\/(\w+)\/data$/.exec(uri) ?? []
  const found = id ? { mimeType: 'application/json', text: JSON.stringify({ id }) } : RESOURCES[uri]
  if (!found) throw new ResourceNotFoundError(uri)
  return { contents: [{ uri, ...found }] }
}

/** Carries the notices that the suite triggers to whoever listens. */
const bus = new InMemoryServerEventBus()

function announcing(kind: 'tools_list_changed' | 'prompts_list_changed'): Handler {
  return () => {
    bus.publish({ kind })
    return { content: [text('Announced.')] }
  }
}

const TOOLS: Record<string, Handler> = {
  ...PLAIN_TOOLS,
  test_trigger_tool_change: announcing('tools_list_changed'),
  test_trigger_prompt_change: announcing('prompts_list_changed'),
}

function createServer(): Server {
  const capabilities = {
    tools: { listChanged: true },
    prompts: { listChanged: true },
    resources: {},
    completions: {},
    logging: {},
  }
  const server = new Server({ name: 'fixture', version: '1' }, { capabilities })
  const described = (table: object): { name: string; description: string }[] =>
    Object.keys(table).map((name) => ({ name, description: `The fixture's ${name}.` }))
  server.setRequestHandler('tools/list', () => ({
    tools: described(TOOLS).map((tool) => ({ ...tool, inputSchema: { type: 'object' as const } })),
  }))
  server.setRequestHandler('prompts/list', () => ({ prompts: described(PROMPTS) }))
  server.setRequestHandler('resources/list', () => ({
    resources: described(RESOURCES).map((one) => ({ ...one, uri: one.name })),
  }))
  server.setRequestHandler('resources/templates/list', () => ({
    resourceTemplates: [{ name: 'data', uriTemplate: 'test://template/{id}/data' }],
  }))
  for (const [method, table] of [
    ['tools/call', TOOLS],
    ['prompts/get', PROMPTS],
  ] as const) {
    server.setRequestHandler(method, ({ params }, { mcpReq }) => {
      const handler = table[params.name]
      if (!handler) throw new Error(`There is no ${params.name}.`)
      return handler(mcpReq, params.arguments ?? {}) as never
    })
  }
  server.setRequestHandler('resources/read', ({ params }) => readResource(params.uri) as never)
  server.setRequestHandler('resources/subscribe', () => ({}))
  server.setRequestHandler('resources/unsubscribe', () => ({}))
  server.setRequestHandler('completion/complete', () => ({ completion: { values: ['one'] } }))
  return server
}

function withSessions(): NodeHandler {
  const sessions = new Map<unknown, NodeStreamableHTTPServerTransport>()
  return async (request, response) => {
    const id = request.headers['mcp-session-id']
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end()
    const transport: NodeStreamableHTTPServerTransport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (created) => void sessions.set(created, transport),
    })
    await createServer().connect(transport)
    return transport.handleRequest(request, response)
  }
}

/** Speaks this revision and no other. */
export function fixture(revision: Revision): NodeHandler {
  const serve =
    revision === '2026-07-28'
      ? toNodeHandler(createMcpHandler(createServer, { legacy: 'reject', bus }))
      : withSessions()
  return (request, response) =>
    validateHostHeader(request.headers.host, localhostAllowedHostnames()).ok
      ? serve(request, response)
      : response.writeHead(403).end()
}
