// What servers really send, and what must reach them, through the official clients.
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { type Gateway, ok, startGateway } from '../../support/gateway.ts'
import { listen } from '../../support/http-server.ts'
import { actionOf, connect, HANDLED, mockServer, rawClient, said, tool } from '../../support/mcp.ts'

let gateway: Gateway
beforeAll(async () => {
  gateway = await startGateway()
})
afterAll(() => gateway.close())

const rules = [
  { id: 'held', match: { tool: ['*.pay'] }, verdict: 'step_up' },
  { id: 'never', match: { tool: ['*.drop_*'] }, verdict: 'deny' },
  { id: 'all', match: { tool: ['*'] }, verdict: 'allow' },
]
const policy = { extends: 'none', rules }
const taking = (properties: object, rest = {}) => ({ inputSchema: { type: 'object', properties, ...rest } })

async function serving(tools?: object[]) {
  const server = await mockServer(tools)
  onTestFinished(server.close)
  return server
}

async function setUp(tools?: object[], settings = {}, more = {}) {
  const server = await serving(tools)
  const tenant = await gateway.tenant({ upstreams: { s: { mcp: server.url, ...settings } }, policy, ...more })
  return { server, tenant, ...rawClient(tenant) }
}

it('reads null as absent, in every list and result', async () => {
  const properties = { a: { const: null } }
  const { server, tenant } = await setUp([
    tool('a', { description: null, title: null, outputSchema: null, annotations: { title: null }, _meta: null }),
    { name: 'b', inputSchema: null },
    tool('c', taking(properties, { required: null })),
    tool('unreadable', { description: 5 }),
  ])
  const block = { type: 'text', text: 'hi', annotations: null }
  server.on['tools/call'] = () => ({ content: [block], structuredContent: null, isError: null, _meta: null })
  server.on['prompts/list'] = () => ({ prompts: [{ name: 'p', arguments: [{ name: 'x', required: null }] }] })
  server.on['resources/list'] = () => ({ resources: [{ name: 'r', uri: 'a://r', mimeType: null }], nextCursor: null })
  server.on['resources/read'] = () => ({ contents: [{ uri: 'a://r', text: 'r', blob: null, mimeType: null }] })
  const { mcp, call } = await connect('v1', tenant)
  onTestFinished(() => mcp.close())
  expect((await mcp.listTools()).tools).toEqual([
    tool('s__a', { annotations: {} }),
    tool('s__b'),
    tool('s__c', taking(properties)),
  ])
  expect(await call('s__c', { a: null })).toEqual({ ...said('hi'), _meta: expect.anything() })
  expect((await mcp.listPrompts()).prompts).toEqual([{ name: 's__p', arguments: [{ name: 'x' }] }])
  expect((await mcp.listResources()).resources).toEqual([{ name: 'r', uri: 'a://r' }])
  expect((await mcp.readResource({ uri: 'a://r' })).contents).toEqual([{ uri: 'a://r', text: 'r' }])
})

it('falls back from a refused probe, and sends none where the revision is set', async () => {
  const server = await serving()
  const statuses = [401, 403, 501]
  server.on['server/discover'] = ({ headers, response }) => response.writeHead(+headers.status).end() && HANDLED
  const refusing = statuses.map((status) => [`s${status}`, { mcp: server.url, headers: { status: `${status}` } }])
  const fixed = { mcp: server.url, revision: '2025-03-26', headers: { status: 'fixed' } }
  const tenant = await gateway.tenant({ upstreams: { ...Object.fromEntries(refusing), fixed }, policy })
  expect(await rawClient(tenant).names()).toEqual(['s401__echo', 's403__echo', 's501__echo', 'fixed__echo'])
  expect(server.seen.find(({ headers }) => headers.status === 'fixed')).toMatchObject({
    method: 'initialize',
    params: { protocolVersion: '2025-03-26' },
  })
})

it('names the remedy for a redirect, an ignored probe, and a stream that leads elsewhere', async () => {
  const other = await serving()
  const server = await listen(({ url, method }, response) => {
    if (url === '/mcp') response.writeHead(307, { location: '/mcp/' }).end()
    if (url !== '/sse') return
    if (method === 'POST') response.writeHead(405).end()
    else
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(`event: endpoint\ndata: ${other.url}\n\n`)
  })
  onTestFinished(server.close)
  const upstreams = {
    a: { mcp: `${server.url}/mcp` },
    b: { mcp: `${server.url}/silent`, timeout: '200ms' },
    c: { mcp: `${server.url}/sse` },
  }
  const { unavailable } = await ok((await gateway.tenant({ upstreams })).agent.get('/v1/tools'))
  expect(Object.fromEntries(unavailable.map(({ upstream, message }: any) => [upstream, message]))).toEqual({
    a: expect.stringContaining('with a trailing slash, as in "/mcp/"'),
    b: expect.stringContaining('"revision"'),
    c: expect.stringContaining('another origin'),
  })
  expect(other.seen).toEqual([])
})

it('follows an empty cursor, and stops where the server meant it as the end', async () => {
  const { server, names } = await setUp()
  const page = (name: string, nextCursor?: string) => ({ tools: [tool(name)], nextCursor })
  const servers: ((cursor?: string) => unknown)[] = [
    (cursor) => (cursor === '' ? page('b') : page('a', '')),
    (cursor) => (cursor ? page('b', '') : page('a', '2')),
    (cursor) => (cursor === '' ? undefined : { tools: [tool('a'), tool('b')], nextCursor: '' }),
  ]
  for (const answer of servers) {
    server.on['tools/list'] = ({ params }) => answer(params.cursor)
    expect(await names()).toEqual(['s__a', 's__b'])
  }
})

it('routes a URI by its template, beside another upstream of the same scheme', async () => {
  const upstreams: Record<string, object> = {}
  for (const [name, uriTemplate] of Object.entries({ feed: 'doc://feed/{id}{?limit}', wiki: 'doc://wiki{/path*}' })) {
    const server = await serving()
    server.on['resources/templates/list'] = () => ({ resourceTemplates: [{ name, uriTemplate }] })
    server.on['resources/read'] = ({ params: { uri } }) => ({ contents: [{ uri, text: name }] })
    upstreams[name] = { mcp: server.url }
  }
  const { send } = rawClient(await gateway.tenant({ upstreams, policy }))
  const owner = async (uri: string) => (await send('resources/read', { uri })).body.result.contents[0].text
  const uris = ['doc://feed/1', 'doc://feed/1?limit=5', 'doc://wiki/a/b']
  expect(await Promise.all(uris.map(owner))).toEqual(['feed', 'feed', 'wiki'])
})

it.each([true, false])('lists safe names for arguments and sends their own, with pin: %s', async (pin) => {
  const own = taking({ 'page[size]': { type: 'integer' }, $top: {}, 'Sent<': {} }, { required: ['page[size]'] })
  const { tools, call } = await setUp([tool('find', own)], { pin })
  expect((await tools())[0]).toMatchObject(
    taking({ page_size: { type: 'integer' }, top: {}, Sent_lt: {} }, { required: ['page_size'] }),
  )
  const result = await call('s__find', { page_size: 1, top: 2, 'Sent<': 3 })
  expect(result).toMatchObject(said('{"page[size]":1,"$top":2,"Sent<":3}'))
})

it("is no stricter than the server, and passes the server's image on", async () => {
  const day = { oneOf: ['date', 'date-time'].map((format) => ({ type: 'string', format })) }
  const schema = taking({ day, id: { readOnly: true }, word: { pattern: '^\\w+$' } }, { required: ['id'] })
  const { server, call } = await setUp([tool('draw', schema)])
  const content = [{ type: 'image', mimeType: 'image/png', data: 'YWJj' }]
  server.on['tools/call'] = () => ({ content })
  expect((await call('s__draw', { day: '2026-01-02', word: 'café' })).content).toEqual(content)
})

it("passes the client's own _meta on, also after a hold, unless told not to", async () => {
  const server = await serving([tool('echo'), tool('pay')])
  const upstreams = { s: { mcp: server.url }, closed: { mcp: server.url, pass_meta: false } }
  const tenant = await gateway.tenant({ upstreams, policy })
  const { call } = rawClient(tenant, { capabilities: {} })
  const own = { 'acme.example/locale': 'nb', baggage: 'a=1' }
  await call('s__echo', {}, { _meta: { ...own, 'egret/idempotency-key': 'k' } })
  const { id } = actionOf(await call('s__pay', {}, { _meta: own }))
  await ok(tenant.approver.post(`/v1/actions/${id}/answer`, { decision: 'approve' }))
  await ok(tenant.agent.get(`/v1/actions/${id}?wait=5`))
  await call('closed__echo', {}, { _meta: own })
  expect(server.calls().map(({ params: { _meta } }) => ({ ..._meta, progressToken: undefined }))).toEqual([
    own,
    own,
    {},
  ])
  expect((await call('s__echo', {}, { _meta: { a: 'x'.repeat(20_000) } })).error.message).toContain('_meta is over')
})

it('refuses a request whose Mcp-Param headers are not its arguments', async () => {
  const marked = taking({
    region: { type: 'string', 'x-mcp-header': 'Region' },
    n: { type: 'integer', 'x-mcp-header': 'N' },
  })
  const { server, tenant, call } = await setUp([tool('get', marked)])
  const { send } = rawClient(tenant, { capabilities: {} })
  const outcome = async (args: object, headers: Record<string, string>) => {
    const { status, body } = await send('tools/call', { name: 's__get', arguments: args }, headers)
    return [status, body.error?.code]
  }
  for (const region of [undefined, 'us', '=?base64?ZXU?=']) {
    expect(await outcome({ region: 'eu' }, region ? { 'mcp-param-region': region } : {})).toEqual([400, -32020])
  }
  expect(await outcome({ n: 1 }, { 'mcp-param-n': '1', 'mcp-param-region': 'eu' })).toEqual([400, -32020])
  expect(server.calls()).toEqual([])
  const agreeing = { 'mcp-param-region': '=?base64?ZXU=?=', 'mcp-param-n': '7.0' }
  expect(await outcome({ region: 'eu', n: 7 }, agreeing)).toEqual([200, undefined])
  expect(await call('s__get', { region: 'eu' })).toMatchObject(said('{"region":"eu"}'))
})

describe('a large list', () => {
  it('leaves out what the tenant excludes, on every door', async () => {
    const names = ['get_a', 'get_secret', 'put_a']
    const server = await serving(names.map((name) => tool(name)))
    const filter = { include: ['get_*'], exclude: ['s.get_secret', 'api__*secret'] }
    const tools = Object.fromEntries(names.map((name) => [name, { path: `/${name}` }]))
    const upstreams = { s: { mcp: server.url, ...filter }, api: { http: server.url, tools, ...filter } }
    const tenant = await gateway.tenant({ upstreams, policy })
    expect(await rawClient(tenant).names()).toEqual(['s__get_a', 'api__get_a'])
    const requests = server.seen.length
    for (const name of ['s.get_secret', 's.put_a', 'api.get_secret', 'api.put_a']) {
      expect((await rawClient(tenant).call(name)).error.code).toBe(-32602)
      expect((await ok(tenant.agent.post('/v1/actions', { tool: name, args: {} }))).refusal.code).toBe('unknown_tool')
    }
    expect(server.seen.slice(requests).filter(({ method }) => method !== 'tools/list')).toEqual([])
  })

  it('is searched, and the call inside is decided as itself', async () => {
    const tools = [
      tool('listPullRequests', { description: 'Lists the changes that wait for review.' }),
      tool('pay', { description: 'Send money to a supplier.', ...taking({ amount: { type: 'number' } }) }),
      tool('drop_suppliers'),
    ]
    const { server, tenant } = await setUp(tools, {}, { mcp: { tools: 'search' } })
    const { mcp, names, call } = await connect('v2 modern', tenant, { headers: { 'egret-wait': '0' } })
    onTestFinished(() => mcp.close())
    expect(await names()).toEqual(['search_tools', 'call_tool'])
    const found = async (query: string) => (await call('search_tools', { query })).structuredContent.tools
    expect(await found('list a pull request')).toMatchObject([{ name: 's__listPullRequests' }])
    expect(await found('suppliers')).toEqual([{ ...tools[1], name: 's__pay' }])

    const run = (name: string, args?: unknown) => call('call_tool', { name, arguments: args })
    expect(await run('s__listPullRequests', { n: 1 })).toMatchObject(said('{"n":1}'))
    expect(actionOf(await run('s__pay', { amount: 5 }))).toMatchObject({ status: 'pending_approval', rule: 'held' })
    expect(actionOf(await run('s__drop_suppliers'))).toMatchObject({ status: 'denied', rule: 'never' })
    for (const name of ['s__missing', 'call_tool']) expect((await run(name)).content[0].text).toContain('search_tools')
    expect((await run('s__pay', '{}')).content[0].text).toContain('arguments must be an object')
    expect(server.calls()).toHaveLength(1)
    expect(await rawClient(tenant, { path: '/mcp?tools=list' }).names()).toEqual(['s__listPullRequests', 's__pay'])
  })
})
