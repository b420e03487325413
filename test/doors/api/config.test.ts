import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { createVerifier, verifyText } from '../../../src/core/crypto/ed25519.ts'
import { hashCanonical } from '../../../src/core/crypto/hash.ts'
import { catalogueText } from '../../../src/core/evidence/catalogue-signature.ts'
import { recordsOf } from '../../support/evidence.ts'
import { type Client, client, type Gateway, ok, startGateway } from '../../support/gateway.ts'
import { recordingServer } from '../../support/http-server.ts'
import { OPERATOR_KEY } from '../../support/secrets.ts'

let gateway: Gateway
let operator: Client
beforeAll(async () => {
  gateway = await startGateway()
  operator = client(gateway.url, OPERATOR_KEY)
})
afterAll(() => gateway.close())

const perimeter = (domain: string) => ({ perimeter: { domains: [domain] } })

describe('creating a tenant', () => {
  it('makes one tenant of racing first writes', async () => {
    const answers = await Promise.all(Array.from({ length: 8 }, () => ok(operator.put('/t/raced/v1/config', {}))))
    expect(new Set(answers.map(({ id }) => id)).size).toBe(1)
    expect(answers.filter(({ created }) => created)).toHaveLength(1)
  })

  it('makes none from a bad file, a bad slug, a stale tag or a key that is not the operator’s', async () => {
    const { admin } = await gateway.tenant()
    expect((await operator.put('/t/none/v1/config', { polcy: {} })).status).toBe(400)
    expect((await operator.put('/t/none/v1/config', '')).status).toBe(400)
    expect((await operator.put('/t/none/v1/config', {}, { 'if-match': '"x"' })).status).toBe(412)
    expect((await client(gateway.url, admin.key).put('/t/none/v1/config', {})).status).toBe(404)
    expect((await operator.get('/v1/tenants/none')).status).toBe(404)
    expect((await operator.put('/t/Not_A_Slug/v1/config', {})).body.error.param).toBe('tenant')
  })
})

describe('the tenant file', () => {
  it('reads back as it was written', async () => {
    const file = { retention: {}, webhooks: null, ...perimeter('@Acme.Example') }
    const { admin } = await gateway.tenant(file)
    expect(JSON.stringify(await ok(admin.get('/v1/config')))).toBe(JSON.stringify(file))
  })

  it('has one winner among writers that hold the same tag', async () => {
    const { admin } = await gateway.tenant()
    const etag = (await admin.get('/v1/config')).headers.get('etag')!
    const writes = ['a', 'b', 'c'].map((name) =>
      admin.put('/v1/config', perimeter(`${name}.example`), { 'if-match': etag }),
    )
    const answers = await Promise.all(writes)
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 412, 412])
    const won = answers.find(({ status }) => status === 200)!.headers.get('etag')!
    expect((await admin.get('/v1/config')).headers.get('etag')).toBe(won)
    expect((await admin.put('/v1/config', {}, { 'if-none-match': '*' })).status).toBe(412)
    expect((await admin.put('/v1/config', {}, { 'if-match': `W/${won}` })).status).toBe(200)
  })

  it('keeps its version when the same file is written again', async () => {
    const { admin } = await gateway.tenant()
    const first = await ok(admin.put('/v1/config', perimeter('a.example')))
    expect(await ok(admin.put('/v1/config', perimeter('a.example')))).toEqual(first)
  })

  it('is refused whole, with the path of each fault', async () => {
    const { admin } = await gateway.tenant(perimeter('old.example'))
    const { status, body } = await admin.put('/v1/config', {
      ...perimeter('new.example'),
      catalogue: { 'crm.get': { op: 'peek' } },
      policy: {
        rules: [
          { id: 'a', verdict: 'deny' },
          { id: 'b', verdict: 'maybe' },
        ],
      },
      retention: { details: 'soon' },
      extra: 1,
    })
    expect([status, body.error.code]).toEqual([400, 'invalid_config'])
    const paths = ['extra', 'catalogue["crm.get"].op', 'policy.rules[1].verdict', 'retention.details']
    expect(body.error.faults.map((fault: any) => fault.path)).toEqual(paths)
    for (const path of paths) expect(body.error.message).toContain(path)
    expect(await ok(admin.get('/v1/config'))).toEqual(perimeter('old.example'))
  })

  it('is refused where it names a URL that the gateway would not fetch', async () => {
    const { admin } = await gateway.tenant()
    const { body } = await admin.put('/v1/config', { upstreams: { crm: { mcp: 'http://crm.acme.example/mcp' } } })
    expect(body.error).toMatchObject({ code: 'invalid_config', param: 'upstreams.crm.mcp' })
  })

  it('warns of a secret until it is set', async () => {
    const { admin } = await gateway.tenant()
    const file = {
      upstreams: { crm: { mcp: 'https://crm.example/mcp', headers: { authorization: { secret: 'crm' } } } },
    }
    expect((await ok(admin.put('/v1/config', file))).warnings).toMatchObject([
      { path: 'upstreams.crm.headers.authorization' },
    ])
    await ok(admin.put('/v1/secrets/crm', { value: 'x' }))
    expect((await ok(admin.put('/v1/config', file))).warnings).toEqual([])
  })

  it('warns of a secret that cannot sign its webhook, and then takes only one that can', async () => {
    const { admin } = await gateway.tenant()
    const file = { webhooks: [{ url: `${gateway.url}/hooks`, secret: 'hook' }] }
    await ok(admin.put('/v1/secrets/hook', { value: 'plain words' }))
    expect((await ok(admin.put('/v1/config', file))).warnings).toMatchObject([{ path: 'webhooks[0].secret' }])
    for (const value of ['other words', 'whsec_']) {
      expect((await admin.put('/v1/secrets/hook', { value })).body.error).toMatchObject({ param: 'value' })
    }
    for (const value of ['whsec_c2VjcmV0cw==\n', 'c2VjcmV0cw']) await ok(admin.put('/v1/secrets/hook', { value }))
    expect((await ok(admin.put('/v1/config', file))).warnings).toEqual([])
  })

  it('publishes a catalogue that the tenant’s public key checks', async () => {
    const { admin, anonymous } = await gateway.tenant({ catalogue: { 'crm.get': { op: 'read' } } })
    const { catalogue, signature } = await ok(admin.get('/v1/catalogue'))
    const { tenant, keys } = await ok(anonymous.get('/.well-known/jwks.json'))
    expect(catalogue.tools).toEqual([{ name: 'crm.get', signals: { op: 'read' } }])
    const text = catalogueText(tenant, hashCanonical(catalogue))
    expect(await verifyText(await createVerifier(keys[0].x), text, signature)).toBe(true)
  })
})

describe('templates', () => {
  const policy = (tool: string) => ({ rules: [{ id: 'no', match: { tool: [tool] }, verdict: 'deny', locked: true }] })

  it('gain versions, and leave the old ones and their tenants as they were', async () => {
    const add = (tool: string) => ok(operator.post('/v1/templates', { name: 'base', policy: policy(tool) }))
    const { admin } = await gateway.tenant()
    const extend = (ref: string) => admin.put('/v1/config', { policy: { extends: ref } })
    expect([(await add('a')).ref, (await add('a')).ref]).toEqual(['base@1', 'base@1'])
    const first = await ok(extend('base@1'))
    expect((await add('b')).ref).toBe('base@2')
    expect((await ok(extend('base@2'))).policy).not.toBe(first.policy)
    expect((await ok(extend('base@1'))).policy).toBe(first.policy)
    expect((await ok(operator.get('/v1/templates/base/1'))).policy).toEqual(policy('a'))
    expect((await extend('base@3')).body.error).toMatchObject({ code: 'invalid_config', param: 'policy.extends' })

    const page = await ok(operator.get('/v1/templates?limit=1'))
    const rest = await ok(operator.get(`/v1/templates?cursor=${page.next_cursor}`))
    expect([...page.data, ...rest.data].map(({ ref }) => ref)).toEqual(['base@1', 'base@2'])
  })

  it('lock by upstream under any name, and warn of a lock by name', async () => {
    const match = { upstream: { host: '127.0.0.1', request: 'POST /refunds' } }
    const rules = [{ id: 'no', match, verdict: 'deny', locked: true }]
    expect((await ok(operator.post('/v1/templates', { name: 'pay', policy: { rules } }))).warnings).toEqual([])
    const { admin, agent } = await gateway.tenant({ policy: { extends: 'pay@1' } })
    const server = await recordingServer(() => ({}))
    const upstreams = { pay2: { http: server.url, tools: { get_it: { path: '/refunds' } } } }
    await ok(admin.put('/v1/config', { upstreams, policy: { extends: 'pay@1' } }))
    expect((await agent.post('/v1/actions', { tool: 'pay2.get_it' })).body).toMatchObject({ status: 'denied' })
    await server.close()
    expect(server.received).toEqual([])

    const weak = await ok(operator.post('/v1/templates', { name: 'pay', policy: policy('pay.refund') }))
    expect(weak.warnings).toEqual([{ path: 'policy.rules[0]', message: expect.stringContaining('renaming') }])
    const { warnings } = await ok(admin.put('/v1/config', { policy: { extends: 'pay@2' } }))
    expect(warnings).toMatchObject([{ path: 'policy.extends' }])
  })

  it('with locked rules bind a tenant that the operator put under one, until the operator lets it go', async () => {
    for (const tool of ['a', 'b', 'c']) await ok(operator.post('/v1/templates', { name: 'law', policy: policy(tool) }))
    await ok(operator.post('/v1/templates', { name: 'open', policy: {} }))
    const tenant = await gateway.tenant({ policy: { extends: 'law@2' } })
    const extend = async (by: Client, ...refs: (string | undefined)[]) => {
      const answers = []
      for (const ref of refs) answers.push(await by.put('/v1/config', { policy: { extends: ref } }))
      return answers.map(({ body }) => body.error?.code ?? 'ok')
    }
    expect(await extend(tenant.admin, undefined, 'none', 'open@1', 'law@1')).toEqual(Array(4).fill('template_required'))
    expect(await extend(tenant.admin, 'law@3', 'law@2', 'law@3')).toEqual(['ok', 'ok', 'ok'])
    await extend(tenant.operator, 'law@3')
    expect(await extend(tenant.admin, 'law@2')).toEqual(['template_required'])
    await extend(tenant.operator, 'open@1')
    expect(await extend(tenant.admin, 'law@1', 'none')).toEqual(['ok', 'ok'])
    const logged = async () =>
      recordsOf(await ok(tenant.auditor.get('/v1/evidence')))
        .filter(({ data }) => data.template)
        .map(({ event, data }) => `${event} ${data.template}`)
    await expect
      .poll(logged, { timeout: 20_000 })
      .toEqual(['template.required law@2', 'template.required law@3', 'template.released law@3'])
  })
})

it('lists every tenant once, page by page', async () => {
  await Promise.all(['page-a', 'page-b', 'page-c'].map((slug) => ok(operator.put(`/t/${slug}/v1/config`, {}))))
  const paged: unknown[] = []
  for (let cursor = ''; cursor !== null; ) {
    const page = await ok(operator.get(`/v1/tenants?limit=2&cursor=${cursor}`))
    paged.push(...page.data)
    cursor = page.next_cursor
  }
  expect(paged.length).toBeGreaterThan(2)
  expect(paged).toEqual((await ok(operator.get('/v1/tenants'))).data)
})
