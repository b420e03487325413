// Getting a call decided.
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest'
import { hashCanonical } from '../../src/core/crypto/hash.ts'
import { Egret, generateSigningKey, type SessionOptions } from '../../src/sdk/index.ts'
import { type Gateway, startGateway, type TestTenant } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { clientOf, POLICY, quietSession, refund, search, tap } from './support.ts'

let gateway: Gateway
let tenant: TestTenant
let egret: Egret
beforeAll(async () => {
  gateway = await startGateway()
  tenant = await gateway.tenant({ policy: POLICY })
  egret = clientOf(tenant, 'platform')
})
afterAll(() => gateway.close())

const open = (options?: SessionOptions, client = egret) => quietSession(client, options)

describe('deciding', () => {
  it('gives each verdict its kind, and a reason that a model can act on', async () => {
    const session = open()
    const decide = (tool: string, args = {}) => session.decide({ tool, args })
    expect(await decide('search')).toMatchObject({ kind: 'run', rehearsed: false })
    expect(await decide('refund')).toMatchObject({ kind: 'step_up', code: 'approval_pending' })
    expect(await decide('publish')).toMatchObject({ kind: 'defer', reason: expect.stringContaining('review') })
    expect(await decide('export', { limit: 99 })).toMatchObject({
      kind: 'modify',
      reason: expect.stringContaining('{"limit":10}'),
    })
    expect(await decide('drop_table')).toMatchObject({
      kind: 'blocked',
      code: 'policy_deny',
      reason: 'The call did not run. Tables are never dropped.',
    })
  })

  it('decides a reused call id afresh for another tool or other arguments', async () => {
    const session = open()
    const first = await session.decide(search)
    expect(await session.decide({ ...search, tool: 'drop_table' })).toMatchObject({ code: 'policy_deny' })
    const other = await session.decide({ ...search, args: { q: 'b' } })
    expect(other.kind).toBe('run')
    expect(other.action!.id).not.toBe(first.action!.id)
    expect(await session.decide(search)).toMatchObject({ kind: 'blocked', code: 'already_running' })
    expect(first.action!.call_id).toBe('call_0')
  })

  it('takes any text as a session id or a call id', async () => {
    const session = open({ id: 'чат/1 ?', request: 'hello' })
    expect((await session.decide({ ...search, id: `вызов\n${'😀'.repeat(300)}` })).kind).toBe('run')
    await session.close()
    expect(await session.decide(search)).toMatchObject({ kind: 'blocked', code: 'session_closed' })
  })

  it('blocks while the session cannot open, even if onError throws, and opens once it can', async () => {
    let isDown = true
    const { fetch } = tap(async (send) => (isDown ? new Response('', { status: 503 }) : send()))
    const onError = vi.fn(() => {
      throw new Error('logger down')
    })
    const session = open({ request: 'hello', onError }, clientOf(tenant, 'platform', { fetch, maxRetries: 0 }))
    expect(await session.decide(search)).toMatchObject({ kind: 'blocked', error: { status: 503 } })
    expect(onError).toHaveBeenCalledOnce()
    isDown = false
    expect((await session.decide(search)).kind).toBe('run')
  })

  it('recovers a call whose authorisation was lost on the way back', async () => {
    let losses = 1
    const { fetch } = tap(async (send) => {
      const response = await send()
      if (losses-- > 0) throw new TypeError('reset')
      return response
    })
    const session = open({}, clientOf(tenant, 'platform', { fetch, maxRetries: 0 }))
    expect(await session.decide(search)).toMatchObject({ code: 'connection_failed' })
    const again = await Promise.all([session.decide(search), session.decide(search)])
    expect(again.map(({ kind }) => kind).sort()).toEqual(['blocked', 'run'])
  })

  it('refuses arguments that JSON would change, and names the place', async () => {
    const cycle: any = {}
    cycle.self = cycle
    for (const value of [new Map([['to', 'x']]), Number.NaN, 1n, () => 1, '\ud83d', cycle, new URL('https://a.test')]) {
      const decision: any = await open().decide({ tool: 'search', args: { items: [value] } })
      expect(decision).toMatchObject({ kind: 'blocked', code: 'invalid_arguments' })
      expect(decision.error.param).toMatch(/^args\.items\[0\]/)
    }
    expect((await open().decide(undefined as any)).kind).toBe('blocked')
  })

  it('sends the digests of a grant and of instructions, and no more of a principal than its ref', async () => {
    const { sent, fetch } = tap()
    let system = 'Be careful.'
    const principal = { ref: 'usr_52', type: 'human' as const, email: 'ines@larch.example' }
    const options = { principal, grant: { document: { ticket: 'private' } }, instructions: () => ({ system }) }
    const session = open(options, clientOf(tenant, 'platform', { fetch }))
    expect((await session.decide(search)).kind).toBe('run')
    system = 'Be careless.'
    await session.decide(refund)
    expect(JSON.stringify(sent)).not.toMatch(/ines@|private|Be care/)
    expect(sent[0]!.body.grant).toEqual({ hash: hashCanonical({ ticket: 'private' }) })
    expect(sent[1]!.body.signals.instructions_hash).not.toBe(sent[2]!.body.signals.instructions_hash)
  })

  it("trusts the addresses of the user's later turns", async () => {
    const session = open({ request: 'Hello' })
    await session.addRequest('Write to omar@quay.test')
    const { action } = await session.decide({ tool: 'send_email', args: { to: 'omar@quay.test' } })
    expect(action!.origin).toBe('request')
  })

  it('judges what resolveCall names, and runs the call that was made', async () => {
    const session = open({ resolveCall: ({ args }: any) => ({ tool: args.target, args: args.input }) })
    const { bus } = session.wrap({ bus: (args: { target: string; input: object }) => args })
    expect(await bus({ target: 'search', input: {} })).toEqual({ target: 'search', input: {} })
    await expect(bus({ target: 'drop_table', input: {} })).rejects.toMatchObject({ code: 'policy_deny' })
  })

  it('records a call that was never attempted, and leaves it free to be made', async () => {
    const session = open()
    const action = await session.reportUnattempted(search, { errorCode: 'rate_limited' })
    expect(action).toMatchObject({ status: 'skipped', outcome: 'NOT_ATTEMPTED', verdict: 'ALLOW' })
    expect((await session.decide(search)).kind).toBe('run')
  })

  it('works in a sandbox that holds only the session token', async () => {
    const outer = open()
    const inner = new Egret({ baseUrl: tenant.url, apiKey: await outer.token() }).session()
    expect((await inner.decide(search)).action!.session).toBe(outer.id)
    await inner.close()
    expect(await outer.decide(refund)).toMatchObject({ code: 'session_closed' })
  })

  it('runs only what the pinned keys signed', async () => {
    const receiptKeys = await egret.keys()
    expect((await open({}, clientOf(tenant, 'platform', { receiptKeys })).decide(search)).kind).toBe('run')
    const foreign = (await open().decide(search)).action!.receipt
    for (const change of [{ signature: 'not-a-signature' }, foreign]) {
      const { fetch } = tap(async (send) => {
        const action: any = await (await send()).json()
        return Response.json({ ...action, receipt: { ...action.receipt, ...change } })
      })
      const decision = await open({}, clientOf(tenant, 'platform', { receiptKeys, fetch })).decide(search)
      expect(decision).toMatchObject({ kind: 'blocked', code: 'invalid_receipt' })
    }
  })
})

describe('the intent fork', () => {
  const calls = [
    { tool: 'zorble', args: {}, id: 'a' },
    { tool: 'zorble', args: {}, id: 'b', signals: { op: 'read' as const } },
  ]
  const row = { operation: 'write', data_class: 'personal', destination: 'unknown', reversibility: 'unknown' }
  const turn = async (ask: any) => {
    const decisions = await open({ intent: { model: 'm', slice: 'last_turn', ask, timeoutMs: 50 } }).decideTurn(calls)
    return decisions.map(({ action }) => action!.classification.operation)
  }

  it('asks once a turn, and fills only what the caller has not stated', async () => {
    const ask = vi.fn(() => JSON.stringify({ calls: ['a', 'b'].map((ref) => ({ ref, ...row })) }))
    expect(await turn(ask)).toEqual([
      { value: 'write', source: 'inferred' },
      { value: 'read', source: 'declared' },
    ])
    expect(ask).toHaveBeenCalledOnce()
  })

  it.each([
    ['never answers', () => new Promise(() => {})],
    ['throws', () => Promise.reject(new Error('overloaded'))],
    ['rambles', () => 'Sure!'],
  ])('decides without claims when the model %s', async (_, ask) => {
    expect((await turn(ask)).map(({ value }) => value)).toEqual(['unknown', 'read'])
  })
})

describe('the client', () => {
  it('lists, calls, waits for and cancels tools behind the gateway', async () => {
    const upstream = await recordingServer()
    const names = ['refund', 'drop_table', ...Array.from({ length: 1001 }, (_, at) => `get_${at}`)]
    const tools = Object.fromEntries(names.map((name) => [name, { method: 'POST', path: `/${name}` }]))
    const shop = await gateway.tenant({ policy: POLICY, upstreams: { shop: { http: upstream.url, tools } } })
    const agent = clientOf(shop, 'agent')
    expect(await agent.whoami()).toMatchObject({ role: 'agent', name: 'bot' })
    expect((await agent.tools({ include: ['*_999', '*.ref*'] })).map(({ name }) => name)).toEqual([
      'shop.get_999',
      'shop.refund',
    ])
    const action = await agent.act('shop.get_1', { a: 1 }, { id: 'c' })
    expect(action).toMatchObject({ status: 'executed', result: { a: 1 } })
    expect((await agent.act('shop.get_1', { a: 1 }, { id: 'c' })).id).toBe(action.id)
    expect(await agent.checkReceipt(action)).toBe(true)
    expect(await agent.checkReceipt(action, await egret.keys())).toBe(false)
    const args = { a: 'as given' }
    const acting = agent.session().act('shop.get_2', args)
    args.a = 'swapped'
    expect((await acting).result).toEqual({ a: 'as given' })
    expect((await agent.act('shop.drop_table')).status).toBe('denied')

    const held = await agent.act('shop.refund')
    expect((await agent.wait(held.id, { timeoutMs: 20 })).status).toBe('pending_approval')
    expect((await agent.cancel(held.id)).status).toBe('cancelled')
    const waiting = agent.act('shop.refund', {}, { idempotencyKey: 'k', approvalTimeoutMs: 20_000 })
    const { id } = await agent.act('shop.refund', {}, { idempotencyKey: 'k' })
    await clientOf(shop, 'approver').answer(id, { approved: true })
    expect((await waiting).status).toBe('executed')
    expect(upstream.received.map(({ path }) => path)).toEqual(['/get_1', '/get_2', '/refund'])
    await expect(agent.get('act_none')).rejects.toMatchObject({ status: 404, requestId: expect.any(String) })
    await upstream.close()
  })

  it('signs the intents that a tenant requires', async () => {
    const strict = await gateway.tenant({ policy: POLICY, intents: { required: ['*'] } })
    const signingKey = await generateSigningKey()
    const signing_key = { kid: signingKey.kid, public_key: signingKey.public_key }
    for (const role of ['agent', 'platform']) {
      const options = { baseUrl: strict.url, apiKey: (await strict.as(role, 'bot', { signing_key })).key }
      const session = open({ principal: 'usr_1' }, new Egret({ ...options, signingKey }))
      expect((await session.decide({ tool: 'search', args: { at: new Date() } })).kind).toBe('run')
      expect((await session.decide(refund)).kind).toBe('step_up')
      expect((await session.decide(refund)).kind).toBe('step_up')
      expect(await open({}, new Egret(options)).decide(search)).toMatchObject({ code: 'intent_required' })
    }
  })
})
