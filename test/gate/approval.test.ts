import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { verifiedLog } from '../support/evidence.ts'
import { type Client, client, ok, startGateway } from '../support/gateway.ts'
import { act, errorOf, times, useShops } from '../support/shop.ts'
import { shopConfig } from '../support/shop-config.ts'

const openShop = useShops()
const vote = (by: Client, { id }: any, decision = 'approve', more: object = {}) =>
  by.post(`/v1/actions/${id}/answer`, { decision, ...more })
const read = (by: Client, { id }: any, wait = 0) => ok(by.get(`/v1/actions/${id}?wait=${wait}`))

describe('a held call', () => {
  test('is listed at once with its real arguments, runs on approval, and wakes a long poll', async () => {
    const shop = await openShop()
    const held = await act(shop.agent, 'refund', { args: { to: 'omar@quay.test', amount: 5 } })
    expect(held).toMatchObject({
      status: 'pending_approval',
      verdict: 'STEP_UP',
      approval: { status: 'pending', quorum: 1 },
    })
    expect(held.approval.url).toBe(`${shop.url}/console/approvals/${held.id}`)
    expect(Date.parse(held.approval.expires_at) - Date.parse(held.created_at)).toBe(30 * 60_000)

    const { data } = await ok(shop.approver.get('/v1/approvals'))
    expect(data).toMatchObject([{ id: held.id, args: { to: 'omar@quay.test', amount: 5 }, reason: held.reason }])
    expect(data[0].anchors).toEqual([{ path: 'to', value: 'omar@quay.test', origin: 'unseen' }])
    expect(await read(shop.auditor, held)).not.toHaveProperty('args')

    const polled = read(shop.agent, held, 25)
    const answered = await ok(
      vote(shop.approver, held, 'approve', { shown_text: 'Refund 5?', args_hash: data[0].args_hash }),
    )
    expect(answered.status).toBe('executed')
    expect(answered).not.toHaveProperty('result')
    const done = await polled
    expect(done).toMatchObject({ status: 'executed', result: { amount: 5 }, approval: { status: 'approved' } })
    expect(done.approval.votes[0]).not.toHaveProperty('approver')
    expect((await ok(shop.approver.get('/v1/approvals'))).data).toEqual([])
    const { types, of } = await verifiedLog(shop, [done])
    expect(types(done)).toEqual(['decision', 'hold', 'answer', 'release', 'outcome'])
    expect(of(done)[2]).toMatchObject({ via: 'key', shown_text: true })
  })

  test('shows the origin of a recipient that only a contract names, through a tool bus and behind repeats', async () => {
    const shop = await openShop({
      unwrap: [{ tool: 'bus', name: 'tool', args: 'input' }],
      contracts: { 'shop.refund': { anchors: { wallet: 'phone' } } },
    })
    const input = { rows: Array(1200).fill({ to: 'omar@quay.test' }), wallet: '020 7946 0000' }
    for (const call of [
      { args: input },
      { tool: 'bus', args: { tool: 'shop.refund', input: JSON.stringify(input) } },
    ]) {
      const { anchors } = await read(shop.approver, await act(shop.agent, 'refund', { mode: 'caller', ...call }))
      expect(anchors.map(({ path, origin }: any) => `${path} ${origin}`)).toEqual([
        'rows[0].to unseen',
        'wallet unseen',
      ])
    }
  })

  test('is still listed and declined once a new `unwrap` rule cannot read it', async () => {
    const shop = await openShop()
    const held = await act(shop.agent, 'refund', { args: { name: 'Omar Haddad' } })
    await shop.reconfigure({ unwrap: [{ tool: 'shop.*', name: 'name' }] })
    expect((await ok(shop.approver.get('/v1/approvals'))).data).toMatchObject([{ id: held.id }])
    expect((await ok(vote(shop.approver, held, 'decline'))).status).toBe('denied')
  })

  test('is really held by a long poll', async () => {
    const shop = await openShop()
    const started = Date.now()
    expect((await act(shop.agent, 'refund', { wait: 0.3 })).status).toBe('pending_approval')
    expect(Date.now() - started).toBeGreaterThanOrEqual(290)
  })

  test('needs its quorum of distinct, named people, and one no ends it', async () => {
    const shop = await openShop({ approval: { quorum: 2, approvers: ['ana', 'ben', 'cy'] } })
    const [ana, anaAgain, ben] = await Promise.all(['ana', 'Ana', 'ben'].map((name) => shop.as('approver', name)))
    const held = await act(shop.agent, 'refund')
    expect(await errorOf(vote(shop.approver, held))).toBe('403 not_an_approver')
    expect(await read(shop.approver, held)).not.toHaveProperty('args')
    expect((await ok(shop.approver.get('/v1/approvals'))).data).toEqual([])
    expect((await ok(vote(ana!, held))).status).toBe('pending_approval')
    expect(await errorOf(vote(anaAgain!, held))).toBe('409 already_answered')
    expect(await errorOf(vote(shop.platform, held, 'approve', { approver: ' ANA' }))).toBe('409 already_answered')
    expect((await ok(vote(shop.platform, held, 'approve', { approver: 'cy' }))).status).toBe('executed')
    expect(await errorOf(vote(ben!, held))).toBe('409 not_pending')

    const second = await act(shop.agent, 'refund')
    await ok(vote(ana!, second))
    await ok(vote(ben!, second, 'decline', { reason: 'Wrong order' }))
    const declined = await read(shop.agent, second)
    expect(declined).toMatchObject({ status: 'denied', refusal: { by: 'person' }, approval: { status: 'declined' } })
    expect(declined.approval.votes[1].reason).toBe('Wrong order')
    expect(shop.upstream.received).toHaveLength(1)
    await verifiedLog(shop, [declined])
  })

  test('is not answered by its agent, for someone else, or for other arguments', async () => {
    const shop = await openShop()
    const held = await act(shop.agent, 'refund')
    expect((await vote(shop.agent, held, 'approve', { approver: 'ana' })).status).toBe(403)
    expect(await errorOf(vote(shop.approver, held, 'approve', { approver: 'ana' }))).toBe('403 platform_only approver')
    expect(await errorOf(vote(shop.platform, held))).toBe('400 approver_required approver')
    const args_hash = `sha256:${'0'.repeat(64)}`
    expect(await errorOf(vote(shop.approver, held, 'approve', { args_hash }))).toBe('422 arguments_changed args_hash')
    expect(shop.upstream.received).toEqual([])
  })

  test('is not approved by its own principal, unless the rule says so', async () => {
    const shop = await openShop()
    const own = { principal: 'Approver-1' }
    expect(await errorOf(vote(shop.approver, await act(shop.agent, 'refund', own)))).toBe('403 own_call')
    await shop.reconfigure({ approval: { allow_principal: true } })
    expect((await ok(vote(shop.approver, await act(shop.agent, 'refund', own)))).status).toBe('executed')
  })

  test('is not lifted by a caller’s word that a person had answered', async () => {
    const shop = await openShop()
    const held = await act(shop.platform, 'refund', { signals: { human_authorized: true, approver: 'ana' } })
    const ran = await act(shop.platform, 'get_order', { signals: { human_decision: 'DECLINE' } })
    expect([held.status, ran.status]).toEqual(['pending_approval', 'executed'])
    const { of } = await verifiedLog(shop, [held, ran])
    expect([held, ran].map((action) => of(action)[0].prior_answer.decision)).toEqual(['approve', 'decline'])
  })

  test('expires by itself, with nobody asking after it', async () => {
    const shop = await openShop({ approval: { expires: '200ms' } })
    const held = await act(shop.agent, 'refund')
    const listed = async () => (await ok(shop.admin.get('/v1/actions'))).data[0]?.status
    await expect.poll(listed, { timeout: 20_000 }).toBe('expired')
    expect(await errorOf(vote(shop.approver, held))).toBe('409 not_pending')
  })
})

describe('between the hold and the last yes', () => {
  const refusalAfter = async (change: (shop: Awaited<ReturnType<typeof openShop>>) => Promise<unknown>) => {
    const shop = await openShop()
    const held = await act(shop.agent, 'refund', { args: { amount: 900 } })
    await change(shop)
    const answered = await ok(vote(shop.approver, held))
    expect(answered).toMatchObject({ status: 'denied', verdict: 'DENY' })
    expect(shop.upstream.received).toEqual([])
    await verifiedLog(shop, [answered])
    return answered.refusal
  }

  test.each(['tenant', 'agents/bot', 'tools/shop.refund'])('a stop of %s holds', async (stop) => {
    expect(await refusalAfter((shop) => ok(shop.admin.put(`/v1/stops/${stop}`)))).toMatchObject({ by: 'stop' })
  })

  test('a new deny rule holds', async () => {
    const rules = [{ id: 'cap', when: 'args.amount > 500', verdict: 'deny' }]
    expect(await refusalAfter((shop) => shop.reconfigure({ rules }))).toMatchObject({ by: 'policy', rule: 'cap' })
  })

  test('a changed definition voids the approval', async () => {
    const refusal = await refusalAfter(({ reconfigure, upstream }) =>
      reconfigure({
        upstreams: { shop: { http: upstream.url, tools: { refund: { method: 'POST', path: '/other' } } } },
      }),
    )
    expect(refusal.code).toBe('definition_changed')
  })
})

describe('races have one winner', () => {
  test('two approvers', async () => {
    const shop = await openShop()
    const second = await shop.as('approver', 'second')
    await times(10, async () => {
      const held = await act(shop.agent, 'refund')
      const answers = await Promise.all([vote(shop.approver, held), vote(second, held)])
      expect(answers.map(({ status }) => status).sort()).toEqual([200, 409])
    })
    expect(shop.upstream.received).toHaveLength(10)
  })

  test('an approval and a cancel', async () => {
    const shop = await openShop()
    const endings = await times(10, async (index) => {
      const held = await act(shop.agent, 'refund')
      const racers = [() => vote(shop.approver, held), () => shop.agent.post(`/v1/actions/${held.id}/cancel`)]
      const answers = await Promise.all((index % 2 ? racers : racers.toReversed()).map((race) => race()))
      expect(answers.map(({ status }) => status).sort()).toEqual([200, 409])
      return read(shop.agent, held, 10)
    })
    expect(endings.filter(({ status }) => status === 'executed')).toHaveLength(shop.upstream.received.length)
    await verifiedLog(shop, endings)
  })

  test('an approval and the expiry', async () => {
    const shop = await openShop({ approval: { expires: '300ms' } })
    const endings = await times(12, async (index) => {
      const held = await act(shop.agent, 'refund', { wait: 0.05 * index })
      const { status } = await vote(shop.approver, held)
      const ending = await read(shop.agent, held, 10)
      expect(status === 200 ? ['executed', 'expired'] : ['expired']).toContain(ending.status)
      return ending
    })
    expect(endings.filter(({ status }) => status === 'executed')).toHaveLength(shop.upstream.received.length)
    await verifiedLog(shop, endings)
  })
})

test('a call held across an eviction and a restart runs exactly once on approval', async () => {
  const stateDir = await mkdtemp(join(tmpdir(), 'egret-'))
  const upstream = await openShop.serve()
  let gateway = await startGateway({ stateDir })
  onTestFinished(() => gateway.close().then(() => rm(stateDir, { recursive: true })))
  const before = await gateway.tenant(shopConfig(upstream.url))
  const call = { args: { amount: 5 } }
  const held = await act(before.agent, 'refund', call, 'k')
  const name = `${held.receipt.tenant}/${held.receipt.locator}`
  await gateway.miniflare.unsafeEvictDurableObject('egret', 'SessionObject', { name })
  expect((await act(before.agent, 'refund', call, 'k')).id).toBe(held.id)

  await gateway.close()
  gateway = await startGateway({ stateDir })
  const url = `${gateway.url}/t/${before.slug}`
  const [agent, approver, auditor] = [before.agent, before.approver, before.auditor].map(({ key }) => client(url, key))
  expect((await ok(approver!.get('/v1/approvals'))).data[0].args).toEqual(call.args)
  await ok(vote(approver!, held))
  const done = await act(agent!, 'refund', call, 'k')
  expect(done).toMatchObject({ id: held.id, status: 'executed', result: call.args })
  expect(upstream.received).toHaveLength(1)
  await verifiedLog({ auditor: auditor! }, [held, done])
})
