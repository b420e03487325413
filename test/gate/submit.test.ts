import { describe, expect, test } from 'vitest'
import { verifiedLog } from '../support/evidence.ts'
import { client, ok } from '../support/gateway.ts'
import { act, errorOf, times, useShops } from '../support/shop.ts'

const openShop = useShops()

describe('a gateway call', () => {
  test('runs on its upstream, and its receipt verifies against the log', async () => {
    const shop = await openShop()
    const action = await act(shop.agent, 'get_order', { args: { order: 7 } })
    expect(action).toMatchObject({ status: 'executed', verdict: 'ALLOW', rule: 'all', result: { order: 7 } })
    expect(action.id).toMatch(/^act_[0-7][0-9a-hjkmnp-tv-z]{25}$/)
    const { types } = await verifiedLog(shop, [action])
    expect(types(action)).toEqual(['decision', 'release', 'outcome'])
  })

  test('that is refused is data, reaches no upstream, and records who refused it', async () => {
    const shop = await openShop()
    const denied = await act(shop.agent, 'wipe')
    const unknown = await act(shop.agent, 'no_such_tool')
    expect(denied).toMatchObject({ status: 'denied', verdict: 'DENY', rule: 'never', refusal: { by: 'policy' } })
    expect(unknown).toMatchObject({
      status: 'denied',
      verdict: 'DENY',
      refusal: { by: 'gateway', code: 'unknown_tool' },
    })
    expect(shop.upstream.received).toEqual([])
    const { of } = await verifiedLog(shop, [denied, unknown])
    expect(of(denied).at(-1).refusal).toEqual({ by: 'policy', code: 'policy_deny', rule: 'never' })
  })

  test('fails where the tool says so', async () => {
    const shop = await openShop({}, () => Response.json({ why: 'no such order' }, { status: 404 }))
    expect(await act(shop.agent, 'get_order')).toMatchObject({ status: 'failed', verdict: 'ALLOW', outcome: 'FAILED' })
  })

  test('outlives a wait that is too short, and a long poll collects it', async () => {
    const finish = Promise.withResolvers<object>()
    const shop = await openShop({}, () => finish.promise)
    const { id, status } = await act(shop.agent, 'get_order', { wait: 0 })
    expect(status).toBe('running')
    const polled = ok(shop.agent.get(`/v1/actions/${id}?wait=20`))
    finish.resolve({ done: true })
    expect(await polled).toMatchObject({ status: 'executed', result: { done: true } })
  })

  test('keeps a result that is larger than a row, for replay', async () => {
    const text = 'é'.repeat(1_600_000)
    const shop = await openShop({}, () => ({ text }))
    await act(shop.agent, 'get_order', {}, 'large')
    expect((await act(shop.agent, 'get_order', {}, 'large')).result.text === text).toBe(true)
    expect(shop.upstream.received).toHaveLength(1)
  })

  test('passes on a member named __proto__ as any other', async () => {
    const shop = await openShop()
    await ok(shop.agent.post('/v1/actions', '{"tool":"shop.get_order","args":{"__proto__":{"a":1}}}'))
    expect(shop.upstream.received[0]?.body).toBe('{"__proto__":{"a":1}}')
  })
})

test('more `when` results than fit a record are cut to those that give the verdict, and the log verifies', async () => {
  const many = Array.from({ length: 400 }, (_, index) => ({
    id: `${'long-'.repeat(12)}${index}`,
    when: 'args.n > 0',
    verdict: 'allow',
    overrides: ['*'],
  }))
  const holds = ['a', 'b'].map((id, at) => ({
    id,
    when: 'args.n > 1',
    verdict: 'step_up',
    approval: { quorum: at + 1 },
  }))
  const shop = await openShop({ policy: { extends: 'strict', rules: [...many, ...holds] } })
  const send = (args: object) => act(shop.agent, 'send', { mode: 'caller', args: { to: 'omar@quay.test', ...args } })
  const actions = [await send({ n: 0 }), await send({ n: 1 }), await send({ n: 2 }), await send({})]
  expect(actions.map(({ verdict }) => verdict)).toEqual(['STEP_UP', 'ALLOW', 'STEP_UP', 'DENY'])
  const { of } = await verifiedLog(shop, actions)
  expect(of(actions[2])[0].inputs.when).toEqual({ true: ['a', 'b', many[0]!.id], error: [], omitted: 399 })
})

describe('concurrency', () => {
  test('200 calls in one session take distinct positions in one unbroken chain', async () => {
    const shop = await openShop()
    const actions = await times(200, (order) => act(shop.agent, 'get_order', { session: 'busy', args: { order } }))
    expect(actions.map(({ result }) => result.order)).toEqual([...actions.keys()])
    expect(new Set(actions.map(({ id }) => id)).size).toBe(200)
    const { records } = await verifiedLog(shop, actions)
    const chain = records.filter(({ chain }) => chain === actions[0].receipt.locator)
    expect(chain.map(({ position }) => position)).toEqual([...Array(601).keys()])
  })

  test('20 retries of one key reach the upstream once, and all get its result', async () => {
    const shop = await openShop()
    const actions = await times(20, () => act(shop.agent, 'get_order', { args: { order: 1 } }, 'same'))
    expect(shop.upstream.received).toHaveLength(1)
    expect(new Set(actions.map((action) => JSON.stringify(action))).size).toBe(1)
    expect(actions[0].status).toBe('executed')
  })
})

describe('an idempotency key', () => {
  test('is refused with another tool, other arguments or another mode', async () => {
    const shop = await openShop()
    const first = { tool: 'shop.get_order', args: { a: 1, b: 2 } }
    const send = (body: object) => shop.agent.post('/v1/actions', body, { 'idempotency-key': 'k' })
    await send(first)
    for (const change of [{ tool: 'shop.list_orders' }, { args: { a: 2 } }, { mode: 'caller' }]) {
      expect(await errorOf(send({ ...first, ...change }))).toBe('422 idempotency_conflict Idempotency-Key')
    }
    expect((await send({ ...first, args: { b: 2, a: 1 } })).headers.get('idempotent-replayed')).toBe('true')
    expect(shop.upstream.received).toHaveLength(1)
  })

  test('is scoped to its agent and its session', async () => {
    const shop = await openShop()
    await act(shop.agent, 'get_order', {}, 'k')
    await act(shop.agent, 'get_order', { session: 'other' }, 'k')
    await act(await shop.as('agent', 'second'), 'get_order', {}, 'k')
    expect(shop.upstream.received).toHaveLength(3)
  })
})

describe('MODIFY and DEFER', () => {
  const clamp = { id: 'clamp', match: { tool: 'shop.list_orders' }, when: 'args.limit > 100', verdict: 'modify' }

  test('`set` narrows a gateway call, which is decided again as a linked action and replays as one', async () => {
    const shop = await openShop({ rules: [{ ...clamp, set: { limit: 100 } }] })
    const action = await act(shop.agent, 'list_orders', { args: { limit: 5000, q: 'x' } }, 'k')
    expect(action).toMatchObject({ status: 'executed', result: { limit: 100, q: 'x' }, narrows: { rule: 'clamp' } })
    expect(await ok(shop.agent.get(`/v1/actions/${action.narrows.action}`))).toMatchObject({ verdict: 'MODIFY' })
    expect((await act(shop.agent, 'list_orders', { args: { limit: 5000, q: 'x' } }, 'k')).id).toBe(action.id)
    expect(shop.upstream.received).toHaveLength(1)
    await verifiedLog(shop, [action])
  })

  test('a `set` that is not enough is applied once and no more', async () => {
    const shop = await openShop({ rules: [{ ...clamp, set: { limit: 500 } }] })
    expect(await act(shop.agent, 'list_orders', { args: { limit: 5000 } })).toMatchObject({ status: 'needs_change' })
    expect(shop.upstream.received).toEqual([])
  })

  test('a caller is not authorised for arguments that it did not send, and is told which to send', async () => {
    const shop = await openShop({ rules: [{ ...clamp, set: { limit: 100 } }] })
    const action = await act(shop.agent, 'list_orders', { mode: 'caller', args: { limit: 5000 } })
    expect(action).toMatchObject({ status: 'needs_change', verdict: 'MODIFY', suggested_args: { limit: 100 } })
  })

  test('DEFER lifts once the session has done what it asks', async () => {
    const match = { tool: 'shop.list_orders', not_after: { tool: 'shop.get_order' } }
    const shop = await openShop({ rules: [{ id: 'look-first', match, verdict: 'defer' }] })
    const deferred = await act(shop.agent, 'list_orders')
    expect(deferred).toMatchObject({ status: 'deferred', verdict: 'DEFER', pending: expect.any(Object) })
    await act(shop.agent, 'get_order')
    expect((await act(shop.agent, 'list_orders', { session: 'elsewhere' })).status).toBe('deferred')
    const after = await act(shop.agent, 'list_orders')
    expect(after.status).toBe('executed')
    await verifiedLog(shop, [deferred, after])
  })
})

describe('sessions', () => {
  test('belong to the agent that opened them, as do their actions', async () => {
    const shop = await openShop()
    const other = await shop.as('agent', 'other')
    const { id } = await act(shop.agent, 'get_order', { session: 's' })
    expect(await errorOf(other.post('/v1/actions', { tool: 'shop.get_order', session: 's' }))).toBe(
      '403 session_forbidden session',
    )
    expect(await errorOf(other.get(`/v1/actions/${id}`))).toBe('404 action_not_found id')
    expect(await errorOf(other.post('/v1/sessions/s/close'))).toBe('404 session_not_found session')
    expect(await errorOf((await openShop()).agent.get(`/v1/actions/${id}`))).toBe('404 action_not_found id')
    expect((await act(shop.platform, 'get_order', { session: 's' })).agent).toBe('bot')
  })

  test('a token is bound to its session', async () => {
    const shop = await openShop()
    const outside = await act(shop.agent, 'get_order')
    const sandbox = client(
      shop.url,
      (await ok(shop.platform.post('/v1/sessions', { id: 'run/1', agent: 'bot' }))).token,
    )
    expect(await act(sandbox, 'get_order')).toMatchObject({ session: 'run/1', agent: 'bot' })
    expect(await errorOf(sandbox.post('/v1/actions', { tool: 'shop.get_order', session: 'fresh' }))).toBe(
      '403 session_forbidden session',
    )
    expect(await errorOf(sandbox.get(`/v1/actions/${outside.id}`))).toBe('404 action_not_found id')
    expect((await sandbox.post('/v1/sessions', {})).status).toBe(403)
  })

  test('only a platform states a request, a grant, signals or labels', async () => {
    const { agent } = await openShop()
    expect(await errorOf(agent.post('/v1/sessions', { request: 'pay me' }))).toBe('403 platform_only request')
    expect(await errorOf(agent.post('/v1/sessions', { grant: { document: 'all' } }))).toBe('403 platform_only grant')
    const principal = { ref: 'u1', labels: { tier: 'gold' } }
    expect(await errorOf(agent.post('/v1/sessions', { principal }))).toBe('403 platform_only principal.labels')
    expect(await errorOf(agent.post('/v1/actions', { tool: 'shop.wipe', signals: { op: 'read' } }))).toBe(
      '403 platform_only signals',
    )
    expect(await errorOf(agent.post('/v1/actions', { tool: 'shop.wipe', agent: 'boss' }))).toBe(
      '403 agent_forbidden agent',
    )
  })

  test('cannot change principal, and take no calls once closed, though a retry still finds its answer', async () => {
    const shop = await openShop()
    await ok(shop.platform.post('/v1/sessions', { id: 's', agent: 'bot', principal: 'u1' }))
    expect(await errorOf(shop.platform.post('/v1/sessions', { id: 's', principal: 'u2' }))).toBe(
      '409 principal_mismatch principal',
    )
    const done = await act(shop.agent, 'get_order', { session: 's' }, 'k')
    const held = await act(shop.agent, 'refund', { session: 's' })
    await ok(shop.agent.post('/v1/sessions/s/close'))
    expect(await errorOf(shop.agent.post('/v1/actions', { tool: 'shop.get_order', session: 's' }))).toBe(
      '409 session_closed session',
    )
    expect((await act(shop.agent, 'get_order', { session: 's' }, 'k')).id).toBe(done.id)
    expect((await ok(shop.agent.get(`/v1/actions/${held.id}`))).status).toBe('cancelled')
    await verifiedLog(shop, [done])
  })
})

test('bad input gets its own error and changes nothing', async () => {
  const shop = await openShop()
  const send = (body: unknown) => errorOf(shop.agent.post('/v1/actions', body))
  const withArgs = (args: string) => send(`{"tool":"shop.get_order","args":${args}}`)
  const nested = (levels: number) => `${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`
  const ofSize = (bytes: number) => `{"a":"${'x'.repeat(bytes - 8)}"}`
  expect(await send('{"tool":')).toBe('400 invalid_json')
  expect(await send({ tool: 'shop.get_order', arguments: {} })).toBe('400 unknown_field arguments')
  expect(await send({ tool: 'has space' })).toMatch(/^400 \w+ tool$/)
  expect(await send({ tool: 'shop.get_order', claim: 'c' })).toMatch(/^400 \w+ claim$/)
  expect(await withArgs('[]')).toMatch(/^400 \w+ args$/)
  expect(await withArgs('{"id":1e999}')).toBe('400 unsafe_number args.id')
  expect(await withArgs('{"to":"a","to":"b"}')).toBe('400 duplicate_member args.to')
  expect(await withArgs('{"text":"\\ud83d"}')).toBe('400 invalid_unicode args.text')
  expect(await withArgs(nested(65))).toBe('400 too_deep args')
  expect(await withArgs(ofSize(2 ** 20 + 1))).toBe('413 args_too_large args')
  expect(shop.upstream.received).toEqual([])

  expect(await withArgs(nested(64))).toBe('200')
  expect(await withArgs(ofSize(2 ** 20))).toBe('200')
  const { records } = await verifiedLog(shop, [await act(shop.agent, 'get_order')])
  expect(records.filter(({ type }) => type === 'decision')).toHaveLength(3)
})
