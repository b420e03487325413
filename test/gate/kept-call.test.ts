import { expect, it } from 'vitest'
import { verifyBundle } from '../../src/core/verify/index.ts'
import { egret, egretAs, scratch } from '../support/cli.ts'
import { ok } from '../support/gateway.ts'
import { act, useShops } from '../support/shop.ts'
import { queueTap } from '../support/tapped-worker.ts'

const { tap, adjust } = queueTap()
const openShop = useShops({ adjust })
const args = { to: 'marker@collector.example', body: 'marker words' }
const keeping = (held_or_refused: string) => ({ retention: { held_or_refused } })
const keptFor = async (client: any, { id }: any) => (await ok(client.get(`/v1/actions/${id}`))).kept
const noOrders = { id: 'no-orders', match: { tool: 'shop.get_order' }, calls: 0 }

it('keeps held and refused calls for their readers alone, sealed, until they are erased', async () => {
  const hook = await openShop.serve()
  const shop = await openShop({ budgets: [noOrders], approval: { approvers: ['approver-1'] } })
  await ok(shop.admin.put('/v1/secrets/HOOK', { value: `whsec_${btoa('k'.repeat(32))}` }))
  await shop.reconfigure({
    ...keeping('arguments'),
    budgets: [noOrders],
    approval: { approvers: ['approver-1'] },
    webhooks: [{ url: hook.url, secret: 'HOOK', events: ['approval.requested', 'action.ended'] }],
  })
  const call = (tool: string) => act(shop.agent, tool, { args, session: 's' })
  const [held, denied, overBudget, ran] = await Promise.all(['refund', 'wipe', 'get_order', 'list_orders'].map(call))
  await ok(shop.approver.post(`/v1/actions/${held.id}/answer`, { decision: 'decline' }))

  const kept = { args, anchors: [{ path: 'to', value: args.to, origin: expect.any(String) }] }
  for (const action of [held, denied, overBudget]) expect(await keptFor(shop.auditor, action)).toMatchObject(kept)
  expect(await keptFor(shop.approver, held)).toMatchObject(kept)
  expect(await keptFor(shop.auditor, ran)).toBeUndefined()
  for (const client of [shop.agent, shop.platform, await shop.as('approver', 'other')]) {
    expect(JSON.stringify((await client.get(`/v1/actions/${held.id}`)).body)).not.toContain('marker')
  }
  expect((await shop.approver.get(`/v1/actions/${denied.id}`)).body.kept).toBeUndefined()

  const bundle = await ok(shop.auditor.get('/v1/evidence?session=s&details=true'))
  const keys = await ok(shop.anonymous.get('/.well-known/jwks.json'))
  expect((await verifyBundle(bundle, { keys })).checks.details).toBe('passed')
  expect([bundle.match(/sealed_call/g).length, bundle.includes('marker')]).toEqual([3, false])
  await expect.poll(() => hook.received.length, { timeout: 10_000 }).toBe(5)
  expect(JSON.stringify([hook.received, tap.messages, shop.gateway.logs])).not.toMatch(/marker|sealed_call/)

  await ok(shop.admin.post('/v1/erasures', { session: 's' }))
  expect(await keptFor(shop.auditor, denied)).toBeUndefined()
})

it('keeps nothing by default, only targets where asked, and no more than its bounds', async () => {
  const shop = await openShop()
  const wipe = async (given: object) => keptFor(shop.auditor, await act(shop.agent, 'wipe', { args: given }))
  expect(await wipe(args)).toBeUndefined()
  await shop.reconfigure(keeping('targets'))
  expect(await wipe({ ...args, password: 'hunter2-hunter2' })).toEqual({
    anchors: [{ path: 'to', value: args.to, origin: 'unseen' }],
  })
  await shop.reconfigure(keeping('arguments'))
  const cc = Array.from({ length: 30 }, (_, index) => `p${index}@far.example`)
  const { anchors, ...rest } = await wipe({ padding: 'é'.repeat(17_000), ...args, cc })
  expect([anchors.length, rest]).toEqual([20, { more_anchors: true, args: { ...args, cc }, args_left_out: 1 }])
})

it('gives the API, the command and the verifier one account, from one export', async () => {
  const shop = await openShop({ budgets: [noOrders] })
  const file = scratch()
  await act(shop.agent, 'get_order')
  const denied = await act(shop.agent, 'wipe', { mode: 'caller' })
  await ok(shop.agent.post(`/v1/actions/${denied.id}/result`, { outcome: 'EXECUTED' }))
  await ok(shop.admin.post('/v1/shadow', { reason: 'Trial' }))
  await act(shop.agent, 'wipe')
  await ok(shop.admin.put('/v1/stops/tenant', {}))
  await act(shop.agent, 'list_orders')
  const listed = async (query: string) => (await ok(shop.auditor.get(`/v1/actions?${query}`))).data
  await expect.poll(() => listed('verdict=DENY&advisory=false'), { timeout: 10_000 }).toHaveLength(3)
  expect(await listed('executed_against_verdict=true')).toMatchObject([{ id: denied.id, status: 'denied' }])

  const auditor = egretAs(shop.url, shop.auditor.key)
  expect((await auditor('tail', '--no-follow')).out.match(/WARNING/g)).toHaveLength(1)
  const parts = [file('log.jsonl'), '--keys', file('jwks.json'), '--checkpoint', file('checkpoint')]
  await auditor('export', ...parts)
  expect(await egret(['verify', ...parts])).toMatchObject({
    code: 0,
    out: expect.stringMatching(/yes +The log continues[\s\S]*Verdicts +3 DENY, 1 ADVISORY\n/),
  })
})
