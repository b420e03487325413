import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test, vi } from 'vitest'
import { verifiedLog } from '../../support/evidence.ts'
import { ok } from '../../support/gateway.ts'
import { H, isSignedBy, mockAuthority } from '../../support/heron.ts'
import { ALLOW_ALL, mockServer, said } from '../../support/mcp.ts'
import { act, errorOf, times, useShops } from '../../support/shop.ts'
import { queueTap } from '../../support/tapped-worker.ts'

const { tap, adjust } = queueTap()
const openShop = useShops({ adjust })
const becomes = (read: () => unknown, expected: unknown) =>
  vi.waitFor(() => expect(read()).toEqual(expected), { timeout: 20_000 })

async function setUp(decide?: (action: any) => object, extras: object = {}, tool?: () => unknown) {
  const heron = mockAuthority(decide)
  const server = await openShop.serve(heron.answer)
  const authority = { heron: `${server.url}/`, api_key: { secret: 'heron-key' } }
  const shop = await openShop({ authority, ...extras }, tool)
  await ok(shop.admin.put('/v1/secrets/heron-key', { value: 'hrn_test' }))
  const filed = () => heron.bodies('/executions').map((s) => `${s.action_id} ${s.outcome} ${s.error_code}`)
  return {
    shop,
    heron,
    server,
    authority,
    hasFiled: (...statements: string[]) => becomes(filed, statements),
    sent: (route: string) => server.received.filter(({ path }) => path.endsWith(route)),
    answer: (action: any, decision: string, approver: string, more: object = {}) =>
      ok(shop.platform.post(`/v1/actions/${action.id}/answer`, { decision, approver, ...more })),
  }
}

const failing = (status: number, headers = {}) => Response.json({ error: 'mock' }, { status, headers })
const stepsUp = ({ signals }: any) => ({
  verdict: { APPROVE: 'ALLOW', DENY: 'DENY' }[signals?.human_decision as string] ?? 'STEP_UP',
})
const refusal = ({ status, refusal }: any) => `${status} ${refusal?.by} ${refusal?.code}`

describe.concurrent('a call that the gateway would run', () => {
  test('is decided there too, in one session, and gets a signed statement', async () => {
    const { shop, heron, authority, sent } = await setUp()
    const actions = await times(5, (id) => act(shop.agent, 'get_order', { args: { id }, session: 'чат-1' }))
    await shop.reconfigure({ authority, catalogue: { 'shop.get_order': { op: 'read' } } })
    actions.push(await act(shop.agent, 'get_order', { args: { id: 5 }, session: 'чат-1' }))
    await ok(shop.agent.post(`/v1/sessions/${encodeURIComponent('чат-1')}/close`))
    await becomes(() => heron.bodies('/close'), [{}])

    expect(actions.map(({ status }) => status)).toEqual(Array(6).fill('executed'))
    expect(sent('/sessions').map(({ headers }) => headers.authorization)).toEqual(['Bearer hrn_test'])
    expect(sent('/tool-catalog').map(({ body }) => JSON.parse(body).tools.length)).toEqual([0, 1])
    const asked = heron.bodies('/actions')
    expect(asked.map(({ seq }) => seq).sort()).toEqual([0, 1, 2, 3, 4, 5])
    expect([1, 2, 3, 4, 5].map(H)).toContain(asked[5].chain.prev_hash)
    const statements = heron.bodies('/executions')
    expect(statements).toHaveLength(6)
    expect(statements[5]).toMatchObject({ result_hash: H({ id: 5 }), executed_at: actions[5].ended_at })
    const { keys } = await ok(shop.anonymous.get('/.well-known/jwks.json'))
    expect([...statements, ...heron.bodies('/tool-catalog')].filter((body) => !isSignedBy(keys[0], body))).toEqual([])
    expect(statements.map(({ outcome }) => outcome)).toEqual(Array(6).fill('EXECUTED'))
    expect((await verifiedLog(shop, actions)).of(actions[0])[1].authority).toEqual({
      verdict: 'ALLOW',
      effect: 'enforced',
    })
  })

  test('is refused, or rehearsed, as the authority says', async () => {
    const transform = { note: 'one at a time', reduce_magnitude_to: 'single' }
    const pending = { prior_operation: ['read'] }
    const rulings = [
      { verdict: 'DENY' },
      { verdict: 'MODIFY', transform },
      { verdict: 'DEFER', pending },
      { verdict: 'MAYBE', effect: 'advisory' },
      { verdict: 'DENY', effect: 'advisory' },
      { verdict: null, effect: 'advisory' },
    ]
    const { shop, hasFiled } = await setUp(({ seq }) => rulings[seq] ?? {})
    const actions = []
    for (const _ of rulings) actions.push(await act(shop.agent, 'get_order'))
    expect(actions).toMatchObject([
      { status: 'denied', verdict: 'DENY', refusal: { by: 'authority', code: 'authority_deny' } },
      { status: 'needs_change', verdict: 'MODIFY', transform, reason: expect.stringContaining('one at a time') },
      { status: 'deferred', verdict: 'DEFER', pending },
      { status: 'denied' },
      { status: 'executed' },
      { status: 'denied', refusal: { code: 'authority_malformed' } },
    ])
    expect(shop.upstream.received).toHaveLength(1)
    const blocked = [
      'a1 BLOCKED heron_deny',
      'a2 BLOCKED heron_modify',
      'a3 BLOCKED heron_defer',
      'a4 BLOCKED heron_deny',
    ]
    await hasFiled(...blocked, 'a5 EXECUTED null')
    await verifiedLog(shop, actions)
  })

  test('is not lifted by a shadow window, and skips the authority under break-glass', async () => {
    const { shop, heron } = await setUp(() => ({ verdict: 'DENY' }))
    await ok(shop.admin.post('/v1/shadow', { duration: '1h', reason: 'rehearsal' }))
    expect(refusal(await act(shop.agent, 'wipe'))).toBe('denied authority authority_deny')
    await ok(shop.admin.post('/v1/break-glass', { duration: '10m', reason: 'incident' }))
    expect((await act(shop.agent, 'wipe')).status).toBe('executed')
    expect(heron.bodies('/actions')).toHaveLength(1)
  })

  test('is stated as FAILED when its tool fails, and as its caller reports it', async () => {
    const { shop, heron, hasFiled } = await setUp(undefined, {}, () => failing(422))
    await act(shop.agent, 'get_order')
    const { id } = await act(shop.agent, 'get_order', { mode: 'caller' })
    await ok(shop.agent.post(`/v1/actions/${id}/result`, { outcome: 'ABANDONED', error_code: 'no reply from Ines' }))
    await ok(shop.agent.post(`/v1/actions/${id}/result`, { outcome: 'EXECUTED', result: 'late' }))
    await hasFiled('a1 FAILED http_422', 'a2 ABANDONED tool_error', 'a2 EXECUTED null')
    expect(heron.bodies('/executions')[2].result_hash).toBe(H('late'))
  })
})

test('an MCP tool that answers with an error is stated as FAILED', async ({ onTestFinished }) => {
  const { shop, heron, authority } = await setUp()
  const mcp = await mockServer()
  onTestFinished(() => mcp.close())
  mcp.on['tools/call'] = () => ({ ...said('no such order'), isError: true })
  await ok(shop.admin.put('/v1/config', { authority, policy: ALLOW_ALL, upstreams: { shop: { mcp: mcp.url } } }))
  await act(shop.agent, 'echo')
  await becomes(() => heron.bodies('/executions').map(({ outcome }) => outcome), ['FAILED'])
})

describe.concurrent('the authority’s STEP_UP', () => {
  test('is answered under the next seq and the last hash by an object that has been evicted', async () => {
    const { shop, heron, answer, hasFiled, sent } = await setUp(stepsUp)
    const held = await act(shop.agent, 'get_order')
    await hasFiled('a1 ESCALATED null')
    const name = `${held.receipt.tenant}/${held.receipt.locator}`
    await shop.gateway.miniflare.unsafeEvictDurableObject('egret', 'SessionObject', { name })
    expect((await answer(held, 'approve', 'usr_7')).status).toBe('executed')
    expect(heron.bodies('/actions')[1]).toMatchObject({ seq: 1, chain: { prev_hash: H(1) } })
    expect(sent('/sessions')).toHaveLength(1)
  })

  test('is an ordinary approval, whose answer goes back as a new action', async () => {
    const { shop, heron, answer, hasFiled } = await setUp(stepsUp)
    const held = await act(shop.agent, 'get_order', { args: { id: 1 } })
    expect(held).toMatchObject({ status: 'pending_approval', verdict: 'STEP_UP' })
    expect((await ok(shop.approver.get('/v1/approvals'))).data).toMatchObject([{ id: held.id, args: { id: 1 } }])
    const ran = await answer(held, 'approve', 'usr_7', { shown_text: 'Read order 1?' })
    expect(ran.status).toBe('executed')
    const [asked, answered] = heron.bodies('/actions')
    const signals = { resolves_action: 'a1', human_decision: 'APPROVE', approver: 'usr_7' }
    expect(answered).toMatchObject({ seq: 1, args_hash: asked.args_hash, signals })
    expect(answered.signals.shown_text_hash).toMatch(/^sha256:/)
    await hasFiled('a1 ESCALATED null', 'a2 EXECUTED null')
    expect((await verifiedLog(shop, [ran])).of(ran)[1]).toMatchObject({ type: 'hold', by: 'authority' })
  })

  test('never runs after a no, whatever the authority then says, and gives its budget back', async () => {
    const budgets = [{ id: 'one', per: 'tenant', calls: 1, window: 'day' }]
    const decide = ({ signals }: any) => (signals ? { verdict: 'DENY', effect: 'advisory' } : { verdict: 'STEP_UP' })
    const { shop, heron, answer, hasFiled } = await setUp(decide, { budgets })
    expect(refusal(await answer(await act(shop.agent, 'get_order'), 'decline', 'usr_7'))).toBe('denied person declined')
    await hasFiled('a1 ESCALATED null', 'a2 SKIPPED declined')
    expect(heron.bodies('/actions')[1].signals).toMatchObject({ resolves_action: 'a1', human_decision: 'DENY' })
    expect((await act(shop.agent, 'get_order')).status).toBe('pending_approval')
    expect(shop.upstream.received).toEqual([])
  })

  test('is answered with the approvals that the call already has, and asks for more only after them', async () => {
    const { shop, heron, answer } = await setUp(({ seq }) => ({ verdict: seq < 2 ? 'STEP_UP' : 'ALLOW' }))
    const held = await act(shop.agent, 'refund')
    expect(heron.bodies('/actions')).toEqual([])
    expect((await answer(held, 'approve', 'usr_7')).status).toBe('pending_approval')
    const ran = await answer(held, 'approve', 'usr_8')
    expect(ran.status).toBe('executed')
    const said = heron.bodies('/actions').map(({ signals }) => `${signals?.resolves_action} ${signals?.approver}`)
    expect(said).toEqual(['undefined undefined', 'a1 usr_7', 'a2 usr_8'])
    await verifiedLog(shop, [ran])
  })

  test('is answered when a caller claims its call, and skipped when the call is cancelled', async () => {
    const { shop, answer, hasFiled } = await setUp(stepsUp)
    const held = await act(shop.agent, 'get_order', { mode: 'caller' })
    expect((await answer(held, 'approve', 'usr_7')).status).toBe('approved')
    expect((await ok(shop.agent.post(`/v1/actions/${held.id}/claim`, { claim: 'c', args: {} }))).status).toBe(
      'authorized',
    )
    await ok(shop.agent.post(`/v1/actions/${(await act(shop.agent, 'get_order')).id}/cancel`))
    await hasFiled('a1 ESCALATED null', 'a3 ESCALATED null', 'a3 SKIPPED cancelled')
  })
})

describe.concurrent('what crosses', () => {
  test('is no address, and no token but an email’s or a phone’s', async () => {
    const contracts = { 'shop.*': { keep: ['note'], anchors: { to: 'email' }, resource: { cel: 'args.to' } } }
    const { shop, heron, server, hasFiled } = await setUp(undefined, { contracts })
    const [ines, iban] = ['ines@larch.example', 'DE89370400440532013000']
    const principal = { ref: ines, labels: { team: 'larch' } }
    await ok(
      shop.platform.post('/v1/sessions', { id: ines, principal, request: `Mail ${ines}, https://larch.example` }),
    )
    const args = { to: ines, note: `pay ${iban} at https://larch.example or +12025550143`, body: 'larch' }
    await act(shop.platform, 'get_order', {
      session: ines,
      args,
      signals: { human_authorized: true, approver: 'larch@hq' },
    })
    await hasFiled('a1 EXECUTED null')
    const [opened, asked] = [heron.bodies('/sessions')[0], heron.bodies('/actions')[0]]
    const token = asked.args_redacted.to
    expect([opened.principal, opened.original_request.anchors]).toEqual([{ type: 'human', ref: token }, [token]])
    expect(asked).toMatchObject({ resource_ref: token, signals: { human_authorized: true } })
    expect(asked.args_redacted.note).toMatch(/^pay \[iban\] at \[host\] or <phone:[0-9a-f]{16}>$/)
    expect(JSON.stringify(server.received)).not.toMatch(/larch|<host:|<iban:/)
  })

  test('names one address differently for each tenant', async () => {
    const tokenOf = async () => {
      const { shop, heron } = await setUp(undefined, { contracts: { 'shop.*': { anchors: { to: 'email' } } } })
      await act(shop.agent, 'get_order', { args: { to: 'omar@quay.test' } })
      return heron.bodies('/actions')[0].args_redacted.to
    }
    expect(new Set(await times(2, tokenOf)).size).toBe(2)
  })

  test('includes what the gateway stopped itself, afterwards, as NOT_ATTEMPTED', async () => {
    const { shop, heron, hasFiled } = await setUp(undefined, { contracts: { 'shop.*': { keep: ['id'] } } })
    const denied = Promise.withResolvers<void>()
    heron.intercept = () => denied.promise
    expect((await act(shop.agent, 'wipe', { args: { id: 'zq7kept' } })).status).toBe('denied')
    denied.resolve()
    await act(shop.agent, 'get_order', { not_attempted: { error_code: 'rate_limited' } })
    await hasFiled('a1 NOT_ATTEMPTED policy_deny', 'a2 NOT_ATTEMPTED rate_limited')
    expect(heron.bodies('/actions')[0]).toMatchObject({ tool: { name: 'shop.wipe' }, args_redacted: { id: 'zq7kept' } })
    const queued = JSON.stringify(tap.messages.filter(({ destination }) => destination === 'authority'))
    expect(queued).toContain('policy_deny')
    expect(queued).not.toMatch(/zq7kept|sha256:/)
  })
})

describe.concurrent('an authority in trouble', () => {
  test('gets the same bytes three times, two seconds each, and a refusal once', async () => {
    const { shop, heron, sent } = await setUp()
    const troubles: (() => unknown)[] = [() => sleep(4000, failing(400)), () => new Response('<html>')]
    heron.intercept = ({ path }) => path === '/v1/actions' && troubles.shift()?.()
    expect((await act(shop.agent, 'get_order')).status).toBe('executed')
    const attempts = sent('/actions').map(({ body, headers }) => body + headers['idempotency-key'])
    expect(attempts).toEqual(Array(3).fill(attempts[0]))
    troubles.push(() => failing(400))
    expect(refusal(await act(shop.agent, 'get_order'))).toBe('denied authority authority_rejected')
  })

  test('is left alone for as long as Retry-After says, without opening the breaker', async () => {
    const { shop, heron } = await setUp()
    const arrivals: number[] = []
    const answers = [failing(429, { 'retry-after': '1' }), undefined, failing(429, { 'retry-after': '600' })]
    heron.intercept = ({ path }) => path === '/v1/actions' && answers[arrivals.push(Date.now()) - 1]
    expect((await act(shop.agent, 'get_order')).status).toBe('executed')
    expect(arrivals[1]! - arrivals[0]!).toBeGreaterThanOrEqual(990)
    for (let call = 0; call < 7; call++) {
      expect(refusal(await act(shop.agent, 'get_order'))).toBe('denied authority authority_throttled')
    }
    const lagging = async () => (await ok(shop.admin.get('/v1/status'))).delivery[1]
    await vi.waitFor(
      async () => expect(await lagging()).toMatchObject({ destination: 'authority', chains_behind: 1 }),
      { timeout: 20_000, interval: 200 },
    )
    expect(arrivals).toHaveLength(3)
  })

  test('blocks calls, unasked once the breaker opens, and leaves other tenants alone', async () => {
    const { shop, heron, authority, sent } = await setUp()
    const other = await openShop({ authority })
    await ok(other.admin.put('/v1/secrets/heron-key', { value: 'hrn_other' }))
    heron.intercept = ({ headers }) => headers.authorization === 'Bearer hrn_test' && failing(503)
    for (let call = 0; call < 5; call++) {
      expect(refusal(await act(shop.agent, 'get_order'))).toBe('denied authority authority_unavailable')
    }
    const before = sent('/sessions').length
    const blocked = await times(5, () => act(shop.agent, 'get_order'))
    expect(blocked.map(refusal)).toEqual(Array(5).fill('denied authority authority_breaker_open'))
    expect(sent('/sessions').length - before).toBeLessThanOrEqual(1)
    expect(shop.upstream.received).toEqual([])
    expect((await act(other.agent, 'get_order')).status).toBe('executed')
    await verifiedLog(shop, blocked)
  })

  test('gets every statement once it is back, stamped when its tool ended, and delays no call meanwhile', async () => {
    const { shop, heron, sent, hasFiled } = await setUp()
    const stalled = Promise.withResolvers<Response>()
    heron.intercept = ({ path }) => path === '/v1/executions' && stalled.promise
    const actions = [await act(shop.agent, 'get_order')]
    await becomes(() => sent('/executions').length, 1)
    for (let call = 0; call < 7; call++) actions.push(await act(shop.agent, 'get_order'))
    heron.intercept = ({ path }) => path === '/v1/actions' && failing(503)
    const blocked = await act(shop.agent, 'get_order')
    heron.intercept = undefined
    stalled.resolve(failing(503))
    await hasFiled(
      ...actions.map((_, index) => `a${index + 1} EXECUTED null`),
      'a9 NOT_ATTEMPTED authority_unavailable',
    )
    const stamps = heron.bodies('/executions').map(({ executed_at }) => executed_at)
    expect(stamps).toEqual([...actions, blocked].map(({ ended_at }) => ended_at))
  })

  test('that has lost the session is told of it again, and one statement that it refuses holds up no other', async () => {
    const { shop, heron, sent, hasFiled } = await setUp()
    const troubles: Record<string, Response[]> = { '/v1/actions': [failing(404)], '/v1/executions': [failing(400)] }
    heron.intercept = ({ path }) => troubles[path]?.shift()
    expect((await act(shop.agent, 'get_order')).status).toBe('executed')
    await act(shop.agent, 'get_order')
    expect(sent('/sessions')).toHaveLength(2)
    await hasFiled('a2 EXECUTED null')
  })
})

test('a config is refused for an authority that may not be fetched, and warned of a key that is not set', async () => {
  const shop = await openShop()
  const authority = (heron: string) => ({ authority: { heron, api_key: { secret: 'heron-key' } } })
  const put = (heron: string) => shop.admin.put('/v1/config', { ...authority(heron), policy: ALLOW_ALL })
  expect(await errorOf(put(`${shop.upstream.url}?key=1`))).toBe('400 invalid_config authority.heron')
  expect(await errorOf(put(shop.upstream.url.replace('//', '//user:pass@')))).toBe('400 invalid_config authority.heron')
  expect((await ok(put(shop.upstream.url))).warnings).toMatchObject([{ path: 'authority.api_key' }])
  expect(refusal(await act(shop.agent, 'get_order', { mode: 'caller' }))).toBe('denied authority authority_key_missing')
})
