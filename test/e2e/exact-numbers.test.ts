// Requests and answers are compared as text, since `JSON.parse` would round them.
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest'
import { Egret } from '../../src/sdk/index.ts'
import { signedIn } from '../console/support.ts'
import { egret, egretAs, scratch } from '../support/cli.ts'
import { deedglass, digestOf } from '../support/deedglass-client.ts'
import { type Gateway, ok, startGateway, type TestTenant } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { connect } from '../support/mcp.ts'

const ID = '1234567890123456789'
const ARGS = `{"id":${ID},"rate":1.123456789012345678}`
const RESULT = '{"id":9007199254740993,"rate":2.123456789012345678}'
const schema = { type: 'object', properties: { id: { type: 'integer' }, rate: { type: 'number' } } }
const LONG_SCHEMA = `{"type":"object","properties":{"id":{"enum":[${ID}]},"count":{"maximum":9223372036854775807}}}`
const json = (text: string) => new Response(text, { headers: { 'content-type': 'application/json' } })

/** An HTTP API, and at `/mcp` a server of the 2025 revisions. */
function answer({ method: httpMethod, path, body }: { method: string; path: string; body: string }) {
  if (path !== '/mcp') return json(RESULT)
  if (httpMethod !== 'POST') return new Response(null, { status: 405 })
  const { id, method } = JSON.parse(body)
  if (id === undefined) return new Response(null, { status: 202 })
  const serverInfo = { name: 'mock', version: '1' }
  const result = {
    initialize: JSON.stringify({ protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo }),
    'tools/list': `{"tools":[${JSON.stringify({ name: 'post', inputSchema: schema, outputSchema: schema })},{"name":"pick","inputSchema":${LONG_SCHEMA}}]}`,
    'tools/call': `{"content":[],"structuredContent":${RESULT}}`,
  }[method as string]
  const outcome = result ? `"result":${result}` : '"error":{"code":-32601,"message":"Method not found"}'
  return json(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}`)
}

let gateway: Gateway
let server: Awaited<ReturnType<typeof recordingServer>>
let tenant: TestTenant
beforeAll(async () => {
  ;[gateway, server] = await Promise.all([startGateway(), recordingServer(answer)])
  const post = { path: '/post', input_schema: schema }
  const tools = { post, held: post, get: { method: 'GET', path: '/{id}', input_schema: schema } }
  const rules = [
    { id: 'held', match: { tool: ['api.held'] }, verdict: 'step_up' },
    { id: 'large', match: { amount_over: 50_000 }, verdict: 'step_up' },
    { id: 'level', match: { tool: ['own'] }, when: 'has(args.level) && args.level > 5', verdict: 'deny' },
    { id: 'all', match: { tool: ['*'] }, verdict: 'allow' },
  ]
  tenant = await gateway.tenant({
    upstreams: { api: { http: server.url, tools }, mcp: { mcp: `${server.url}/mcp`, exclude: ['secret_*'] } },
    perimeter: { amounts: 'minor' },
    contracts: { 'api.post': { keep: ['id', 'rate'] } },
    policy: { extends: 'none', rules },
  })
})
afterAll(() => Promise.all([gateway.close(), server.close()]))

async function send(path: string, body?: string, headers = {}, key = tenant.agent.key) {
  const all = { authorization: `Bearer ${key}`, 'content-type': 'application/json', ...headers }
  return (await fetch(tenant.url + path, { method: body ? 'POST' : 'GET', headers: all, body })).text()
}
const act = (tool: string, args = ARGS, headers = {}) =>
  send('/v1/actions', `{"tool":"${tool}","args":${args}}`, headers)
const lastSent = () => server.received.findLast(({ path, body }) => path !== '/mcp' || body.includes('tools/call'))!

it.each(['api', 'mcp'])('go to an %s upstream and back, through the API and the MCP endpoint', async (upstream) => {
  const call = (args: string) =>
    `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"post","arguments":${args}}}`
  const doors = [
    (args: string) => act(`${upstream}.post`, args),
    (args: string) => send(`/mcp/${upstream}`, call(args)),
    (args: string) => send(`/mcp/${upstream}`, `[${call(args)}]`),
  ]
  for (const door of doors) {
    for (const args of [ARGS, ARGS.replace(ID, `"${ID}"`)]) {
      server.received.length = 0
      const text = await door(args)
      expect([text, lastSent().body]).toEqual([expect.stringContaining(RESULT), expect.stringContaining(ARGS)])
      expect(text).not.toContain('udfff')
    }
  }
})

it('go into a path and a query', async () => {
  await act('api.get')
  expect(lastSent().path).toBe(`/${ID}?rate=1.123456789012345678`)
})

it("fit the official client's output schema, and reach the SDK as digits", async () => {
  const { mcp, call, names } = await connect('v1', tenant, { path: '/mcp/mcp' })
  onTestFinished(() => mcp.close())
  await names()
  expect((await call('post', { id: ID })).structuredContent.id).toBe(2 ** 53)
  const { id } = JSON.parse(await act('api.post'))
  const sdk = new Egret({ baseUrl: tenant.url, apiKey: tenant.agent.key })
  expect((await sdk.get(id)).result).toMatchObject({ id: '9007199254740993' })
})

it('are shown to an approver, run after the hold, replayed, and told apart by their last digit', async () => {
  const key = { 'idempotency-key': 'held' }
  const { id } = JSON.parse(await act('api.held', ARGS, key))
  expect(await send(`/v1/actions/${id}`, undefined, {}, tenant.approver.key)).toContain(`"args":${ARGS}`)
  expect((await egretAs(tenant.url, tenant.approver.key)('approvals', 'show', id)).out).toContain(`"id": ${ID},`)
  const page = await (await signedIn(tenant, tenant.approver.key)).get(`/approvals/${id}`)
  expect(page.text).toMatch(new RegExp(`number\\W*${ID}`))
  await ok(tenant.approver.post(`/v1/actions/${id}/answer`, { decision: 'approve' }))
  expect(await send(`/v1/actions/${id}?wait=5`)).toContain(`"result":${RESULT}`)
  expect(lastSent().body).toBe(ARGS)
  expect(await act('api.held', ARGS, key)).toContain(`"result":${RESULT}`)
  expect(JSON.parse(await act('api.held', ARGS.replace(ID, '1234567890123456788'), key)).error.code).toMatch(
    /^idempotency/,
  )
})

it("are strings in a result on Deedglass's wire, and match its digest", async () => {
  const dg = await deedglass(tenant)
  const action = await ok(dg.post('/v1/actions', { tool: 'api.post', args: {} }))
  expect(action.execution.result).toEqual({ id: '9007199254740993', rate: '2.123456789012345678' })
  expect(action.result_digest).toBe(digestOf(action.execution.result))
})

it('are kept in a result that a caller reports', async () => {
  const { id } = JSON.parse(await send('/v1/actions', `{"tool":"own","mode":"caller","args":${ARGS}}`))
  await send(`/v1/actions/${id}/result`, `{"outcome":"EXECUTED","result":${RESULT}}`)
  expect(await send(`/v1/actions/${id}`)).toContain(`"result":${RESULT}`)
})

it('stay exact in a listed schema, whose bounds stay numbers for the SDK', async () => {
  const listed = await send('/mcp/mcp', '{"jsonrpc":"2.0","id":1,"method":"tools/list"}')
  expect(listed).toContain(LONG_SCHEMA)
  const tools = await new Egret({ baseUrl: tenant.url, apiKey: tenant.agent.key }).session().tools()
  const { properties } = tools.find(({ name }) => name === 'mcp.pick')!.input_schema
  expect(properties).toEqual({ id: { enum: [ID] }, count: { maximum: 2 ** 63 } })
  await act('mcp.pick', `{"id":"${ID}"}`)
  expect(lastSent().body).toContain(`{"id":${ID}}`)
})

it.each(['api.post', 'mcp.post'])('an amount of 1250.00 for %s is in major units, and is sent so', async (tool) => {
  const args = '{"amount":1250.00,"id":7.00}'
  expect(JSON.parse(await act(tool, '{"amount":1250}')).status).toBe('executed')
  const { id, status } = JSON.parse(await act(tool, args))
  expect(status).toBe('pending_approval')
  // The hash is RFC 8785's, which a client makes from its doubles.
  const answer = { decision: 'approve', args_hash: digestOf(JSON.parse(args)) }
  await ok(tenant.approver.post(`/v1/actions/${id}/answer`, answer))
  await send(`/v1/actions/${id}?wait=5`)
  expect(lastSent().body).toContain(args)
})

it('and so it is in caller mode and on the MCP endpoint, while a condition reads it as a number', async () => {
  const call = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"post","arguments":{"amount":999.00}}}'
  const own = (args: string) => send('/v1/actions', `{"tool":"own","mode":"caller","args":${args}}`)
  expect(await send('/mcp/api', call, { 'egret-wait': '0' })).toContain('"status":"pending_approval"')
  expect(await own('{"amount":{"value":1250.00,"currency":"EUR"}}')).toContain('"status":"pending_approval"')
  expect(await own('{"level":5.00}')).toContain('"status":"authorized"')
  expect(await own('{"level":6.00}')).toContain('"status":"denied"')
})

it('a tool that its upstream leaves out is refused to a caller who would run it', async () => {
  const refusalOf = async (tool: string) =>
    (await ok(tenant.agent.post('/v1/actions', { tool, mode: 'caller' }))).refusal?.code
  expect([await refusalOf('mcp.secret_key'), await refusalOf('mcp.post')]).toEqual(['unknown_tool', undefined])
})

it('leave a log that verifies', async () => {
  const file = scratch()
  const keys = file('keys.json', await ok(tenant.anonymous.get('/.well-known/jwks.json')))
  const exported = () => send('/v1/evidence?details=true', undefined, {}, tenant.auditor.key)
  await act('api.post')
  await expect.poll(exported, { timeout: 15_000 }).toContain(`"id":"${ID}"`)
  expect(await egret(['verify', file('log.ndjson', await exported()), '--keys', keys])).toMatchObject({ code: 0 })
})
