// MCP servers on loopback listeners, and clients of every kind.
import { randomUUID } from 'node:crypto'
import type { ServerResponse } from 'node:http'
import { text } from 'node:stream/consumers'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { Client as V1Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport as V1ClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { createMcpHandler } from '@modelcontextprotocol/server'
import { client, type TestTenant } from './gateway.ts'
import { listen } from './http-server.ts'

export const ALLOW_ALL = { extends: 'none', rules: [{ id: 'all', match: { tool: ['*'] }, verdict: 'allow' }] }

export const said = (words: string) => ({ content: [{ type: 'text' as const, text: words }] })
export const tool = (name: string, rest: object = {}) => ({ name, inputSchema: { type: 'object' }, ...rest })

/** Serves a v1 server with a session for each client. */
export async function serveV1(create: () => { server: any; cleanup?(id?: string): void }) {
  const sessions = new Map<string, { transport: StreamableHTTPServerTransport; cleanup?(id?: string): void }>()
  const listener = await listen(async (request, response) => {
    const id = request.headers['mcp-session-id'] as string | undefined
    if (id) return sessions.get(id)?.transport.handleRequest(request, response) ?? response.writeHead(404).end()
    const { server, cleanup } = create()
    const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (created) => void sessions.set(created, { transport, cleanup }),
    })
    await server.connect(transport)
    await transport.handleRequest(request, response)
  })
  const close = () => {
    for (const [id, { cleanup }] of sessions) cleanup?.(id)
    return listener.close()
  }
  return { url: listener.url, close }
}

/** Serves a v2 server in revision 2026-07-28 only. */
export const serveV2 = (create: () => any) => listen(toNodeHandler(createMcpHandler(create, { legacy: 'reject' })))

/** Serves a v1 server on the HTTP+SSE transport, at `/sse`. */
export async function serveSse(create: () => { server: any; cleanup?(id?: string): void }) {
  const sessions = new Map<string | null, SSEServerTransport>()
  const listener = await listen(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, 'http://127.0.0.1')
    const session = pathname === '/messages' && sessions.get(searchParams.get('sessionId'))
    if (session) return session.handlePostMessage(request, response)
    if (request.method !== 'GET') return response.writeHead(404).end()
    const { server, cleanup } = create()
    const transport = new SSEServerTransport('/messages', response)
    sessions.set(transport.sessionId, transport)
    response.on('close', () => cleanup?.(transport.sessionId))
    await server.connect(transport)
  })
  return { ...listener, url: `${listener.url}/sse` }
}

export interface Seen {
  httpMethod: string
  headers: Record<string, any>
  id?: string | number
  method?: string
  params?: any
  response: ServerResponse
}

/** Returned by a handler that has answered on `response` itself, or never will. */
export const HANDLED = Symbol('handled')

/** A bare server of the 2025 revisions, for behaviour that no SDK would produce. Tests change its members. */
export async function mockServer(tools: object[] = [tool('echo')]) {
  const mock = {
    tools,
    sessions: new Set<string>(),
    seen: [] as Seen[],
    calls: () => mock.seen.filter(({ method }) => method === 'tools/call'),
    on: {
      initialize: ({ response }) => {
        const id = randomUUID()
        mock.sessions.add(id)
        response.setHeader('mcp-session-id', id)
        const capabilities = { tools: {}, resources: {}, prompts: {} }
        return { protocolVersion: '2025-06-18', capabilities, serverInfo: { name: 'mock', version: '1' } }
      },
      'tools/list': () => ({ tools: mock.tools }),
      'tools/call': ({ params }) => said(JSON.stringify(params.arguments)),
    } as Record<string, (seen: Seen) => unknown>,
  }
  const listener = await listen(async (request, response) => {
    const { headers } = request
    const seen: Seen = { httpMethod: request.method!, headers, response, ...JSON.parse((await text(request)) || '{}') }
    mock.seen.push(seen)
    const session = headers['mcp-session-id'] as string | undefined
    if (request.method !== 'POST') return mock.on[request.method!]?.(seen) ?? response.writeHead(405).end()
    if (session && !mock.sessions.has(session)) return response.writeHead(404).end()
    if (seen.id === undefined || seen.method === undefined) return response.writeHead(202).end()
    const result = await mock.on[seen.method]?.(seen)
    if (result === HANDLED) return
    const outcome = result ? { result } : { error: { code: -32601, message: 'Method not found' } }
    response.setHeader('content-type', 'application/json')
    return response.end(JSON.stringify({ jsonrpc: '2.0', id: seen.id, ...outcome }))
  })
  return Object.assign(mock, listener)
}

export const CLIENTS = ['v1', 'v2 legacy', 'v2 modern'] as const

export interface Connecting {
  path?: string
  key?: string
  headers?: Record<string, string>
  /** Answers to a server's requests, by method. Each declares its capability. */
  answers?: Record<string, (params: any) => any>
  elicitation?: object
  /** What else the client declares. */
  declares?: object
  /** For a v2 client. */
  extensions?: any[]
}

/** An official client, behind the few calls in which the two SDKs differ. */
export async function connect(kind: (typeof CLIENTS)[number], tenant: TestTenant, options: Connecting = {}) {
  const { path = '/mcp', key = tenant.agent.key, answers = {}, elicitation = {} } = options
  const url = new URL(tenant.url + path)
  const init = { requestInit: { headers: { authorization: `Bearer ${key}`, ...options.headers } } }
  const capabilities = {
    ...options.declares,
    ...(answers['elicitation/create'] && { elicitation }),
    ...(answers['sampling/createMessage'] && { sampling: {} }),
  }
  const info = { name: 'test', version: '1' }
  let mcp: any
  if (kind === 'v1') {
    mcp = new V1Client(info, { capabilities })
    mcp.fallbackRequestHandler = async ({ method, params }: any) => answers[method]!(params)
    await mcp.connect(new V1ClientTransport(url, init))
  } else {
    const mode = kind === 'v2 modern' ? { pin: '2026-07-28' } : 'legacy'
    mcp = new Client(info, { capabilities, extensions: options.extensions, versionNegotiation: { mode } })
    for (const [method, answer] of Object.entries(answers)) mcp.setRequestHandler(method, (r: any) => answer(r.params))
    await mcp.connect(new StreamableHTTPClientTransport(url, init))
  }
  const call = (name: string, args: object = {}, callOptions?: object): Promise<any> =>
    mcp.callTool({ name, arguments: args }, ...(kind === 'v1' ? [undefined] : []), callOptions)
  const names = async (): Promise<string[]> => (await mcp.listTools()).tools.map(({ name }: any) => name)
  return { mcp, call, names }
}

/** Single requests with no SDK between, in a 2025 revision or, given `capabilities`, in 2026-07-28. */
export function rawClient(tenant: TestTenant, options: Connecting & { capabilities?: object } = {}) {
  const { path = '/mcp', key = tenant.agent.key, capabilities } = options
  const version = '2026-07-28'
  const send = (method: string, params: any = {}, headers: Record<string, string> = {}) => {
    const envelope = {
      'io.modelcontextprotocol/protocolVersion': version,
      'io.modelcontextprotocol/clientCapabilities': capabilities,
    }
    const modern = capabilities && {
      'mcp-protocol-version': version,
      'mcp-method': method,
      'mcp-name': params.name ?? params.uri ?? params.taskId ?? '',
    }
    const body = {
      jsonrpc: '2.0',
      id: 1,
      method,
      params: capabilities ? { ...params, _meta: { ...envelope, ...params._meta } } : params,
    }
    return client(tenant.url, key).post(path, body, { 'egret-wait': '0', ...modern, ...options.headers, ...headers })
  }
  const call = async (name: string, args: object = {}, rest: object = {}) => {
    const { body } = await send('tools/call', { name, arguments: args, ...rest })
    return body.result ?? body
  }
  const tools = async (): Promise<any[]> => (await send('tools/list')).body.result.tools
  return { send, call, tools, names: async () => (await tools()).map(({ name }) => name) }
}

export const actionOf = (result: any) => result._meta['egret/action']
