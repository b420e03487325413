import { describe, expect, test } from 'vitest'
import { hashCanonical } from '../../src/core/crypto/hash.ts'
import { verifiedLog } from '../support/evidence.ts'
import { type Client, ok } from '../support/gateway.ts'
import { act, errorOf, times, useShops } from '../support/shop.ts'

const openShop = useShops()
const mode = 'caller'
const report = (by: Client, { id }: any, body: object) => by.post(`/v1/actions/${id}/result`, body)

describe('claims', () => {
  test('of 20 workers with one key, one is authorised, and only it is told so again', async () => {
    const { agent, upstream } = await openShop()
    const submit = (worker?: number) =>
      act(agent, 'get_order', { mode, claim: worker === undefined ? undefined : `w${worker}` }, 'k')
    const statuses = (await times(20, submit)).map(({ status }) => status)
    expect(statuses.toSorted()).toEqual(['authorized', ...Array(19).fill('running')])
    const again = await submit(statuses.indexOf('authorized'))
    expect(again.status).toBe('authorized')
    expect((await submit()).status).toBe('running')
    expect((await ok(agent.get(`/v1/actions/${again.id}`))).status).toBe('running')
    expect(upstream.received).toEqual([])
  })

  test('a call with no claim is authorised once', async () => {
    const { agent } = await openShop()
    expect((await act(agent, 'get_order', { mode }, 'k')).status).toBe('authorized')
    expect((await act(agent, 'get_order', { mode }, 'k')).status).toBe('running')
  })

  test('an approved call waits for its claim, which takes the same arguments and has one winner', async () => {
    const shop = await openShop({ budgets: [{ id: 'calls', calls: 5 }] })
    const args = { amount: 5 }
    const held = await act(shop.agent, 'refund', { mode, args })
    const claim = (claim: string, given: object = args) =>
      shop.agent.post(`/v1/actions/${held.id}/claim`, { claim, args: given })
    expect((await ok(claim('early'))).status).toBe('pending_approval')
    expect((await ok(shop.approver.post(`/v1/actions/${held.id}/answer`, { decision: 'approve' }))).status).toBe(
      'approved',
    )
    expect(await errorOf(claim('greedy', { amount: 5000 }))).toBe('422 arguments_changed args')

    const statuses = await times(10, async (worker) => (await ok(claim(`w${worker}`))).status)
    expect(statuses.toSorted()).toEqual(['authorized', ...Array(9).fill('running')])
    const done = await ok(report(shop.agent, held, { outcome: 'EXECUTED' }))
    expect((await ok(claim(`w${statuses.indexOf('authorized')}`))).status).toBe('executed')
    await verifiedLog(shop, [done])
  })
})

describe('reports', () => {
  test('each of the seven outcomes', async () => {
    const shop = await openShop()
    const expected = {
      EXECUTED: 'executed',
      FAILED: 'failed',
      ABANDONED: 'unknown',
      BLOCKED: 'skipped',
      SKIPPED: 'skipped',
      NOT_ATTEMPTED: 'skipped',
      ESCALATED: 'running',
    }
    const reported = []
    for (const outcome of Object.keys(expected)) {
      reported.push(await ok(report(shop.agent, await act(shop.agent, 'get_order', { mode }), { outcome })))
    }
    expect(reported.map(({ status }) => status)).toEqual(Object.values(expected))
    await verifiedLog(shop, reported)
  })

  test('a result is replayed, a digest may stand for it, and a retry records nothing more', async () => {
    const shop = await openShop()
    const result = { rows: [1, 2] }
    const action = await act(shop.agent, 'get_order', { mode }, 'k')
    const wrong = { outcome: 'EXECUTED', result, result_hash: hashCanonical('other') }
    expect(await errorOf(report(shop.agent, action, wrong))).toBe('400 result_hash_mismatch result_hash')
    const done = await ok(report(shop.agent, action, { outcome: 'EXECUTED', result }))
    expect(await ok(report(shop.agent, action, { outcome: 'EXECUTED', result_hash: hashCanonical(result) }))).toEqual(
      done,
    )
    expect(await act(shop.agent, 'get_order', { mode }, 'k')).toMatchObject({ status: 'executed', result })
  })

  test('silence past the deadline is unknown, and a late result amends it', async () => {
    const shop = await openShop()
    const action = await act(shop.agent, 'get_order', { mode, report_within: 0.2 })
    expect((await ok(shop.agent.get(`/v1/actions/${action.id}?wait=20`))).status).toBe('unknown')
    const late = await ok(report(shop.platform, action, { outcome: 'EXECUTED', result: 'done' }))
    expect(late).toMatchObject({ status: 'unknown', amendments: [{ outcome: 'EXECUTED' }], result: 'done' })
    const { types, of } = await verifiedLog(shop, [late])
    expect(types(late)).toEqual(['decision', 'release', 'outcome', 'amendment'])
    expect(of(late)[2].source).toBe('silence')
  })

  test('running a denied call changes no verdict, and the verifier finds it', async () => {
    const shop = await openShop()
    const breach = await ok(report(shop.agent, await act(shop.agent, 'wipe', { mode }), { outcome: 'EXECUTED' }))
    expect(breach.status).toBe('denied')
    expect((await verifiedLog(shop, [breach])).report.findings).toMatchObject([
      { code: 'executed_against_verdict', actions: [{ action: breach.id }] },
    ])
  })

  test('a call that the gateway ran takes no report', async () => {
    const { agent } = await openShop()
    expect(await errorOf(report(agent, await act(agent, 'get_order'), { outcome: 'FAILED' }))).toBe(
      '409 not_caller_mode',
    )
  })

  test('a call that the platform stopped is recorded with the verdict that it would have had', async () => {
    const shop = await openShop()
    const not_attempted = { error_code: 'rate_limited' }
    const actions = await Promise.all(
      ['get_order', 'refund', 'wipe'].map((tool) => act(shop.platform, tool, { not_attempted })),
    )
    expect(actions.map(({ status, outcome, verdict }) => `${status} ${outcome} ${verdict}`)).toEqual(
      ['ALLOW', 'STEP_UP', 'DENY'].map((verdict) => `skipped NOT_ATTEMPTED ${verdict}`),
    )
    expect(shop.upstream.received).toEqual([])
    await verifiedLog(shop, actions)
  })
})
