// Upstreams that are reached through a service binding, in workerd.
import { afterAll, beforeAll, expect, it } from 'vitest'
import { bindingSettings } from '../../src/cli/deploy/bindings.ts'
import { readWranglerFile } from '../../src/cli/wrangler-file.ts'
import { parseTenantFile } from '../../src/core/config/tenant-file.ts'
import { checkedFetch } from '../../src/outbound/egress.ts'
import { envFor } from '../../src/outbound/target.ts'
import { client, type Gateway, ok, startGateway } from '../support/gateway.ts'
import { OPERATOR_KEY, TEST_SECRETS } from '../support/secrets.ts'

const seen: string[] = []
const MCP_RESULTS: Record<string, object> = {
  initialize: { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } },
  'tools/list': { tools: [{ name: 'get_time', inputSchema: { type: 'object' } }] },
  'tools/call': { content: [{ type: 'text', text: 'noon' }] },
}

async function service(request: Request): Promise<Response> {
  seen.push(`${request.url} ${request.headers.get('authorization')}`)
  if (request.url.endsWith('/token')) return Response.json({ access_token: 'abc', token_type: 'Bearer' })
  if (!request.url.endsWith('/mcp')) return Response.json({ stock: 3 })
  const { id, method = '' } = (await request.json().catch(() => ({}))) as { id?: number; method?: string }
  if (id === undefined) return new Response(null, { status: 202 })
  const result = MCP_RESULTS[method]
  return Response.json({ jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'No.' } }) })
}

const oauth = { token_url: 'http://shop.internal/token', client_id: 'egret', client_secret: { secret: 'shop' } }
const shop = {
  binding: 'PRIVATE',
  http: 'http://shop.internal',
  oauth,
  tools: { get_stock: { method: 'GET', path: '/stock' } },
}
const clock = { binding: 'PRIVATE', mcp: 'http://clock.internal/mcp' }

let gateway: Gateway
beforeAll(async () => {
  gateway = await startGateway({
    vars: { ...TEST_SECRETS, EGRET_BINDING_GRANTS: 'PRIVATE=acme, LOG=acme' },
    adjust: (worker) => ({ ...worker, serviceBindings: { PRIVATE: service as any } }),
  })
})
afterAll(() => gateway.close())

it('sends HTTP, OAuth and MCP requests through a granted binding', async () => {
  const { agent, admin } = await gateway.tenant({ upstreams: { shop, clock } }, 'acme')
  await ok(admin.put('/v1/secrets/shop', { value: 'secret' }))
  expect((await ok(agent.post('/v1/actions', { tool: 'shop.get_stock' }))).result).toEqual({ stock: 3 })
  expect(seen).toContain('http://shop.internal/stock Bearer abc')
  expect((await ok(agent.post('/v1/actions', { tool: 'clock.get_time' }))).result).toEqual(MCP_RESULTS['tools/call'])
})

it.each([
  ['globex', clock, 'upstreams.one.binding'],
  ['acme', { ...clock, binding: 'LOG' }, 'upstreams.one.binding'],
  ['acme', { ...shop, oauth: { ...oauth, token_url: 'http://other.internal/token' } }, 'upstreams.one.oauth.token_url'],
])('refuses a file of %s that goes beyond its grant', async (slug, one, param) => {
  const { body } = await client(`${gateway.url}/t/${slug}`, OPERATOR_KEY).put('/v1/config', { upstreams: { one } })
  expect(body.error).toMatchObject({ code: 'invalid_config', param })
})

it('sends nothing once the grant is withdrawn', async () => {
  const config = parseTenantFile({ upstreams: { clock } }).upstreams.clock
  const target = { env: { PRIVATE: { fetch: service } }, tenant: { slug: 'acme' }, name: 'clock', config } as any
  await expect(checkedFetch(envFor(target), clock.mcp)).rejects.toThrow(/not granted/)
})

it("turns egret deploy's flags into bindings and grants", () => {
  const id = '0199a1b2-c3d4-7e5f-8a6b-7c8d9e0f1a2b'
  const options = { vpcService: [`A=${id}`], service: ['B=billing'], grant: ['A=acme', 'B=globex'] }
  expect(bindingSettings(options, readWranglerFile())).toMatchObject({
    vpc_services: [{ binding: 'A', service_id: id }],
    services: [{ binding: 'B', service: 'billing' }],
    vars: { EGRET_BINDING_GRANTS: 'A=acme,B=globex' },
  })
  expect(() => bindingSettings({ grant: ['A=acme'] }, readWranglerFile())).toThrow(/no --vpc-service or --service/)
})
