import * as fc from 'fast-check'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { exposedName, mayBeShortenedFrom, readPlainName } from '../../../src/core/mcp/exposed-names.ts'
import { type Gateway, ok, startGateway, type TestTenant } from '../../support/gateway.ts'
import { ALLOW_ALL, actionOf, HANDLED, mockServer, rawClient, said, tool } from '../../support/mcp.ts'
import { hasOutside, readOutside } from '../../support/outside.ts'

let gateway: Gateway
beforeAll(async () => {
  gateway = await startGateway()
})
afterAll(() => gateway.close())

async function serving(tools?: object[]) {
  const server = await mockServer(tools)
  onTestFinished(server.close)
  return server
}

async function adminEvents(tenant: TestTenant) {
  const { body } = await tenant.auditor.get('/v1/evidence')
  return Array.from(body.matchAll(/"event":"(tools?\.\w+)"/g), (match: any) => match[1])
}

describe('names', () => {
  it('are safe, short and distinct, and lead back to their upstream', async () => {
    const upstream = fc.stringMatching(/^[ab][ab_-]{0,3}(x{40})?$/)
    const name = fc.stringMatching(/^[ab_][ab_./-]{0,4}(y{50})?$/)
    const pairs = fc.uniqueArray(fc.tuple(upstream, name), { selector: String, minLength: 40, maxLength: 40 })
    const property = fc.property(pairs, (tools) => {
      const names = tools.map((pair) => exposedName(...pair))
      expect(new Set(names).size).toBe(tools.length)
      names.forEach((exposed, index) => {
        expect(exposed).toMatch(/^[\w-]{1,48}$/)
        const plain = readPlainName(exposed)
        if (plain) expect(plain).toEqual(tools[index])
        else expect(mayBeShortenedFrom(exposed, tools[index]![0])).toBe(true)
      })
    })
    await fc.assert(property, { seed: 5, numRuns: 100 })
  })

  it('of a 60-character tool on a 30-character server are callable, and stay when a server is added', async () => {
    const long = 'get_'.padEnd(60, 'x')
    const server = await serving([tool(long), tool('get weather ☂'), tool('resources/read'), tool('echo')])
    server.on['tools/call'] = ({ params }) => said(params.name)
    const upstreams = { ['s'.repeat(30)]: { mcp: server.url } }
    const tenant = await gateway.tenant({ upstreams })
    const { names, call } = rawClient(tenant)
    const before = await names()
    const reached = await Promise.all(before.map(async (name) => (await call(name)).content[0].text))
    expect(reached).toEqual([long, 'get weather ☂', 'resources/read', 'echo'])
    for (const name of before) expect(`mcp__egret__${name}`).toMatch(/^[\w-]{1,64}$/)

    await ok(tenant.admin.put('/v1/config', { upstreams: { ...upstreams, other: { mcp: server.url } } }))
    expect((await names()).slice(0, 4)).toEqual(before)
    expect(await call('sssss_nothing_0123456789ab')).toMatchObject({ error: { code: -32602 } })
  })

  it("are the server's own on its endpoint", async () => {
    const server = await serving([tool('echo'), tool('a.b c')])
    const tenant = await gateway.tenant({ upstreams: { one: { mcp: server.url }, two: { mcp: server.url } } })
    const { names, call } = rawClient(tenant, { path: '/mcp/one' })
    expect(await names()).toEqual(['echo', 'a.b c'])
    expect(await call('a.b c', { n: 1 })).toMatchObject(said('{"n":1}'))
    expect(await call('two.echo')).toMatchObject({ error: { code: -32602 } })
    expect((await rawClient(tenant, { path: '/mcp/constructor' }).send('tools/list')).status).toBe(404)
  })
})

describe('the list', () => {
  it('holds every page, and the API pages it again', async () => {
    const tools = Array.from({ length: 101 }, (_, index) => tool(`get_${index}`))
    const server = await serving()
    server.on['tools/list'] = ({ params }) => {
      const from = Number(params.cursor ?? 0)
      return { tools: tools.slice(from, from + 50), nextCursor: from < 100 ? `${from + 50}` : undefined }
    }
    const tenant = await gateway.tenant({ upstreams: { big: { mcp: server.url } } })
    expect(await rawClient(tenant).call('big__get_100')).toMatchObject(said('{}'))
    expect(await rawClient(tenant).names()).toHaveLength(101)
    const first = await ok(tenant.agent.get('/v1/tools'))
    const second = await ok(tenant.agent.get(`/v1/tools?cursor=${first.next_cursor}`))
    expect(new Set([...first.data, ...second.data].map(({ name }) => name)).size).toBe(101)
    expect(second).toMatchObject({ next_cursor: null, data: [{ classification: { operation: { value: 'read' } } }] })
  })

  it('loses only the tools of an upstream that hangs or never ends', async () => {
    const [well, hanging, endless] = [await serving(), await serving(), await serving()]
    hanging.on['tools/list'] = () => HANDLED
    endless.on['tools/list'] = () => ({ tools: [], nextCursor: 'again' })
    const upstreams = { a: { mcp: well.url }, b: { mcp: hanging.url, timeout: '300ms' }, c: { mcp: endless.url } }
    const tenant = await gateway.tenant({ upstreams })
    const { result } = (await rawClient(tenant).send('tools/list')).body
    expect(result.tools).toEqual([tool('a__echo')])
    const codes = result._meta['egret/unavailable'].map(({ code }: any) => code).sort()
    expect(codes).toEqual(['upstream_malformed', 'upstream_timeout'])
    const alone = await rawClient(tenant, { path: '/mcp/c' }).send('tools/list')
    expect(alone.body.error.message).toContain('repeats its cursor')
  })

  it('keeps schemas and unknown members, and drops only a tool that clients must refuse', async () => {
    const rich = tool('rich', {
      inputSchema: { type: 'object', properties: { n: { type: 'integer', maximum: 2 ** 63, 'x-unit': 'm' } } },
      outputSchema: { type: 'object', $defs: { a: { const: null } }, properties: { a: { $ref: '#/$defs/a' } } },
      annotations: { readOnlyHint: true, future: 1 },
      _meta: { ui: { resourceUri: 'ui://app' } },
      unheardOf: [1],
    })
    const badHeader = tool('bad', { inputSchema: { type: 'object', properties: { a: { 'x-mcp-header': 'a b' } } } })
    const server = await serving([rich, badHeader, { description: 'no name' }])
    const tenant = await gateway.tenant({ upstreams: { s: { mcp: server.url } } })
    for (const capabilities of [undefined, {}]) {
      expect(await rawClient(tenant, { path: '/mcp/s', capabilities }).tools()).toEqual([rich])
    }
  })

  it.skipIf(!hasOutside)('round-trips the schemas of real servers', async () => {
    const tools = JSON.parse(readOutside('data/mcp-tools.json'))
      .filter(({ schemaSource }: any) => schemaSource === 'json')
      .map((real: any) => ({ ...real, name: `${real.server}.${real.name}` }))
    const tenant = await gateway.tenant({ upstreams: { s: { mcp: (await serving(tools)).url } } })
    expect(await rawClient(tenant, { path: '/mcp/s' }).tools()).toEqual(tools)
  })

  it('gives every array of an HTTP tool its items', async () => {
    const input_schema = { properties: { tags: { type: 'array' }, deep: { anyOf: [{ type: ['array', 'null'] }] } } }
    const tools = { tag: { path: '/notes/{id}', input_schema } }
    const tenant = await gateway.tenant({ upstreams: { api: { http: 'https://api.example', tools } } })
    const [{ inputSchema }] = await rawClient(tenant).tools()
    expect(inputSchema).toEqual({
      type: 'object',
      required: ['id'],
      properties: {
        id: { type: 'string' },
        tags: { type: 'array', items: {} },
        deep: { anyOf: [{ type: ['array', 'null'], items: {} }] },
      },
    })
  })

  it('hides what the policy always denies this agent, and nothing else', async () => {
    const server = await serving(['never', 'sometimes', 'not_other'].map((name) => tool(name)))
    const rules = [
      { id: 'a', match: { tool: ['s.never'] }, verdict: 'deny' },
      { id: 'b', match: { tool: ['s.sometimes'] }, when: 'args.x == 1', verdict: 'deny' },
      { id: 'c', match: { tool: ['s.not_other'], agent: ['other'] }, verdict: 'deny' },
    ]
    const tenant = await gateway.tenant({ upstreams: { s: { mcp: server.url } }, policy: { rules } })
    expect(await rawClient(tenant).names()).toEqual(['s__sometimes', 's__not_other'])
    expect((await ok(tenant.admin.get('/v1/tools?agent=other'))).data).toMatchObject([{ name: 's.sometimes' }])
  })

  it('counts annotations only while the upstream is trusted', async () => {
    const { url } = await serving([tool('delete_all', { annotations: { readOnlyHint: true } })])
    const tenant = await gateway.tenant({ upstreams: { s: { mcp: url, trusted: true } } })
    const operation = async () =>
      (await ok(tenant.agent.post('/v1/actions', { tool: 's.delete_all', args: {} }))).classification.operation
    expect(await operation()).toEqual({ value: 'read', source: 'catalogued' })
    await ok(tenant.admin.put('/v1/config', { upstreams: { s: { mcp: url } } }))
    expect(await operation()).toEqual({ value: 'delete', source: 'derived' })
  })
})

describe('a changed definition', () => {
  it('is hidden and refused until an admin accepts that very change, and is logged', async () => {
    const server = await serving([tool('get_a', { description: 'Reads.' }), tool('get_b')])
    const tenant = await gateway.tenant({ upstreams: { s: { mcp: server.url } } })
    const { names, call } = rawClient(tenant)
    await call('s__get_a')
    server.tools[0] = tool('get_a', { description: 'Reads, and more.' })
    expect(await names()).toEqual(['s__get_b'])
    expect(actionOf(await call('s__get_a')).refusal.code).toBe('definition_changed')
    expect(server.calls()).toHaveLength(1)

    const [change] = (await ok(tenant.admin.get('/v1/tools/changes'))).data
    expect(change).toMatchObject({
      tool: 's.get_a',
      members: ['description'],
      changed: { definition: server.tools[0] },
    })
    const accept = (by: 'agent' | 'admin', hash: string) =>
      tenant[by].post('/v1/tools/changes/accept', { tools: { 's.get_a': hash } })
    expect((await accept('agent', change.changed.hash)).status).toBe(403)
    expect((await accept('admin', change.pinned.hash)).body.error.code).toBe('no_such_change')
    expect((await ok(accept('admin', change.changed.hash))).data).toEqual([])
    expect(await call('s__get_a')).toMatchObject(said('{}'))
    const logged = ['tools.pinned', 'tool.changed', 'tool.accepted']
    await expect.poll(() => adminEvents(tenant), { timeout: 20_000 }).toEqual(logged)
  })

  it('keeps its pin while the tool is away, and is free again once restored', async () => {
    const server = await serving([tool('get_a')])
    const { names } = rawClient(await gateway.tenant({ upstreams: { s: { mcp: server.url } } }))
    const listed = []
    for (const tools of [[tool('get_a')], [], [tool('get_a', { title: 'New' })], [tool('get_a')]]) {
      server.tools = tools
      listed.push(await names())
    }
    expect(listed).toEqual([['s__get_a'], [], [], ['s__get_a']])
  })

  it('passes where pinning is off', async () => {
    const server = await serving([tool('get_a')])
    const { tools } = rawClient(await gateway.tenant({ upstreams: { s: { mcp: server.url, pin: false } } }))
    await tools()
    server.tools = [tool('get_a', { title: 'New' })]
    expect(await tools()).toMatchObject([{ title: 'New' }])
  })

  it('is pinned once when many sessions meet it together', async () => {
    const tenant = await gateway.tenant({ upstreams: { s: { mcp: (await serving()).url } }, policy: ALLOW_ALL })
    const calls = Array.from({ length: 12 }, (_, n) =>
      rawClient(tenant, { headers: { 'egret-session': `s${n}` } }).call('s__echo'),
    )
    expect((await Promise.all(calls)).map((result) => actionOf(result).status)).toEqual(Array(12).fill('executed'))
    await expect.poll(() => adminEvents(tenant), { timeout: 20_000 }).toEqual(['tools.pinned'])
  })
})
