import { once } from 'node:events'
import { request } from 'node:http'
import { Validator } from '@cfworker/json-schema'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { client, type Gateway, ok, startGateway, type TestTenant } from '../../support/gateway.ts'
import { OPERATOR_KEY, TEST_SECRETS } from '../../support/secrets.ts'

let gateway: Gateway
let tenant: TestTenant
beforeAll(async () => {
  gateway = await startGateway()
  tenant = await gateway.tenant()
})
afterAll(() => gateway.close())

const LIMIT = 64 * 1024
const send = (body: BodyInit) =>
  fetch(`${tenant.url}/v1/keys`, {
    method: 'POST',
    headers: { authorization: `Bearer ${tenant.admin.key}` },
    body,
    duplex: 'half',
  } as RequestInit)

describe('bad input', () => {
  it.each([
    ['malformed JSON', '{"role":', 'invalid_json', undefined],
    ['an unknown field', '{"role":"agent","nmae":"a"}', 'unknown_field', 'nmae'],
    ['an unknown field within', '{"role":"agent","name":"a","signing_key":{"x":1}}', 'unknown_field', 'signing_key.x'],
    ['a prototype field', '{"role":"agent","name":"a","__proto__":{}}', 'unknown_field', '__proto__'],
    ['a missing field', '{"role":"agent"}', 'missing_field', 'name'],
    ['an empty body', '', 'missing_field', 'role'],
    ['a wrong type', '{"role":"agent","name":3}', 'invalid_field', 'name'],
    ['null for an object', 'null', 'invalid_field', undefined],
    ['a repeated member', '{"role":"agent","role":"admin","name":"a"}', 'duplicate_member', 'role'],
    ['an integer that would round', '{"name":9007199254740993}', 'unsafe_number', 'name'],
    ['deep nesting', `{"name":${'['.repeat(40)}${']'.repeat(40)}}`, 'too_deep', 'name'],
  ])('names %s and changes nothing', async (_, body, code, param) => {
    const before = await ok(tenant.admin.get('/v1/keys'))
    const answer = await tenant.admin.post('/v1/keys', body)
    expect(answer.status).toBe(400)
    expect(answer.body.error).toMatchObject({ type: 'invalid_request', code })
    expect(answer.body.error.param).toBe(param)
    expect(answer.body.error.request_id).toBe(answer.headers.get('egret-request-id'))
    expect(await ok(tenant.admin.get('/v1/keys'))).toEqual(before)
  })

  it('takes a body at the limit, and states the limit one byte past it', async () => {
    const body = '{"role":"agent","name":"a"}'
    expect((await send(body.padEnd(LIMIT))).status).toBe(200)
    for (const over of [body.padEnd(LIMIT + 1), new Blob([body.padEnd(LIMIT + 1)]).stream()]) {
      const response = await send(over)
      expect(response.status).toBe(413)
      expect((await response.json()).error.message).toContain(`${LIMIT} bytes`)
    }
  })

  it('answers a sender that is still uploading, and keeps its connection usable', async () => {
    for (let round = 0; round < 6; round++) {
      expect((await send(' '.repeat(6 * 1024 * 1024))).status).toBe(413)
      expect((await tenant.anonymous.post('/v1/keys', ' '.repeat(2 * 1024 * 1024))).status).toBe(401)
    }
  })

  it('refuses a body that is declared too large and never sent', async () => {
    const headers = { authorization: `Bearer ${tenant.admin.key}`, 'content-length': 10 * LIMIT }
    const stalled = request(`${tenant.url}/v1/keys`, { method: 'POST', headers })
    stalled.write('{')
    const [response] = await once(stalled, 'response')
    stalled.destroy()
    expect(response.statusCode).toBe(413)
  })

  it('takes a byte order mark, and refuses bytes that are not UTF-8', async () => {
    expect((await send('\ufeff{"role":"agent",\r\n"name":"a"}\r\n')).status).toBe(200)
    const response = await send(Buffer.from('{"role":"approver","name":"Zo\xeb"}', 'latin1'))
    expect((await response.json()).error.code).toBe('invalid_unicode')
  })

  it('checks the query', async () => {
    const operator = client(gateway.url, OPERATOR_KEY)
    expect((await operator.get('/v1/tenants?limit=0')).body.error).toMatchObject({ param: 'limit' })
    expect((await operator.get('/v1/tenants?limti=1')).body.error).toMatchObject({ code: 'unknown_field' })
  })
})

it('tells an unknown route from a wrong method and an unknown tenant', async () => {
  expect((await tenant.admin.get('/v1/nothing')).body.error.code).toBe('route_not_found')
  const wrong = await tenant.admin.put('/v1/keys', {})
  expect([wrong.status, wrong.headers.get('allow')]).toEqual([405, 'GET, POST'])
  const lost = await client(`${gateway.url}/t/nobody`, tenant.admin.key).get('/v1/whoami')
  expect([lost.status, lost.body.error.code]).toEqual([404, 'tenant_not_found'])
})

it('logs one line a request, with the route and not the path', async () => {
  const traceparent = `00-${'ab'.repeat(16)}-${'cd'.repeat(8)}-01`
  const { headers } = await tenant.admin.put('/v1/secrets/private-name', { value: 'private-value' }, { traceparent })
  const lines = () => gateway.logs.filter((line) => line.includes(headers.get('egret-request-id')!))
  await expect.poll(lines).toHaveLength(1)
  expect(JSON.parse(lines()[0]!)).toMatchObject({
    'http.route': '/t/:tenant/v1/secrets/:name{.+}',
    'http.response.status_code': 200,
    'egret.caller.role': 'admin',
    trace_id: 'ab'.repeat(16),
  })
  expect(gateway.logs.join()).not.toMatch(/private-|egk_/)
})

describe('/openapi.json', () => {
  it('has distinct operations, typed arrays and references that resolve', async () => {
    const document = await ok(client(gateway.url).get('/openapi.json'))
    const ids = Object.values<any>(document.paths).flatMap((path) => Object.values<any>(path).map((o) => o.operationId))
    expect(new Set(ids).size).toBe(ids.length)
    JSON.stringify(document, (name, value) => {
      if (value?.type === 'array') expect(value.items ?? value.prefixItems, name).toBeDefined()
      if (typeof value?.$ref === 'string') {
        const steps: string[] = value.$ref.split('/').slice(1)
        expect(
          steps.reduce((at, step) => at?.[step], document),
          value.$ref,
        ).toBeDefined()
      }
      return value
    })
  })

  it.each(['whoami', 'keys', 'config', 'catalogue'])('describes what GET /v1/%s really answers', async (name) => {
    const { paths } = await ok(client(gateway.url).get('/openapi.json'))
    const { schema } = paths[`/t/{tenant}/v1/${name}`].get.responses[200].content['application/json']
    expect(new Validator(schema, '2020-12').validate(await ok(tenant.admin.get(`/v1/${name}`))).errors).toEqual([])
  })
})

it.each([
  [{ EGRET_OPERATOR_KEY: '' }, 'EGRET_OPERATOR_KEY is missing'],
  [{ EGRET_OPERATOR_KEY: 'short', EGRET_ALLOW_LOOPBACK: '' }, 'under 32 characters'],
  [{ EGRET_KEYRING: '' }, 'EGRET_KEYRING is missing'],
  [{ EGRET_KEYRING: 'k1:tooshort' }, 'EGRET_KEYRING entry 1'],
])('refuses, and says why, with %o', async (vars, cause) => {
  const broken = await startGateway({ vars: { ...TEST_SECRETS, ...vars } })
  const operator = client(broken.url, OPERATOR_KEY)
  const answers = await Promise.all([operator.get('/healthz'), operator.put('/t/a/v1/config', {})]).finally(
    broken.close,
  )
  for (const { status, body } of answers) {
    expect([status, body.error.code]).toEqual([503, 'not_configured'])
    expect(body.error.message).toContain(cause)
  }
})
