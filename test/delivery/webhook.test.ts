import { randomBytes } from 'node:crypto'
import { Webhook } from 'standardwebhooks'
import { expect, test } from 'vitest'
import { retryTime } from '../../src/outbound/endpoint.ts'
import { verifiedLog } from '../support/evidence.ts'
import { ok } from '../support/gateway.ts'
import type { Received } from '../support/http-server.ts'
import { act, times, useShops } from '../support/shop.ts'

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

test("a tenant whose endpoint hangs delays no other tenant's events", async () => {
  const release = Promise.withResolvers<object>()
  const [hanging, steady] = [await openShop.serve(() => release.promise), await openShop.serve()]
  const [stuck, other] = [await shopWithHooks([{ url: hanging.url }]), await shopWithHooks([{ url: steady.url }])]
  await times(25, (index) => act(stuck.agent, 'get_order', { session: `s${index}` }))
  await expect.poll(() => hanging.received.length, WAIT).toBeGreaterThan(0)
  await act(other.agent, 'get_order')
  await expect.poll(() => steady.received.length, WAIT).toBe(1)
  // It came while the first attempts were still hanging, before any had timed out.
  expect(stuck.gateway.logs.filter((line) => /delivery\.refused.*timeout/i.test(line))).toEqual([])
  release.resolve({})
  await expect.poll(() => new Set(eventsOf(hanging.received).map(({ data }) => data.id)).size, WAIT).toBe(25)
})

test('410 disables an endpoint for every session until the tenant is changed, and Retry-After pauses one', async () => {
  const gone = await openShop.serve(() => new Response(null, { status: 410 }))
  const busy = await openShop.serve(() => new Response(null, { status: 429, headers: { 'retry-after': '600' } }))
  const steady = await openShop.serve()
  const shop = await shopWithHooks([{ url: gone.url }, { url: busy.url }, { url: steady.url }])
  const delivery = async () => (await ok(shop.admin.get('/v1/status'))).delivery.slice(1, 3)
  await act(shop.agent, 'get_order', { session: 'first' })
  await expect.poll(delivery, WAIT).toMatchObject([{ disabled: true }, { paused_until: expect.any(String) }])
  for (const session of ['second', 'third']) {
    const count = steady.received.length
    await act(shop.agent, 'get_order', { session })
    await expect.poll(() => steady.received.length, WAIT).toBeGreaterThan(count)
  }
  expect([gone.received.length, busy.received.length]).toEqual([1, 1])

  await shop.reconfigure({ webhooks: [{ url: gone.url, secret: 'hook' }] })
  await act(shop.agent, 'get_order')
  await expect.poll(() => gone.received.length, WAIT).toBe(2)
})

test('Retry-After is read as seconds or a date, up to an hour', () => {
  const now = Date.UTC(2030, 0)
  const headers = ['120', new Date(now + 5000).toUTCString(), '9'.repeat(400), '0', '-5', 'soon', null]
  const times = [now + 120_000, now + 5000, now + 3_600_000, null, null, null, null]
  expect(headers.map((header) => retryTime(header, now))).toEqual(times)
})

test('during a rotation an event verifies under the new secret and the old', async () => {
  const old = `whsec_${randomBytes(24).toString('base64')}`
  const hooks = await openShop.serve()
  const shop = await shopWithHooks([{ url: hooks.url, previous_secret: 'old' }])
  expect((await shop.admin.put('/v1/secrets/old', { value: 'not base64!' })).status).toBe(400)
  await ok(shop.admin.put('/v1/secrets/old', { value: old }))
  await act(shop.agent, 'get_order')
  await expect.poll(() => eventsOf(hooks.received), WAIT).toHaveLength(1)
  const { body, headers } = hooks.received[0]!
  expect(new Webhook(old).verify(body, headers as any)).toMatchObject({ type: 'action.ended' })
})
