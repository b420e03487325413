// The one upstream, as a process of its own: an HTTP tool, and the same tool over MCP. It does as little as it can.
import { createServer } from 'node:http'
import { serveOnLoopback } from './processes.ts'
import { INPUT_SCHEMA, MCP_REVISION, resultOf, TOOL } from './workload.ts'

let calls = 0

function run(args: { n: number }) {
  calls++
  return resultOf(args.n)
}

function answerMcp({ method, params }: any) {
  if (method === 'tools/call')
    return { result: { content: [{ type: 'text', text: JSON.stringify(run(params.arguments)) }] } }
  if (method === 'tools/list') return { result: { tools: [{ name: TOOL, inputSchema: INPUT_SCHEMA }] } }
  if (method !== 'initialize') return { error: { code: -32601, message: 'Method not found' } }
  const serverInfo = { name: 'bench', version: '1' }
  return { result: { protocolVersion: MCP_REVISION, capabilities: { tools: {} }, serverInfo } }
}

function answer(path: string | undefined, message: any): unknown {
  if (path !== '/mcp') return run(message)
  return message.id === undefined ? undefined : { jsonrpc: '2.0', id: message.id, ...answerMcp(message) }
}

const server = createServer((request, response) => {
  if (request.url === '/calls') return response.end(String(calls))
  if (request.method !== 'POST') return response.writeHead(405).end()
  let text = ''
  request.setEncoding('utf8').on('data', (chunk) => {
    text += chunk
  })
  return request.on('end', () => {
    const value = answer(request.url, JSON.parse(text))
    if (value === undefined) response.writeHead(202).end()
    else response.setHeader('content-type', 'application/json').end(JSON.stringify(value))
  })
})
serveOnLoopback(server)
