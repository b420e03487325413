import { randomBytes } from 'node:crypto'
import { Webhook } from 'standardwebhooks'
import { expect, test } from 'vitest'
import { verifiedLog } from '../support/evidence.ts'
import { ok } from '../support/gateway.ts'
import type { Received } from '../support/http-server.ts'
import { act, useShops } from '../support/shop.ts'

const openShop = useShops()
const secret = `whsec_${randomBytes(24).toString('base64')}`
const WAIT = { timeout: 30_000 }

const eventsOf = (received: Received[]): any[] =>
  received.map(({ body, headers }) => new Webhook(secret).verify(body, headers as any))

async function shopWithHooks(webhooks: object[], extras: object = {}, answer?: () => unknown) {
  const shop = await openShop(
    { ...extras, webhooks: webhooks.map((webhook) => ({ ...webhook, secret: 'hook' })) },
    answer,
  )
  await ok(shop.admin.put('/v1/secrets/hook', { value: secret }))
  return shop
}

test('each event verifies with the standard library, and reaches only those who asked for it', async () => {
  const [all, approvals] = [await openShop.serve(), await openShop.serve()]
  const webhooks = [{ url: all.url }, { url: approvals.url, events: ['approval.requested'] }]
  const shop = await shopWithHooks(webhooks, { budgets: [{ id: 'one', calls: 1 }] })
  const held = await act(shop.agent, 'refund')
  await ok(shop.approver.post(`/v1/actions/${held.id}/answer`, { decision: 'approve' }))
  await act(shop.agent, 'get_order')

  await expect.poll(() => all.received.length + approvals.received.length, WAIT).toBe(6)
  expect(eventsOf(all.received).map(({ type, data }) => `${type} ${data.status}`)).toEqual([
    'approval.requested pending_approval',
    'approval.decided running',
    'action.ended executed',
    'action.ended denied',
    'budget.exceeded denied',
  ])
  expect(eventsOf(approvals.received)).toMatchObject([
    { data: { id: held.id, tenant: shop.slug, approval: { url: held.approval.url } } },
  ])
})

test('an endpoint that is down holds up nothing else, and gets each event once it is back', async () => {
  let isDown = true
  const flaky = await openShop.serve(() => new Response(null, { status: isDown ? 503 : 204 }))
  const steady = await openShop.serve()
  const shop = await shopWithHooks([{ url: flaky.url }, { url: steady.url }])
  const actions = [await act(shop.agent, 'get_order'), await act(shop.agent, 'wipe')]
  await verifiedLog(shop, actions)
  await expect.poll(() => steady.received.length, WAIT).toBe(2)
  await expect.poll(() => flaky.received.length, WAIT).toBeGreaterThan(1)

  isDown = false
  const ended = () => [...new Set(eventsOf(flaky.received).map(({ data }) => data.id))]
  await expect.poll(ended, WAIT).toEqual(actions.map(({ id }) => id))
  expect(new Set(flaky.received.map(({ headers }) => headers['webhook-id'])).size).toBe(2)
  expect(steady.received).toHaveLength(2)
})

test('a breaker that opens is announced', async () => {
  const hooks = await openShop.serve()
  const shop = await shopWithHooks([{ url: hooks.url, events: ['breaker.opened'] }])
  await shop.upstream.close()
  for (let failures = 0; failures < 5; failures++) await act(shop.agent, 'get_order')
  await expect.poll(() => eventsOf(hooks.received).map(({ type }) => type), WAIT).toEqual(['breaker.opened'])
})
