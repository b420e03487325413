import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { readMessages } from '../../src/outbound/mcp/messages.ts'
import { type Gateway, ok, startGateway } from '../support/gateway.ts'
import { ALLOW_ALL, connect, HANDLED, mockServer, rawClient, type Seen, said, tool } from '../support/mcp.ts'

let gateway: Gateway
beforeAll(async () => {
  gateway = await startGateway()
})
afterAll(() => gateway.close())

async function setUp(settings: object = {}) {
  const server = await mockServer()
  onTestFinished(server.close)
  const config = { upstreams: { s: { mcp: server.url, ...settings } }, policy: ALLOW_ALL }
  const tenant = await gateway.tenant(config)
  const act = (more: object = {}, by = tenant.agent) =>
    ok(by.post('/v1/actions', { tool: 's.echo', args: {}, ...more }))
  return { server, config, tenant, act }
}

const message = (members: object) => JSON.stringify({ jsonrpc: '2.0', ...members })
const stream = ({ response }: Seen) => response.writeHead(200, { 'content-type': 'text/event-stream' })
const streaming = (text: (id: Seen['id']) => string) => (seen: Seen) => {
  stream(seen).end(text(seen.id))
  return HANDLED
}

describe('an event stream', () => {
  it.each(['\n', '\r\n', '\r'])('with %j for line ends gives each event at once, wherever it is split', async (end) => {
    const bytes = Buffer.from(
      ['\uFEFF: hi', 'data: ["é",', 'data: 1]', '', 'event: message', 'data:{}', '', ''].join(end),
    )
    for (let at = 1; at < bytes.length; at++) {
      const texts: string[] = []
      const chunks = [bytes.subarray(0, at), bytes.subarray(at)]
      let beforeTheEnd: string[] = []
      const pull = (controller: ReadableStreamDefaultController) => {
        if (chunks.length > 0) return controller.enqueue(chunks.shift())
        beforeTheEnd = [...texts]
        controller.close()
      }
      await readMessages(new Response(new ReadableStream({ pull }, { highWaterMark: 0 })), 1000, {}, (text) =>
        texts.push(text),
      )
      expect(beforeTheEnd).toEqual(['["é",\n1]', '{}'])
      expect(texts).toEqual(beforeTheEnd)
    }
  })

  it('that is plain JSON is read, and one that is neither fails loudly', async () => {
    const { server, tenant } = await setUp()
    server.on['tools/list'] = streaming((id) => message({ id, result: { tools: [tool('echo')] } }))
    expect(await rawClient(tenant).names()).toEqual(['s__echo'])
    server.on['tools/list'] = streaming(() => '<html>Sign in</html>')
    expect((await rawClient(tenant).send('tools/list')).body.error.message).toContain('without an answer')
  })

  it('carries 3 MB on one line and 8 MiB in all, and no more', async () => {
    const { server, tenant, act } = await setUp()
    const answerWith = (length: number) => {
      server.on['tools/call'] = streaming((id) => `data: ${message({ id, result: said('x'.repeat(length)) })}\n\n`)
    }
    for (const length of [3_000_000, 8 * 1024 * 1024 - 100]) {
      answerWith(length)
      expect((await rawClient(tenant).call('s__echo')).content[0].text).toHaveLength(length)
    }
    answerWith(9_000_000)
    expect(await act()).toMatchObject({ status: 'unknown', failure: { code: 'result_too_large' } })
  })

  it('that the server closes early is taken up again, without a second call', async () => {
    const { server, act } = await setUp()
    server.on['tools/call'] = streaming(() => 'id: e1\nretry: 10\ndata:\n\n')
    server.on.GET = (seen) =>
      stream(seen).end(
        `data: ${message({ id: server.calls()[0]!.id, result: said(seen.headers['last-event-id']) })}\n\n`,
      )
    expect((await act()).result).toEqual(said('e1'))
    expect(server.calls()).toHaveLength(1)
  })

  it('that asks something nobody can answer is refused at once', async () => {
    const { server, act } = await setUp()
    server.on['tools/call'] = async (seen) => {
      stream(seen).write(`data: ${message({ id: 'q', method: 'elicitation/create', params: { message: '?' } })}\n\n`)
      const reply = () => server.seen.find(({ id }) => id === 'q') as any
      await expect.poll(reply, { timeout: 20_000 }).toBeDefined()
      seen.response.end(`data: ${message({ id: seen.id, result: said(`${reply().error.code}`) })}\n\n`)
      return HANDLED
    }
    expect((await act()).result).toEqual(said('-32601'))
  })

  it("gives a client the upstream's log at the level that it set", async () => {
    const { server, tenant } = await setUp()
    const log = (level: string) =>
      `data: ${message({ method: 'notifications/message', params: { level, data: level } })}\n\n`
    server.on['tools/call'] = streaming(
      (id) => `${log('debug')}${log('error')}data: ${message({ id, result: said('') })}\n\n`,
    )
    const { mcp, call } = await connect('v1', tenant)
    const levels: string[] = []
    mcp.fallbackNotificationHandler = async ({ params }: any) => levels.push(params.level)
    await mcp.setLoggingLevel('warning')
    await call('s__echo')
    await expect.poll(() => levels).toEqual(['error'])
  })
})

describe('a call', () => {
  it.each([
    ['is dropped', (seen: Seen) => seen.response.destroy() && HANDLED, 'upstream_unreachable'],
    ['ends its stream early', streaming(() => ': nothing\n\n'), 'upstream_unreachable'],
    ['is answered with nonsense', streaming((id) => message({ id, result: 5 })), 'upstream_malformed'],
    ['is never answered', () => HANDLED, 'upstream_timeout'],
  ])('that %s is unknown, and is not sent again', async (_name, handler, code) => {
    const { server, act } = await setUp({ timeout: code === 'upstream_timeout' ? '5s' : '20s' })
    server.on['tools/call'] = handler
    expect(await act()).toMatchObject({ status: 'unknown', failure: { code } })
    expect(server.calls()).toHaveLength(1)
  })

  it('whose handshake fails is known not to have run', async () => {
    const { server, act } = await setUp()
    await act({ session: 'first' })
    server.on.initialize = ({ response }) => response.writeHead(503).end() && HANDLED
    expect(await act({ session: 'second' })).toMatchObject({
      status: 'failed',
      refusal: { code: 'upstream_unavailable' },
    })
    expect(server.calls()).toHaveLength(1)
  })

  it('reaches a 2025 server that crashes on the probe for a newer revision', async () => {
    const { server, act } = await setUp()
    server.on['server/discover'] = ({ response }) => response.writeHead(500).end() && HANDLED
    expect((await act()).status).toBe('executed')
  })
})

describe('an upstream session', () => {
  it('that has expired is opened again, and the call runs once', async () => {
    const { server, act } = await setUp()
    let runs = 0
    server.on['tools/call'] = () => said(`${++runs}`)
    await act()
    server.sessions.clear()
    expect((await act()).result).toEqual(said('2'))
    const before = server.seen.length
    expect((await act()).result).toEqual(said('3'))
    expect(server.seen.slice(before).map(({ method }) => method)).toEqual(['tools/call'])
  })

  it('is asked for its stream once, where it has none', async () => {
    const { server, tenant } = await setUp()
    const { call } = await connect('v1', tenant, { answers: { 'elicitation/create': () => ({ action: 'decline' }) } })
    for (const n of [1, 2, 3]) await call('s__echo', { n })
    expect(server.seen.filter(({ httpMethod }) => httpMethod === 'GET')).toHaveLength(1)
  })

  it('whose stream sends no headers holds up no call', async () => {
    const { server, tenant } = await setUp()
    server.on.GET = () => HANDLED
    const { call } = rawClient(tenant, { capabilities: { elicitation: {} } })
    expect(await call('s__echo')).toMatchObject(said('{}'))
  })

  it('is never shared by two principals or two tenants', async () => {
    const { server, config, tenant, act } = await setUp()
    for (const { platform } of [tenant, await gateway.tenant(config)]) {
      for (const ref of ['ann', 'bob', 'ann']) await act({ agent: 'bot', principal: { type: 'human', ref } }, platform)
    }
    const sessions = server.calls().map(({ headers }) => headers['mcp-session-id'])
    expect(sessions.map((id) => sessions.indexOf(id))).toEqual([0, 1, 0, 3, 4, 3])
  })

  it('is one for calls made together, and gives each its own answer', async () => {
    const { server, act } = await setUp()
    await act()
    const results = await Promise.all([1, 2, 3, 4].map((n) => act({ args: { n } })))
    expect(results.map(({ result }) => result)).toEqual([1, 2, 3, 4].map((n) => said(`{"n":${n}}`)))
    expect(new Set(server.calls().map(({ id }) => id)).size).toBe(5)
    expect(new Set(server.calls().map(({ headers }) => headers['mcp-session-id'])).size).toBe(1)
  })
})

describe('credentials', () => {
  const headers = { authorization: { secret: 'token', prefix: 'Bearer ' } }

  it("are the tenant's, and of the caller's headers only trace context goes along", async () => {
    const { server, tenant } = await setUp({ headers })
    await ok(tenant.admin.put('/v1/secrets/token', { value: 'tenant-secret' }))
    const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`
    const sent = { traceparent, cookie: 'callers-own', 'mcp-param-a': 'callers-own', 'mcp-session-id': 'callers-own' }
    await rawClient(tenant, { headers: sent }).call('s__echo')
    expect(server.calls()).toMatchObject([
      { headers: { authorization: 'Bearer tenant-secret', traceparent }, params: { _meta: { traceparent } } },
    ])
    const everything = JSON.stringify(server.seen.map(({ headers, params }) => [headers, params]))
    for (const own of ['callers-own', tenant.agent.key]) expect(everything).not.toContain(own)
  })

  it("are the session's own where it has them, for its lists too", async () => {
    const { server, tenant } = await setUp({ headers })
    server.on['tools/list'] = (seen) => ({ tools: [tool(`get_${seen.headers.authorization.slice(7)}`)] })
    for (const name of ['ann', 'bob']) {
      const { token } = await ok(tenant.platform.post('/v1/sessions', { agent: 'bot', secrets: { token: name } }))
      const { names, call } = rawClient(tenant, { key: token })
      expect(await names()).toEqual([`s__get_${name}`])
      await call(`s__get_${name}`)
    }
    expect(server.calls().map((seen) => seen.headers.authorization)).toEqual(['Bearer ann', 'Bearer bob'])
    expect((await rawClient(tenant).call('s__get_ann')).content[0].text).toContain('The secret "token" is not set.')
  })

  it('are taken out of an error that quotes them', async () => {
    const { server, tenant, act } = await setUp({ headers })
    await ok(tenant.admin.put('/v1/secrets/token', { value: 'tenant-secret' }))
    server.on['tools/call'] = (seen) => ({ ...said(`${seen.headers.authorization} has expired`), isError: true })
    expect((await act()).result.content).toEqual(said('Bearer [secret] has expired').content)
  })
})
