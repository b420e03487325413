import { expect, test, vi } from 'vitest'
import { InFlight } from '../../src/tenancy/in-flight.ts'
import { ok } from '../support/gateway.ts'
import { act, times, useShops } from '../support/shop.ts'

const openShop = useShops()

test('a flood is refused past the bound, while people and other tenants are served', async () => {
  const slow = Promise.withResolvers<object>()
  const [loud, quiet] = [await openShop({ limits: { in_flight: 3 } }, () => slow.promise), await openShop()]
  const held = await act(loud.agent, 'refund')
  const running = times(3, () => act(loud.agent, 'get_order'))
  await vi.waitFor(() => expect(loud.upstream.received).toHaveLength(3), 10_000)

  for (const path of ['/v1/actions', '/mcp']) {
    const { status, headers } = await loud.agent.post(path, { tool: 'shop.get_order', args: {} })
    expect([status, headers.get('retry-after')]).toEqual([429, '1'])
  }
  expect((await act(quiet.agent, 'get_order')).status).toBe('executed')
  expect((await ok(loud.approver.post(`/v1/actions/${held.id}/answer`, { decision: 'decline' }))).status).toBe('denied')

  slow.resolve({})
  await running
  await times(3, () => act(loud.agent, 'get_order'))
  expect(loud.upstream.received).toHaveLength(6)
})

test('a chunked body is counted by its real size', async () => {
  const slow = Promise.withResolvers<object>()
  const shop = await openShop({ limits: { in_flight: 5 } }, () => slow.promise)
  const running = act(shop.agent, 'get_order')
  await vi.waitFor(() => expect(shop.upstream.received).toHaveLength(1), 10_000)
  const call = { tool: 'local.get', mode: 'caller', args: { text: 'x'.repeat(500_000) } }
  const chunked = () =>
    fetch(`${shop.url}/v1/actions`, {
      method: 'POST',
      headers: { authorization: `Bearer ${shop.agent.key}` },
      body: new Blob([JSON.stringify(call)]).stream(),
      duplex: 'half',
    } as RequestInit)
  expect(await (await chunked()).json()).toMatchObject({ error: { code: 'tenant_busy' } })
  slow.resolve({})
  await running
  expect((await chunked()).status).toBe(200)
})

test('a large body takes more places, and fits when it is alone', () => {
  const places = new InFlight()
  const leave = places.enter(1 << 20, 10, 0)!
  expect(places.enter(0, 10, 0)).toBeNull()
  leave()
  expect(places.enter(0, 10, 0)).not.toBeNull()
  expect(places.enter(1 << 20, 10, 0)).toBeNull()
})

test('a place that is never freed lapses, and is not freed twice', () => {
  const places = new InFlight()
  const leave = places.enter(0, 1, 0)!
  expect(places.enter(0, 1, 29_999)).toBeNull()
  expect(places.enter(0, 1, 30_000)).not.toBeNull()
  leave()
  expect(places.enter(0, 1, 30_000)).toBeNull()
})
