import { readFileSync } from 'node:fs'
import { describe, expect, it, onTestFinished } from 'vitest'
import { parse } from 'yaml'
import { schemaFault } from '../../src/core/json/schema.ts'
import { egret, egretAs, scratch } from '../support/cli.ts'
import { ok, startGateway } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'

const SHOP = 'test/fixtures/openapi/shop.yaml'

/** Imports a 3.1 document, and checks the file that it makes. */
async function imported(parts: object, ...flags: string[]) {
  const file = scratch()
  const document = { openapi: '3.1.0', servers: [{ url: 'https://api.example' }], ...parts }
  const ran = await egret(['import', 'openapi', file('api.json', document), ...flags])
  if (ran.code === 0) expect(await egret(['check', file('out.yaml', ran.out)])).toMatchObject({ code: 0 })
  return { ...ran, upstream: parse(ran.out)?.upstreams.api }
}

const posting = (schema: object, more = {}) => ({
  post: { operationId: 'it', requestBody: { content: { 'application/json': { schema } } }, ...more },
})
const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` })

it('makes tools that really call the API', async () => {
  const [gateway, shop] = await Promise.all([startGateway(), recordingServer(() => ({}))])
  onTestFinished(async () => void (await Promise.all([gateway.close(), shop.close()])))
  const file = scratch()
  await egret(['import', 'openapi', SHOP, '--server', `${shop.url}/v2`, '-o', file('shop.yaml')])
  const policy = 'policy: { extends: none, rules: [{ id: all, match: { tool: "shop.*" }, verdict: allow }] }'
  const tenant = await gateway.tenant()
  const admin = egretAs(tenant.url, tenant.admin.key)
  expect((await admin('apply', file('a.yaml', readFileSync(file('shop.yaml'), 'utf8') + policy), '--yes')).code).toBe(0)
  for (const name of ['token', 'key']) await admin('secrets', 'set', `shop-${name}`, '--file', file(name, `my-${name}`))

  const order = { id: 7, note: null, item: { name: 'kit', parts: [{ name: 'nut', parts: [] }] } }
  const calls = {
    listOrders: { limit: 5, state: ['new', 'paid'], fields: ['id', 'note'] },
    orders_update: { path_id: 'a b', notify: true, ...order },
    delete_orders_by_id: { id: '7' },
    sendReceipt: { to: 'ann@acme.example' },
  }
  for (const [name, args] of Object.entries(calls))
    await ok(tenant.agent.post('/v1/actions', { tool: `shop.${name}`, args }))
  expect(shop.received.map(({ method, path, body }) => `${method} ${path} ${body}`.trim())).toEqual([
    'GET /v2/orders?limit=5&state=new&state=paid&fields=id,note',
    `PUT /v2/orders/a%20b?notify=true ${JSON.stringify(order)}`,
    'DELETE /v2/orders/7',
    'POST /v2/receipts to=ann%40acme.example',
  ])
  expect(shop.received[3]!.headers).toMatchObject({ authorization: 'Bearer my-token', 'x-api-key': 'my-key' })
  for (const [name, args] of [
    ['listOrders', { limit: 0 }],
    ['listOrders', { admin: true }],
    ['orders_update', { path_id: '7', item: { parts: [{ name: 1 }] } }],
  ]) {
    const { body } = await tenant.agent.post('/v1/actions', { tool: `shop.${name}`, args })
    expect(body.error.code).toBe('invalid_arguments')
  }
})

it('reports what it left out by line, and classifies by method without loosening a name', async () => {
  const { out, err } = await egret(['import', 'openapi', SHOP])
  expect(err).toContain(`${SHOP}:23:5: Note: PUT /orders/{id} has "id" in its path and elsewhere`)
  expect(err).toContain('Imported 6 tools as shop.*, and skipped 0.')
  expect(err).not.toContain('no credential')
  expect(parse(out).upstreams.shop.http).toBe('https://eu.shop.example/v2')
  expect(parse(out).catalogue).toEqual({
    'shop.listOrders': { op: 'read' },
    'shop.countOrders': { op: 'read' },
    'shop.uploadPhoto': { op: 'send' },
    'shop.orders_update': { op: 'write' },
    'shop.delete_orders_by_id': { op: 'delete' },
    'shop.sendReceipt': { op: 'send' },
  })
})

it('gives the same file from JSON with a BOM and CRLF, and takes only what is chosen', async () => {
  const text = `\ufeff${JSON.stringify(parse(readFileSync(SHOP, 'utf8')), null, '\t').replaceAll('\n', '\r\n')}`
  const choice = ['--json', '--tag', 'orders', '--operation', 'list*']
  const { out } = await egret(['import', 'openapi', scratch()('shop.json', text), ...choice])
  expect(out).toBe((await egret(['import', 'openapi', SHOP, ...choice])).out)
  expect(Object.keys(JSON.parse(out).catalogue)).toEqual(['shop.listOrders'])
})

it('gives distinct names that fit, and keeps hostile text as it was without printing it', async () => {
  const description = 'a\u001b[2J\u202e\u0085 "b"\n\tc\u00a0 d '.repeat(9).trim()
  const get = (operationId: string) => ({ get: { operationId, description } })
  const paths = {
    '/a': get('x'.repeat(300)),
    '/b': get('same'),
    '/c': get('same'),
    '/d': get('__proto__'),
    '/e': get('名'),
  }
  const { upstream, out, err } = await imported({ paths })
  expect(Object.keys(upstream.tools).filter((name) => /^[\w-]{1,59}$/.test(name))).toHaveLength(5)
  expect(err).toMatch(/is too long.*same is taken/s)
  expect(upstream.tools.same.description).toBe(description)
  expect(out).toMatch(/^[\n -~]*$/)
})

describe('says so', () => {
  const parameter = (given: object) => ({ get: { parameters: [{ name: 'q', in: 'query', ...given }] } })
  it.each([
    [{ trace: {} }, 'Skipped TRACE /x: it uses TRACE'],
    [{ get: {} }, 'no credential will be sent'],
    [posting({ properties: { a: { $ref: 'other.yaml#/A' } } }), 'other.yaml#/A, which is outside the document'],
    [posting({ properties: { a: ref('Gone') } }), 'which the document does not hold'],
    [posting({ properties: { a: { pattern: '(?i)a' } } }), '"pattern" the gateway cannot check'],
    [posting({ properties: { a: { type: 'file', required: true } } }), '"required" the gateway cannot check'],
    [posting({ oneOf: [{ required: ['a'] }, { required: ['b'] }] }), 'several forms'],
    [posting({ properties: { q: {} } }, parameter({ required: true }).get), 'named "query_q"'],
    [parameter({ style: 'label', schema: { type: 'object' } }), 'being optional, that was left out'],
    [parameter({ in: 'header', name: 'a b', required: true }), 'cannot send under that name'],
    [{ get: { parameters: [{ $ref: '#/paths/~1x/get/parameters/0' }] } }, 'refers to itself'],
    [{ get: { servers: [{ url: 'https://other.example' }] } }, 'is on another server'],
    [{ get: { security: [{ tls: [] }] } }, 'needs the security scheme tls'],
    [parameter({ in: 'body' }), 'which is no place for one'],
    [{ gte: {} }, 'has "gte", which is not an operation'],
  ])('where it meets %j', async (item, said) => {
    const components = { securitySchemes: { tls: { type: 'mutualTLS' } } }
    const { code, err } = await imported({ paths: { '/x': item, '/fine': { get: {} } }, components })
    expect([code, err]).toEqual([0, expect.stringContaining(said)])
  })
})

it('ends on a base that lists its own subtypes', async () => {
  const schemas = { Pet: { oneOf: [ref('Cat')] }, Cat: { allOf: [ref('Pet'), { properties: { friend: ref('Pet') } }] } }
  const { upstream, err } = await imported({ paths: { '/x': posting(ref('Pet')) }, components: { schemas } })
  expect(schemaFault(upstream.tools.it.input_schema, { friend: {} })).toBeNull()
  expect(err).toContain('defined by itself')
})

it.each([
  [{ type: 'http', scheme: 'Basic' }, [], { headers: { authorization: { secret: 'api-s', prefix: 'Basic ' } } }],
  [{ type: 'apiKey', in: 'query', name: 'Key' }, [], { query: { Key: { secret: 'api-s' } } }],
  [{ type: 'apiKey', in: 'cookie', name: 'sid' }, [], { headers: { cookie: { secret: 'api-s', prefix: 'sid=' } } }],
  [
    { type: 'oauth2', flows: { clientCredentials: { tokenUrl: '/token' } } },
    ['--client-id', 'me'],
    {
      oauth: {
        token_url: 'https://api.example/token',
        client_id: 'me',
        client_secret: { secret: 'api-s' },
        scope: 'r',
      },
    },
  ],
])('names a secret for %j', async (s, flags, fields) => {
  const parts = { paths: { '/x': { get: {} } }, security: [{}, { s: ['r'] }], components: { securitySchemes: { s } } }
  expect((await imported(parts, ...flags)).upstream).toMatchObject(fields)
})

it.each([
  [{ swagger: '1.2' }, 'swagger must be 2.0'],
  [{ openapi: undefined }, 'must be a version of OpenAPI 3'],
  [{ servers: [{ url: '/v1' }] }, '--server'],
  [{ paths: null }, 'has no operation'],
])('refuses %j', async (parts, cause) => {
  expect(await imported(parts)).toMatchObject({ code: 1, out: '', err: expect.stringContaining(cause) })
})
