import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest'
import { hashCanonical } from '../../src/core/crypto/hash.ts'
import { Egret, generateSigningKey, type SessionOptions } from '../../src/sdk/index.ts'
import { type Gateway, ok, startGateway, type TestTenant } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { clientOf, POLICY, tap } from './support.ts'

let gateway: Gateway
let tenant: TestTenant
let egret: Egret
beforeAll(async () => {
  gateway = await startGateway()
  tenant = await gateway.tenant({ policy: POLICY })
  egret = clientOf(tenant, 'platform')
})
afterAll(() => gateway.close())

const open = (options: SessionOptions = {}, client = egret) =>
  client.session({ agent: 'bot', onError() {}, ...options })
const refund = { tool: 'refund', args: { amount: 100 }, id: 'call_1' }
const search = { tool: 'search', args: { q: 'a' }, id: 'call_0' }
const yes = { approved: true, approver: 'ines' }

/** Runs a tool that the policy allows, and gives what the caller got and what the gateway recorded. */
async function ran(tool: (args: any, context: any) => unknown, options?: SessionOptions) {
  const session = open(options)
  const decision = await session.decide(search)
  const got: any = await session.run(decision, tool).catch((error) => error)
  return { got, action: await egret.get(decision.action!.id) }
}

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

describe('a held call', () => {
  const hold = async (options?: SessionOptions) => {
    const session = open(options)
    return { session, id: session.id, actionId: (await session.decide(refund)).action!.id }
  }

  it('runs once when several clients resume it, whichever way they do', async () => {
    const { id, actionId } = await hold()
    const tool = vi.fn(async () => ({ refunded: true }))
    const elsewhere = () => open({ id }, clientOf(tenant, 'platform'))
    const resolve = async (session = elsewhere()) =>
      session.run(await session.resolveStepUp({ actionId, call: refund, ...yes }), tool)
    const repeat = () => elsewhere().wrapTool('refund', tool)(refund.args, { id: refund.id, approvalTimeoutMs: 20_000 })
    expect(await Promise.all([resolve(), repeat(), resolve(), repeat()])).toEqual(Array(4).fill({ refunded: true }))
    expect(await repeat()).toEqual({ refunded: true })
    expect(tool).toHaveBeenCalledOnce()
  })

  it('is found again without a call id, and is asked afresh once it has run', async () => {
    const onStepUp = vi.fn()
    const session = open({ onStepUp })
    const tool = vi.fn(() => 'done')
    const call = (from = session) =>
      from
        .wrapTool(
          'refund',
          tool,
        )(refund.args)
        .catch((error) => error)
    const held = await call()
    expect((await call()).action.id).toBe(held.action.id)
    expect(onStepUp).toHaveBeenCalledOnce()
    await egret.answer(held.action.id, yes)
    expect(await call(open({ id: session.id }))).toBe('done')
    expect((await call()).code).toBe('approval_pending')
    expect(tool).toHaveBeenCalledOnce()
  })

  it('stays apart from the same call under another id', async () => {
    const { session, actionId } = await hold()
    expect((await session.decide({ ...refund, id: 'call_2' })).action!.id).not.toBe(actionId)
  })

  it('takes no answer for other arguments, another tool or another session', async () => {
    const { session, actionId } = await hold()
    const resolve = (call: any, from = session) => from.resolveStepUp({ actionId, call, ...yes })
    expect(await resolve({ ...refund, args: { amount: 9_000_000 } })).toMatchObject({ code: 'arguments_changed' })
    expect(await resolve({ ...refund, tool: 'drop_table' })).toMatchObject({ code: 'call_mismatch' })
    expect(await resolve(refund, open())).toMatchObject({ code: 'call_mismatch' })
    expect((await egret.get(actionId)).approval!.votes).toEqual([])
  })

  it("is claimed with an agent's key after an approver has answered", async () => {
    const session = clientOf(tenant, 'agent').session()
    const actionId = (await session.decide(refund)).action!.id
    expect((await session.resolveStepUp({ actionId, call: refund })).kind).toBe('step_up')
    await clientOf(tenant, 'approver').answer(actionId, { approved: true, shownText: 'Refund 100?' })
    expect((await session.resolveStepUp({ actionId, call: refund })).kind).toBe('run')
  })

  it("never runs after a person's no: in a shadow window, after another's yes, or given as text", async () => {
    const shadowed = await gateway.tenant({ policy: POLICY })
    const session = open({}, clientOf(shadowed, 'platform'))
    const actionId = (await session.decide(refund)).action!.id
    await ok(shadowed.admin.post('/v1/shadow', { reason: 'Rehearsal', duration: '1h' }))
    const no = { call: refund, approved: false, approver: 'omar' }
    expect(await session.resolveStepUp({ actionId, ...no })).toMatchObject({ kind: 'blocked', code: 'declined' })
    expect(await session.decide({ tool: 'drop_table', args: {} })).toMatchObject({ kind: 'run', rehearsed: true })

    const late = await hold()
    await egret.answer(late.actionId, yes)
    expect(await late.session.resolveStepUp({ ...no, actionId: late.actionId })).toMatchObject({ code: 'cancelled' })
    const form = await hold()
    const answer = { ...no, actionId: form.actionId, approved: 'false' as any }
    expect(await form.session.resolveStepUp(answer)).toMatchObject({ code: 'declined' })
  })
})

describe('running', () => {
  it('runs the arguments that were judged, with their dates, whatever becomes of the original', async () => {
    const args = { q: { text: 'judged' }, at: new Date(0), ...JSON.parse('{"__proto__":{"x":1}}') }
    const running = open().wrapTool('search', (given: any) => [given.q.text, given.at.getTime(), given.x])(args)
    args.q.text = 'swapped'
    args.at.setTime(5)
    expect(await running).toEqual(['judged', 0, undefined])
  })

  it('uses a decision once', async () => {
    const session = open()
    const decision = await session.decide(search)
    await session.run(decision, () => 1)
    await expect(session.run(decision, () => 2)).rejects.toMatchObject({ code: 'already_ran' })
  })

  it("rethrows the tool's error, and records it without its secrets", async () => {
    const error = new Error(`401 for ${tenant.agent.key} at postgres://app:hunter2@db.test/x`)
    const { got, action } = await ran(() => Promise.reject(error))
    expect(got).toBe(error)
    expect(action).toMatchObject({
      status: 'failed',
      failure: { code: 'tool_error', message: '401 for [redacted] at postgres://app:[redacted]@db.test/x' },
    })
  })

  it('tells a failure from a call that may have taken effect', async () => {
    const mcpError = { isError: true, content: [] }
    expect(await ran(() => mcpError)).toMatchObject({ got: mcpError, action: { outcome: 'FAILED' } })
    expect((await ran(() => Promise.reject(new DOMException('slow', 'TimeoutError')))).action.status).toBe('unknown')
    const classified = await ran(() => Promise.reject(new Error('?')), { classifyError: () => 'ABANDONED' })
    expect(classified.action.status).toBe('unknown')
  })

  it('aborts at the deadline, and amends the record if the tool ends after all', async () => {
    const ending = Promise.withResolvers()
    let signal!: AbortSignal
    const tool = (_: unknown, context: any) => {
      signal = context.signal
      return ending.promise
    }
    const { got, action } = await ran(tool, { deadlineMs: 300 })
    expect([got.code, signal.aborted, action.status]).toEqual(['deadline_passed', true, 'unknown'])
    ending.resolve('late')
    await expect.poll(async () => (await egret.get(action.id)).amendments?.at(-1)?.outcome).toBe('EXECUTED')
  })

  it('starts no tool whose caller has already aborted', async () => {
    const session = open()
    const decision = await session.decide(search)
    const running = session.run(decision, () => expect.unreachable(), { signal: AbortSignal.abort() })
    await expect(running).rejects.toMatchObject({ code: 'aborted' })
    expect((await egret.get(decision.action!.id)).outcome).toBe('NOT_ATTEMPTED')
  })

  it('reports a large result by digest, and any result at all as executed', async () => {
    const large = { text: 'é'.repeat(150_000) }
    const { got, action } = await ran(() => large)
    expect(got).toBe(large)
    expect([action.result, action.result_hash]).toEqual([undefined, hashCanonical(large)])
    const cycle: any = {}
    cycle.self = cycle
    for (const odd of [cycle, 2 ** 60, { n: 1n }, '😀'.slice(0, 1), { '\ud83d': 1 }, () => 1, undefined, null]) {
      expect((await ran(() => odd)).action.status).toBe('executed')
    }
  })

  it('hands deliver a report as data, dated when the tool ended', async () => {
    const queue: string[] = []
    const { action } = await ran(() => 'private', {
      maxResultBytes: 0,
      deliver: (job) => queue.push(JSON.stringify(job)),
    })
    expect([action.status, queue[0]!.includes('private')]).toEqual(['running', false])
    const { actionId, report } = JSON.parse(queue[0]!)
    expect(Date.parse(report.executed_at)).toBeLessThanOrEqual(Date.now())
    await egret.report(actionId, report)
    const repeated = await egret.report(actionId, report)
    expect([repeated.status, repeated.amendments]).toEqual(['executed', undefined])
    await expect
      .poll(async () => (await tenant.admin.get('/v1/evidence?details=true')).body, { timeout: 30_000, interval: 300 })
      .toContain(`"executed_at":"${report.executed_at}"`)
  })

  it('returns the result and reports it directly when deliver throws', async () => {
    const deliver = () => Promise.reject(new Error('queue down'))
    expect(await ran(() => 'sent', { deliver })).toMatchObject({ got: 'sent', action: { outcome: 'EXECUTED' } })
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
    expect((await agent.act('shop.drop_table')).status).toBe('denied')

    const held = await agent.act('shop.refund')
    expect((await agent.wait(held.id, { timeoutMs: 20 })).status).toBe('pending_approval')
    expect((await agent.cancel(held.id)).status).toBe('cancelled')
    const waiting = agent.act('shop.refund', {}, { idempotencyKey: 'k', approvalTimeoutMs: 20_000 })
    const { id } = await agent.act('shop.refund', {}, { idempotencyKey: 'k' })
    await clientOf(shop, 'approver').answer(id, { approved: true })
    expect((await waiting).status).toBe('executed')
    expect(upstream.received.map(({ path }) => path)).toEqual(['/get_1', '/refund'])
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
