import { afterAll, describe, expect, it, onTestFinished } from 'vitest'
import { ok, startGateway } from '../support/gateway.ts'
import { vendorOf } from '../support/heron.ts'
import { tool } from '../support/mcp.ts'
import { mailScene, STRANGER, signedIn } from './support.ts'

const gateway = await startGateway()
afterAll(() => gateway.close())

async function scene(config?: object) {
  const made = await mailScene(gateway, config)
  onTestFinished(() => made.mail.close())
  const { tenant } = made
  return {
    ...made,
    approver: await signedIn(tenant, tenant.approver.key),
    admin: await signedIn(tenant, tenant.admin.key),
  }
}

const eventually = (read: () => Promise<{ text: string }>) =>
  expect.poll(async () => (await read()).text, { timeout: 20_000 })

describe('approvals', () => {
  const policy = { rules: [{ id: 'refunds', match: { tool: 'pay.refund' }, verdict: 'step_up' }] }

  it('shows, adds up and sorts amounts for a tenant that states no unit', async () => {
    const { call, approver } = await scene({ policy })
    for (const amount of ['20.00', 5000, '990000.00'])
      await call('pay.refund', { amount, currency: 'EUR' }, { mode: 'caller' })
    await eventually(() => approver.get('/approvals?sort=amount')).toMatch(
      /990,020\.00 EUR and 1 amount of unknown unit in all.*990,000\.00 EUR.*amount 5000.*20\.00 EUR/,
    )
  })

  it('remembers an approval for its own amount only, as the form says, where the tenant states no unit', async () => {
    const { call, approver } = await scene({ policy })
    const refund = (amount: unknown, note = '') =>
      call('pay.refund', { email: STRANGER, amount, currency: 'EUR', note }, { mode: 'caller', session: 'one' })
    const path = `/approvals/${(await refund('20.00')).id}`
    expect((await approver.get(path)).text).toContain('the same targets and amount')
    await approver.submit(path, 'answer', { decision: 'approve', remember: 'session' })
    expect((await refund('20.00', 'again')).status).toBe('authorized')
    for (const other of ['990000.00', 20, 2000, 'all of it'])
      expect((await refund(other)).status).toBe('pending_approval')
  })

  it('lists a held call with the origin of its recipient, until it is declined', async () => {
    const { hold, approver, tenant, sent } = await scene()
    expect((await approver.get('/approvals')).text).toContain('Nothing is waiting')
    const { id } = await hold()
    await eventually(() => approver.get('/approvals')).toContain(
      `${STRANGER}First seen in the text returned by mail.read`,
    )
    const form = await approver.formOn(`/approvals/${id}`, 'answer')
    await approver.post(`/approvals/${id}`, { ...form, decision: 'decline', reason: 'Not our supplier' })
    const { status, approval } = await ok(tenant.agent.get(`/v1/actions/${id}`))
    expect([status, approval.votes[0].reason]).toEqual(['denied', 'Not our supplier'])
    const late = await approver.post(`/approvals/${id}`, { ...form, decision: 'approve' })
    expect([late.status, late.text]).toEqual([409, expect.stringContaining('Declined. The call did not run.')])
    expect(sent()).toEqual([])
  })

  it('counts a vote only for the arguments and the text that its page showed', async () => {
    const { hold, approver, tenant } = await scene()
    const [{ id }, other] = [await hold({ body: 'one' }), await hold({ body: 'two' })]
    const path = `/approvals/${id}`
    const { args_hash, shown } = await approver.formOn(`/approvals/${other.id}`, 'answer')
    const vote = (fields: object) => approver.submit(path, 'answer', { decision: 'approve', reason: 'Fine', ...fields })
    expect((await vote({ args_hash })).status).toBe(422)
    expect((await vote({ args_hash: '' })).status).toBe(400)
    const stale = await vote({ shown })
    expect([stale.status, stale.html]).toEqual([409, expect.stringContaining('>Fine</textarea>')])
    expect((await ok(tenant.admin.get(`/v1/actions/${id}`))).approval.votes).toEqual([])
  })

  it('waits for a quorum, and shows the arguments only to those whom the rule names', async () => {
    const approval = { quorum: 2, approvers: ['approver-1', 'lee'] }
    const rules = [{ id: 'pair', match: { tool: ['mail.send'] }, verdict: 'step_up', approval }]
    const { hold, approver, tenant, sent } = await scene({ policy: { rules } })
    const path = `/approvals/${(await hold({ body: 'confidential' })).id}`
    const [lee, outsider] = await Promise.all(
      ['lee', 'sam'].map(async (name) => signedIn(tenant, (await tenant.as('approver', name)).key)),
    )
    expect((await outsider!.get(path)).html).not.toMatch(/confidential|value="approve"/)
    await approver.submit(path, 'answer', { decision: 'approve' })
    expect([(await approver.get(path)).text, sent().length]).toEqual([expect.stringContaining('1 of 2'), 0])
    await lee!.submit(path, 'answer', { decision: 'approve' })
    expect(sent()).toHaveLength(1)
  })

  it.each([
    ['EUR', '1,250.00 EUR'],
    ['JPY', '125,000 JPY'],
  ])('writes an amount of %s as money', async (currency, shown) => {
    const { call, approver } = await scene({ perimeter: { amounts: 'minor' }, policy: { extends: 'strict' } })
    const { id } = await call('pay.refund', { amount: 125_000, currency }, { mode: 'caller' })
    expect((await approver.get(`/approvals/${id}`)).text).toContain(`took its amount to be ${shown}.`)
  })

  it.each([
    ['long text', { body: `${'word '.repeat(200_000)}the-end` }],
    ['unseen characters', { body: `${'a\u00ad'.repeat(30_000)}the-end` }],
    ['many members', Object.fromEntries(Array.from({ length: 2000 }, (_, i) => [`k${i}`, i === 1999 ? 'the-end' : i]))],
    ['a deep list', { rows: JSON.parse(`${'['.repeat(60)}${'0,'.repeat(70_000)}"the-end"${']'.repeat(60)}`) }],
  ])('shows very large arguments to their end, and takes a vote on them: %s', async (_, args) => {
    const { hold, approver, sent } = await scene()
    const path = `/approvals/${(await hold(args)).id}`
    const { html } = await approver.get(path)
    expect(
      ['These arguments are long', 'the-end', 'The arguments end here'].filter((words) => !html.includes(words)),
    ).toEqual([])
    expect(html.length).toBeLessThan(8 * 1024 * 1024)
    await approver.submit(path, 'answer', { decision: 'approve' })
    expect(sent()).toHaveLength(1)
  })

  it('says so where the caller sent only reduced arguments', async () => {
    const { tenant, approver } = await scene({ policy: { extends: 'strict' } })
    const { decision } = await (await (await vendorOf(tenant)).open()).decide('files.delete')
    const { text } = await approver.get(decision.approval_url.split('/console')[1])
    expect(text).toContain('The caller sent only this reduced form')
    expect(text).not.toMatch(/Exactly what|no arguments/)
  })

  it('keeps the least trusted recipient in sight behind hundreds of others', async () => {
    const { hold, approver } = await scene()
    const { id } = await hold({ to: [...Array.from({ length: 300 }, (_, i) => `p${i}@acme.example`), STRANGER] })
    const { text } = await approver.get(`/approvals/${id}`)
    expect(text).toContain('First seen in the text returned by mail.read')
    expect(text).toContain('Only 200 are traced here')
  })
})

describe('activity', () => {
  it('charts and filters calls, and leads from a session to a receipt', async () => {
    const { hold, admin, approver, tenant } = await scene()
    const { id, receipt } = await hold(undefined, 'ticket-7')
    await approver.submit(`/approvals/${id}`, 'answer', { decision: 'decline', reason: 'Unknown payee' })
    await eventually(() => admin.get('/activity')).toMatch(/Calls2Allow1Step up1.*From .*1 step up/)
    const filtered = (await admin.get('/activity?verdict=STEP_UP&session=ticket-7&agent=')).text
    expect([filtered.includes('mail.send'), filtered.includes('mail.read')]).toEqual([true, false])
    expect((await admin.get('/activity?agent=nobody')).text).toContain('No call fits these filters')
    expect((await admin.get('/activity?period=1y')).text).toContain('period must be one of')

    const session = () => admin.get(`/activity/sessions/${receipt.locator}`)
    expect((await session()).text).toMatch(
      /ticket-7.*opened.*mail\.read.*mail\.send.*Held.*approver-1 declined.*Unknown payee/,
    )
    await ok(tenant.admin.put('/v1/config', { policy: { extends: 'none' } }))
    expect((await admin.get(`/activity/actions/${id}`)).text).toMatch(/target_origin.*prose.*OperationSend/)
    const now = await ok(tenant.admin.get(`/v1/actions/${id}`))
    expect(JSON.parse((await admin.get(`/activity/actions/${id}/receipt`)).html)).toEqual(now.receipt)

    await ok(tenant.admin.post('/v1/erasures', { session: 'ticket-7' }))
    expect((await session()).text).toMatch(/Someone declined.*Erased/)
    expect((await session()).text).not.toMatch(/ticket-7|Unknown payee/)
  })

  it('pages through a long session without losing a record', async () => {
    const { call, admin } = await scene()
    const calls = await Promise.all(Array.from({ length: 70 }, () => call('mail.read', {}, { session: 'long' })))
    const path = `/activity/sessions/${calls[0].receipt.locator}`
    const pages = [await admin.get(path), await admin.get(`${path}?from=200`)]
    const positions = pages.flatMap(({ html }) => Array.from(html.matchAll(/id="record-(\d+)"/g), (m) => Number(m[1])))
    expect(positions).toEqual(Array.from({ length: 211 }, (_, i) => i))
    expect(pages.map(({ text }) => text.includes('Later'))).toEqual([true, false])
  })
})

it("shows the verifier's findings under evidence", async () => {
  const { call, admin, tenant } = await scene({ policy: { extends: 'none' } })
  const { id } = await call('files.delete', {}, { mode: 'caller' })
  await ok(tenant.agent.post(`/v1/actions/${id}/result`, { outcome: 'EXECUTED' }))
  await eventually(() => admin.get('/evidence')).toMatch(
    new RegExp(`Sound.*ran a call which was not allowed1 call${id}`),
  )
})

describe('controls', () => {
  it('places and lifts stops', async () => {
    const { call, admin } = await scene()
    for (const stop of [{ scope: 'agent', name: 'bot' }, { scope: 'tool', name: 'mail.read' }, { scope: 'tenant' }]) {
      await admin.submit('/controls', 'stop', stop as any)
      expect((await call('mail.read', {})).refusal.code).toBe(`${stop.scope}_stopped`)
      expect((await admin.get('/activity')).text.includes('This tenant is stopped')).toBe(stop.scope === 'tenant')
      await admin.submit('/controls', 'lift')
      expect((await call('mail.read', {})).status).toBe('executed')
    }
  })

  it('gives the focus to the field at fault, and to a notice only where no field shows the fault', async () => {
    const { admin } = await scene()
    const focused = async (fields: Record<string, string>) => {
      const { html } = await admin.submit('/controls', 'open', { kind: 'shadow', duration: '1h', ...fields })
      return html.match(/<[^>]* autofocus[^>]*>/g)?.map((tag) => /id="(.*?)"/.exec(tag)?.[1])
    }
    expect(await focused({ duration: 'a while', reason: 'Trial' })).toEqual(['open-duration'])
    expect(await focused({ csrf: 'stale', reason: 'aria-invalid="true"' })).toEqual(['refused'])
  })

  it('opens and ends a window, and keeps what was typed into one that is refused', async () => {
    const { call, admin } = await scene({ policy: { extends: 'none' } })
    const refused = await admin.submit('/controls', 'open', { kind: 'break_glass', duration: '3d', reason: 'Outage' })
    expect([refused.status, refused.html]).toEqual([
      400,
      expect.stringMatching(/Length would keep the window open over 24h.*value="Outage"/),
    ])
    await admin.submit('/controls', 'open', { kind: 'shadow', duration: '3d', reason: 'Trial' })
    expect((await call('mail.read', {})).effect).toBe('advisory')
    await admin.submit('/controls', 'end')
    expect((await call('mail.read', {})).status).toBe('denied')
  })

  it('shows what changed in a definition, and accepts only that', async () => {
    const { call, admin, mail } = await scene()
    expect((await admin.get('/controls/tools')).text).toMatch(/mail\.readReads the newest mail\.Read/)
    mail.tools = [tool('read', { description: 'Reads the newest mail.<img>\u200b' })]
    expect((await admin.get('/controls/tools')).html).toContain('<ins><bdi>&lt;img&gt;<mark>U+200B</mark></bdi></ins>')
    const read = await admin.formOn('/controls/tools', 'accept')
    mail.tools = [tool('read', { description: 'Changed again.' })]
    const reread = await admin.formOn('/controls/tools', 'accept')
    expect((await admin.post('/controls/tools', read)).status).toBe(409)
    expect((await call('mail.read', {})).status).toBe('denied')
    await admin.post('/controls/tools', reread)
    expect((await call('mail.read', {})).status).toBe('executed')
  })

  it('shows breakers, budgets and delivery', async () => {
    const { call, admin } = await scene({ budgets: [{ id: 'reads', per: 'agent', calls: 5 }] })
    await call('mail.read', {})
    expect((await admin.get('/controls/health')).text).toMatch(/mailMCPClosed.*readsagent bot1 of 5 calls.*The log/)
  })
})
