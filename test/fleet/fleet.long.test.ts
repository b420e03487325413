import { mkdirSync } from 'node:fs'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { egret, scratch } from '../support/cli.ts'
import { verifiedLog } from '../support/evidence.ts'
import { type Client, client, type Gateway, ok, startGateway } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'
import { act, errorOf } from '../support/shop.ts'
import { NO_EXPORTS, shopTemplate } from './support.ts'

let gateway: Gateway
let shop: Awaited<ReturnType<typeof recordingServer>>
let operator: Client
beforeAll(async () => {
  ;[gateway, shop] = await Promise.all([startGateway(), recordingServer(() => ({ to: 'ada@example.com' }))])
  operator = client(gateway.url, OPERATOR_KEY)
})
afterAll(() => Promise.all([gateway.close(), shop.close()]))

const run = (...args: string[]) => egret([...args, '--url', gateway.url, '--api-key', OPERATOR_KEY])
const json = async (...args: string[]) => JSON.parse((await run(...args, '--json')).out)
const on = (ref: string, values = {}, more = {}) => ({
  values: { shop_url: shop.url, ...values },
  policy: { extends: ref },
  ...more,
})

it("gives a tenant a template's sections with its own values, and holds the locks against its admin", async () => {
  await ok(operator.post('/v1/templates', shopTemplate('base')))
  const webhooks = [{ url: `${shop.url}/events`, secret: 'audit', events: ['stop.placed'], locked: true }]
  await ok(operator.post('/v1/templates', { name: 'audited', policy: { extends: 'base@1' }, webhooks }))
  const file = on('audited@1', { daily_calls: 2, refund_limit: 500 })
  const { admin, agent, operator: own } = await gateway.tenant(file)
  await ok(own.put('/v1/secrets/audit', { value: 'whsec_c2VjcmV0c2VjcmV0c2VjcmV0' }))
  expect(await ok(admin.get('/v1/config'))).toEqual(file)

  const refund = (amount: number) => act(agent, 'refund', { args: { amount } })
  expect(JSON.stringify((await refund(400)).result)).toContain('[redacted:email]')
  expect((await refund(600)).rule).toBe('large')
  await ok(admin.put('/v1/config/candidate', on('audited@1', { daily_calls: 2, refund_limit: 700 })))
  await ok(admin.post('/v1/config/candidate/promote'))
  expect([(await refund(600)).status, (await refund(1)).status]).toEqual(['executed', 'denied'])

  const allowAll = { extends: 'audited@1', rules: [{ id: 'any', verdict: 'allow', overrides: ['large'] }] }
  for (const send of [
    (body: object) => admin.put('/v1/config', body),
    (body: object) => admin.post('/v1/config/check', body),
  ]) {
    expect(await errorOf(send(on('audited@1', { daily_calls: 9 })))).toBe('403 value_locked values.daily_calls')
    expect(await errorOf(send(on('audited@1')))).toBe('403 value_locked values.daily_calls')
    expect(await errorOf(send({}))).toBe('403 template_required policy.extends')
    expect(await errorOf(send({ ...file, policy: allowAll }))).toBe('400 tests_failed policy.extends')
  }
  expect(await errorOf(admin.delete('/v1/secrets/audit'))).toBe('403 secret_locked name')
  expect(await errorOf(admin.put('/v1/secrets/audit', { value: 'whsec_b3RoZXI=' }))).toBe('403 secret_locked name')
  await ok(admin.put('/v1/stops/tenant'))
  await expect
    .poll(() => shop.received.some(({ body }) => body.includes('stop.placed')), { timeout: 20_000 })
    .toBe(true)

  await ok(own.put('/v1/config', {}))
  await ok(admin.delete('/v1/secrets/audit'))
  expect((await ok(admin.get('/v1/budgets'))).data).toEqual([])
})

it("does not lock a webhook onto a secret that the tenant's admin chose", async () => {
  const webhooks = [{ url: { secret: 'audit-url' }, format: 'slack', events: ['stop.placed'], locked: true }]
  await ok(operator.post('/v1/templates', shopTemplate('watched')))
  await ok(operator.post('/v1/templates', { ...shopTemplate('watched'), webhooks }))
  const { admin, operator: own, slug } = await gateway.tenant(on('watched@1'))
  const move = () => operator.post(`/v1/tenants/${slug}/move`, { from: 'watched@1', to: 'watched@2' })

  await ok(admin.put('/v1/secrets/audit-url', { value: `${shop.url}/mine` }))
  expect(await errorOf(move())).toBe('403 secret_locked policy.extends')
  expect(await errorOf(admin.put('/v1/config', on('watched@2')))).toBe('403 secret_locked policy.extends')
  await ok(own.put('/v1/secrets/audit-url', { value: `${shop.url}/audit` }))
  expect(await ok(move())).toMatchObject({ moved: true })
})

it("names a new tenant's rule that matches no tool, and counts the calls that a dry run cannot judge", async () => {
  const path = scratch()
  const template = shopTemplate('typos')
  await ok(operator.post('/v1/templates', template))
  const rules = [{ id: 'typo', match: { tool: 'shop.refnd' }, verdict: 'deny' }]
  path('typist.json', on('typos@1', {}, { policy: { extends: 'typos@1', rules } }))
  const { tenants } = await json('apply', path(), '--yes')
  expect(tenants[0].warnings).toContainEqual(expect.stringMatching(/typist\.json:.*Did you mean shop\.refund\?/))

  const own = client(`${gateway.url}/t/typist`, OPERATOR_KEY)
  const agent = client(`${gateway.url}/t/typist`, (await ok(own.post('/v1/keys', { role: 'agent', name: 'bot' }))).key)
  await verifiedLog({ auditor: own }, [await act(agent, 'refund', { args: { amount: 50 } })])
  const values = { ...template.values, refund_limit: { type: 'number', default: 10 } }
  await ok(operator.post('/v1/templates', { ...template, values }))
  const { err } = await run('templates', 'rollout', 'typos@2', '--dry-run')
  expect(err).toContain('0 of 1 call would get another verdict, and 1 cannot be judged')
})

it('takes what the API gives for a template as --template, and as the file of its next version', async () => {
  const path = scratch()
  await run('templates', 'create', path('a.json', shopTemplate('parent')))
  const child = path('b.yaml', '\ufeffpolicy:\r\n  extends: parent@1\r\nbudgets:\r\n')
  const created = await run('templates', 'create', child, '--name', 'child', '--json')
  const answers = [
    created.out,
    (await run('templates', 'show', 'child')).out,
    await ok(operator.get('/v1/templates/child/1')),
  ]
  const tenant = path('tenant.json', on('child@1'))
  for (const answer of answers) {
    const saved = path('saved.yaml', answer)
    expect((await egret(['policy', 'test', tenant, '--template', saved])).out).toContain('ok      huge refunds')
    expect((await egret(['check', tenant, '--template', saved])).code).toBe(0)
    expect((await json('templates', 'create', saved)).ref).toBe('child@1')
  }
  expect((await egret(['check', tenant, '--template', child])).err).toContain(
    'b.yaml:2:3: policy.extends names a template that',
  )
  const bad = await run('templates', 'create', path('c.yaml', 'name: c\nbudgets:\n  - { id: b, cals: 1 }\n'))
  expect(bad.err).toContain('c.yaml:3:14: budgets[0].cals is not a known field.')
})

it('applies a folder past its failures, forecasts a rollout, moves a share at a time, and goes back', async () => {
  const path = scratch()
  await run('templates', 'create', path('1.json', shopTemplate('shop')))
  const next = shopTemplate('shop', [NO_EXPORTS])
  Object.assign(next.values, { seats: { type: 'number', default: 1, locked: true } })
  await run('templates', 'create', path('2.json', next))
  mkdirSync(path('tenants'))
  for (const slug of ['s-a', 's-b', 's-c', 's-d']) path(`tenants/${slug}.json`, on('shop@1'))
  path('tenants/s-bad.yaml', 'policy: { extends: shop@1 }\n')
  path('tenants/My Shop.yaml', '{}')
  path('tenants/README.md', 'Not a tenant.')
  expect((await run('apply', path('tenants'), '--dry-run')).out).toContain('It would be 4 created, 0 updated')
  expect(await json('tenants', '--search', 's-')).toEqual([])
  const applied = await run('apply', path('tenants'), '--yes')
  expect([applied.code, applied.out]).toEqual([
    1,
    expect.stringContaining('4 created, 0 updated, 0 unchanged, 2 failed.'),
  ])
  expect(applied.err).toMatch(/s-bad.yaml:1:1: values.shop_url is required by shop@1: your shop's API/)
  path('tenants/s-b.json', on('shop@1', { refund_limit: 5 }))
  expect((await run('apply', path('tenants'), '--yes')).out).toContain('0 created, 1 updated, 3 unchanged, 2 failed.')

  const keyOf = async (slug: string, role: string) =>
    client(`${gateway.url}/t/${slug}`, (await ok(operator.post(`/t/${slug}/v1/keys`, { role, name: role }))).key)
  const [agent, admin] = [await keyOf('s-a', 'agent'), await keyOf('s-a', 'admin')]
  await act(agent, 'export')
  await act(agent, 'refund', { args: { amount: 50 } })
  // The refund would be denied today, which is no doing of the rollout's.
  const capped = { extends: 'shop@1', rules: [{ id: 'no-refunds', match: { tool: 'shop.refund' }, verdict: 'deny' }] }
  await ok(admin.put('/v1/config', on('shop@1', {}, { policy: capped })))
  await ok((await keyOf('s-d', 'admin')).put('/v1/config', on('shop@1', { seats: 99 })))
  await expect.poll(async () => (await json('tenants', '--search', 's-a'))[0].calls, { timeout: 20_000 }).toBe(2)

  const templates = async () => (await json('tenants', '--search', 's-')).map(({ template }: any) => template)
  const dry = await run('templates', 'rollout', 'shop@2', '--dry-run')
  expect(dry.out).toMatch(
    /s-a +1 +shop.export +allow \(all\) +deny \(no-exports\)\n\n3 tenants would move, and 1 could not/,
  )
  expect(dry.out).not.toContain('no-refunds')
  expect(dry.err).toContain("s-d: values.seats is locked by shop@2, and the tenant's admin set it")
  expect(await templates()).toEqual(Array(4).fill('shop@1'))

  const rollout = (...args: string[]) => run('templates', 'rollout', 'shop@2', '--yes', ...args)
  expect((await rollout('--tenant', 's-a')).out).toContain('Moved 1 tenant. On shop@2: 1 of 4.')
  expect((await rollout('--share', '25%')).out).toContain('Moved 0 tenants.')
  expect((await rollout()).code).toBe(1)
  expect(await templates()).toEqual(['shop@2', 'shop@2', 'shop@2', 'shop@1'])
  expect((await act(agent, 'export')).rule).toBe('no-exports')
  expect((await run('templates')).out).toMatch(/shop@2 +\S+ +3/)

  await ok(admin.put('/v1/config', on('shop@2', { refund_limit: 7 })))
  expect((await rollout('--back')).out).toContain('Moved 3 tenants back.')
  expect(await ok(admin.get('/v1/config'))).toEqual(on('shop@1', { refund_limit: 7 }))
  expect((await act(agent, 'export')).status).toBe('executed')
  expect((await ok(admin.get('/v1/config/history'))).data[0]).toMatchObject({ moved_to: 'shop@1' })

  expect((await run('tenants', 'delete', 's-d')).code).toBe(2)
  expect((await run('tenants', 'delete', 's-d', '--yes')).out).toBe('Deleted the tenant s-d.\n')
  expect(await templates()).toHaveLength(3)
})

it('gives a tenant its old engine again on the way back', async () => {
  for (const preset of ['default', 'default@2'])
    await ok(operator.post('/v1/templates', { name: 'old', policy: { extends: preset } }))
  const { admin, slug } = await gateway.tenant({ policy: { extends: 'default@1' } })
  await ok(admin.put('/v1/config', { policy: { extends: 'old@1' } }))
  await run('templates', 'rollout', 'old@2', '--yes')
  const stale = operator.post(`/v1/tenants/${slug}/move`, { from: 'old@1', to: 'shop@1' })
  expect(await errorOf(stale)).toBe('412 config_changed from')
  await run('templates', 'rollout', 'old@2', '--back', '--yes')
  expect((await ok(admin.get('/v1/config/history'))).data.map(({ engine }: any) => engine)).toEqual([1, 2, 1, 1])
})

it("lets only the operator into the operator's console, and ends a visit on the server", async () => {
  const { admin, slug } = await gateway.tenant()
  const site = client(`${gateway.url}/console`)
  const post = (path: string, fields: Record<string, string>, headers = {}) =>
    site.post(path, `${new URLSearchParams(fields)}`, {
      'content-type': 'application/x-www-form-urlencoded',
      ...headers,
    })
  expect((await site.get('')).headers.get('location')).toBe('/console/sign-in')
  expect((await post('/sign-in', { key: admin.key })).status).toBe(401)
  const cookie = (await post('/sign-in', { key: OPERATOR_KEY })).headers.get('set-cookie')!.split(';')[0]!
  const csrf = /name="csrf" value="([^"]+)"/.exec((await site.get('', { cookie })).body)![1]!
  expect((await post('', { slug }, { cookie })).status).toBe(403)
  expect((await post('', { slug, csrf }, { cookie, origin: 'https://other.example' })).status).toBe(403)
  expect((await post('', { slug, csrf }, { cookie })).headers.get('location')).toBe(`/t/${slug}/console`)
  await post('/sign-out', {}, { cookie })
  expect((await site.get('', { cookie })).status).toBe(303)
})
