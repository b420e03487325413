import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest'
import { client, type Gateway, startGateway } from '../../support/gateway.ts'
import { ALLOW_ALL, actionOf, mockServer, rawClient, said, tool } from '../../support/mcp.ts'

let gateway: Gateway
beforeAll(async () => {
  gateway = await startGateway()
})
afterAll(() => gateway.close())

async function setUp() {
  const server = await mockServer([tool('echo'), tool('pay')])
  onTestFinished(server.close)
  const upstreams = { s: { mcp: server.url } }
  const tenant = await gateway.tenant({ upstreams, policy: ALLOW_ALL })
  return { server, upstreams, tenant, ...rawClient(tenant) }
}

it('points a stranger at its metadata, and admits only agents of its own origin', async () => {
  const identity = {
    issuer: 'https://id.example',
    audience: 'egret',
    jwks: 'https://id.example/keys',
    agents: { require: { scope: 'tools' } },
  }
  const tenant = await gateway.tenant({ identity })
  const { status, headers } = await tenant.anonymous.post('/mcp', {})
  const [, metadata] = /^Bearer resource_metadata="(.+)"$/.exec(headers.get('www-authenticate')!)!
  expect(status).toBe(401)
  expect((await client(metadata!).get('')).body).toEqual({
    resource: `${tenant.url}/mcp`,
    authorization_servers: ['https://id.example'],
    scopes_supported: ['tools'],
    bearer_methods_supported: ['header'],
  })
  const ping = async (key: string, more = {}) => (await rawClient(tenant, { key }).send('ping', {}, more)).status
  expect(await ping(tenant.agent.key, { origin: gateway.url })).toBe(200)
  expect(await ping(tenant.agent.key, { origin: 'https://other.example' })).toBe(403)
  expect(await ping(tenant.approver.key)).toBe(403)
  expect(await ping((await gateway.tenant()).agent.key)).toBe(401)
  expect((await tenant.agent.get('/mcp')).status).toBe(405)
})

it("takes a JWT that is meant for it, and keeps each person's calls apart", async () => {
  const { publicKey, privateKey } = await generateKeyPair('ES256')
  const identity = {
    issuer: 'https://id.example',
    audience: 'egret',
    jwks: { keys: [await exportJWK(publicKey)] },
    agents: {},
  }
  const { upstreams } = await setUp()
  const policy = { rules: [{ id: 'pay', match: { tool: 's.pay' }, verdict: 'step_up' }] }
  const tenant = await gateway.tenant({ identity, upstreams, policy })
  const pay = async (sub: string, aud = 'egret') => {
    const jwt = new SignJWT({ iss: identity.issuer, client_id: 'desktop', sub, aud }).setExpirationTime('5m')
    const key = await jwt.setProtectedHeader({ alg: 'ES256' }).sign(privateKey)
    return rawClient(tenant, { key }).send('tools/call', { name: 's__pay' })
  }
  const ids: string[] = []
  for (const person of ['ann', 'bob', 'ann']) ids.push(actionOf((await pay(person)).body.result).id)
  expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 1, 0])
  expect((await pay('ann', 'another-service')).headers.get('www-authenticate')).toContain('invalid_token')
})

it('answers a token that lacks the scope with a challenge that names it', async () => {
  const { publicKey, privateKey } = await generateKeyPair('ES256')
  const provider = { issuer: 'https://id.example', audience: 'egret', jwks: { keys: [await exportJWK(publicKey)] } }
  const agents = { require: { scope: 'tools:call' } }
  const claims = { iss: provider.issuer, aud: 'egret', client_id: 'desktop', sub: 'ann', email: 'ann@acme.example' }
  for (const identity of [{ agents }, { agents, approvers: {} }]) {
    const tenant = await gateway.tenant({ identity: { ...provider, ...identity } })
    const ping = async (scope: string) => {
      const jwt = new SignJWT({ ...claims, scope }).setExpirationTime('5m').setProtectedHeader({ alg: 'ES256' })
      return rawClient(tenant, { key: await jwt.sign(privateKey) }).send('ping')
    }
    const { status, headers } = await ping('openid')
    const metadata = `${gateway.url}/.well-known/oauth-protected-resource/t/${tenant.slug}/mcp`
    expect([status, headers.get('www-authenticate')]).toEqual([
      403,
      `Bearer error="insufficient_scope", scope="tools:call", resource_metadata="${metadata}"`,
    ])
    expect((await ping('openid tools:call')).status).toBe(200)
  }
})

it('refuses bad input by its cause, and runs nothing', async () => {
  const { server, tenant, send } = await setUp()
  const limit = 4 * 1024 * 1024
  const ping = '{"jsonrpc":"2.0","id":1,"method":"ping"}'
  expect((await tenant.agent.post('/mcp', ping.padEnd(limit))).status).toBe(200)
  const unsafe = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s__pay","arguments":{"n":1e999}}}'
  const modern = rawClient(tenant, { capabilities: {} })
  const answers = [
    await tenant.agent.post('/mcp', ping.padEnd(limit + 1)),
    await send('tools/call', { name: 's__echo', arguments: { text: 'x'.repeat(1024 * 1024) } }),
    await tenant.agent.post('/mcp', '{'),
    await tenant.agent.post('/mcp', unsafe),
    await tenant.agent.post('/mcp', {}),
    await send('tools/call', { name: 's__echo', arguments: [] }),
    await send('tools/call', { name: 's__echo' }, { 'mcp-protocol-version': '1999-01-01' }),
    await modern.send('tools/call', { name: 's__pay' }, { 'mcp-name': 's__echo' }),
  ]
  expect(answers.map(({ status, body }) => [status, body.error.code, body.error.message])).toEqual([
    [413, 413, expect.stringContaining(`${limit} bytes`)],
    [413, 413, expect.stringContaining('1048576 bytes')],
    [400, -32700, expect.stringContaining('not valid JSON')],
    [400, -32600, expect.stringContaining('params.arguments.n')],
    [400, -32600, expect.stringContaining('JSON-RPC')],
    [200, -32602, 'arguments must be an object.'],
    [400, -32000, expect.stringContaining('Unsupported protocol version')],
    [400, -32020, expect.stringContaining('Mcp-Name')],
  ])
  expect(server.calls()).toEqual([])
})

it('answers a batch', async () => {
  const { tenant } = await setUp()
  const call = (id: number) => ({
    jsonrpc: '2.0',
    id,
    method: 'tools/call',
    params: { name: 's.pay', arguments: { n: id } },
  })
  const { body } = await tenant.agent.post('/mcp', [
    call(1),
    { jsonrpc: '2.0', method: 'notifications/initialized' },
    call(2),
  ])
  expect(body).toMatchObject([
    { id: 1, result: said('{"n":1}') },
    { id: 2, result: said('{"n":2}') },
  ])
})
