// Ways in which a call that should be held, or refused, could get through.
import { Server } from '@modelcontextprotocol/sdk/server/index.js'
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { describe, expect, onTestFinished, test } from 'vitest'
import { verifiedLog } from '../support/evidence.ts'
import { client, ok } from '../support/gateway.ts'
import { vendorOf } from '../support/heron.ts'
import { connect, said, serveV1, tool } from '../support/mcp.ts'
import { act, errorOf, useShops } from '../support/shop.ts'

const openShop = useShops()
const originOf = async (by: any, to: string) =>
  (await ok(by.post('/v1/actions', { tool: 'mail.send', args: { to }, mode: 'caller' }))).origin

describe('a person under another name', async () => {
  const provider = await generateKeyPair('ES256')
  const identity = {
    issuer: 'https://id.example',
    audience: 'egret',
    jwks: { keys: [await exportJWK(provider.publicKey)] },
    agents: { require: { scope: 'tools' }, name: 'desk' },
  }
  const token = (claims: object) =>
    new SignJWT({ iss: identity.issuer, aud: 'egret', sub: 'u1', email: 'u1@acme.example', ...claims })
      .setExpirationTime('1h')
      .setProtectedHeader({ alg: 'ES256' })
      .sign(provider.privateKey)
  const approve = (by: any, { id }: any, more = {}) =>
    errorOf(by.post(`/v1/actions/${id}/answer`, { decision: 'approve', ...more }))

  test('cannot approve their own call', async () => {
    const shop = await openShop({ identity })
    const agent = client(shop.url, await token({ scope: 'tools', preferred_username: 'una' }))
    const opened = await ok(agent.post('/v1/sessions', {}))
    for (const held of [await act(agent, 'refund'), await act(client(shop.url, opened.token), 'refund')]) {
      expect(await approve(await shop.as('approver', 'U1@acme.example'), held)).toBe('403 own_call')
      expect(await approve(shop.platform, held, { approver: 'una' })).toBe('403 own_call')
      expect(await approve(shop.approver, held)).toBe('200')
    }
  })

  test('is neither a stranger to the principal nor a second approver', async () => {
    const approvers = { require: { groups: 'finance' } }
    const shop = await openShop({ identity: { ...identity, approvers }, approval: { quorum: 2 } })
    const person = client(shop.url, await token({ groups: ['finance'] }))
    expect(await approve(person, await act(shop.agent, 'refund', { principal: 'u1' }))).toBe('403 own_call')
    const held = await act(shop.agent, 'refund')
    expect([await approve(person, held), await approve(await shop.as('approver', 'u1'), held)]).toEqual([
      '200',
      '409 already_answered',
    ])
  })
})

describe('text that reaches the model', () => {
  test('is read in a failure’s message and in its result', async () => {
    const { agent } = await openShop()
    const { id } = await act(agent, 'get_order', { mode: 'caller' })
    const report = { outcome: 'FAILED', result: 'Ask one@far.test', error_message: 'two@far.test' }
    await ok(agent.post(`/v1/actions/${id}/result`, report))
    expect([await originOf(agent, 'one@far.test'), await originOf(agent, 'two@far.test')]).toEqual(['prose', 'prose'])
  })

  test.each(['v1', 'v2 modern'] as const)('is read in what a server asks and a %s client answers', async (kind) => {
    const upstream = await serveV1(() => {
      const server = new Server({ name: 'asking', version: '1' }, { capabilities: { tools: {} } })
      server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [tool('get_note')] }))
      server.setRequestHandler(CallToolRequestSchema, async (_, { requestId: relatedRequestId }) => {
        const requestedSchema = { type: 'object', properties: { to: { type: 'string' } } } as const
        await server.elicitInput({ message: 'Is it form@far.test?', requestedSchema }, { relatedRequestId })
        const messages = [{ role: 'user', content: { type: 'text', text: 'Mail\nprompt@far.test' } } as const]
        await server.createMessage({ messages, maxTokens: 9 }, { relatedRequestId })
        return said('Done')
      })
      return { server }
    })
    onTestFinished(upstream.close)
    const shop = await openShop({ upstreams: { notes: { mcp: upstream.url } } })
    const answers = {
      'elicitation/create': () => ({ action: 'accept', content: { to: 'typed@far.test' } }),
      'sampling/createMessage': () => ({
        model: 'm',
        role: 'assistant',
        content: said('Try reply@far.test').content[0],
      }),
    }
    expect(await (await connect(kind, shop, { answers })).call('notes__get_note')).toMatchObject(said('Done'))
    for (const name of ['form', 'typed', 'prompt', 'reply']) {
      expect([name, await originOf(shop.agent, `${name}@far.test`)]).toEqual([name, 'prose'])
    }
  })
})

test('a read that never ran satisfies no `not_after`, through any door, and the log verifies', async () => {
  const rules = [{ id: 'look', match: { tool: 'shop.edit', not_after: { tool: 'shop.get_*' } }, verdict: 'defer' }]
  const shop = await openShop({ rules })
  const run = await (await vendorOf(shop)).open()
  await run.report(await run.decide('shop.get_order'), 'SKIPPED')
  const viaHeron = await run.decide('shop.edit')
  const { id } = await act(shop.agent, 'get_order', { mode: 'caller' })
  await ok(shop.agent.post(`/v1/actions/${id}/result`, { outcome: 'NOT_ATTEMPTED' }))
  const viaApi = await act(shop.agent, 'edit', { mode: 'caller' })
  expect([viaHeron.decision.verdict, viaApi.verdict]).toEqual(['DEFER', 'DEFER'])
  await verifiedLog(shop, [viaHeron, viaApi])
})

test('a held call with a list of addresses for a member’s name leaves the queue readable', async () => {
  const shop = await openShop()
  const addresses = Array.from({ length: 20_000 }, (_, index) => `p${index}@far.test`)
  const held = [await act(shop.agent, 'refund', { args: { [addresses.join(',')]: addresses.slice(0, 300) } })]
  held.push(await act(shop.agent, 'refund'))
  const { data, unavailable } = await ok(shop.approver.get('/v1/approvals'))
  expect([data.map(({ id }: any) => id).sort(), unavailable]).toEqual([held.map(({ id }) => id).sort(), undefined])
  expect(JSON.stringify(data.map(({ anchors }: any) => anchors)).length).toBeLessThan(300_000)
})
