import { afterAll, expect, it } from 'vitest'
import { jurisdictionOf, newTenantId } from '../../src/core/jurisdiction.ts'
import { startCode } from '../connections/support.ts'
import { deedglass } from '../support/deedglass-client.ts'
import { verifiedLog } from '../support/evidence.ts'
import { client, ok, startGateway } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'
import { shopConfig } from '../support/shop-config.ts'
import { withJurisdictions } from '../support/watched-platform.ts'

const [watched, plain, code, shop] = await Promise.all([
  startGateway({ adjust: withJurisdictions }),
  startGateway({ adjust: (worker) => ({ ...worker, r2Buckets: ['LOG', 'LOG_EU'] }) }),
  startCode(),
  recordingServer(({ path }) => (path === '/list_orders' ? new Response(null, { status: 503 }) : {})),
])
afterAll(() => Promise.all([watched.close(), plain.close(), code.close(), shop.close()]))

it("reaches each of a tenant's objects and its log through its jurisdiction, and keeps its documents out of KV", async () => {
  const file = shopConfig(shop.url, {
    jurisdiction: 'eu',
    budgets: [{ id: 'refunds', match: { tool: 'shop.refund' }, calls: 10 }],
    webhooks: [{ url: `${shop.url}/hook`, headers: { 'x-from': 'egret' }, events: ['approval.decided'] }],
  })
  const tenant = await code.tenant(watched, { ...file, upstreams: { ...file.upstreams, code: code.upstream } })
  const { tenant_id: id } = await ok(tenant.admin.get('/v1/whoami'))
  const call = (tool: string, more: object = {}) => ok(tenant.agent.post('/v1/actions', { tool, ...more }))
  await code.handOver(tenant, 'ann')
  const held = await call('shop.refund', { principal: 'ann' })
  const wire = await deedglass(tenant)
  await ok(wire.get(`/v1/deeds/${(await ok(wire.act('shop.get_order'))).deed}`))
  const actions = [
    await ok(tenant.approver.post(`/v1/actions/${held.id}/answer`, { decision: 'approve' })),
    await call('code.get_me', { principal: 'ann' }),
    await call('shop.list_orders'),
    // Enough to fill a tile, which is when records reach R2.
    ...(await Promise.all(Array.from({ length: 120 }, () => call('shop.wipe')))),
  ]
  await verifiedLog(tenant, actions)
  await expect.poll(async () => (await ok(tenant.admin.get('/v1/status'))).log.archived).toBeGreaterThan(0)
  await expect.poll(() => shop.received.some(({ path }) => path === '/hook'), { timeout: 20_000 }).toBe(true)
  await verifiedLog(tenant, actions)
  await ok(tenant.auditor.get('/log/tile/0/000'))
  await ok(tenant.admin.post('/v1/erasures', { principal: 'ann' }))

  const reached = watched.logs.filter((line) => line.startsWith('reached ')).map((line) => line.split(' ').slice(1))
  expect(reached.filter(([where]) => where !== 'eu')).toEqual([['anywhere', 'DIRECTORY', 'directory']])
  const kinds = reached.map(([, binding, name]) => (binding === 'BREAKER' ? name!.split('/')[0] : binding))
  const objects = ['DIRECTORY', 'TENANT', 'SESSION', 'LEDGER', 'ACTIVITY', 'METER', 'AGENT', 'DEEDS']
  expect(new Set(kinds)).toEqual(new Set([...objects, id, 'dispatch', 'connections']))

  const filesIn = async (binding: string) => {
    const bucket: any = await watched.miniflare.getR2Bucket(binding)
    return (await bucket.list()).objects.map(({ key }: any) => key)
  }
  expect(await filesIn('LOG_EU')).toContain(`${id}/tile/entries/000`)
  expect(await filesIn('LOG')).toEqual([])
  const kv: any = await watched.miniflare.getKVNamespace('SNAPSHOTS')
  expect((await kv.list()).keys.map(({ name }: any) => name)).toEqual([`v1/slug/${tenant.slug}`])
})

it('serves such a tenant on workerd as it is, and never lets the jurisdiction change', async () => {
  const [inEu, anywhere] = [await plain.tenant({ jurisdiction: 'eu' }), await plain.tenant()]
  expect((await ok(inEu.agent.post('/v1/actions', { tool: 'crm.get', mode: 'caller' }))).status).toBe('authorized')
  await ok(inEu.admin.put('/v1/config', { jurisdiction: 'eu', limits: { in_flight: 9 } }))
  const refusals = [
    await inEu.admin.put('/v1/config', {}),
    await inEu.admin.put('/v1/config/candidate', { jurisdiction: 'us' }),
    await anywhere.admin.put('/v1/config', { jurisdiction: 'eu' }),
  ]
  expect(refusals.map(({ body }) => body.error.message)).toEqual([
    expect.stringContaining('jurisdiction must be eu'),
    expect.stringContaining('jurisdiction must be eu'),
    expect.stringContaining('jurisdiction must be left out'),
  ])
})

it('refuses a jurisdiction that the deployment has no bucket for, and leaves the slug free', async () => {
  const { status, body } = await client(`${plain.url}/t/far`, OPERATOR_KEY).put('/v1/config', { jurisdiction: 'us' })
  expect([status, body.error.param]).toEqual([400, 'jurisdiction'])
  expect(body.error.message).toContain('egret deploy --jurisdiction us')
  await plain.tenant({ jurisdiction: 'eu' }, 'far')
})

it("takes a jurisdiction from the tenant's id alone, whatever the tenant names its upstreams", () => {
  const names = [`${newTenantId()}/upstream/ten_eu_x`, `dispatch/${newTenantId('us')}/ten_eu_x/0`, 'directory']
  expect(names.map(jurisdictionOf)).toEqual([undefined, 'us', undefined])
})
