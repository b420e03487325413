import { expect, it } from 'vitest'
import { deedglass, digestOf, refusal } from '../../support/deedglass-client.ts'
import { ok } from '../../support/gateway.ts'
import { times, useShops } from '../../support/shop.ts'

const openShop = useShops()
const TOOL = 'shop.get_order'
const REPLAY = '403 permission_error intent_replay nonce'
const zero = (prefix: string) => `${prefix}_${'0'.repeat(26)}`

it('is off without a signing key, optional with one, and required where the tenant says', async () => {
  const shop = await openShop({ intents: { required: ['strict', 'keyless'] } })
  const junk = { 'deedglass-intent': 'junk' }
  const off = await deedglass(shop)
  const optional = await deedglass(shop, { name: 'free', signs: true })
  const required = await deedglass(shop, { name: 'strict', signs: true })
  const keyless = await deedglass(shop, { name: 'keyless' })
  expect((await off.act(TOOL, {}, junk)).status).toBe(200)
  expect((await optional.act(TOOL)).status).toBe(200)
  expect(await refusal(optional.act(TOOL, {}, junk))).toBe('403 permission_error intent_invalid Deedglass-Intent')
  expect(await refusal(required.act(TOOL))).toBe('403 permission_error intent_required')
  expect(await refusal(keyless.act(TOOL, {}, junk))).toBe('403 permission_error intent_required')

  const refs = { on_behalf_of: 'ada', session: 's1' }
  const action = await ok(required.act(TOOL, {}, await required.intent(TOOL, {}, refs)))
  expect(action).toMatchObject({ status: 'executed', ...refs })
  const { body } = await ok(required.get(`/v1/deeds/${action.deed}`))
  expect(body.action).toMatchObject({ intent_signed: true, intent_hash: expect.stringMatching(/^sha256:/) })
})

it('names the first fault of an intent, in the order of the wire', async () => {
  const shop = await openShop()
  const dg = await deedglass(shop, { signs: true })
  const now = Date.now()
  const HEADER = 'Deedglass-Intent'
  const cases: [string, object, ((text: string) => string)?, object?][] = [
    [HEADER, { pad: 'x'.repeat(2048) }],
    [HEADER, { iat: 1.5 }],
    [HEADER, {}, (text) => text.replace('{', '{"v":"x",')],
    [HEADER, {}, (text) => ` ${text}`],
    [HEADER, {}, (text) => `\uFEFF${text}`],
    ['extra', { extra: 1, nonce: undefined }],
    ['nonce', { nonce: undefined }],
    ['nonce', { nonce: 'short', v: 'deedglass.intent/2' }],
    ['session', { session: null }],
    ['v', { v: 'deedglass.intent/2', org: zero('org') }],
    ['org', { org: zero('org'), agent: zero('agt') }],
    ['agent', { agent: zero('agt'), kid: '0'.repeat(32) }],
    ['kid', { kid: '0'.repeat(32), iat: 1 }],
    ['iat', { iat: now + 200_000, exp: now + 201_000 }],
    ['exp', { iat: now - 200_000, exp: now - 61_000, tool: 'shop.refund' }],
    ['exp', { iat: now, exp: now }],
    ['exp', { iat: now, exp: now + 300_001 }],
    ['tool', { tool: 'shop.refund', args_digest: digestOf(1) }],
    ['args_digest', { args_digest: digestOf(1) }],
    ['Deedglass-On-Behalf-Of', {}, undefined, { 'deedglass-on-behalf-of': 'eve' }],
    ['Deedglass-On-Behalf-Of', { on_behalf_of: 'ada' }, undefined, { 'deedglass-on-behalf-of': 'eve' }],
    ['Deedglass-Session', { session: 'a' }, undefined, { 'deedglass-session': 'b' }],
  ]
  const fault = (headers: any) => refusal(dg.act(TOOL, {}, { 'idempotency-key': 'k', ...headers }))
  for (const [param, changes, spell, headers] of cases) {
    const intent = await dg.intent(TOOL, {}, changes, spell)
    expect(await fault({ ...intent, ...headers })).toBe(`403 permission_error intent_invalid ${param}`)
  }
  const [one, two] = await times(2, async () => (await dg.intent(TOOL, {}))['deedglass-intent'].split('.'))
  expect(await fault({ 'deedglass-intent': `${one![0]}.${two![1]}` })).toMatch(/intent_invalid kid$/)
  expect(await fault({ 'deedglass-intent': `${one!.join('.')}==` })).toMatch(/intent_invalid Deedglass-Intent$/)
  expect(shop.upstream.received).toHaveLength(0)
  expect(await fault({ 'deedglass-intent': one!.join('.') })).toBe('200')
})

it('spends a nonce once, and looks up the idempotency key first', async () => {
  const shop = await openShop({ intents: { required: ['bot'] } })
  const dg = await deedglass(shop, { signs: true })
  const nonce = 'a'.repeat(32)
  const intent = await dg.intent(TOOL, {}, { nonce })
  const retries = await times(4, () => ok(dg.act(TOOL, {}, { ...intent, 'idempotency-key': 'k' })))
  const stale = await dg.intent(TOOL, {}, { nonce, iat: 1, exp: 2 })
  retries.push(await ok(dg.act(TOOL, {}, { ...stale, 'idempotency-key': 'k' })))
  expect(new Set(retries.map(({ id }) => id)).size).toBe(1)
  expect(await refusal(dg.act(TOOL, {}, intent))).toBe(REPLAY)
  expect(await refusal(dg.http.post('/v1/actions', { tool: TOOL }, intent))).toBe(REPLAY)
  expect(await refusal(dg.act(TOOL, {}, await dg.intent(TOOL, {}, { nonce, session: 'elsewhere' })))).toBe(REPLAY)
  expect(shop.upstream.received).toHaveLength(1)
})
