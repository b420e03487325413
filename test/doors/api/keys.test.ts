import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { createSigner } from '../../../src/core/crypto/ed25519.ts'
import { verifyBundle } from '../../../src/core/verify/index.ts'
import { type Answer, type Client, client, type Gateway, ok, startGateway } from '../../support/gateway.ts'

let gateway: Gateway
beforeAll(async () => {
  gateway = await startGateway()
})
afterAll(() => gateway.close())

const refusal = async (who: Client) => {
  const { status, body } = await who.get('/v1/whoami')
  return `${status} ${body.error?.code}`
}

describe('API keys', () => {
  it('work at once, and are never shown again', async () => {
    const { admin, url, slug } = await gateway.tenant()
    const { id, key } = await ok(admin.post('/v1/keys', { role: 'agent', name: 'mailer' }))
    const whoami = await ok(client(url, key).get('/v1/whoami'))
    expect(whoami).toMatchObject({ tenant: slug, role: 'agent', agent: 'mailer', key_id: id, via: 'key' })
    const { data } = await ok(admin.get('/v1/keys'))
    expect(data.at(-1)).toMatchObject({ id, name: 'mailer', revoked_at: null })
    expect(JSON.stringify(data)).not.toMatch(new RegExp(`${key.slice(-32)}|sha256`))
  })

  it('are each refused with their own error', async () => {
    const [{ admin, agent, url, as, anonymous }, other] = await Promise.all([gateway.tenant(), gateway.tenant()])
    const revoked = await ok(admin.post('/v1/keys', { role: 'agent', name: 'gone' }))
    await ok(admin.delete(`/v1/keys/${revoked.id}`))
    const expiring = await as('agent', 'brief', { expires_in: '1ms' })
    expect(await refusal(anonymous)).toBe('401 missing_key')
    expect(await refusal(client(url, agent.key.slice(0, -1)))).toBe('401 invalid_key')
    expect(await refusal(client(url, revoked.key))).toBe('401 key_revoked')
    expect(await refusal(client(url, other.admin.key))).toBe('401 wrong_tenant')
    await expect.poll(() => refusal(expiring)).toBe('401 key_expired')
    expect((await other.admin.delete(`/v1/keys/${revoked.id}`)).status).toBe(404)
  })

  it('all survive being created at the same time', async () => {
    const { as } = await gateway.tenant()
    const agents = await Promise.all(Array.from({ length: 20 }, (_, n) => as('agent', `a${n}`)))
    const names = await Promise.all(agents.map(async (agent) => (await ok(agent.get('/v1/whoami'))).name))
    expect(names).toEqual(agents.map((_, n) => `a${n}`))
  })

  it('can take the shape that the Deedglass SDK demands', async () => {
    const agent = await (await gateway.tenant()).as('agent', 'dg', { format: 'deedglass' })
    expect(agent.key).toMatch(/^dg_live_[0-9A-Za-z]{8}_[0-9A-Za-z]{32}$/)
    expect((await ok(agent.get('/v1/whoami'))).name).toBe('dg')
  })

  it('take a sound signing key and refuse other bad fields', async () => {
    const { admin } = await gateway.tenant()
    const create = (extra: object) => admin.post('/v1/keys', { role: 'agent', name: 'a', ...extra })
    const signing_key = { kid: 'k', public_key: (await createSigner('k', new Uint8Array(32))).publicKey }
    expect((await ok(create({ signing_key }))).signing_key).toEqual(signing_key)
    for (const [extra, param] of [
      [{ signing_key: { kid: 'k', public_key: `AQ${'A'.repeat(41)}` } }, 'signing_key.public_key'],
      [{ role: 'operator' }, 'role'],
      [{ name: 'ann@acme.example' }, 'name'],
      [{ expires_at: '2020-01-01T00:00:00Z' }, 'expires_at'],
    ] as const) {
      expect((await create(extra)).body.error.param).toBe(param)
    }
  })
})

it('keeps secrets and keys sealed in KV', async () => {
  const { admin } = await gateway.tenant()
  await ok(admin.put('/v1/secrets/crm/token', { value: 'plain-secret-value' }))
  expect((await ok(admin.get('/v1/secrets'))).data).toEqual([{ name: 'crm/token', updated_at: expect.any(String) }])
  const kv = await gateway.miniflare.getKVNamespace('SNAPSHOTS')
  const prefix = `v1/document/${(await ok(admin.get('/v1/whoami'))).tenant_id}`
  const stored = async () =>
    (await Promise.all((await kv.list({ prefix })).keys.map(({ name }: any) => kv.get(name)))).join()
  const copies = async () => (await stored()).match(/sealed\/1:[^,]+/g) ?? []
  // The file, the policy, the catalogue, the keys and the secrets.
  await expect.poll(copies, { timeout: 10_000 }).toHaveLength(5)
  expect(await stored()).not.toMatch(new RegExp(`crm/token|approver-1|plain-secret-value|${admin.key}`))
  const before = await copies()
  await ok(admin.delete('/v1/secrets/crm%2Ftoken'))
  await expect.poll(async () => (await copies()).filter((copy) => before.includes(copy)).length).toBeLessThan(5)
  expect((await admin.delete('/v1/secrets/crm/token')).status).toBe(404)
})

it('retires and revokes signing keys, and removes none', async () => {
  const { admin, anonymous } = await gateway.tenant()
  const jwks = await anonymous.get('/.well-known/jwks.json')
  expect(jwks.headers.get('access-control-allow-origin')).toBe('*')
  const [second, first] = (await ok(admin.post('/v1/signing-keys'))).keys
  expect(first).toEqual({ ...jwks.body.keys[0], retired_at: expect.any(String) })
  expect((await ok(admin.get('/v1/catalogue'))).kid).toBe(second.kid)

  await ok(admin.delete(`/v1/signing-keys/${second.kid}`))
  const { keys } = await ok(anonymous.get('/.well-known/jwks.json'))
  expect(keys.map((key: any) => [!!key.retired_at, !!key.revoked_at])).toEqual([
    [false, false],
    [true, true],
    [true, false],
  ])
  expect((await ok(admin.get('/v1/catalogue'))).kid).toBe(keys[0].kid)
})

it('leaves old evidence and receipts sound after a signing key is rotated', async () => {
  const { admin, agent, anonymous } = await gateway.tenant()
  const call = () => ok(agent.post('/v1/actions', { tool: 'crm.get_customer', args: {}, mode: 'caller' }))
  const before = await call()
  await ok(admin.post('/v1/signing-keys'))
  const after = await call()
  expect(after.receipt.kid).not.toBe(before.receipt.kid)
  const bundle = (): Promise<string> => ok(admin.get('/v1/evidence'))
  await expect
    .poll(bundle, { timeout: 20_000 })
    .toSatisfy((text: string) => [before.id, after.id, 'signing_key.rotated'].every((part) => text.includes(part)))
  const keys = await ok(anonymous.get('/.well-known/jwks.json'))
  const report = await verifyBundle(await bundle(), { keys, receipts: [before.receipt, after.receipt] })
  expect(report).toMatchObject({ result: 'sound', faults: [], undecided: [] })
})

describe('rate limits', () => {
  /** Sends bounded batches until one is refused. */
  async function untilLimited(send: () => Promise<Answer>): Promise<Answer> {
    for (let batch = 0; batch < 20; batch++) {
      const limited = (await Promise.all(Array.from({ length: 20 }, send))).find(({ status }) => status === 429)
      if (limited) return limited
    }
    throw new Error('No request was limited.')
  }

  it('hold one key to its limit, and no other', async () => {
    const { agent, platform } = await gateway.tenant({ limits: { per_key: { requests: 5, window: '1h' } } })
    const answers = await Promise.all(Array.from({ length: 8 }, () => agent.get('/v1/whoami')))
    const limited = answers.filter(({ status }) => status === 429)
    expect(limited).toHaveLength(3)
    expect(Number(limited[0]!.headers.get('retry-after'))).toBeGreaterThan(600)
    expect((await platform.get('/v1/whoami')).status).toBe(200)
  })

  it('slow failed sign-ins without locking out an old key or a new one', async () => {
    const { url, agent, as } = await gateway.tenant()
    const limited = await untilLimited(() => client(url, 'wrong').get('/v1/whoami'))
    expect(limited.headers.get('retry-after')).toBe('1')
    expect((await agent.get('/v1/whoami')).status).toBe(200)
    expect((await (await as('agent', 'new')).get('/v1/whoami')).status).toBe(200)
  })

  it('slow requests for unknown tenants without hiding a real one or stopping the operator', async () => {
    const { agent } = await gateway.tenant()
    await untilLimited(() => client(`${gateway.url}/t/ghost`).get('/v1/whoami'))
    expect((await agent.get('/v1/whoami')).status).toBe(200)
    expect((await (await gateway.tenant({}, 'ghost')).agent.get('/v1/whoami')).status).toBe(200)
  })
})
