// What an erasure leaves: in the API's answers, in an export, and in the bytes of the whole state folder.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, it } from 'vitest'
import { startCode } from '../connections/support.ts'
import { consent } from '../connections/user.ts'
import { deedglass } from '../support/deedglass-client.ts'
import { verifiedLog } from '../support/evidence.ts'
import { type Client, ok, startGateway, type TestTenant } from '../support/gateway.ts'
import { vendorOf } from '../support/heron.ts'
import { recordingServer } from '../support/http-server.ts'
import { actionOf, rawClient } from '../support/mcp.ts'
import { csrfIn, plainClient } from '../support/oauth-client.ts'
import { startProvider, userAgent } from '../support/oidc.ts'
import { shopConfig } from '../support/shop-config.ts'
import { filesHolding } from '../support/state-folder.ts'

const stateDir = mkdtempSync(join(tmpdir(), 'egret-at-rest-'))
const [gateway, idp, code, shop] = await Promise.all([
  startGateway({ stateDir }),
  startProvider({ ottoline: { groups: ['it'] } }),
  startCode(),
  recordingServer(({ body }) => ({ echo: body })),
])
afterAll(async () => {
  await Promise.all([gateway.close(), idp.close(), code.close(), shop.close()])
  rmSync(stateDir, { recursive: true })
})

const hold = (tenant: TestTenant, more: object = {}) =>
  ok(tenant.agent.post('/v1/actions', { tool: 'shop.refund', args: { order: Math.random() }, ...more }))
const answer = (who: Client, { id }: any, more: object = {}) =>
  ok(who.post(`/v1/actions/${id}/answer`, { decision: 'approve', ...more }))

it('keeps no trace of an erased principal, whichever way they came in', async () => {
  const principal = 'zebulon@acme.example'
  const config = shopConfig(shop.url, {
    contracts: { 'shop.get_order': { keep: ['customer'] } },
    retention: { held_or_refused: 'arguments' },
    webhooks: [{ url: `${shop.url}/hook`, secret: 'hook', include: ['principal', 'approvers'] }],
    budgets: [{ id: 'each', per: 'principal', calls: 1000, window: 'day' }],
  })
  const tenant = await idp.tenant(gateway, { ...config, upstreams: { ...config.upstreams, code: code.upstream } })
  await ok(tenant.admin.put('/v1/secrets/code-client', { value: 'client-secret' }))
  await ok(tenant.admin.put('/v1/secrets/hook', { value: `whsec_${'a'.repeat(32)}` }))
  const args = { customer: principal, to: principal, seats: { [principal]: 1 } }
  const session = `chat of ${principal}`

  const opening = { id: session, agent: 'bot', request: `I am ${principal}`, secrets: { token: principal } }
  await ok(
    tenant.platform.post('/v1/sessions', { ...opening, principal: { ref: principal, labels: { me: principal } } }),
  )
  const call = (more: object) => ok(tenant.agent.post('/v1/actions', { principal, args, ...more }))
  const read = await call({ tool: 'shop.get_order', session, call_id: principal })
  const approved = await answer(tenant.approver, await call({ tool: 'shop.refund', session }), { reason: principal })
  const waiting = await call({ tool: 'shop.refund' })
  const local = await call({ tool: 'local.read', mode: 'caller' })
  const failure = { outcome: 'FAILED', error_code: 'zebulon', error_message: principal }
  const failed = await ok(tenant.agent.post(`/v1/actions/${local.id}/result`, failure))

  const browser = userAgent('zebulon')
  const { access_token: key } = await (await plainClient(tenant)).signIn(browser)
  const viaMcp = actionOf(await rawClient(tenant, { key, path: '/mcp/shop' }).call('get_order', args))
  const run = await (await vendorOf(tenant)).open('zebulon-1', { principal: { type: 'human', ref: 'usr_zebulon' } })
  const viaHeron = await run.decide('shop.get_order', { args_redacted: args, callId: principal })
  await run.report(viaHeron, 'EXECUTED')
  const refs = { 'deedglass-session': 'zebulon-2', 'deedglass-on-behalf-of': principal }
  await ok((await deedglass(tenant)).act('shop.get_order', args, refs))

  code.account = 'zebulon'
  const { connect_url } = await ok(tenant.platform.post('/v1/connections/code/link', { principal }))
  const visitor = userAgent('zebulon')
  const page = await visitor.open(connect_url)
  expect((await consent(visitor, page)).text).toContain('account is connected')
  const own = await call({ tool: 'code.get_me', args: {} })
  expect(own.result).toMatchObject({ account: 'zebulon' })

  const actions = [read, approved, waiting, failed, own]
  const before = await verifiedLog(tenant, [...actions, await ok(tenant.admin.get(`/v1/actions/${viaMcp.id}`))])
  expect(before.bundle).toContain(principal)
  expect(await ok(tenant.admin.post('/v1/erasures', { principal }))).toEqual({
    sessions: 4,
    connections: 1,
    complete: true,
  })
  // Heron's wire takes no address for a principal.
  expect(await ok(tenant.admin.post('/v1/erasures', { principal: 'usr_zebulon' }))).toMatchObject({ sessions: 1 })

  const after = await verifiedLog(tenant, actions)
  expect(new Set(after.records.flatMap(({ door }) => door ?? [])).size).toBe(4)
  expect(after.bundle).not.toMatch(/zebulon/i)
  expect(filesHolding(stateDir, /shop\.refund/)).not.toEqual([])
  expect(filesHolding(stateDir, /zebulon/i)).toEqual([])
  expect(gateway.logs.join()).not.toMatch(/zebulon/i)
})

it('erases an approver from the calls that they answered and from all that they did as an admin', async () => {
  const approver = 'ottoline@acme.example'
  const identity = { approvers: { require: { groups: 'it' } }, admins: { require: { groups: 'it' } } }
  const fileFor = (approvers: string[]) => shopConfig(shop.url, { approval: { approvers } })
  const tenant = await idp.tenant(gateway, { ...fileFor([approver, 'approver-1']), identity })
  const [theirs, asAdmin] = [await tenant.as('approver', approver), await tenant.as('admin', approver)]

  const byKey = await answer(theirs, await hold(tenant, { session: 'one', principal: 'ann' }), { reason: 'Ottoline' })
  const byOther = await answer(tenant.approver, await hold(tenant, { session: 'one' }), { reason: 'Fine by me' })
  const relayed = await answer(tenant.platform, await hold(tenant), { decision: 'decline', approver })
  const browser = userAgent('ottoline')
  await browser.open(`${tenant.url}/login?next=/t/${tenant.slug}/console/controls`)
  const stops = await browser.open(`${tenant.url}/console/controls`)
  await browser.open(stops.url, { csrf: csrfIn(stops.html), intent: 'stop', scope: 'tool', name: 'shop.edit' })
  expect((await ok(tenant.admin.get('/v1/stops'))).data).toMatchObject([{ by: approver }])
  await ok(asAdmin.put('/v1/stops/tools/shop.wipe', {}))
  await ok(asAdmin.post('/v1/shadow', { agent: 'other', reason: 'A trial' }))
  await ok(asAdmin.post('/v1/remembered', { action: byKey.id, duration: '1h' }))
  await ok(asAdmin.put('/v1/config', { ...tenant.config, limits: { in_flight: 400 } }))
  await ok(asAdmin.put('/v1/config/candidate', { ...tenant.config, ...fileFor(['approver-1']) }))

  const actions = [byKey, byOther, relayed]
  const paths = ['keys', 'stops', 'shadow', 'remembered', 'config/history', 'config/candidate']
  const naming = async () => {
    const all = [...paths, `actions/${byKey.id}`, `actions/${relayed.id}`]
    const bodies = await Promise.all(all.map((path) => ok(tenant.admin.get(`/v1/${path}`))))
    return all.filter((_path, at) => /ottoline/i.test(JSON.stringify(bodies[at])))
  }
  expect(await naming()).toHaveLength(paths.length + 2)
  expect(filesHolding(stateDir, /ottoline/i)).toEqual([])
  const erased = await ok(tenant.admin.post('/v1/erasures', { approver: ' Ottoline@acme.example' }))
  expect(erased).toEqual({ sessions: 2, keys: 2, rules: ['refunds'], complete: true })

  expect(await naming()).toEqual([])
  expect([(await theirs.get('/v1/whoami')).status, (await asAdmin.get('/v1/whoami')).status]).toEqual([401, 401])
  const shown = await Promise.all(actions.map(({ id }) => ok(tenant.admin.get(`/v1/actions/${id}`))))
  expect(shown.map(({ approval }) => approval.votes)).toEqual([
    [{ decision: 'approve', at: expect.any(String), erased: true }],
    [{ decision: 'approve', at: expect.any(String), approver: 'approver-1', reason: 'Fine by me' }],
    [{ decision: 'decline', at: expect.any(String), erased: true }],
  ])
  const { bundle } = await verifiedLog(tenant, actions)
  const lines = bundle.split('\n').filter((line) => /ottoline/i.test(line))
  expect(lines.map((line) => JSON.parse(line).type)).toEqual(['policy'])
  expect(bundle).toContain('"ref":"ann"')
  expect(filesHolding(stateDir, /ottoline/i)).toEqual([])
  expect(gateway.logs.join()).not.toMatch(/ottoline/i)
})

it('stops counting an erased approval, so that one person never makes a quorum of two', async () => {
  const tenant = await gateway.tenant(shopConfig(shop.url, { approval: { quorum: 2 } }))
  const held = await hold(tenant)
  await answer(tenant.platform, held, { approver: 'kim' })
  await ok(tenant.admin.post('/v1/erasures', { approver: 'kim' }))
  expect((await answer(tenant.platform, held, { approver: 'kim' })).status).toBe('pending_approval')
  const ended = await answer(tenant.approver, held)
  expect(ended.approval).toMatchObject({ status: 'approved', votes: [{ erased: true }, { approver: 'kim' }, {}] })
  await verifiedLog(tenant, [ended])
})

it("erases an approver whose answer passed to a later session, or who was only named on a call's word", async () => {
  const tenant = await gateway.tenant(shopConfig(shop.url))
  const vendor = await vendorOf(tenant)
  const [first, second] = [await vendor.open('first'), await vendor.open('second')]
  const held = await first.decide('shop.refund')
  const signals = { human_decision: 'APPROVE', approver: 'philippa', resolves_action: held.action_id }
  const resolved = await second.decide('shop.refund', { signals })
  const claimed = await (await vendor.open('third')).decide('shop.get_order', {
    signals: { human_authorized: true, approver: 'philippa' },
  })
  const views = () =>
    Promise.all([held, resolved, claimed].map(({ action_id }) => ok(tenant.admin.get(`/v1/actions/${action_id}`))))
  expect((await verifiedLog(tenant, await views())).bundle).toContain('philippa')

  expect(await ok(tenant.admin.post('/v1/erasures', { approver: 'philippa' }))).toMatchObject({ sessions: 3 })
  await second.report(resolved, 'EXECUTED')
  expect((await verifiedLog(tenant, await views())).bundle).not.toContain('philippa')
  expect(filesHolding(stateDir, /philippa/)).toEqual([])
})
