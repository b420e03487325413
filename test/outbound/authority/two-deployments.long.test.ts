// One deployment as the edge and another as its authority, with a tap on the wire between them.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { verifiedLog } from '../../support/evidence.ts'
import { type Gateway, ok, startGateway } from '../../support/gateway.ts'
import { vendorOf } from '../../support/heron.ts'
import { act, useShops } from '../../support/shop.ts'

const openShop = useShops()
const MARKER = 'zq7marker'
const WAIT = { timeout: 20_000 }

let remote: Gateway
beforeAll(async () => {
  remote = await startGateway()
})
afterAll(() => remote.close())

const policy = {
  extends: 'none',
  rules: [
    { id: 'all', verdict: 'allow' },
    { id: 'large', match: { amount_over: 1000 }, verdict: 'step_up' },
    { id: 'strangers', match: { origin: ['unseen'] }, verdict: 'deny' },
  ],
}

async function setUp() {
  const judge = await remote.tenant({ policy })
  const tap = { alter: (_answer: any): unknown => undefined }
  const wire = await openShop.serve(async ({ method, path, headers, body }) => {
    const { authorization = '', 'idempotency-key': key = '' } = headers
    const passed = { authorization, 'idempotency-key': String(key) }
    const response = await fetch(remote.url + path, { method, headers: passed, body: body || undefined })
    const answer = await response.json()
    if (path.endsWith('/actions')) tap.alter(answer)
    return Response.json(answer, { status: response.status })
  })
  const edge = await openShop({
    authority: { heron: `${wire.url}/t/${judge.slug}/heron`, api_key: { secret: 'heron-key' } },
    perimeter: { amounts: 'minor' },
    catalogue: { 'shop.get_order': { op: 'read', data_class: 'personal' } },
    contracts: { 'shop.*': { anchors: { to: 'email' } } },
  })
  const { kid, x } = (await ok(edge.anonymous.get('/.well-known/jwks.json'))).keys[0]
  const { key } = await judge.as('platform', 'edge', { signing_key: { kid, public_key: x } })
  await ok(edge.admin.put('/v1/secrets/heron-key', { value: key }))
  const judged = async (): Promise<any[]> => {
    const { data } = await ok(judge.admin.get('/v1/actions'))
    return Promise.all(data.toReversed().map(({ id }: any) => ok(judge.platform.get(`/v1/actions/${id}`))))
  }
  return { judge, edge, wire, tap, judged }
}

test('the authority judges calls whose arguments, results and request it never sees, and both logs verify', async () => {
  const { judge, edge, wire, judged } = await setUp()
  const [session, friend] = [`run-${MARKER}`, `${MARKER}@quay.test`]
  const opening = { id: session, agent: 'bot', principal: `me-${friend}`, request: `${MARKER}: tell ${friend}` }
  await ok(edge.platform.post('/v1/sessions', { ...opening, task: { ref: 'job-1' }, grant: { document: MARKER } }))
  const call = (tool: string, args: object) => act(edge.agent, tool, { session, args: { note: MARKER, ...args } })
  const approve = ({ id }: any) =>
    ok(edge.platform.post(`/v1/actions/${id}/answer`, { decision: 'approve', approver: `boss-${friend}` }))
  const actions = [
    await call('get_order', { to: friend }),
    await call('get_order', { to: `other-${friend}` }),
    await approve(await call('get_order', { amount: 5000 })),
    await approve(await call('refund', { amount: 5000 })),
    await call('wipe', {}),
  ]
  expect(actions.map(({ status }) => status)).toEqual(['executed', 'denied', 'executed', 'executed', 'denied'])
  expect(actions[0].result.note).toBe(MARKER)
  await ok(edge.platform.post(`/v1/sessions/${session}/close`))
  await expect.poll(() => wire.received.at(-1)?.path, WAIT).toMatch(/\/close$/)

  await expect.poll(async () => (await judged()).length, WAIT).toBe(7)
  const theirs = await judged()
  expect(theirs.map(({ outcome }) => outcome).join(' ')).toBe(
    'EXECUTED BLOCKED SKIPPED EXECUTED SKIPPED EXECUTED NOT_ATTEMPTED',
  )
  expect(theirs[0].classification.data_class).toEqual({ value: 'personal', source: 'catalogued' })
  const [here, there] = [await verifiedLog(edge, actions), await verifiedLog(judge, theirs)]
  expect([here.report.findings, there.report.findings]).toEqual([[], []])
  expect(there.records[there.records.findIndex(({ type }) => type === 'open')].stated).toEqual([
    'principal',
    'task',
    'grant',
  ])
  expect(JSON.stringify(wire.received) + there.bundle + remote.logs.join()).not.toContain(MARKER)
})

test('a verdict that was changed on the way, or belongs to another call, is refused', async () => {
  const { edge, tap } = await setUp()
  let allowed: object = {}
  const alterations = [
    (answer: any) => (allowed = answer),
    (answer: any) => Object.assign(answer.decision, { verdict: 'ALLOW' }),
    (answer: any) => Object.assign(answer.decision, { effect: 'advisory' }),
    (answer: any) => Object.assign(answer, allowed),
    (answer: any) => Object.assign(answer.receipt, { signature: 'not-a-signature' }),
  ]
  const codes = []
  for (const [index, alter] of alterations.entries()) {
    tap.alter = alter
    codes.push((await act(edge.agent, 'get_order', { args: { amount: index * 5000 } })).refusal?.code)
  }
  expect(codes).toEqual([undefined, ...Array(4).fill('authority_receipt_invalid')])
  expect(edge.upstream.received).toHaveLength(1)
})

test('a vendor on the edge’s own Heron door answers the authority’s STEP_UP through it', async () => {
  const { judge, edge, judged } = await setUp()
  const run = await (await vendorOf(edge)).open()
  const held = await run.decide('shop.get_order', { signals: { amount: 5000 } })
  const signals = { amount: 5000, resolves_action: held.action_id, human_decision: 'APPROVE', approver: 'usr_7' }
  const lifted = await run.decide('shop.get_order', { signals })
  expect([held.decision.verdict, lifted.decision.verdict]).toEqual(['STEP_UP', 'ALLOW'])
  await run.report(lifted, 'EXECUTED')
  await expect.poll(async () => (await judged()).map(({ status }) => status), WAIT).toEqual(['skipped', 'executed'])
  await verifiedLog(edge, [await ok(edge.platform.get(`/v1/actions/${lifted.action_id}`))])
  expect((await verifiedLog(judge, await judged())).report.findings).toEqual([])
})

test('a tenant that is its own authority refuses, where it could ask itself for ever', async () => {
  const shop = await openShop()
  await ok(shop.admin.put('/v1/secrets/self', { value: shop.platform.key }))
  await shop.reconfigure({ authority: { heron: `${shop.url}/heron`, api_key: { secret: 'self' } } })
  expect(await act(shop.agent, 'get_order')).toMatchObject({
    status: 'denied',
    reason: expect.stringContaining('loop'),
  })
})
