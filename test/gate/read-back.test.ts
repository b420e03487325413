import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { parseTenantFile } from '../../src/core/config/tenant-file.ts'
import { hashCanonical } from '../../src/core/crypto/hash.ts'
import { deedLines, parseDeedKeys, verifyDeeds } from '../../src/deedglass/index.ts'
import { signedIn } from '../console/support.ts'
import { deedglass } from '../support/deedglass-client.ts'
import { verifiedLog } from '../support/evidence.ts'
import { ok } from '../support/gateway.ts'
import type { Received } from '../support/http-server.ts'
import { ALLOW_ALL } from '../support/mcp.ts'
import { readBackOf } from '../support/read-back.ts'
import { act, times, useShops } from '../support/shop.ts'

const openShop = useShops()
const test = it.concurrent
const PATIENTLY = { timeout: 20_000 }
const REFUND = { args: { order: 'A-17-marker', amount: 500 } }
const READ = {
  tool: 'shop.get_order',
  args: { order: 'args.order' },
  expect: 'answer.refunded == args.amount',
  delay: '10ms',
  attempts: 3,
}

const configOf = (read: object = {}, more: object = {}) => ({
  policy: ALLOW_ALL,
  contracts: { 'shop.refund': { read_back: { ...READ, ...read } } },
  ...more,
})

/** A shop whose refunds claim success and whose orders show them, unless `answers` has it otherwise. */
async function shopWith(config: object, answers: Record<string, (request: Received) => unknown> = {}) {
  const usual: typeof answers = { '/refund': () => ({ id: 're_1' }), '/get_order': () => ({ refunded: 500 }) }
  const shop = await openShop(config, (request) => ({ ...usual, ...answers })[request.path]?.(request) ?? {})
  const sent = (path: string) => shop.upstream.received.filter((request) => request.path === path)
  return {
    ...shop,
    sent,
    refund: async (more = {}) => readBackOf(shop, await act(shop.agent, 'refund', { ...REFUND, ...more })),
  }
}

const status = (code: number) => () => new Response(null, { status: code })

test('settles a refund whose answer was lost, without resending it, and its bundle and deeds show that', async () => {
  let reads = 0
  const shop = await shopWith(configOf(), {
    '/refund': status(504),
    '/get_order': () => ({ refunded: ++reads < 2 ? 0 : 500 }),
  })
  const dg = await deedglass(shop)
  const lost = await act(shop.agent, 'refund', REFUND, 'once')
  expect(lost).toMatchObject({ status: 'unknown', read_back: { verdict: 'pending' } })
  const settled = await readBackOf(shop, lost)
  expect(settled).toMatchObject({
    status: 'unknown',
    read_back: { verdict: 'verified', tool: 'shop.get_order', attempts: 2 },
    amendments: [{ outcome: 'EXECUTED', read_back: 'verified' }],
  })
  expect((await act(shop.agent, 'refund', REFUND, 'once')).reason).toContain('confirmed that it took effect')
  expect(shop.upstream.received.map(({ path }) => path)).toEqual(['/refund', '/get_order', '/get_order'])
  expect(new Set(shop.upstream.received.map(({ headers }) => headers['idempotency-key'])).size).toBe(3)

  const { report, of, types, bundle } = await verifiedLog(shop, [settled])
  expect(types(lost)).toEqual(['decision', 'release', 'outcome', 'amendment'])
  expect(report).toMatchObject({ findings: [], counts: { read_backs: { verified: 1 } } })
  expect(bundle).not.toContain('A-17-marker')

  const chain = (): Promise<string> => ok(shop.auditor.get('/deedglass/v1/deeds.jsonl'))
  await expect.poll(chain, PATIENTLY).toContain('amendment')
  const keys = await parseDeedKeys(await ok(shop.anonymous.get('/deedglass/.well-known/deedglass/keys.json')))
  const text = await chain()
  expect(await verifyDeeds(deedLines([Buffer.from(text)]), keys, { strict: true })).toMatchObject({
    valid: true,
    count: 2,
  })
  const [own, amendment] = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).body)
  expect(own).toMatchObject({ execution: { status: 'unknown' }, witness: { level: 'L0', verdict: 'UNVERIFIABLE' } })
  const witness = { level: 'L1', verdict: 'VERIFIED', detail_digest: hashCanonical(of(lost).at(-1).read_back) }
  expect(amendment).toMatchObject({ amends: own.deed_id, action: own.action, witness })
  expect(await ok(dg.get(`/v1/actions/${lost.id}`))).toMatchObject({
    witness: { level: 'L1', verdict: 'VERIFIED' },
    egret: { amendment_deed: amendment.deed_id },
  })
})

test('finds a tool that claims success and did nothing, and tells webhooks and the console', async () => {
  const hook = await openShop.serve()
  const webhooks = [{ url: hook.url, format: 'splunk', events: ['finding.*'] }]
  const shop = await shopWith(configOf({}, { webhooks }), { '/get_order': () => ({ refunded: 0 }) })
  const action = await shop.refund()
  expect(action).toMatchObject({
    status: 'executed',
    result: { id: 're_1' },
    read_back: { verdict: 'mismatch', cause: 'unexpected_answer', attempts: 3 },
  })
  expect(shop.sent('/get_order')).toHaveLength(3)
  const { report } = await verifiedLog(shop, [action])
  expect(report.findings).toMatchObject([{ code: 'read_back_mismatch', actions: [{ action: action.id }] }])
  await expect.poll(() => hook.received[0]?.body, PATIENTLY).toContain('finding.read_back_mismatch')
  const page = await (await signedIn(shop, shop.auditor.key)).get(`/activity/actions/${action.id}`)
  expect(JSON.stringify(page)).toContain('A read-back did not find the effect')
})

test.for<[string, object, Record<string, () => unknown>, number]>([
  ['mismatch absent', {}, { '/get_order': status(404) }, 3],
  ['verified', { expect: 'absent' }, { '/get_order': status(404) }, 1],
  ['mismatch unexpected_answer', { expect: 'absent' }, {}, 3],
  ['unverifiable http_403', {}, { '/get_order': status(403) }, 3],
  ['unverifiable expect_failed', { expect: 'answer.nothing == 1' }, {}, 3],
  ['unverifiable args_failed', { args: { id: 'result.id' } }, { '/refund': status(504) }, 0],
  ['unverifiable not_a_read', { tool: 'shop.refund' }, {}, 0],
  ['unverifiable tool_unknown', { tool: 'shop.get_nothing' }, {}, 0],
])('gives %s for %j', async ([expected, read, answers, reads]) => {
  const shop = await shopWith(configOf(read), answers)
  const { verdict, cause = '' } = (await shop.refund()).read_back
  expect(`${verdict} ${cause}`.trim()).toBe(expected)
  expect([shop.sent('/refund').length, shop.sent('/get_order').length]).toEqual([1, reads])
})

test('leaves an unknown call a finding where it cannot be read back, and reads back no call that failed', async () => {
  const shop = await shopWith(configOf({ attempts: 1 }), {
    '/refund': ({ body }) => status(body.includes('bad') ? 400 : 504)(),
    '/get_order': status(403),
  })
  const failed = await act(shop.agent, 'refund', { args: { order: 'bad' } })
  const { report, types } = await verifiedLog(shop, [await shop.refund()])
  expect(report.findings).toMatchObject([{ code: 'outcome_unknown' }])
  expect([failed.read_back, types(failed).at(-1), shop.sent('/get_order').length]).toEqual([undefined, 'outcome', 1])
})

test('computes arguments at any depth, with long numbers whole, after a hold and for a caller', async () => {
  const args = { refund: { ids: ['result.id', 'plain'] }, key: 'action.id', n: 'args.n' }
  const shop = await shopWith({ contracts: configOf({ args }).contracts })
  const held = await ok(
    shop.agent.post('/v1/actions', '{"tool":"shop.refund","args":{"amount":500,"n":9007199254740993}}'),
  )
  await ok(shop.approver.post(`/v1/actions/${held.id}/answer`, { decision: 'approve' }))
  expect((await readBackOf(shop, held)).read_back.verdict).toBe('verified')
  expect(shop.sent('/get_order')[0]?.body).toBe(
    `{"refund":{"ids":["re_1","plain"]},"key":"${held.id}","n":9007199254740993}`,
  )

  await shop.reconfigure(configOf())
  const own = await act(shop.agent, 'refund', { args: { order: 'B', amount: 1 }, mode: 'caller' })
  await ok(shop.agent.post(`/v1/actions/${own.id}/result`, { outcome: 'EXECUTED' }))
  expect((await readBackOf(shop, own)).read_back.verdict).toBe('mismatch')
})

test('reads every call of a busy session once, though the session has closed, with its secrets', async () => {
  const server = await openShop.serve(() => ({ refunded: 500 }))
  const tools = { refund: { method: 'POST', path: '/refund' }, get_order: { method: 'GET', path: '/order' } }
  const upstreams = { shop: { http: server.url, tools, headers: { 'x-key': { secret: 'own', from: 'session' } } } }
  const shop = await shopWith(configOf({ delay: '1s' }, { upstreams }))
  await ok(shop.platform.post('/v1/sessions', { id: 's', agent: 'bot', secrets: { own: 'session-secret' } }))
  const actions = await times(8, () => act(shop.agent, 'refund', { ...REFUND, session: 's' }))
  await ok(shop.agent.post('/v1/sessions/s/close'))
  const { report } = await verifiedLog(shop, await Promise.all(actions.map((action) => readBackOf(shop, action))))
  expect(report.counts?.read_backs).toEqual({ verified: 8 })
  expect(server.received.map(({ headers }) => headers['x-key'])).toEqual(Array(16).fill('session-secret'))
})

test.for(['agents/bot', 'tools/shop.get_order', 'tools/shop.refund'])('waits out a stop on %s', async (stopped) => {
  const shop = await shopWith(configOf({ attempts: 1 }))
  const action = await act(shop.agent, 'refund', { ...REFUND, mode: 'caller' })
  await ok(shop.admin.put(`/v1/stops/${stopped}`))
  await ok(shop.agent.post(`/v1/actions/${action.id}/result`, { outcome: 'EXECUTED' }))
  await sleep(400)
  expect(shop.upstream.received).toEqual([])
  await ok(shop.admin.delete(`/v1/stops/${stopped}`))
  expect((await readBackOf(shop, action)).read_back).toMatchObject({ verdict: 'verified', attempts: 1 })
})

test('sends nothing for a call that has been erased', async () => {
  const shop = await shopWith(configOf())
  const action = await act(shop.agent, 'refund', { ...REFUND, mode: 'caller', session: 's' })
  await ok(shop.admin.post('/v1/erasures', { session: 's' }))
  await ok(shop.agent.post(`/v1/actions/${action.id}/result`, { outcome: 'EXECUTED' }))
  expect((await readBackOf(shop, action)).read_back).toMatchObject({ verdict: 'unverifiable', cause: 'erased' })
  expect(shop.upstream.received).toEqual([])
})

test('is bound by a locked rule, and by no other', async () => {
  const denying = (locked: boolean) => {
    const rule = { id: 'no-orders', match: { tool: 'shop.get_order' }, verdict: 'deny', locked }
    return configOf({}, { policy: { ...ALLOW_ALL, rules: [...ALLOW_ALL.rules, rule] } })
  }
  const shop = await shopWith(denying(false))
  expect((await shop.refund()).read_back.verdict).toBe('verified')
  await shop.reconfigure(denying(true))
  expect((await shop.refund()).read_back.cause).toBe('locked_rule')
  expect(shop.sent('/get_order')).toHaveLength(1)
})

test('warns of a tool that is unknown or no read', async () => {
  const warningsFor = async (tool: string) =>
    JSON.stringify((await ok((await shopWith(configOf({ tool }))).admin.get('/v1/config/check'))).warnings)
  expect(await warningsFor('shop.get_ordr')).toContain('Did you mean shop.get_order')
  expect(await warningsFor('shop.wipe')).toContain('not known to be a read')
  expect(await warningsFor('shop.get_order')).not.toContain('read_back')
})

it.each([
  [configOf({ expect: 'answr.ok' }), 'read_back.expect is not valid CEL'],
  [configOf({ expect: '1 + 1' }), 'read_back.expect must give true or false'],
  [configOf({ args: { a: { b: { cel: 'answer.id' } } } }), 'read_back.args.a.b is not valid CEL'],
  [configOf({ attempts: 11 }), 'read_back.attempts'],
  [{ policy: { rules: [{ id: 'r', when: 'result.ok', verdict: 'deny' }] } }, 'when is not valid CEL'],
])('refuses a file with a fault: %#', (file, message) => {
  expect(() => parseTenantFile(file)).toThrow(message)
})
