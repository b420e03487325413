import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { parseTenantFile } from '../../src/core/config/tenant-file.ts'
import { type Gateway, ok, startGateway } from '../support/gateway.ts'
import { type Received, recordingServer } from '../support/http-server.ts'
import { ALLOW_ALL, connect } from '../support/mcp.ts'

let gateway: Gateway
beforeAll(async () => {
  gateway = await startGateway()
})
afterAll(() => gateway.close())

const tools = {
  send: { method: 'POST', path: '/send', response_headers: ['X-Cursor', 'Set-Cookie'] },
  get: { method: 'GET', path: '/orders/{id}?expand=all' },
  update: { method: 'patch', path: '/orders/{id}', query: ['dry_run'] },
  refund: { path: '/refunds', body: 'form' },
  search: { method: 'GET', path: '/search', input_schema: { required: ['$top'], properties: { $top: {}, top: {} } } },
  slow: { path: '/slow', timeout: '100ms' },
  typed: {
    path: '/typed',
    input_schema: {
      required: ['n'],
      properties: { n: { type: 'integer' }, note: { type: 'string', nullable: true } },
      additionalProperties: false,
    },
  },
}

async function setUp(
  answer: (request: Received) => unknown = () => ({}),
  settings: (url: string) => object = () => ({}),
) {
  const server = await recordingServer(answer)
  onTestFinished(server.close)
  const config = {
    upstreams: { api: { http: `${server.url}/v2/`, tools, ...settings(server.url) } },
    policy: ALLOW_ALL,
  }
  const tenant = await gateway.tenant(config)
  const post = (tool: string, args: object = {}) => tenant.agent.post('/v1/actions', { tool: `api.${tool}`, args })
  return { ...server, config, tenant, post, act: (tool: string, args?: object) => ok(post(tool, args)) }
}

const status = (code: number, body: string | Uint8Array<ArrayBuffer> = '', headers = {}) =>
  new Response(body, { status: code, headers })

describe('a request', () => {
  it('puts each argument in the path, the query or the body', async () => {
    const { received, act } = await setUp()
    const { id } = await act('send', { to: 'a@b.example', cc: null })
    await act('get', { id: 'a/b?c#d', tag: ['x', 'y z'] })
    await act('update', { id: 7, dry_run: true, note: 'é' })
    await act('refund', { amount: 5, metadata: { why: 'a&b' }, lines: [{ sku: 'x' }] })
    expect(received.map(({ method, path, body }) => [method, path, body])).toEqual([
      ['POST', '/v2/send', '{"to":"a@b.example","cc":null}'],
      ['GET', '/v2/orders/a%2Fb%3Fc%23d?expand=all&tag=x&tag=y+z', ''],
      ['PATCH', '/v2/orders/7?dry_run=true', '{"note":"é"}'],
      ['POST', '/v2/refunds', 'amount=5&metadata%5Bwhy%5D=a%26b&lines%5B0%5D%5Bsku%5D=x'],
    ])
    expect(received[0]!.headers).toMatchObject({ 'idempotency-key': id, 'content-type': 'application/json' })
    expect(received[0]!.headers.authorization).toBeUndefined()
    expect(received[3]!.headers['content-type']).toBe('application/x-www-form-urlencoded')
  })

  it('is refused where its arguments would leave the path, change a fixed query or break the schema', async () => {
    const { received, post } = await setUp()
    const cases = [
      ['get', {}, 'args.id: must be a string'],
      ['get', { id: '..' }, 'args.id: must not be empty'],
      ['get', { id: '../admin' }, 'args.id: must not be empty'],
      ['get', { id: 1, expand: 'none' }, 'args.expand: is set by the tool'],
      ['typed', { n: 1.5 }, 'args.n: '],
      ['typed', {}, 'required property "n"'],
      ['typed', { n: 1, extra: 1 }, 'extra'],
    ] as const
    for (const [tool, args, words] of cases) {
      const { error } = (await post(tool, args)).body
      expect(error).toMatchObject({ code: 'invalid_arguments', message: expect.stringContaining(words) })
    }
    expect((await post('constructor')).body.refusal.code).toBe('unknown_tool')
    expect(received).toEqual([])
    expect((await post('typed', { n: 1, note: null })).body.status).toBe('executed')
  })

  it('brings a key in its query, which a call can neither set nor learn', async () => {
    const { received, tenant, post, act } = await setUp(
      ({ path }) => ({ next: path }),
      () => ({ query: { key: { secret: 'key' } } }),
    )
    await ok(tenant.admin.put('/v1/secrets/key', { value: 'my&token' }))
    expect((await act('get', { id: 1 })).result).toEqual({ next: '/v2/orders/1?expand=all&key=[secret]' })
    expect((await post('get', { id: 1, key: 'other' })).body.error.message).toContain('args.key: is set by the tool')
    expect(received.map(({ path }) => path)).toEqual(['/v2/orders/1?expand=all&key=my%26token'])
  })

  it('brings an OAuth token, which is kept until it is refused', async () => {
    let issued = 0
    const answer = ({ path, headers, body }: Received) => {
      if (path === '/token') return { access_token: `token-${++issued}`, expires_in: 3600 }
      return body.includes('refuse') ? status(401, `${headers.authorization} is stale`) : headers.authorization
    }
    const oauth = { client_id: 'egret', client_secret: { secret: 'client' }, scope: 'a b' }
    const { received, tenant, act } = await setUp(answer, (url) => ({ oauth: { token_url: `${url}/token`, ...oauth } }))
    expect((await act('send')).failure.message).toBe('The secret "client" is not set.')
    await ok(tenant.admin.put('/v1/secrets/client', { value: 'p:w' }))
    const results = []
    for (const args of [{}, {}, { refuse: 1 }, {}]) results.push((await act('send', args)).result)
    expect(results).toEqual(['Bearer [secret]', 'Bearer [secret]', 'Bearer [secret] is stale', 'Bearer [secret]'])
    const sent = received.filter(({ path }) => path !== '/token').map(({ headers }) => headers.authorization)
    expect(sent).toEqual(['Bearer token-1', 'Bearer token-1', 'Bearer token-1', 'Bearer token-2'])
    const basic = `Basic ${btoa('egret:p%3Aw')}`
    expect(received[0]).toMatchObject({
      body: 'grant_type=client_credentials&scope=a+b',
      headers: { authorization: basic },
    })
  })
})

describe('an answer', () => {
  it('is kept as it came, and says whether the call ran', async () => {
    const json = { 'content-type': 'application/json' }
    const latin1 = Uint8Array.of(0x4d, 0xfc)
    const packed = gzipSync('x'.repeat(8 * 1024 * 1024 + 1))
    const sheet = 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet'
    const cases = [
      [status(200, '\uFEFF{"id":1}', json), { status: 'executed', result: { id: 1 } }],
      [status(200, '{"a":"\\ud800"}', json), { status: 'executed', result: { a: '\uFFFD' } }],
      [status(200, '{broken', json), { status: 'executed', result: '{broken' }],
      [status(200, '%PDF', { 'content-type': 'application/pdf' }), { result: { base64: btoa('%PDF') } }],
      [status(200, latin1, { 'content-type': sheet }), { result: { content_type: sheet, base64: 'Tfw=' } }],
      [status(200, latin1), { result: { base64: 'Tfw=' } }],
      [status(200, latin1, { 'content-type': 'text/csv; charset=ISO-8859-1' }), { result: 'Mü' }],
      [status(200, '<a/>', { 'content-type': 'application/atom+xml; charset=utf-8' }), { result: '<a/>' }],
      [new Response(null, { status: 204 }), { status: 'executed', result: null }],
      [status(422, '{"why":1}', json), { status: 'failed', result: { why: 1 }, failure: { code: 'http_422' } }],
      [status(500), { status: 'failed' }],
      [status(504), { status: 'unknown' }],
      [status(307, '', { location: '/elsewhere' }), { status: 'failed', failure: { code: 'redirect_refused' } }],
      [status(303, '', { location: '/elsewhere' }), { status: 'unknown', failure: { code: 'redirect_refused' } }],
      [status(200, 'x'.repeat(8 * 1024 * 1024 + 1)), { status: 'unknown', failure: { code: 'result_too_large' } }],
      [
        status(200, packed, { 'content-encoding': 'gzip', 'content-length': String(packed.length) }),
        { status: 'unknown', failure: { code: 'result_too_large' } },
      ],
    ] as const
    const { received, act } = await setUp(({ body }) => cases[JSON.parse(body).n]![0])
    for (const [n, [, expected]] of cases.entries()) expect(await act('send', { n })).toMatchObject(expected)
    expect(received.map(({ path }) => path)).toEqual(cases.map(() => '/v2/send'))
  })

  it('is decoded, or is an error, and is never garbled', async () => {
    const text = '{"a":"é"}'
    const sent = (bytes: Uint8Array<ArrayBuffer>, coding: string, type = 'application/json') =>
      status(200, bytes, { 'content-type': type, ...(coding && { 'content-encoding': coding }) })
    const read = { status: 'executed', result: { a: 'é' } }
    const unread = { status: 'unknown', failure: { message: expect.stringContaining('Content-Encoding') } }
    const cases = [
      [sent(gzipSync(text), 'gzip'), read],
      [sent(gzipSync(text), 'GZIP'), read],
      [sent(gzipSync(text), 'x-gzip'), read],
      [sent(brotliCompressSync(text), 'br'), read],
      [sent(deflateSync(text), 'deflate'), read],
      [sent(gzipSync(deflateSync(text)), 'deflate, gzip'), read],
      [sent(Buffer.from(text), 'identity'), read],
      [sent(Buffer.from(`\ufeff${text}`, 'utf16le'), ''), read],
      [sent(Buffer.from(text, 'latin1'), '', 'application/json; charset=iso-8859-1'), read],
      [sent(Buffer.from('é', 'latin1'), '', 'text/plain'), { result: { base64: '6Q==' } }],
      [sent(Buffer.from(text), 'zstd'), unread],
      [sent(Buffer.from(text), 'deflate'), unread],
    ] as const
    const { act } = await setUp(({ body }) => cases[JSON.parse(body).n]![0])
    for (const [n, [, expected]] of cases.entries()) expect(await act('send', { n }), `${n}`).toMatchObject(expected)
  })

  it('brings what only its headers say, beside a result of the same shape', async () => {
    const link = '<https://api.example/orders?page=2>; rel="next"'
    const json = { 'content-type': 'application/json' }
    const cases = [
      [status(201, '[1]', { ...json, location: '/7', link }), [1], { location: '/7', link }],
      [status(200, 'a', { 'x-cursor': 'c', 'x-other': 'o', 'set-cookie': 's=1' }), 'a', { 'x-cursor': 'c' }],
      [status(429, 'wait', { 'retry-after': '30' }), 'wait', { 'retry-after': '30' }],
      [status(303, '', { location: '/files/1' }), undefined, { location: '/files/1' }],
      [status(200, 'a', { link: '</next?key=my-token>' }), 'a', { link: '</next?key=[secret]>' }],
      [status(200, 'a'), 'a', undefined],
    ] as const
    const { act, tenant } = await setUp(
      ({ body }) => cases[JSON.parse(body).n]![0].clone(),
      () => ({ headers: { key: { secret: 'key' } } }),
    )
    await ok(tenant.admin.put('/v1/secrets/key', { value: 'my-token' }))
    const { call, mcp } = await connect('v1', tenant, { path: '/mcp/api' })
    onTestFinished(() => mcp.close())
    for (const [n, [, result, headers]] of cases.entries()) {
      const action = await ok(tenant.agent.get(`/v1/actions/${(await act('send', { n })).id}`))
      expect([action.result, action.response_headers]).toEqual([result, headers])
    }
    const texts = async (n: number) => (await call('send', { n })).content.map(({ text }: any) => text)
    expect(await texts(0)).toEqual(['[1]', `Response headers:\nlink: ${link}\nlocation: /7`])
    expect(await texts(2)).toEqual([expect.stringContaining('429'), 'Response headers:\nretry-after: 30'])
  })

  it('that is late leaves the call unknown', async () => {
    const { act } = await setUp(() => new Promise(() => {}))
    expect(await act('slow')).toMatchObject({ status: 'unknown', failure: { code: 'upstream_timeout' } })
  })
})

describe('at the MCP endpoint', () => {
  it('bytes come as an image, audio or a resource', async () => {
    const { tenant } = await setUp(({ body }) => status(200, 'abc', { 'content-type': JSON.parse(body).type }))
    const { call, mcp } = await connect('v1', tenant, { path: '/mcp/api' })
    onTestFinished(() => mcp.close())
    const blocks = async (type: string) => (await call('send', { type })).content
    expect(await blocks('image/png; q=1')).toEqual([{ type: 'image', mimeType: 'image/png', data: 'YWJj' }])
    expect(await blocks('audio/mpeg')).toEqual([{ type: 'audio', mimeType: 'audio/mpeg', data: 'YWJj' }])
    expect(await blocks('application/pdf')).toMatchObject([{ resource: { mimeType: 'application/pdf', blob: 'YWJj' } }])
  })

  it('a name that model APIs refuse is listed as a safe one, and mapped back', async () => {
    const { tenant, received } = await setUp()
    const { call, mcp } = await connect('v1', tenant, { path: '/mcp/api' })
    onTestFinished(() => mcp.close())
    const { inputSchema } = (await mcp.listTools()).tools.find(({ name }: any) => name === 'search')
    expect(inputSchema).toEqual({ type: 'object', required: ['top_2'], properties: { top_2: {}, top: {} } })
    await call('search', { top_2: 1, top: 2 })
    await call('search', { $top: 3 })
    expect(received.map(({ path }) => path)).toEqual(['/v2/search?%24top=1&top=2', '/v2/search?%24top=3'])
  })
})

it("gives a token endpoint's reason, and leaves `resource` out when told to", async () => {
  const refusal = { error: 'invalid_target', error_description: 'No resource for\nhunter2' }
  const server = await recordingServer(({ path, body }) => {
    if (path !== '/token') return status(500)
    return body.includes('resource') ? Response.json(refusal, { status: 400 }) : { access_token: 'granted' }
  })
  onTestFinished(server.close)
  const oauth = { token_url: `${server.url}/token`, client_id: 'egret', client_secret: { secret: 'client' } }
  const upstreams = { a: { mcp: server.url, oauth }, b: { mcp: server.url, oauth: { ...oauth, resource: false } } }
  const tenant = await gateway.tenant({ upstreams, policy: ALLOW_ALL })
  await ok(tenant.admin.put('/v1/secrets/client', { value: 'hunter2' }))
  expect(JSON.stringify((await tenant.agent.post('/v1/actions', { tool: 'a.x', args: {} })).body)).toMatch(
    /invalid_target: No resource for \[secret\].*set `resource: false`/,
  )
  await tenant.agent.post('/v1/actions', { tool: 'b.x', args: {} })
  expect(server.received.at(-1)!.headers.authorization).toBe('Bearer granted')
})

describe('the breaker', () => {
  it('opens after five unanswered requests in a row, for one tenant, and changes no verdict', async () => {
    const { received, config, tenant, act } = await setUp(({ body }) => status(JSON.parse(body).code))
    const breaker = async () => (await ok(tenant.admin.get('/v1/upstreams'))).data[0].breaker
    for (const code of [503, 503, 503, 503, 404, 429, 429, 429, 429, 429, 503, 503, 503, 503])
      await act('send', { code })
    expect(await breaker()).toEqual({ state: 'closed', failures: 4 })
    await act('send', { code: 503 })
    expect(await breaker()).toMatchObject({ state: 'open', failures: 5 })
    expect(await act('send', { code: 200 })).toMatchObject({
      status: 'failed',
      verdict: 'ALLOW',
      refusal: { by: 'breaker' },
    })
    expect(received).toHaveLength(15)
    const other = await gateway.tenant(config)
    expect((await ok(other.agent.post('/v1/actions', { tool: 'api.send', args: { code: 200 } }))).status).toBe(
      'executed',
    )
  })
})

it('refuses a file whose upstream could not work, naming the field', async () => {
  const tenant = await gateway.tenant()
  const http = 'https://api.example'
  const withTool = (tool: object) => ({ http, tools: { t: { path: '/', ...tool } } })
  const cases = [
    [{}, ''],
    [{ mcp: http, http }, ''],
    [{ http }, '.tools'],
    [{ command: 'npx', args: ['server'], env: {} }, '.command'],
    [{ type: 'http', url: http }, '.url'],
    [withTool({ body: 'raw' }), '.tools.t.body_argument'],
    [withTool({ parameters: { a: { in: 'header', name: 'Host' } } }), '.tools.t.parameters.a.name'],
    [withTool({ parameters: { a: { in: 'query', style: 'matrix' } } }), '.tools.t.parameters.a.style'],
    [{ ...withTool({ headers: { Key: 'x' } }), headers: { key: { secret: 's' } } }, '.tools.t.headers.Key'],
    [{ mcp: http, tools: {} }, '.tools'],
    [{ mcp: 'https://10.0.0.1/mcp' }, '.mcp'],
    [{ mcp: http, headers: { Host: 'x' } }, '.headers.Host'],
    [{ mcp: http, headers: { a: 'x\ny' } }, '.headers.a'],
    [withTool({ path: 'send' }), '.tools.t.path'],
    [withTool({ path: '/{id' }), '.tools.t.path'],
    [withTool({ method: 'GET', body: 'json' }), '.tools.t.body'],
    [withTool({ input_schema: { properties: { a: { pattern: '(' } } } }), '.tools.t.input_schema'],
    [withTool({ input_schema: { $ref: 'https://schemas.example/a' } }), '.tools.t.input_schema'],
  ] as const
  for (const [api, path] of cases) {
    const { body } = await tenant.admin.put('/v1/config', { upstreams: { api } })
    expect(body.error).toMatchObject({ code: 'invalid_config', param: `upstreams.api${path}` })
    if (path === '.command') expect(body.error.message).toContain('`egret mcp -- COMMAND`')
  }
})

it.each([
  [{ mcp: 'npx -y @acme/server' }, '`egret mcp -- COMMAND`'],
  [{ mcp: { command: 'uvx' } }, '`egret mcp -- COMMAND`'],
  [{ serverUrl: 'https://a.example/mcp' }, 'Give an MCP server\'s URL as "mcp"'],
])('gives the remedy for an upstream written as %j', (api, remedy) => {
  expect(() => parseTenantFile({ upstreams: { api } })).toThrow(remedy)
})
