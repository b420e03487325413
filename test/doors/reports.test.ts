// No door refuses to record what happened.
import { createHash } from 'node:crypto'
import { describe, expect, it } from 'vitest'
import { deedglass, refusal } from '../support/deedglass-client.ts'
import { verifiedLog } from '../support/evidence.ts'
import { ok } from '../support/gateway.ts'
import { H, vendorOf } from '../support/heron.ts'
import { act, useShops } from '../support/shop.ts'

const openShop = useShops()
type Shop = Awaited<ReturnType<typeof openShop>>

const nested = (depth: number, inner: string) => `${'['.repeat(depth)}${inner}${']'.repeat(depth)}`
const sha256 = (text: string) => `sha256:${createHash('sha256').update(text).digest('hex')}`

/** Each door gets a call authorised, and gives a function that reports it with this JSON text as its result. */
const DOORS = {
  async api({ agent }: Shop) {
    const { id } = await act(agent, 'get_order', { mode: 'caller', session: 's' })
    const report = (result: string) =>
      agent.post(`/v1/actions/${id}/result`, `{"result": ${result},"outcome":"EXECUTED"}`)
    return { id, report }
  },
  async deedglass(shop: Shop) {
    const dg = await deedglass(shop)
    const { id, created_at: at } = await ok(dg.proxy('shop.get_order', {}, { 'deedglass-session': 's' }))
    const rest = `"status":"succeeded","started_at":"${at}","finished_at":"${at}"`
    const report = (result: string) =>
      dg.post(`/v1/actions/${id}/result`, `{"result": ${result},${rest}}`, { 'idempotency-key': `sdkr_${id}` })
    return { id, report }
  },
}

describe.each(Object.entries(DOORS))('a report through the %s door', (_, authorise) => {
  const view = (shop: Shop, id: string) => ok(shop.platform.get(`/v1/actions/${id}`))

  it('is recorded whatever its result holds', async () => {
    const shop = await openShop()
    const cases: [string, unknown][] = [
      [`{"n":${2 ** 60}}`, { n: 2 ** 60 }],
      ['[1e999,NaN,-Infinity]', ['1e999', 'NaN', '-Infinity']],
      ['{"\\udc00":"cut \\ud83d"}', { '\ufffd': 'cut \ufffd' }],
      ['{"a":1,"a":2}', { a: 2 }],
      [nested(20_000, '1'), JSON.parse(nested(255, JSON.stringify(nested(19_745, '1'))))],
      [`"${'x'.repeat(1_100_000)}"`, 'x'.repeat(1_100_000)],
    ]
    const recorded = []
    for (const [text, result] of cases) {
      const { id, report } = await authorise(shop)
      await ok(report(text))
      recorded.push(await view(shop, id))
      expect(recorded.at(-1)).toMatchObject({ status: 'executed', result, result_hash: H(result) })
    }
    await verifiedLog(shop, recorded)
  })

  it('keeps the digest of a result that is too large to keep', async () => {
    const shop = await openShop()
    const { id, report } = await authorise(shop)
    const text = `{"rows":"${'x\\"},'.repeat(1_700_000)}"}`
    await ok(report(text))
    const action = await view(shop, id)
    expect([action.status, action.result, action.result_hash]).toEqual(['executed', undefined, sha256(text)])
  })

  it('is taken after a stop, in a closed session and over the rate limit', async () => {
    const shop = await openShop()
    const { id, report } = await authorise(shop)
    await ok(shop.platform.post('/v1/sessions/s/close'))
    await ok(shop.admin.put('/v1/stops/agents/bot', {}))
    await ok(shop.admin.put('/v1/stops/tenant', {}))
    await shop.reconfigure({ limits: { per_key: { requests: 1, window: '1m' } } })
    for (const _ of [1, 2, 3]) await ok(report('1'))
    expect(await ok(shop.operator.get(`/v1/actions/${id}`))).toMatchObject({ status: 'executed' })
  })
})

it("cuts an error's long message and code, where the API once refused them", async () => {
  const { agent } = await openShop()
  const { id } = await act(agent, 'get_order', { mode: 'caller' })
  const body = { outcome: 'FAILED', error_code: 'c'.repeat(300), error_message: `${'m'.repeat(4095)}😀 and more` }
  const { failure } = await ok(agent.post(`/v1/actions/${id}/result`, body))
  expect(failure).toEqual({ code: 'c'.repeat(256), message: `${'m'.repeat(4095)}\ufffd` })
})

it("logs a report that comes after the deadline on Deedglass's wire, once", async () => {
  const shop = await openShop()
  const dg = await deedglass(shop)
  const { id } = await act(shop.agent, 'get_order', { mode: 'caller', report_within: 0.001 })
  await expect.poll(async () => (await ok(shop.agent.get(`/v1/actions/${id}`))).status).toBe('unknown')
  for (const _ of [1, 2]) expect(await refusal(dg.report(id, { result: 1 }))).toMatch(/^409 /)
  expect(await ok(shop.agent.get(`/v1/actions/${id}`))).toMatchObject({ amendments: [{ outcome: 'EXECUTED' }] })
})

it("takes Heron's statements with any error code or hash, after a stop, a close and the rate limit", async () => {
  const shop = await openShop()
  const run = await (await vendorOf(shop)).open()
  const odd = [{ error_code: 'E'.repeat(70_000) }, { error_code: 503 }, { result_hash: H(1).slice(7).toUpperCase() }]
  const decided = await Promise.all(odd.map(() => run.decide('shop.get_order')))
  await run.close()
  await ok(shop.admin.put('/v1/stops/tenant', {}))
  await shop.reconfigure({ limits: { per_key: { requests: 1, window: '1m' } } })
  for (const [at, members] of odd.entries()) {
    expect(await run.report(decided[at], 'FAILED', members)).toEqual({ ok: true, signature_valid: true })
  }
  expect(await ok(shop.platform.get(`/v1/actions/${decided[2].action_id}`))).toMatchObject({ result_hash: H(1) })
})
