// Large results of every shape, several at once, with the Worker's heap held to 128 MB.
import { randomUUID } from 'node:crypto'
import { text } from 'node:stream/consumers'
import { type Client, ok, startGateway } from '../support/gateway.ts'
import { listen } from '../support/http-server.ts'
import { ALLOW_ALL, HANDLED, mockServer, rawClient } from '../support/mcp.ts'

const BYTES = 7.7 * 1024 * 1024

/** The members of a container, up to the size. */
function filled(member: (n: number) => string, bytes = BYTES): string {
  const members: string[] = []
  for (let size = 0; size < bytes; ) size += (members[members.push(member(members.length)) - 1] as string).length + 1
  return members.join(',')
}

const SHAPES: Record<string, () => string> = {
  text: () => JSON.stringify({ text: `€${'word '.repeat(BYTES / 5)}` }),
  digits: () => `{"mask":[${filled((n) => `${n % 2}`)}]}`,
  'digits and a long one': () => `{"mask":[${filled((n) => `${n % 2}`)},12345678901234567890]}`,
  records: () => `{"rows":[${filled((n) => `{"id":${n},"name":"row ${n}","price":1.5,"tags":["a"]}`)}]}`,
  'empty objects': () => `{"rows":[${filled(() => '{}')}]}`,
  'empty objects at the limit': () => `{"rows":[${filled(() => '{}', 2_200_000)}]}`,
  'many names': () => `{${filled((n) => `"k${n.toString(36)}":0`)}}`,
  'many shapes at the limit': () => `{"rows":[${filled((n) => `{"k${n.toString(36)}":0}`, 2_300_000)}]}`,
  deep: () => `{"rows":${'['.repeat(Math.floor(BYTES / 2))}${']'.repeat(Math.floor(BYTES / 2))}}`,
}

process.env.MINIFLARE_WORKERD_V8_FLAGS = '--max-old-space-size=128'
const atOnce = Number(process.argv[2] ?? 6)
let result = ''
const api = await listen((request, response) =>
  text(request).then(() => response.writeHead(200, { 'content-type': 'application/json' }).end(result)),
)
const mcp = await mockServer()
mcp.on['tools/call'] = ({ id, response }) => {
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  response.end(`data: {"jsonrpc":"2.0","id":${id},"result":{"content":[],"structuredContent":${result}}}\n\n`)
  return HANDLED
}
const gateway = await startGateway()
const upstreams = { api: { http: api.url, tools: { get: { path: '/' } } }, s: { mcp: mcp.url } }
const tenant = await gateway.tenant({ upstreams, policy: ALLOW_ALL })

/** Reads the answer as text, so that this process need not parse it. */
async function post(agent: Client, path: string, body: string): Promise<string> {
  const init = { method: 'POST', headers: { authorization: `Bearer ${agent.key}` }, body }
  const response = await fetch(tenant.url + path, init)
  return /"status":"(\w+)"/.exec(await response.text())?.[1] ?? String(response.status)
}

const call = (tool: string) => ({ tool, args: {}, session: randomUUID() })
const WAYS: Record<string, () => Promise<string>> = {
  http: () => post(tenant.agent, '/v1/actions', JSON.stringify(call('api.get'))),
  mcp: async () => {
    const answer = await rawClient(tenant, { headers: { 'egret-session': randomUUID() } }).call('s__echo')
    return answer._meta?.['egret/action'].status ?? JSON.stringify(answer.error)
  },
  caller: async () => {
    const { id } = await ok(tenant.agent.post('/v1/actions', { ...call('local.get'), mode: 'caller' }))
    return post(tenant.agent, `/v1/actions/${id}/result`, `{"outcome":"EXECUTED","result":${result}}`)
  },
}

try {
  for (const [shape, make] of Object.entries(SHAPES).filter(([name]) => name.includes(process.argv[3] ?? ''))) {
    result = make()
    for (const [way, send] of Object.entries(WAYS)) {
      const startedAt = Date.now()
      const endings = await Promise.all(Array.from({ length: atOnce }, send))
      console.log(`${shape}, ${way}: ${[...new Set(endings)]} in ${Date.now() - startedAt} ms`)
      if (endings.some((ending) => ending !== 'executed')) process.exitCode = 1
    }
  }
} finally {
  await Promise.all([gateway.close(), api.close(), mcp.close()])
}
