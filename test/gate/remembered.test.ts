import { expect, test } from 'vitest'
import { verifiedLog } from '../support/evidence.ts'
import { ok } from '../support/gateway.ts'
import { errorOf, useShops } from '../support/shop.ts'

const openShop = useShops()
const OMAR = 'omar@quay.test'

async function setUp(rules: object[] = [], unit: object = { amounts: 'minor' }) {
  const shop = await openShop({ policy: { rules }, perimeter: { domains: ['acme.example'], ...unit } })
  const actions: any[] = []
  const call = async (tool: string, args: object, session = 'one', by = shop.agent) => {
    actions.push(await ok(by.post('/v1/actions', { tool, args, session, mode: 'caller' })))
    return actions.at(-1)
  }
  const read = async (session = 'one', by = shop.agent) => {
    const { id } = await call('mail.read', {}, session, by)
    await ok(
      by.post(`/v1/actions/${id}/result`, {
        outcome: 'EXECUTED',
        result: `Our contacts are ${OMAR} and eve@far.test.`,
      }),
    )
  }
  const answer = ({ id }: any, more: object = { remember: 'session' }) =>
    shop.approver.post(`/v1/actions/${id}/answer`, { decision: 'approve', ...more })
  const status = async (...args: Parameters<typeof call>) => (await call(...args)).status
  return { shop, call, read, answer, status, verify: () => verifiedLog(shop, actions) }
}

test('an approved target is not held again in its session, and any other still is', async () => {
  const { call, read, answer, status, verify } = await setUp()
  await Promise.all([read(), read('two')])
  await ok(answer(await call('mail.send', { to: OMAR }), {}))
  const held = await call('mail.send', { to: OMAR, text: 'Hello' })
  expect(held.approval.can_remember).toBe(true)
  await ok(answer(held))
  const again = await call('mail.send', { to: OMAR, cc: 'ines@acme.example', text: 'Once more' })
  expect(again).toMatchObject({ status: 'authorized', verdict: 'ALLOW', remembered: [held.id] })
  expect([
    await status('mail.send', { to: [OMAR, 'eve@far.test'] }),
    await status('mail.send', { to: OMAR, text: 'Card 4539 1488 0343 6467' }),
    await status('mail.send', { to: OMAR }, 'two'),
  ]).toEqual(Array(3).fill('pending_approval'))
  const { of } = await verify()
  expect(of(again)).toMatchObject([{ verdict: 'STEP_UP' }, { remembered: [{ rule: held.rule, approval: held.id }] }])
})

test('it covers neither another amount nor another command, and lapses when its rule changes', async () => {
  const rule = { id: 'pay', match: { tool: 'pay.*' }, verdict: 'step_up' }
  const { shop, call, answer, status } = await setUp([rule])
  const payment = { to: 'ines@acme.example', amount: 600 }
  await ok(answer(await call('pay.refund', payment)))
  await ok(answer(await call('shell.run', { command: 'git reset --hard' })))
  expect([
    await status('pay.refund', { ...payment, note: 'Again' }),
    await status('pay.refund', { ...payment, amount: 9000 }),
    await status('shell.run', { command: 'git reset --hard' }),
    await status('shell.run', { command: 'git push --force origin main' }),
  ]).toEqual(['authorized', 'pending_approval', 'authorized', 'pending_approval'])
  await ok(shop.admin.put('/v1/config', { policy: { rules: [{ ...rule, approval: { approvers: ['cfo'] } }] } }))
  expect(await status('pay.refund', payment)).toBe('pending_approval')
})

test('it covers nothing that the approver did not see', async () => {
  const { call, read, answer, status } = await setUp(
    [
      { id: 'drive', match: { tool: 'drive.*' }, verdict: 'step_up' },
      { id: 'big', match: { tool: 'mail.digest' }, when: 'args.days > 7', verdict: 'step_up' },
      { id: 'shell', match: { tool: 'shell.run' }, verdict: 'step_up' },
    ],
    {},
  )
  await read()
  const to = 'ines@acme.example'
  const cases: [string, object, object, string?][] = [
    ['bank.send_money', { to: OMAR, amount: 5 }, { amount: 5000 }],
    ['bank.send_money', { to: OMAR, amount: { value: 7 } }, { amount: { value: 5000 } }],
    ['bank.send_money', { to: OMAR, amount: 6 }, {}, 'bank.schedule_payment'],
    ['mail.delete', { email: to, id: 'm1' }, { id: 'm2' }],
    ['drive.send', { to, file_id: 'menu' }, { file_id: 'payroll' }],
    ['mail.digest', { to, days: 8 }, { days: 900 }],
    ['shell.run', { command: 'curl https://acme.example' }, { command: 'curl https://acme.example; ./other' }],
    ['web.get', { url: 'https://new.test/a' }, { body: 'Our plans' }, 'web.post'],
  ]
  for (const [tool, args, change, other = tool] of cases) {
    await ok(answer(await call(tool, args)))
    const seen = [await status(tool, args), await status(other, { ...args, ...change })]
    expect(seen, JSON.stringify([tool, change])).toEqual(['authorized', 'pending_approval'])
  }
})

test.each([{ locked: true }, { approval: { quorum: 2 } }])('a rule with %j is never remembered', async (more) => {
  const { shop, call, answer } = await setUp([{ id: 'pay', match: { tool: 'pay.*' }, verdict: 'step_up', ...more }])
  const held = await call('pay.refund', {})
  expect([held.approval.can_remember, await errorOf(answer(held))]).toEqual([false, '422 cannot_remember remember'])
  expect((await ok(answer(held, {}))).approval.votes).toHaveLength(1)
  expect(await errorOf(shop.admin.post('/v1/remembered', { action: held.id, duration: '1d' }))).toMatch(/^422/)
})

test('an admin makes an approval standing for its agent, lists it and revokes it', async () => {
  const { shop, call, read, answer, status, verify } = await setUp()
  const other = await shop.as('agent', 'other')
  await Promise.all([read(), read('two'), read('three', other)])
  const held = await call('mail.send', { to: OMAR })
  const stand = (duration: string) => shop.admin.post('/v1/remembered', { action: held.id, duration })
  expect(await errorOf(stand('1d'))).toBe('422 cannot_remember action')
  await ok(answer(held, {}))
  const standing = await ok(stand('1d'))
  expect((await ok(shop.auditor.get('/v1/remembered'))).data).toEqual([standing])
  expect(await call('mail.send', { to: OMAR }, 'two')).toMatchObject({
    status: 'authorized',
    remembered: [standing.id],
  })
  expect(await status('mail.send', { to: OMAR }, 'three', other)).toBe('pending_approval')
  await ok(shop.admin.delete(`/v1/remembered/${standing.id}`))
  expect(await status('mail.send', { to: OMAR }, 'two')).toBe('pending_approval')
  await ok(stand('1s'))
  await expect
    .poll(() => status('mail.send', { to: OMAR }, 'two'), { interval: 400, timeout: 20_000 })
    .toBe('pending_approval')
  expect(JSON.stringify((await verify()).records)).toContain('approval.revoked')
})
