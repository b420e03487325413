import { describe, expect, it } from 'vitest'
import { generateSigningKey, intentSigner } from '../../src/core/intent/keys.ts'
import { INTENT_TAG, sealIntent, signIntent } from '../../src/core/intent/sign.ts'
import { client, ok, startGateway } from '../support/gateway.ts'
import { actionOf, rawClient } from '../support/mcp.ts'
import { TEST_SECRETS } from '../support/secrets.ts'
import { errorOf, times, useShops } from '../support/shop.ts'

const openShop = useShops()
const CALL = { tool: 'shop.get_order', args: { id: 7 } }

async function signingShop(extras: object = { intents: { required: ['sign*'] } }, role = 'agent') {
  const shop = await openShop(extras)
  const { private_key, ...signing_key } = await generateSigningKey()
  const holder = await shop.as(role, role === 'agent' ? 'signer' : 'backend', { signing_key })
  const signer = await intentSigner({ private_key })
  const who = { tenant: (await ok(holder.get('/v1/whoami'))).tenant_id, agent: 'signer' }
  const sign = (call: object = {}) => signIntent(signer, { ...who, ...CALL, ...call })
  const send = (intent: string, call: object = {}, key?: string, as = holder) =>
    as.post('/v1/actions', { ...CALL, ...call }, { 'egret-intent': intent, ...(key && { 'idempotency-key': key }) })
  return { ...shop, holder, signer, sign, send }
}

describe('a signed intent', () => {
  it('lets its call run, and the record says that it was signed', async () => {
    const { sign, send, auditor } = await signingShop()
    const named = { session: 's1', principal: 'ada' }
    expect(await ok(send(await sign(named), named))).toMatchObject({ status: 'executed' })
    await expect.poll(() => ok(auditor.get('/v1/evidence')), { timeout: 20_000 }).toContain('"signed_intent":true')
  })

  it('is refused for anything but what was signed, and then spends nothing', async () => {
    const { sign, send, signer, upstream, agent } = await signingShop()
    const intent = await sign()
    const resigned = (changes: object, by = signer, tag = INTENT_TAG) =>
      sealIntent(by, tag, { ...JSON.parse(Buffer.from(intent.split('.')[0]!, 'base64url').toString()), ...changes })
    const stranger = { ...(await intentSigner(await generateSigningKey())), kid: signer.kid }
    const now = Date.now()
    const cases: [string, string, object?][] = [
      ['Egret-Intent', 'a.b'],
      ['tool', intent, { tool: 'shop.list_orders' }],
      ['args_hash', intent, { args: { id: 8 } }],
      ['session', intent, { session: 'other' }],
      ['principal', intent, { principal: 'eve' }],
      ['tenant', await sign({ tenant: 'ten_other' })],
      ['agent', await sign({ agent: 'bot' })],
      ['kid', await resigned({ kid: 'old' })],
      ['kid', await resigned({}, stranger)],
      ['kid', await resigned({}, signer, 'deedglass/intent/v1\n')],
      ['v', await resigned({ v: 2 })],
      ['exp', await resigned({ iat: now - 200_000, exp: now - 61_000 })],
      ['exp', await resigned({ iat: now, exp: now + 300_001 })],
      ['iat', await resigned({ iat: now + 200_000, exp: now + 201_000 })],
    ]
    for (const [param, header, call] of cases)
      expect(await errorOf(send(header, call))).toBe(`403 intent_invalid ${param}`)
    expect(await errorOf(send(await sign({ agent: 'bot' }), {}, undefined, agent))).toBe('403 intent_invalid kid')
    expect(upstream.received).toHaveLength(0)
    expect((await send(intent)).status).toBe(200)
  })

  it('runs once, though a retry under the same key passes', async () => {
    const { sign, send, upstream } = await signingShop()
    const intent = await sign()
    const retries = await times(5, () => ok(send(intent, {}, 'k')))
    expect(new Set(retries.map(({ id }) => id)).size).toBe(1)
    expect(await errorOf(send(intent, {}, 'another'))).toBe('403 intent_replay nonce')
    expect(await errorOf(send(intent))).toBe('403 intent_replay nonce')
    const keyless = await sign()
    const raced = await times(5, () => send(keyless))
    expect(raced.map(({ status }) => status).sort()).toEqual([200, 403, 403, 403, 403])
    expect(upstream.received).toHaveLength(2)
  })

  it('has a nonce that no other session can use again', async () => {
    const { sign, send, signer } = await signingShop()
    const first = await sign({ session: 'a' })
    const claims = JSON.parse(Buffer.from(first.split('.')[0]!, 'base64url').toString())
    const second = await sealIntent(signer, INTENT_TAG, { ...claims, session: 'b' })
    await ok(send(first, { session: 'a' }, 'k'))
    expect(await errorOf(send(second, { session: 'b' }, 'k'))).toBe('403 intent_replay nonce')
  })
})

describe('an agent that must sign', () => {
  it('cannot call unsigned by its key, a session token, a platform or MCP', async () => {
    const shop = await signingShop()
    const { holder, platform, url, sign, send } = shop
    const own = client(url, (await ok(holder.post('/v1/sessions', { id: 'own' }))).token)
    const lent = client(url, (await ok(platform.post('/v1/sessions', { id: 'lent', agent: 'signer' }))).token)
    const tries = [[holder], [own], [lent], [platform, { agent: 'signer' }], [platform, { session: 'lent' }]] as const
    for (const [as, more] of tries) {
      expect(await errorOf(as.post('/v1/actions', { ...CALL, ...more }))).toBe('403 intent_required')
    }
    const overMcp = await rawClient(shop, { key: holder.key }).call('shop__get_order')
    expect(overMcp.error.data.code).toBe('intent_required')
    expect(shop.upstream.received).toHaveLength(0)

    expect(await ok(send(await sign({ session: 'own' }), {}, undefined, own))).toMatchObject({ status: 'executed' })
    expect(actionOf(await rawClient(shop).call('shop__get_order')).status).toBe('executed')
  })

  it("may be signed for by a platform's own key", async () => {
    const { sign, send } = await signingShop(undefined, 'platform')
    expect(await ok(send(await sign(), { agent: 'signer' }))).toMatchObject({ status: 'executed', agent: 'signer' })
  })

  it('is only one that the tenant file names', async () => {
    const { holder, send } = await signingShop({})
    expect((await holder.post('/v1/actions', CALL)).status).toBe(200)
    expect(await errorOf(send('a.b'))).toBe('403 intent_invalid Egret-Intent')
  })
})

it('takes a published test key under egret dev, and not on a deployed gateway', async () => {
  const signing_key = { kid: 'k', public_key: '11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo=' }
  const request = { role: 'agent', name: 'a', signing_key }
  await ok((await openShop()).admin.post('/v1/keys', request))
  const deployed = await startGateway({ vars: { ...TEST_SECRETS, EGRET_ALLOW_LOOPBACK: 'false' } })
  try {
    const { admin } = await deployed.tenant()
    expect(await errorOf(admin.post('/v1/keys', request))).toBe('400 test_key signing_key.public_key')
  } finally {
    await deployed.close()
  }
})
