import { describe, expect, test } from 'vitest'
import { windowEnd } from '../../src/gate/budgets.ts'
import { verifiedLog } from '../support/evidence.ts'
import { ok } from '../support/gateway.ts'
import { act, times, useShops } from '../support/shop.ts'

const openShop = useShops()

describe('budgets', () => {
  test('200 concurrent calls over 20 sessions against a budget of 50 run exactly 50', async () => {
    const shop = await openShop({ budgets: [{ id: 'fifty', per: 'agent', calls: 50, window: 'month' }] })
    const actions = await times(200, (index) => act(shop.agent, 'get_order', { session: `s${index % 20}` }))
    expect(shop.upstream.received).toHaveLength(50)
    const refused = actions.filter(({ status }) => status !== 'executed')
    expect(refused).toHaveLength(150)
    const resets_at = new Date(windowEnd('month', Date.now())).toISOString()
    expect(refused[0]).toMatchObject({
      status: 'denied',
      verdict: 'DENY',
      rule: 'fifty',
      refusal: { by: 'budget', resets_at },
    })
    expect(refused[0].reason).toContain(resets_at)
    expect((await ok(shop.admin.get('/v1/budgets'))).data).toEqual([
      { budget: 'fifty', holder: 'agent:bot', unit: 'calls', used: 50, limit: 50, resets_at },
    ])
    await verifiedLog(shop, actions)
  })

  test.each([
    ['session', { session: 'a' }, { session: 'b' }],
    ['principal', { principal: 'u1', session: 'a' }, { principal: 'u2', session: 'b' }],
    ['agent', { agent: 'a' }, { agent: 'b' }],
  ])('per %s, each has its own', async (per, first, second) => {
    const { platform } = await openShop({ budgets: [{ id: 'one', per, calls: 1 }] })
    const statuses = []
    for (const who of [first, first, second]) statuses.push((await act(platform, 'get_order', who)).status)
    expect(statuses).toEqual(['executed', 'denied', 'executed'])
  })

  test('money is counted by currency, and an unreadable amount is over any limit', async () => {
    const { agent } = await openShop({ perimeter: { amounts: 'minor' }, budgets: [{ id: 'spend', amount: 1000 }] })
    const pay = async (amount: unknown, currency: string) =>
      (await act(agent, 'get_order', { args: { amount, currency } })).status
    expect([await pay(600, 'usd'), await pay(600, 'USD'), await pay(600, 'eur'), await pay(400, 'usd')]).toEqual([
      'executed',
      'denied',
      'executed',
      'executed',
    ])
    expect(await pay('a great deal', 'gbp')).toBe('denied')
  })

  test('takes all of its charges or none, and gives back what did not run', async () => {
    const budgets = [
      { id: 'any', calls: 1 },
      { id: 'no-lists', match: { tool: 'shop.list_*' }, calls: 0 },
    ]
    const { agent, admin } = await openShop({ budgets })
    expect((await act(agent, 'list_orders')).rule).toBe('no-lists')
    await act(agent, 'wipe')
    await act(agent, 'refund')
    const { id } = await act(agent, 'get_order', { mode: 'caller' })
    expect((await act(agent, 'get_order')).rule).toBe('any')
    await ok(agent.post(`/v1/actions/${id}/result`, { outcome: 'SKIPPED' }))
    await expect.poll(async () => (await ok(admin.get('/v1/budgets'))).data, { timeout: 10_000 }).toEqual([])
    expect((await act(agent, 'get_order')).status).toBe('executed')
  })

  test('a budget for a tool covers its aliases', async () => {
    const catalogue = { 'shop.pay': { op: 'send', aliases: ['SHOP_PAY'] } }
    const { agent } = await openShop({ catalogue, budgets: [{ id: 'none', match: { tool: 'shop.pay' }, calls: 0 }] })
    expect(await act(agent, 'pay', { tool: 'SHOP_PAY', mode: 'caller' })).toMatchObject({
      status: 'denied',
      rule: 'none',
    })
  })

  test('a held call meets the budgets as they stand at its approval', async () => {
    const { agent, approver, reconfigure } = await openShop({ budgets: [{ id: 'cap', calls: 5 }] })
    const approvedUnder = async (calls: number) => {
      const { id } = await act(agent, 'refund')
      await reconfigure({ budgets: [{ id: 'cap', calls }] })
      return (await ok(approver.post(`/v1/actions/${id}/answer`, { decision: 'approve' }))).status
    }
    expect([await approvedUnder(0), await approvedUnder(1)]).toEqual(['denied', 'executed'])
  })

  test('windows end on UTC boundaries', () => {
    const at = Date.parse('2026-12-31T23:59:30.5Z')
    for (const window of ['minute', 'hour', 'day', 'month'] as const)
      expect(windowEnd(window, at)).toBe(Date.UTC(2027, 0))
    expect(windowEnd('hour', Date.UTC(2027, 0))).toBe(Date.UTC(2027, 0, 1, 1))
  })
})

test('a stop refuses its agent and no other, until it is lifted', async () => {
  const shop = await openShop()
  await ok(shop.admin.put('/v1/stops/agents/bot'))
  const stopped = await act(shop.agent, 'get_order')
  expect(stopped).toMatchObject({ status: 'denied', verdict: 'DENY', refusal: { by: 'stop', code: 'agent_stopped' } })
  expect((await act(shop.platform, 'get_order')).status).toBe('executed')
  await ok(shop.admin.delete('/v1/stops/agents/bot'))
  expect((await act(shop.agent, 'get_order')).status).toBe('executed')
  await verifiedLog(shop, [stopped])
})

test('a stop of any of a tool’s names covers them all', async () => {
  const names = ['shop.pay', 'SHOP_PAY', 'pay']
  const { admin, agent } = await openShop({ catalogue: { 'shop.pay': { op: 'send', aliases: names.slice(1) } } })
  for (const stopped of names) {
    await ok(admin.put(`/v1/stops/tools/${stopped}`))
    const actions = await Promise.all([...names, 'other'].map((tool) => act(agent, '', { tool, mode: 'caller' })))
    expect(actions.map(({ rule }) => rule)).toEqual(['tool_stopped', 'tool_stopped', 'tool_stopped', 'all'])
    await ok(admin.delete(`/v1/stops/tools/${stopped}`))
  }
})

test.each(['shadow', 'break-glass'])('%s lifts the policy, but no stop, budget or locked rule', async (kind) => {
  const shop = await openShop({
    rules: [{ id: 'fixed', when: 'has(args.everything)', verdict: 'deny', locked: true }],
    budgets: [{ id: 'no-lists', match: { tool: 'shop.list_orders' }, calls: 0 }],
  })
  await ok(shop.admin.post(`/v1/${kind}`, { reason: 'A rehearsal', duration: '1h' }))
  await ok(shop.admin.put('/v1/stops/tools/shop.get_order'))
  const calls = [['wipe'], ['refund'], ['wipe', { everything: true }], ['list_orders'], ['get_order']] as const
  const actions = await Promise.all(calls.map(([tool, args = {}]) => act(shop.agent, tool, { args })))
  expect(actions.map(({ status, verdict, effect, rule }) => `${status} ${verdict} ${effect} ${rule}`)).toEqual([
    'executed DENY advisory never',
    'executed STEP_UP advisory refunds',
    'denied DENY enforced fixed',
    'denied DENY enforced no-lists',
    'denied DENY enforced tool_stopped',
  ])
  expect(actions.map(({ reason }) => reason.includes('did not stop this call'))).toEqual([
    true,
    true,
    false,
    false,
    false,
  ])
  await verifiedLog(shop, actions)
})

test('actions are found by agent, principal, session, tool, verdict and time, a page at a time', async () => {
  const { platform, agent, auditor } = await openShop()
  const first = await act(platform, 'get_order', { agent: 'bot', principal: 'u1', session: 's' })
  const second = await act(platform, 'wipe', { agent: 'bot' })
  const third = await act(platform, 'refund', { agent: 'other', principal: 'u1' })
  const found = async (query: string, by = auditor) =>
    (await ok(by.get(`/v1/actions?${query}`))).data.map(({ id }: any) => id)
  await expect.poll(() => found('status=executed'), { timeout: 20_000 }).toEqual([first.id])
  await expect.poll(() => found(''), { timeout: 20_000 }).toEqual([third.id, second.id, first.id])
  expect(await found('agent=bot')).toEqual([second.id, first.id])
  expect(await found('', agent)).toEqual([second.id, first.id])
  expect(await found('principal=u1')).toEqual([third.id, first.id])
  expect(await found('session=s')).toEqual([first.id])
  expect(await found('tool=shop.refund')).toEqual([third.id])
  expect(await found('verdict=DENY')).toEqual([second.id])
  expect(await found(`since=${second.created_at}&until=${third.created_at}`)).toEqual([second.id])
  const { next_cursor } = await ok(auditor.get('/v1/actions?limit=2'))
  expect(await ok(auditor.get(`/v1/actions?limit=2&cursor=${next_cursor}`))).toMatchObject({
    data: [{ id: first.id }],
    next_cursor: null,
  })
})
