import { isValidSlackRequest } from '@slack/bolt'
import { expect, test } from 'vitest'
import { verifiedLog } from '../support/evidence.ts'
import { ok } from '../support/gateway.ts'
import { act, useShops } from '../support/shop.ts'
import { buttonsOf, CHANNEL, wordsOf } from '../support/slack.ts'
import { queueTap } from '../support/tapped-worker.ts'
import { shopWithSlack, WAIT } from './slack-support.ts'

const { tap, adjust } = queueTap()
const openShop = useShops({ adjust })
const idsOf = (message: any) => buttonsOf(message).map(({ action_id }) => action_id)

test('two named people approve in a channel, nobody else can, and the message follows the call', async () => {
  const approvers = ['ann', 'bob', 'cat', 'new'].map((name) => `${name}@acme.test`)
  const section = { channel: '#approvals', arguments: true, approvers: ['*@acme.test'] }
  const { shop, slack, press } = await shopWithSlack(openShop, section, { approvers, quorum: 2 })
  const args = '{"note":"zq7marker <!channel> ```\u202e","order":12345678901234567890}'
  const call = `{"tool":"shop.refund","args":${args},"principal":{"type":"human","ref":"cat@acme.test"}}`
  const held = await ok(shop.agent.post('/v1/actions', call))
  await expect.poll(() => slack.messages, WAIT).toHaveLength(1)
  const [message] = slack.messages
  const first = structuredClone(message)
  expect(message).toMatchObject({ channel: CHANNEL, text: 'bot wants to call shop.refund', unfurl_links: 'false' })
  expect(wordsOf(message)).toContain(
    `Held because: ${held.reason}\nNeeds: 2 of ${approvers.join(', ')}\nFor: cat@acme.test`,
  )
  expect(message.blocks[2].elements[0]).toEqual({
    type: 'rich_text_preformatted',
    elements: [
      { type: 'text', text: '{\n  "note": "zq7marker <!channel> ```\\u202e",\n  "order": 12345678901234567890\n}' },
    ],
  })
  expect(buttonsOf(message).at(-1).url).toBe(held.approval.url)

  await press(message, 'UANN', 'open')
  await press(message, 'UANN', 'approve')
  await expect.poll(() => wordsOf(message), WAIT).toContain('Approved by: ann@acme.test')
  const refusals = {
    UANN: 'has already approved',
    UCAT: 'by the person it is made for',
    UDAN: 'does not name this approver',
    UNEW: 'that Slack has confirmed',
    UEXT: 'Only a member of this workspace',
    UGUEST: 'guest@elsewhere.test is not an approver',
  }
  for (const user of Object.keys(refusals)) await press(message, user, 'approve')
  await expect.poll(() => slack.replies, WAIT).toHaveLength(6)
  for (const { user, text } of slack.replies) expect(text).toContain((refusals as any)[user])
  expect(shop.upstream.received).toEqual([])

  await press(message, 'UBOB', 'approve')
  await expect.poll(() => message.text, WAIT).toBe('Approved, and ran: bot asked to call shop.refund')
  expect(wordsOf(message)).toContain('Approved by: ann@acme.test, Bob@acme.test')
  expect([idsOf(message), wordsOf(message).includes('zq7marker')]).toEqual([['open'], false])
  await press(first, 'UANN', 'decline')
  await expect.poll(() => slack.replies[6]?.text, WAIT).toContain('it is executed')
  expect([slack.messages.length, shop.upstream.received.length]).toEqual([1, 1])

  const { records } = await verifiedLog(shop, [await ok(shop.agent.get(`/v1/actions/${held.id}`))])
  expect(records.filter(({ type }) => type === 'answer').map(({ via }) => via)).toEqual(['slack', 'slack'])
  const kv: any = await shop.gateway.miniflare.getKVNamespace('SNAPSHOTS')
  const cached = await Promise.all((await kv.list()).keys.map(({ name }: any) => kv.get(name)))
  expect(tap.messages.some(({ destination }) => destination === 'slack')).toBe(true)
  expect(JSON.stringify([tap.messages, shop.gateway.logs])).not.toMatch(/zq7marker|acme\.test/)
  expect(cached.join()).not.toContain('zq7marker')
})

test('without the opt-in, direct messages have the link and Decline alone, and go to key holders', async () => {
  const { shop, slack, press } = await shopWithSlack(openShop, { direct_messages: true })
  for (const name of ['ann', 'cat', 'dan', 'new', 'left']) await shop.as('approver', `${name}@acme.test`)
  const { data: keys } = await ok(shop.admin.get('/v1/keys'))
  await ok(shop.admin.delete(`/v1/keys/${keys.find(({ name }: any) => name === 'dan@acme.test').id}`))
  const principal = { type: 'human', ref: 'Cat@acme.test' }
  const held = await act(shop.agent, 'refund', { args: { note: 'zq7marker' }, principal })
  await expect.poll(() => slack.messages.map(({ channel }) => channel), WAIT).toEqual(['DUANN'])
  const [message] = slack.messages
  expect(idsOf(message)).toEqual(['decline', 'open'])

  await press(message, 'UDAN', 'decline')
  await expect.poll(() => slack.replies[0]?.text, WAIT).toContain('is not an approver')
  await press(message, 'UANN', 'decline')
  await expect.poll(() => message.text, WAIT).toBe('Declined: bot asked to call shop.refund')
  expect((await ok(shop.agent.get(`/v1/actions/${held.id}`))).refusal.by).toBe('person')
  expect(slack.messages).toHaveLength(1)
  expect(JSON.stringify(slack.received)).not.toContain('zq7marker')
})

test("a press is taken exactly where Slack's own library takes it, and Approve only for arguments shown whole", async () => {
  const section = { channel: CHANNEL, arguments: true, approvers: ['ann@acme.test'] }
  const { shop, slack, send, press, change } = await shopWithSlack(openShop, section)
  await act(shop.agent, 'refund', { args: { note: 'é'.repeat(3000) } })
  await act(shop.agent, 'refund', { args: { note: 'é' } })
  await expect
    .poll(() => slack.messages.map(idsOf), WAIT)
    .toEqual([
      ['decline', 'open'],
      ['approve', 'decline', 'open'],
    ])
  const message = slack.messages[1]

  const good = slack.pressOf(message, 'UANN', 'open')
  const withHeader = (name: string, value: string) => ({ ...good, headers: { ...good.headers, [name]: value } })
  const requests = [
    good,
    { ...good, body: good.body.replace('UANN', 'UBOB') },
    slack.pressOf(message, 'UANN', 'open', Math.floor(Date.now() / 1000) - 310),
    slack.pressOf(message, 'UANN', 'open', Number.NaN),
    withHeader('x-slack-signature', good.headers['x-slack-signature'].replace('v0', 'v1')),
    withHeader('x-slack-signature', ''),
  ]
  const byBolt = requests.map(({ body, headers }) =>
    isValidSlackRequest({
      signingSecret: slack.signingSecret,
      body,
      headers: { ...headers, 'x-slack-request-timestamp': Number(headers['x-slack-request-timestamp']) },
    }),
  )
  expect(byBolt).toEqual([true, false, false, false, false, false])
  expect(await Promise.all(requests.map(async (one) => (await send(one)).status))).toEqual([
    200, 401, 401, 401, 401, 401,
  ])

  await change({ arguments: false })
  await press(message, 'UANN', 'approve')
  await expect.poll(() => slack.replies[0]?.text, WAIT).toContain('Open the call in Egret')
  expect(shop.upstream.received).toEqual([])
})

test('a call that two rules hold gives both reasons', async () => {
  const { shop, slack, change } = await shopWithSlack(openShop, { channel: '#approvals' })
  const rules = ['Finance', 'Legal'].map((id) => ({
    id,
    match: { tool: 'shop.get_order' },
    verdict: 'step_up',
    reason: `${id} checks it.`,
    approval: { approvers: [`${id}@acme.test`] },
  }))
  await change({}, { rules })
  expect((await act(shop.agent, 'get_order')).approval.quorum).toBe(2)
  await expect.poll(() => slack.messages, WAIT).toHaveLength(1)
  expect(wordsOf(slack.messages[0])).toMatch(/Finance checks it.*\nHeld because: .*Legal checks it/)
})
