import { expect, it } from 'vitest'
import { deedglass, refusal } from '../../support/deedglass-client.ts'
import { ok } from '../../support/gateway.ts'
import { actionOf, CLIENTS, connect } from '../../support/mcp.ts'
import { useShops } from '../../support/shop.ts'

const openShop = useShops()
const CHECK = 'deedglass_check_approval'

it.each(CLIENTS)('serves a %s client under its names, and resumes a paused call', async (kind) => {
  const shop = await openShop()
  const dg = await deedglass(shop)
  const headers = { 'deedglass-session': 's1', 'deedglass-on-behalf-of': 'ada' }
  const { mcp, call, names } = await connect(kind, shop, { path: '/deedglass/mcp/native', key: dg.key, headers })
  expect((await names()).sort()).toEqual([CHECK, 'shop_get_order', 'shop_list_orders', 'shop_refund'])
  expect((await call('shop_get_order', { id: 7 })).structuredContent).toEqual({ id: 7 })

  const paused = await call('shop_refund', { amount: 5 })
  const [approval_id] = /apr_\w+/.exec(JSON.stringify(paused.content))!
  const { id } = actionOf(paused)
  expect(await ok(shop.admin.get(`/v1/actions/${id}`))).toMatchObject({ session: 's1', principal: 'ada' })
  expect(actionOf(await call(CHECK, { approval_id, wait_seconds: 0 })).status).toBe('pending_approval')
  const resumed = call(CHECK, { approval_id })
  await ok(shop.approver.post(`/v1/actions/${id}/answer`, { decision: 'approve' }))
  expect((await resumed).structuredContent).toEqual({ amount: 5 })
  expect(await call(CHECK, { approval_id, wait_seconds: 21 })).toMatchObject({ isError: true })
  expect(shop.upstream.received).toHaveLength(2)
  await mcp.close()
})

it("serves one connector under its own names, and keeps an agent from another's approval", async () => {
  const shop = await openShop()
  const [dg, other] = [await deedglass(shop), await deedglass(shop, { name: 'other' })]
  const { mcp, call, names } = await connect('v1', shop, { path: '/deedglass/mcp/shop', key: dg.key })
  expect(await names()).toContain('get_order')
  expect(actionOf(await call('get_order')).status).toBe('executed')
  const { approval } = await ok(other.act('shop.refund'))
  expect(await call(CHECK, { approval_id: approval.id })).toMatchObject({ content: [{ text: 'No such action.' }] })
  expect(await refusal(dg.post('/mcp/absent', {}))).toBe('404 invalid_request_error not_found')
  expect((await dg.get('/mcp/native')).status).toBe(405)
  await mcp.close()
})
