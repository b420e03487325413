import { describe, expect, it } from 'vitest'
import { generateSigningKey } from '../../../src/sdk/index.ts'
import { deedglass, digestOf, refusal } from '../../support/deedglass-client.ts'
import { client, ok } from '../../support/gateway.ts'
import { times, useShops } from '../../support/shop.ts'
import { CONFLICT, INVALID, id, REPLAYED, withDeedglass } from './support.ts'

const openShop = useShops()
const open = withDeedglass(openShop)

describe('the frame', () => {
  it('mints keys of the right shape, and says whom one stands for', async () => {
    const { dg, slug } = await open({ budgets: [{ id: 'pace', per: 'agent', calls: 60, window: 'minute' }] })
    expect(dg.key).toMatch(/^dg_(live|test)_[0-9A-Za-z]{8}_[0-9A-Za-z]{32}$/)
    const { body, headers } = await dg.get('/v1/whoami')
    const scopes = ['actions:execute', 'actions:read', 'deeds:read']
    expect(body).toEqual({
      object: 'whoami',
      org: { id: id('org'), name: slug, slug, stopped: false },
      agent: { id: id('agt'), name: 'bot', status: 'active', labels: {} },
      key: { id: dg.keyId, prefix: dg.key.slice(0, 16), mode: 'live', scopes, expires_at: null },
      budgets: { calls_per_minute: 60 },
    })
    expect(Object.fromEntries(headers)).toMatchObject({
      'deedglass-version': '2026-10-01',
      'deedglass-request-id': id('req'),
    })
    expect(headers.has('access-control-allow-origin')).toBe(false)
  })

  it("derives a signing key's kid", async () => {
    const { admin } = await open()
    const { kid, public_key } = await generateSigningKey()
    const key = { role: 'agent', name: 'a', signing_key: { public_key: `ed25519:${public_key}` } }
    expect((await ok(admin.post('/v1/keys', key))).signing_key).toEqual({ kid, public_key })
  })

  it('refuses credentials, scopes, routes and methods in its own envelope', async () => {
    const shop = await open()
    const { dg, admin } = shop
    const as = (key?: string) => client(`${shop.url}/deedglass`, key).get('/v1/whoami')
    const { body, headers } = await as()
    const request_id = headers.get('deedglass-request-id')
    const doc_url = `${shop.url}/deedglass/errors#authentication_required`
    expect(await ok(client(doc_url).get(''))).toHaveProperty('authentication_required')
    const told = { message: expect.any(String), param: null, request_id, doc_url }
    expect(body).toEqual({ error: { type: 'authentication_error', code: 'authentication_required', ...told } })
    const { token } = await ok(shop.agent.post('/v1/sessions', {}))
    for (const key of [`${dg.key}x`, token])
      expect(await refusal(as(key))).toBe('401 authentication_error invalid_api_key')
    const brief = await shop.as('agent', 'brief', { format: 'deedglass', expires_in: '1ms' })
    await expect.poll(() => refusal(as(brief.key))).toBe('401 authentication_error api_key_expired')
    const auditor = await deedglass(shop, { role: 'auditor' })
    expect(await refusal(auditor.act('shop.get_order'))).toBe('403 permission_error insufficient_scope')
    expect((await ok(auditor.get('/v1/whoami'))).agent).toBeNull()
    expect(await refusal(dg.get('/v1/nothing'))).toBe('404 invalid_request_error not_found')
    expect(await refusal(dg.put('/v1/actions', {}))).toBe('405 invalid_request_error method_not_allowed')
    await ok(admin.delete(`/v1/keys/${dg.keyId}`))
    expect(await refusal(as(dg.key))).toBe('401 authentication_error api_key_revoked')
  })

  it('refuses a bad submission, and neither records it nor uses up its key', async () => {
    const { dg, upstream } = await open()
    const keyed = { 'idempotency-key': 'k' }
    const withArgs = (args: string) => `{"tool":"shop.get_order","args":${args}}`
    const nested = (depth: number) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`
    const call = { tool: 'shop.get_order' }
    const cases: [string, unknown, object?][] = [
      ['400 invalid_request_error invalid_json', '{'],
      [`${INVALID} tool`, { tool: 'Shop.get' }],
      [`${INVALID} extra`, { ...call, extra: 1 }],
      [`${INVALID} wait`, { ...call, wait: 25.5 }],
      [`${INVALID} connector_type`, { ...call, connector_type: 'sdk' }],
      [`${INVALID} context.call_id`, { ...call, context: { call_id: 'a b' } }],
      [`${INVALID} args`, withArgs('[]')],
      [`${INVALID} args`, withArgs(nested(33))],
      [`${INVALID} args`, withArgs(`{"a":"${'x'.repeat(256 * 1024)}"}`)],
      [`${INVALID} args.n`, withArgs('{"n":9007199254740993}')],
      [`${INVALID} args.n`, withArgs('{"n":1,"n":2}')],
      ['413 invalid_request_error request_too_large', withArgs(`{"a":"${'x'.repeat(1024 * 1024)}"}`)],
      ['415 invalid_request_error unsupported_media_type Content-Type', call, { 'content-type': 'text/plain' }],
      [
        '400 invalid_request_error idempotency_key_invalid Idempotency-Key',
        call,
        { 'idempotency-key': 'k'.repeat(256) },
      ],
      ['422 invalid_request_error validation_failed Deedglass-Session', call, { 'deedglass-session': 'a b' }],
    ]
    for (const [expected, body, headers] of cases) {
      expect(await refusal(dg.post('/v1/actions', body, { ...keyed, ...headers }))).toBe(expected)
    }
    expect(upstream.received).toHaveLength(0)
    expect((await dg.post('/v1/actions', withArgs(nested(32)), keyed)).status).toBe(200)
  })
})

describe('gateway mode', () => {
  it('runs a call and shows it as the wire does', async () => {
    const shop = await open()
    const args = { id: 7 }
    const refs = { 'deedglass-on-behalf-of': 'ada@example.com', 'deedglass-session': 'conv/1' }
    const action = await ok(shop.dg.act('shop.get_order', args, refs))
    expect(action).toMatchObject({
      object: 'action',
      id: id('act'),
      agent: { id: id('agt'), name: 'bot' },
      mode: 'gateway',
      state: 'sealed',
      status: 'executed',
      on_behalf_of: 'ada@example.com',
      session: 'conv/1',
      decision: {
        outcome: 'allow',
        code: null,
        source: 'rule',
        rule_id: 'all',
        policy: id('pol'),
        policy_version: id('pv'),
      },
      approval: null,
      execution: { status: 'succeeded', error_code: null, error_message: null, result: args },
      witness: { object: 'witness', level: 'L0', verdict: 'VERIFIED', method: 'reported', reasons: [] },
      request_digest: digestOf({ tool: 'shop.get_order', args, mode: 'gateway', tool_digest: null }),
      result_digest: digestOf(args),
      deed: id('deed'),
      next_action: null,
    })
    const path = `/v1/actions/${action.id}?wait=25&expand[]=result`
    expect(await ok(shop.dg.get(path))).toMatchObject({ ...action, result: args, events: expect.any(Array) })
    const other = await deedglass(shop, { name: 'other' })
    expect(await refusal(other.get(path))).toBe('404 invalid_request_error not_found id')
    expect(await refusal(shop.dg.report(action.id, { result: 1 }))).toBe(CONFLICT)
  })

  it('answers 202 while the tool works, and a poll holds until it ends', async () => {
    const gate = Promise.withResolvers()
    const { dg } = await open({}, () => gate.promise)
    const { status, body } = await dg.act('shop.get_order', {}, {}, { wait: 0.05 })
    expect([status, body.status, body.deed]).toEqual([202, 'processing', null])
    const started = Date.now()
    expect(await ok(dg.get(`/v1/actions/${body.id}?wait=0.3`))).toMatchObject({ status: 'processing' })
    expect(Date.now() - started).toBeGreaterThanOrEqual(280)
    const poll = ok(dg.get(`/v1/actions/${body.id}?wait=25`))
    gate.resolve({ done: true })
    expect(await poll).toMatchObject({ status: 'executed', execution: { result: { done: true } } })
  })

  it('returns each refusal as an error that holds its sealed action', async () => {
    const budgets = [{ id: 'none-left', match: { tool: 'shop.list_orders' }, calls: 0, window: 'hour' }]
    const { dg, admin } = await open({ budgets })
    const refused = async (tool: string) => {
      const answer = await dg.act(tool)
      const { action, code, message } = answer.body.error
      expect(action).toMatchObject({ status: 'denied', deed: id('deed'), decision: { outcome: 'deny', code, message } })
      return `${await refusal(answer)} ${action.decision.source} ${Number(answer.headers.get('retry-after')) > 0}`
    }
    expect(await refused('shop.wipe')).toBe('403 policy_error policy_denied rule false')
    expect(await refused('shop.absent')).toBe('404 invalid_request_error tool_unknown builtin false')
    expect(await refused('shop.list_orders')).toBe('429 rate_limit_error budget_exceeded budget true')
    await ok(admin.put('/v1/stops/agents/bot', {}))
    expect(await refused('shop.get_order')).toBe('403 permission_error agent_stopped stop false')
    await ok(admin.put('/v1/stops/tenant', {}))
    expect(await refused('shop.get_order')).toBe('403 permission_error org_stopped stop false')
    expect(await refusal(dg.get('/v1/tools'))).toBe('403 permission_error org_stopped')
    expect(await ok(dg.get('/v1/whoami'))).toMatchObject({ org: { stopped: true }, agent: { status: 'stopped' } })
  })

  it('says that the policy is unavailable where a remote authority gives no answer', async () => {
    const authority = await openShop.serve(() => new Response(null, { status: 401 }))
    const { dg, admin, reconfigure } = await open()
    await ok(admin.put('/v1/secrets/remote', { value: 'key' }))
    await reconfigure({ authority: { heron: authority.url, api_key: { secret: 'remote' } } })
    expect(await refusal(dg.act('shop.get_order'))).toBe('403 policy_error policy_unavailable')
  })

  it('lists tools a page at a time, and hidden ones on request', async () => {
    const { dg } = await open()
    const first = await ok(dg.get('/v1/tools?limit=2'))
    const tool = {
      object: 'tool',
      name: 'shop.get_order',
      connector: 'shop',
      side_effect: 'read',
      visibility: 'visible',
    }
    expect(first).toMatchObject({ object: 'list', has_more: true, data: [tool, { name: 'shop.list_orders' }] })
    const last = await ok(dg.get(`/v1/tools?include_hidden=true&cursor=${first.next_cursor}`))
    const data = [{ name: 'shop.refund' }, { name: 'shop.wipe', visibility: 'hidden' }]
    expect(last).toMatchObject({ has_more: false, next_cursor: null, data })
    expect((await ok(dg.get('/v1/tools'))).data).toHaveLength(3)
    expect(await refusal(dg.get('/v1/tools?limit=101'))).toBe(`${INVALID} limit`)
  })
})

describe('an idempotency key', () => {
  it('runs once for its agent, and conflicts in any other session or for any other person', async () => {
    const shop = await open()
    const { dg, upstream } = shop
    const headers = { 'idempotency-key': 'k', 'deedglass-session': 'a' }
    const answers = await times(8, () => dg.act('shop.get_order', {}, headers))
    expect(new Set(answers.map(({ body }) => `${body.id} ${body.status}`)).size).toBe(1)
    expect(answers.filter((answer) => answer.headers.get(REPLAYED) === 'true')).toHaveLength(7)
    const conflict = '422 invalid_request_error idempotency_conflict Idempotency-Key'
    expect(await refusal(dg.act('shop.get_order', { id: 1 }, headers))).toBe(conflict)
    expect(await refusal(dg.act('shop.get_order', {}, { ...headers, 'deedglass-session': 'b' }))).toBe(conflict)
    expect(await refusal(dg.act('shop.get_order', {}, { ...headers, 'deedglass-on-behalf-of': 'u' }))).toBe(conflict)
    expect(upstream.received).toHaveLength(1)

    const raced = await times(6, (n) =>
      dg.act('shop.get_order', {}, { 'idempotency-key': 'r', 'deedglass-session': `s${n}` }),
    )
    expect(raced.map(({ status }) => status).sort()).toEqual([200, 422, 422, 422, 422, 422])
  })

  it('repeats a denial, and is freed by a call that the gate would not take', async () => {
    const { dg, agent } = await open()
    const [first, again] = [
      await dg.act('shop.wipe', {}, { 'idempotency-key': 'd' }),
      await dg.act('shop.wipe', {}, { 'idempotency-key': 'd' }),
    ]
    expect([again.status, again.headers.get(REPLAYED), again.body.error.action]).toEqual([
      403,
      'true',
      first.body.error.action,
    ])
    await ok(agent.post('/v1/sessions', { id: 'shut' }))
    await ok(agent.post('/v1/sessions/shut/close'))
    const inSession = (session: string) =>
      dg.act('shop.get_order', {}, { 'idempotency-key': 'k', 'deedglass-session': session })
    expect(await refusal(inSession('shut'))).toBe(`${CONFLICT} session`)
    expect((await inSession('open')).status).toBe(200)
  })

  it('lets agents and people share the name of a session, and nothing else', async () => {
    const shop = await open()
    const other = await deedglass(shop, { name: 'other' })
    const call = (dg: typeof other, person: string) =>
      ok(
        dg.act(
          'shop.get_order',
          {},
          { 'idempotency-key': person, 'deedglass-session': 's', 'deedglass-on-behalf-of': person },
        ),
      )
    const actions = [await call(shop.dg, 'ada'), await call(shop.dg, 'bob'), await call(other, 'ada')]
    expect(actions.map(({ session }) => session)).toEqual(['s', 's', 's'])
    expect(new Set(actions.map(({ egret }) => egret.session)).size).toBe(3)
    expect((await call(shop.dg, 'bob')).id).toBe(actions[1].id)
  })
})
