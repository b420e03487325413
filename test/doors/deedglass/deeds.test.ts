import { expect, it } from 'vitest'
import { deedLines, parseDeedKeys, verifyDeed, verifyDeeds } from '../../../src/deedglass/index.ts'
import { deedglass, digestOf, refusal } from '../../support/deedglass-client.ts'
import { client, ok, type TestTenant } from '../../support/gateway.ts'
import { act, times, useShops } from '../../support/shop.ts'

const openShop = useShops()
const KEYS = '/deedglass/.well-known/deedglass/keys.json'
const PATIENTLY = { timeout: 30_000 }

const keysOf = async ({ anonymous }: TestTenant) => parseDeedKeys(await ok(anonymous.get(KEYS)))
const chainText = ({ auditor }: TestTenant, query = '') => ok(auditor.get(`/deedglass/v1/deeds.jsonl${query}`))
const checkChain = async (shop: TestTenant) =>
  verifyDeeds(deedLines([Buffer.from(await chainText(shop))]), await keysOf(shop), { strict: true })

it('mints a sound deed for each kind of ending', async () => {
  const rules = [{ id: 'brief', match: { tool: 'app.brief' }, verdict: 'step_up', approval: { expires: '1s' } }]
  const shop = await openShop({ rules }, ({ body }) =>
    body.includes('bad') ? new Response('No.', { status: 400 }) : { ok: 1 },
  )
  const dg = await deedglass(shop)
  const submitted = async (answer: Promise<any>) => {
    const { body } = await answer
    return (body.error?.action ?? body).id
  }
  const then = async (answer: Promise<any>, next: (id: string) => Promise<any>) => {
    const id = await submitted(answer)
    await ok(next(id))
    return id
  }
  const vote = (decision: string) => (id: string) => shop.approver.post(`/v1/actions/${id}/answer`, { decision })
  const endings: Record<string, Promise<string>> = {
    'gateway deny - - -': submitted(dg.act('shop.wipe')),
    'gateway allow - succeeded VERIFIED': submitted(dg.act('shop.get_order')),
    'gateway allow - failed -': submitted(dg.act('shop.get_order', { bad: true })),
    'proxy allow - succeeded VERIFIED': then(dg.proxy('app.run'), (id) => dg.report(id, { result: 1 })),
    'proxy allow - failed -': then(dg.proxy('app.run'), (id) => dg.report(id, { status: 'failed' })),
    'proxy allow - unknown UNVERIFIABLE': then(dg.proxy('app.run'), (id) => dg.report(id, { status: 'unknown' })),
    'gateway require_approval approved succeeded VERIFIED': then(dg.act('shop.refund'), vote('approve')),
    'gateway require_approval denied - -': then(dg.act('shop.refund'), vote('decline')),
    'gateway require_approval cancelled - -': then(dg.act('shop.refund'), (id) => dg.post(`/v1/actions/${id}/cancel`)),
    'proxy require_approval expired - -': submitted(dg.proxy('app.brief')),
  }
  await Promise.all(Object.values(endings))
  const keys = await keysOf(shop)
  for (const [expected, id] of Object.entries(endings)) {
    const action = await ok(dg.get(`/v1/actions/${await id}?wait=25`))
    const { body: deed, headers } = await dg.get(`/v1/deeds/${action.deed}`)
    expect(await verifyDeed(deed, keys)).toMatchObject({ valid: true })
    expect(headers.get('etag')).toBe(`"${deed.body_hash}"`)
    const { action: call, policy, approval, execution, witness } = deed.body
    const parts = [call.mode, policy.decision, approval?.outcome, execution?.status, witness?.verdict]
    expect(parts.map((part) => part ?? '-').join(' ')).toBe(expected)
    expect([call.request_digest, execution?.result_digest ?? null]).toEqual([
      action.request_digest,
      action.result_digest,
    ])
  }

  const lost = await act(shop.agent, 'get_order', { mode: 'caller', report_within: 0.05 })
  await expect.poll(() => checkChain(shop), PATIENTLY).toMatchObject({ valid: true, count: 11 })
  expect(JSON.parse(await chainText(shop, '?after=10')).body).toMatchObject({
    action: { id: lost.id },
    execution: { status: 'unknown', error_code: 'edge_lost', result_digest: null },
    witness: { verdict: 'UNVERIFIABLE', method: 'edge_reported' },
  })
})

it('keeps one gapless chain while readers and delivery race, and through a rotation', async () => {
  const shop = await openShop()
  const dg = await deedglass(shop)
  const burst = () =>
    times(15, async (n) => {
      const { deed } = await ok(dg.act('shop.get_order', {}, { 'deedglass-session': `s${n % 5}` }))
      if (n % 2 === 0) await times(2, () => ok(dg.get(`/v1/deeds/${deed}`)))
    })
  await burst()
  await ok(shop.admin.post('/v1/signing-keys', {}))
  await burst()
  // The index follows the log in the same step as the deeds do, so every ending has by then been delivered.
  await expect.poll(async () => (await ok(shop.admin.get('/v1/actions?limit=100'))).data.length, PATIENTLY).toBe(30)
  await expect.poll(() => checkChain(shop), PATIENTLY).toMatchObject({ valid: true, count: 30 })

  const { body, headers } = await shop.anonymous.get(KEYS)
  expect(body.keys.map(({ status }: any) => status)).toEqual(['retired', 'active'])
  expect([headers.get('access-control-allow-origin'), headers.get('cache-control')]).toEqual([
    '*',
    'public, max-age=300',
  ])
  await ok(shop.admin.delete(`/v1/signing-keys/${body.keys[0].id.replace('sk_', 'sig_')}`))
  expect(await checkChain(shop)).toMatchObject({ code: 'seal_key_revoked', seq: 1 })
})

it("shows an agent only its own deeds, and none of a call that has not ended or another tenant's", async () => {
  const [shop, elsewhere] = [await openShop(), await openShop()]
  const dg = await deedglass(shop)
  const { deed } = await ok(dg.act('shop.get_order'))
  const held = (await ok(dg.act('shop.refund'))).id.replace('act_', 'deed_')
  const askings = [
    [await deedglass(shop, { name: 'other' }), deed],
    [await deedglass(elsewhere), deed],
    [dg, held],
    [dg, 'x'],
  ]
  for (const [actor, id] of askings) {
    expect(await refusal(actor.get(`/v1/deeds/${id}`))).toBe('404 invalid_request_error not_found id')
  }
  expect((await ok(shop.auditor.get(`/deedglass/v1/deeds/${deed}`))).id).toBe(deed)
  expect(await refusal(dg.get('/v1/deeds.jsonl'))).toBe('403 permission_error insufficient_scope')
})

it('mints nothing for a tenant with no Deedglass key', async () => {
  const shop = await openShop()
  await act(shop.agent, 'get_order')
  await expect.poll(async () => (await ok(shop.admin.get('/v1/actions'))).data.length, PATIENTLY).toBe(1)
  expect(await chainText(shop)).toBe('')
})

it('names no one in a deed, and leaves nothing of an erased person on any route', async () => {
  const shop = await openShop()
  const dg = await deedglass(shop)
  const judge = await shop.as('approver', 'secret-judge@example.com')
  const refs = { 'deedglass-on-behalf-of': 'secret-ada@example.com', 'deedglass-session': 'secret-chat' }
  const submit = () => dg.proxy('shop.refund', { iban: 'secret-iban' }, { ...refs, 'idempotency-key': 'k' })
  const { id } = await ok(submit())
  await ok(judge.post(`/v1/actions/${id}/answer`, { decision: 'approve', reason: 'secret-reason' }))
  const now = new Date().toISOString()
  const report = () => dg.report(id, { result: 'secret-result', started_at: now, finished_at: now })
  const sealed = await ok(report())
  const viaApi = await act(shop.agent, 'get_order', { args: { a: 1 }, principal: 'secret-ada@example.com' })

  await ok(shop.admin.post('/v1/erasures', { principal: 'secret-ada@example.com' }))
  await expect.poll(() => checkChain(shop), PATIENTLY).toMatchObject({ valid: true, count: 2 })
  const auditor = client(`${shop.url}/deedglass`, shop.auditor.key)
  const reads = [`/v1/actions/${id}`, `/v1/actions/${viaApi.id}`, `/v1/deeds/${sealed.deed}`, '/v1/deeds.jsonl']
  const told = JSON.stringify(
    await Promise.all([submit(), report(), ...reads.map((path) => auditor.get(path))].map(ok)),
  )
  expect(told).not.toContain('secret-')
  expect(told).not.toContain(digestOf({ a: 1 }))
})

it('gives a person one pseudonym in a tenant, and another in the next', async () => {
  const [shop, elsewhere] = [await deedglass(await openShop()), await deedglass(await openShop())]
  const named = async (dg: typeof shop, person: string) => {
    const { deed } = await ok(dg.act('shop.get_order', {}, { 'deedglass-on-behalf-of': person }))
    return (await ok(dg.get(`/v1/deeds/${deed}`))).body.on_behalf_of
  }
  const ada = await named(shop, 'ada')
  expect(ada).toMatch(/^usr_/)
  expect(await named(shop, 'Ada')).toBe(ada)
  expect([await named(shop, 'bob'), await named(elsewhere, 'ada')]).not.toContain(ada)
})
