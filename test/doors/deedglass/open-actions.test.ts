// Actions that stay open after their first answer: for a caller's report, or for a person.
import { describe, expect, it } from 'vitest'
import { digestOf, refusal } from '../../support/deedglass-client.ts'
import { ok } from '../../support/gateway.ts'
import { times, useShops } from '../../support/shop.ts'
import { CONFLICT, INVALID, id, REPLAYED, withDeedglass } from './support.ts'

const open = withDeedglass(useShops())

describe('proxy mode', () => {
  it('stays authorized until its one report, which can be replayed', async () => {
    const { dg } = await open()
    const action = await ok(dg.proxy('app.anything'))
    expect(action).toMatchObject({ status: 'authorized', mode: 'proxy', next_action: { type: 'execute_at_edge' } })
    expect(Date.parse(action.next_action.deadline) - Date.parse(action.created_at)).toBe(600_000)
    expect(await ok(dg.get(`/v1/actions/${action.id}`))).toMatchObject({ status: 'authorized' })

    const at = (ms: number) => new Date(Date.parse(action.created_at) + ms).toISOString()
    const outcome = { started_at: at(0), finished_at: at(12), result: null }
    const sealed = await ok(dg.report(action.id, outcome))
    const execution = { ...outcome, status: 'succeeded', latency_ms: 12 }
    expect(sealed).toMatchObject({
      status: 'executed',
      execution,
      result_digest: digestOf(null),
      witness: { method: 'edge_reported' },
    })
    const again = await dg.report(action.id, outcome)
    expect([again.headers.get(REPLAYED), again.body]).toEqual(['true', sealed])
    expect(await refusal(dg.report(action.id, { result: 2 }))).toMatch(/^422 .* idempotency_conflict/)
    expect(await refusal(dg.report(action.id, outcome, 'fresh'))).toBe(CONFLICT)
  })

  it('refuses a report that does not add up, and takes one of racing reports', async () => {
    const { dg } = await open()
    const { id } = await ok(dg.proxy('app.anything'))
    const at = (ms: number) => new Date(Date.now() + ms).toISOString()
    const cases: [string, object][] = [
      ['result', {}],
      ['result_digest', { result: 1, result_digest: digestOf(2) }],
      ['finished_at', { result: 1, finished_at: at(-5000) }],
      ['finished_at', { result: 1, finished_at: at(120_000) }],
      ['started_at', { result: 1, started_at: at(-120_000) }],
      ['started_at', { result: 1, started_at: 'noon' }],
      ['error_code', { status: 'failed', error_code: 'Bad Code' }],
    ]
    for (const [param, outcome] of cases) expect(await refusal(dg.report(id, outcome))).toBe(`${INVALID} ${param}`)
    const raced = await times(6, (n) => dg.report(id, { result_digest: digestOf(n) }, `key-${n}`))
    expect(raced.map(({ status }) => status).sort()).toEqual([200, 409, 409, 409, 409, 409])
    const winner = raced.findIndex(({ status }) => status === 200)
    expect((await ok(dg.get(`/v1/actions/${id}`))).result_digest).toBe(digestOf(winner))
  })
})

describe('approvals', () => {
  it('authorize a proxy call for every later poll and replay', async () => {
    const { dg, answer } = await open()
    const submit = () => dg.proxy('shop.refund', {}, { 'idempotency-key': 'k' })
    const { status, body } = await submit()
    expect([status, body]).toMatchObject([
      202,
      {
        status: 'pending_approval',
        decision: { outcome: 'require_approval' },
        approval: { id: id('apr'), status: 'pending' },
      },
    ])
    expect(body.next_action).toMatchObject({ type: 'await_approval', approval: body.approval.id })
    expect(await refusal(dg.report(body.id, { result: 1 }))).toBe(CONFLICT)
    const poll = ok(dg.get(`/v1/actions/${body.id}?wait=25`))
    await answer(body.id, 'approve')
    for (const seen of [await poll, await ok(dg.get(`/v1/actions/${body.id}`)), await ok(submit())]) {
      expect(seen).toMatchObject({ status: 'authorized', approval: { status: 'approved' } })
    }
    expect(await refusal(dg.post(`/v1/actions/${body.id}/cancel`))).toBe(CONFLICT)
    expect(await ok(dg.report(body.id, { result: 1 }))).toMatchObject({ status: 'executed' })
  })

  it('are told at once to a poll that starts after them', async () => {
    const { dg, answer } = await open()
    const { id } = await ok(dg.proxy('shop.refund'))
    await answer(id, 'approve')
    const { next_action } = await ok(dg.get(`/v1/actions/${id}?wait=25`))
    // A poll that had waited itself out would leave at most 575 of the 600 seconds.
    expect(Date.parse(next_action.deadline) - Date.now()).toBeGreaterThan(575_000)
  })

  it("show a person's reason for refusing, and can be cancelled once", async () => {
    const { dg, answer } = await open()
    const [refused, dropped] = await times(2, () => ok(dg.act('shop.refund')))
    await answer(refused.id, 'decline', 'Too much.')
    expect(await ok(dg.get(`/v1/actions/${refused.id}`))).toMatchObject({
      status: 'denied',
      decision: { outcome: 'require_approval', rule_id: 'refunds' },
      approval: { status: 'denied', decision_reason: 'Too much.' },
    })
    const cancel = (key: string) => dg.post(`/v1/actions/${dropped.id}/cancel`, undefined, { 'idempotency-key': key })
    expect(await ok(cancel('a'))).toMatchObject({
      status: 'cancelled',
      state: 'sealed',
      approval: { status: 'cancelled' },
    })
    expect((await cancel('a')).headers.get(REPLAYED)).toBe('true')
    expect(await refusal(cancel('b'))).toBe(CONFLICT)
  })

  it("do not give a person's yes as the reason when a budget then refuses", async () => {
    const { dg, answer } = await open({ budgets: [{ id: 'none-left', calls: 0, window: 'hour' }] })
    for (const { id } of [await ok(dg.act('shop.refund')), await ok(dg.proxy('shop.refund'))]) {
      await answer(id, 'approve', 'Looks fine')
      const action = await ok(dg.get(`/v1/actions/${id}?wait=5`))
      expect(action).toMatchObject({ status: 'denied', decision: { code: 'budget_exceeded' } })
      expect(JSON.stringify(action)).not.toContain('Looks fine')
    }
  })

  it('hold 20 polls for an agent, and a stop ends them', async () => {
    const { dg, admin } = await open()
    const { id } = await ok(dg.act('shop.refund'))
    const polls = Array.from({ length: 21 }, () => dg.get(`/v1/actions/${id}?wait=25`))
    const first = await Promise.race(polls)
    expect([await refusal(first), first.headers.get('retry-after')]).toEqual(['429 rate_limit_error rate_limited', '1'])
    await ok(admin.put('/v1/stops/agents/bot', {}))
    const ended = await Promise.all(polls.map(refusal))
    expect(ended.filter((told) => told === '403 permission_error agent_stopped')).toHaveLength(20)
    await ok(admin.delete('/v1/stops/agents/bot'))
    expect((await dg.get(`/v1/actions/${id}?wait=0.01`)).status).toBe(200)
  })
})
