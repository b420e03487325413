import { expect, test } from 'vitest'
import { ok } from '../support/gateway.ts'
import { act, times, useShops } from '../support/shop.ts'
import { CHANNEL, wordsOf } from '../support/slack.ts'
import { shopWithSlack, WAIT } from './slack-support.ts'

const openShop = useShops()

test("a burst of held calls keeps to Slack's rate limit, and each is posted once", async () => {
  const { shop, slack } = await shopWithSlack(openShop, { channel: CHANNEL }, undefined, 2)
  const held = await times(6, (index) => act(shop.agent, 'refund', { session: `s${index}` }))
  await expect.poll(() => slack.messages, WAIT).toHaveLength(6)
  for (const { id } of held) expect(slack.messages.filter((one) => JSON.stringify(one).includes(id))).toHaveLength(1)
  expect(slack.rateLimited).toBeGreaterThan(0)
  expect(slack.tooEarly).toBe(0)
})

test('an outage and a channel that the app has not joined lose nothing, and an expiry is shown', async () => {
  const section = { channel: CHANNEL, direct_messages: true, approvers: ['ann@acme.test'] }
  const { shop, slack } = await shopWithSlack(openShop, section, { expires: '15s' })
  Object.assign(slack, { failures: 1, isInChannel: false })
  await act(shop.agent, 'refund')
  await expect.poll(() => shop.gateway.logs.join(), WAIT).toContain('slack_not_in_channel')
  slack.isInChannel = true
  const states = () => slack.messages.map(({ channel, text }) => `${channel} ${text.split(':')[0]}`)
  await expect.poll(states, WAIT).toEqual(['DUANN Expired', `${CHANNEL} Expired`])
})

test('an erasure takes the principal and the arguments out of the message', async () => {
  const { shop, slack } = await shopWithSlack(openShop, { channel: CHANNEL, arguments: true })
  await act(shop.agent, 'refund', { args: { note: 'zq7marker' }, principal: { type: 'human', ref: 'cat@acme.test' } })
  await expect.poll(() => slack.messages.map(wordsOf).join(), WAIT).toMatch(/cat@acme.*zq7marker/s)
  await ok(shop.admin.post('/v1/erasures', { principal: 'cat@acme.test' }))
  await expect.poll(() => slack.messages[0].text, WAIT).toContain('Cancelled')
  expect(wordsOf(slack.messages[0])).not.toMatch(/cat@acme|zq7marker/)
})
