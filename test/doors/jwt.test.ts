import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { client, type Gateway, ok, startGateway, type TestTenant } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'

const [provider, stranger] = await Promise.all([generateKeyPair('ES256'), generateKeyPair('ES256')])
const jwks = { keys: [{ ...(await exportJWK(provider.publicKey)), kid: 'one' }] }
const identity = {
  issuer: 'https://id.example',
  audience: 'egret',
  jwks,
  approvers: { require: { groups: ['finance'] } },
  agents: { require: { scope: 'tools' }, labels: { team: 'department' } },
}
const now = Math.floor(Date.now() / 1000)
const ann = {
  iss: identity.issuer,
  aud: 'egret',
  exp: now + 3600,
  sub: 'u1',
  email: 'ann@acme.example',
  groups: ['finance'],
}
const sign = (claims: object, key = provider.privateKey) =>
  new SignJWT({ ...ann, ...claims }).setProtectedHeader({ alg: 'ES256', kid: 'one' }).sign(key)

let gateway: Gateway
let tenant: TestTenant
beforeAll(async () => {
  gateway = await startGateway()
  tenant = await gateway.tenant({ identity })
})
afterAll(() => gateway.close())

const whoami = async (token: Promise<string> | string, url = tenant.url) => client(url, await token).get('/v1/whoami')

it('knows an approver by the claims that the tenant requires', async () => {
  expect(await ok(whoami(sign({})))).toMatchObject({ role: 'approver', name: 'ann@acme.example', via: 'jwt' })
})

it('gives the admin and auditor roles by claims, but never to a token that an agent holds', async () => {
  const roles = { admins: { require: { groups: 'it' } }, auditors: { require: { groups: 'audit' } } }
  const { url } = await gateway.tenant({ identity: { ...identity, ...roles } })
  const roleOf = async (claims: object) => (await ok(whoami(sign(claims), url))).role
  expect([await roleOf({ groups: ['it'] }), await roleOf({ groups: ['audit'] })]).toEqual(['admin', 'auditor'])
  expect(await roleOf({ groups: ['it'], scope: 'tools', client_id: 'desktop' })).toBe('agent')
})

it('takes a token that fits both as an agent acting for that person', async () => {
  const token = sign({ scope: 'openid tools', client_id: 'desktop' })
  expect(await ok(whoami(token))).toMatchObject({ role: 'agent', name: 'desktop', principal: 'ann@acme.example' })
  const nameless = sign({ scope: 'tools', azp: 'batch', email: undefined })
  expect(await ok(whoami(nameless))).toMatchObject({ name: 'batch', principal: 'u1' })
})

it('lets a person call again after their erasure', async () => {
  const agent = client(tenant.url, await sign({ scope: 'tools', client_id: 'desktop' }))
  const call = () => ok(agent.post('/v1/actions', { tool: 'get_order', mode: 'caller' }))
  await call()
  expect((await ok(tenant.admin.post('/v1/erasures', { principal: ann.email }))).sessions).toBe(1)
  expect((await call()).status).toBe('authorized')
})

it.each([
  ['another signer', () => sign({}, stranger.privateKey), '401 invalid_token'],
  ['no signature', () => new UnsecuredJWT(ann).encode(), '401 invalid_token'],
  ['another audience', () => sign({ aud: 'other' }), '401 invalid_token'],
  ['another issuer', () => sign({ iss: 'https://other.example' }), '401 invalid_token'],
  ['no expiry', () => sign({ exp: undefined }), '401 invalid_token'],
  ['a past expiry', () => sign({ exp: now - 60 }), '401 token_expired'],
  ['another group', () => sign({ groups: ['finance-interns'] }), '403 token_not_mapped'],
  ['an unverified address', () => sign({ email_verified: false }), '403 token_not_mapped'],
  ['an agent’s scope and no agent', () => sign({ scope: 'tools' }), '403 token_not_mapped'],
])('refuses a token with %s', async (_, token, expected) => {
  const { status, body } = await whoami(token())
  expect(`${status} ${body.error.code}`).toBe(expected)
})

it('refuses a token at a tenant that has no identity provider', async () => {
  expect((await whoami(sign({}), (await gateway.tenant()).url)).status).toBe(401)
})

it('reads Cloudflare Access’s header, but not for a page of another origin', async () => {
  const headers = { 'cf-access-jwt-assertion': await sign({}) }
  expect((await ok(tenant.anonymous.get('/v1/whoami', headers))).role).toBe('approver')
  const foreign = await tenant.anonymous.get('/v1/whoami', { ...headers, origin: 'https://other.example' })
  expect(foreign.status).toBe(403)
  expect((await ok(tenant.agent.get('/v1/whoami', headers))).role).toBe('agent')
})

it('fetches the provider’s keys once, and says so when it cannot', async () => {
  let up = false
  const server = await recordingServer(() => (up ? jwks : new Response('down', { status: 500 })))
  const { url } = await gateway.tenant({ identity: { ...identity, jwks: server.url } })
  expect((await whoami(sign({}), url)).body.error).toMatchObject({ type: 'unavailable', code: 'jwks_unavailable' })
  up = true
  await expect.poll(async () => (await whoami(sign({}), url)).status, { timeout: 10_000 }).toBe(200)
  await ok(whoami(sign({}), url))
  await server.close()
  expect(server.received).toHaveLength(2)
})

it('refuses an identity section that cannot tell agents from approvers, or holds a private key', async () => {
  const write = async (change: object) =>
    (await tenant.admin.put('/v1/config', { identity: { ...identity, ...change } })).body
  expect((await write({ agents: {} })).error.param).toBe('identity.agents.require')
  expect((await write({ jwks: { keys: [{ ...jwks.keys[0], d: 'x' }] } })).error.param).toBe('identity.jwks.keys[0]')
})
