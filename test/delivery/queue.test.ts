import { gunzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { verifiedLog } from '../support/evidence.ts'
import { ok } from '../support/gateway.ts'
import { act, times, useShops } from '../support/shop.ts'
import { queueTap } from '../support/tapped-worker.ts'

const { tap, adjust } = queueTap()
const openShop = useShops({ adjust })

test('with the consumer failing calls are answered, the lag and dead letters show, and the log then completes', async () => {
  const shop = await openShop()
  const logDelivery = async () => (await ok(shop.admin.get('/v1/status'))).delivery[0]
  tap.isDown = true
  const actions = await times(30, (index) => act(shop.agent, 'get_order', { session: `s${index % 3}` }))
  expect(new Set(actions.map(({ status }) => status))).toEqual(new Set(['executed']))
  await expect.poll(async () => (await logDelivery()).chains_behind, { timeout: 30_000 }).toBeGreaterThanOrEqual(3)
  await expect.poll(async () => (await logDelivery()).dead_letters, { timeout: 30_000 }).toBeGreaterThan(0)
  expect((await logDelivery()).lag_seconds).toBeGreaterThan(1)
  expect((await ok(shop.admin.get('/v1/actions'))).data).toEqual([])

  tap.isDown = false
  const { records } = await verifiedLog(shop, actions)
  expect(records.filter(({ type }) => type === 'outcome')).toHaveLength(30)
  await expect
    .poll(logDelivery, { timeout: 30_000 })
    .toMatchObject({ destination: 'log', lag_seconds: 0, chains_behind: 0 })
})

test('a marker in arguments, results and the request is nowhere in KV, R2, the queue, the bundle or the log lines', async () => {
  const marker = 'zq7marker'
  const hooks = await openShop.serve()
  const shop = await openShop({ webhooks: [{ url: hooks.url, secret: 'hook' }] }, ({ path, body }) =>
    Response.json({ said: body }, { status: path === '/list_orders' ? 400 : 200 }),
  )
  await ok(shop.admin.put('/v1/secrets/hook', { value: 'whsec_c2VjcmV0' }))
  await ok(shop.platform.post('/v1/sessions', { id: 's', agent: 'bot', request: `Write to ${marker}@quay.test` }))
  const call = { session: 's', args: { to: `${marker}@quay.test`, text: marker, [marker]: `https://${marker}.test/` } }
  const actions = await Promise.all(['wipe', 'refund', 'list_orders'].map((tool) => act(shop.agent, tool, call)))
  await ok(shop.approver.post(`/v1/actions/${actions[1].id}/answer`, { decision: 'approve', shown_text: marker }))
  const { id } = await act(shop.agent, 'get_order', { ...call, mode: 'caller' })
  actions.push(
    await ok(shop.agent.post(`/v1/actions/${id}/result`, { outcome: 'FAILED', result: marker, error_message: marker })),
  )
  await shop.agent.post('/v1/actions', `{"tool":"shop.get_order","args":${marker}}`)
  // Enough to fill a tile, which is when records reach R2.
  actions.push(...(await times(90, () => act(shop.agent, 'get_order', call))))
  expect(JSON.stringify(actions.at(-1).result)).toContain(marker)
  await verifiedLog(shop, actions)
  await expect
    .poll(async () => (await ok(shop.admin.get('/v1/status'))).log.archived, { timeout: 20_000 })
    .toBeGreaterThan(0)
  await expect.poll(() => hooks.received.length, { timeout: 20_000 }).toBeGreaterThan(90)

  const kv: any = await shop.gateway.miniflare.getKVNamespace('SNAPSHOTS')
  const r2: any = await shop.gateway.miniflare.getR2Bucket('LOG')
  const places = {
    kv: await Promise.all((await kv.list()).keys.map(async ({ name }: any) => name + (await kv.get(name)))),
    r2: await Promise.all(
      (await r2.list()).objects.map(async ({ key }: any) => {
        const bytes = Buffer.from(await (await r2.get(key)).arrayBuffer())
        return key + (key.includes('/entries/') ? gunzipSync(bytes) : bytes)
      }),
    ),
    queue: tap.messages,
    webhooks: hooks.received,
    logLines: shop.gateway.logs,
    bundle: [await ok(shop.auditor.get('/v1/evidence?details=true'))],
  }
  for (const [place, contents] of Object.entries(places)) {
    expect(contents.length, place).toBeGreaterThan(0)
    expect(JSON.stringify(contents).includes(marker), place).toBe(false)
  }
})
