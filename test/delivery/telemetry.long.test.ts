import { expect, test } from 'vitest'
import { verifiedLog } from '../support/evidence.ts'
import { ok } from '../support/gateway.ts'
import type { Received } from '../support/http-server.ts'
import { exported, fitsSchema } from '../support/otlp.ts'
import { act, times, useShops } from '../support/shop.ts'

const openShop = useShops()
const WAIT = { timeout: 40_000 }

test('while the collector hangs and then fails, calls go on, and everything arrives afterwards', async () => {
  const hang = Promise.withResolvers<void>()
  const taken: Received[] = []
  let isDown = true
  const collector = await openShop.serve(async (request) => {
    await hang.promise
    if (isDown) return new Response(null, { status: 503 })
    taken.push(request)
    return {}
  })
  const shop = await openShop({ telemetry: { otlp: collector.url } })
  await expect.poll(() => collector.received.length, WAIT).toBeGreaterThan(0)
  // Every call is answered and logged before the collector has answered anything.
  const actions = await times(240, (index) =>
    act(shop.agent, 'get_order', { session: `s${index % 3 ? index % 30 : 0}` }),
  )
  expect(actions.filter(({ status }) => status !== 'executed').map(({ failure }) => failure)).toEqual([])
  await verifiedLog(shop, actions)

  hang.resolve()
  const behind = async () =>
    (await ok(shop.admin.get('/v1/status'))).delivery.flatMap((one: any) => (one.chains_behind ? one.destination : []))
  await expect.poll(behind, WAIT).toEqual(expect.arrayContaining(['otlp:traces', 'otlp:logs']))
  isDown = false

  const ids = actions.map(({ id }) => id).sort()
  const idsIn = (items: any[]) =>
    [...new Set(items.flatMap(({ attributes }) => attributes['egret.action.id'] ?? []))].sort()
  await expect.poll(() => Object.values(exported(taken)).map(idsIn), WAIT).toEqual([ids, ids])
  await expect.poll(behind, WAIT).toEqual([])
  expect(taken.every((request) => fitsSchema(request) && request.body.length < 1_000_000)).toBe(true)
})

test('a collector that hangs takes none of the connections that a session has for its calls', async () => {
  const hang = Promise.withResolvers<void>()
  const collector = await openShop.serve(() => hang.promise.then(() => ({})))
  const allSix = Promise.withResolvers<void>()
  let waiting = 0
  const shop = await openShop({ telemetry: { otlp: collector.url } }, async ({ path }) => {
    if (path === '/list_orders' && ++waiting === 6) allSix.resolve()
    return path === '/list_orders' ? allSix.promise.then(() => ({})) : {}
  })
  for (let count = 0; collector.received.length < 12; count++) {
    const before = collector.received.length
    await act(shop.agent, 'get_order', { session: `s${count}` })
    await expect.poll(() => collector.received.length, WAIT).toBeGreaterThan(before)
  }
  // The upstream answers none of these until it has all six.
  const actions = await times(6, (index) => act(shop.agent, 'list_orders', { session: 's0', args: { index } }))
  hang.resolve()
  expect(actions.map(({ status }) => status)).toEqual(Array(6).fill('executed'))
})

test('what a collector rejects as bad data is logged, and holds up nothing after it', async () => {
  const answers = [new Response(null, { status: 400 }), { partialSuccess: { rejectedSpans: '2' } }]
  const collector = await openShop.serve(() => answers.shift())
  const shop = await openShop({ telemetry: { otlp: collector.url, signals: ['traces'] } })
  const rejections = () => shop.gateway.logs.filter((line) => line.includes('egret.telemetry.rejected'))
  for (const count of [1, 2]) {
    await act(shop.agent, 'wipe')
    await expect.poll(rejections, WAIT).toHaveLength(count)
  }
  expect(collector.received.map((request) => exported([request]).spans.length)).toEqual([2, 2])
  expect(JSON.parse(rejections()[1]!)).toMatchObject({ 'egret.rejected': 2, 'egret.tenant.slug': shop.slug })
})
