import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { afterAll, describe, expect, it } from 'vitest'
import { type Answer, client, ok, startGateway } from '../../support/gateway.ts'
import { countHops } from '../../support/hop-counter.ts'
import { recordingServer } from '../../support/http-server.ts'
import { actionOf, mockServer, rawClient, tool } from '../../support/mcp.ts'
import { CALLBACK, consent, csrfIn, officialClient, pingStatus, plainClient } from '../../support/oauth-client.ts'
import { startProvider, userAgent } from '../../support/oidc.ts'
import { filesHolding } from '../../support/state-folder.ts'

const stateDir = mkdtempSync(join(tmpdir(), 'egret-login-'))
const accounts = {
  ann: { department: 'sales', groups: ['finance'] },
  root: { groups: ['finance', 'it'] },
  aud: { groups: ['audit'] },
  unverified: { email_verified: false },
  zebulon: { name: 'Zebulon Quark' },
}
const [gateway, idp, notes] = await Promise.all([
  startGateway({ stateDir, adjust: countHops }),
  startProvider(accounts),
  mockServer([tool('echo'), tool('pay'), tool('deploy')]),
])
afterAll(async () => {
  await Promise.all([gateway.close(), idp.close(), notes.close()])
  rmSync(stateDir, { recursive: true })
})

const TRUSTED = 'https://desk.acme.example/callback'
const rules = [
  { id: 'echo', match: { tool: ['notes.echo'] }, verdict: 'allow' },
  { id: 'pay', match: { tool: ['notes.pay'] }, verdict: 'step_up' },
  { id: 'deploy', match: { tool: ['notes.deploy'], agent: ['desk', 'bot', '*-runner'] }, verdict: 'allow' },
]
const identity = {
  login: { clients: { desk: { redirect_uris: [TRUSTED] } }, labels: { team: 'department' } },
  approvers: { require: { groups: 'finance' } },
  auditors: { require: { groups: 'audit' } },
  admins: { require: { groups: 'it' } },
}
const upstreams = { notes: { mcp: notes.url }, more: { mcp: notes.url } }
const [tenant, other] = await Promise.all([
  idp.tenant(gateway, { identity, upstreams, policy: { extends: 'none', rules } }),
  idp.tenant(gateway),
])
const mcpUrl = `${tenant.url}/mcp`
const [ann, plain] = [userAgent('ann'), await plainClient(tenant)]

const refusal = ({ status, body }: Answer) => `${status} ${body.error}`
const callAs = (key: string, name = 'echo') => rawClient(tenant, { key, path: '/mcp/notes' }).call(name)
const logged = (result: any) => ok(tenant.admin.get(`/v1/actions/${actionOf(result).id}`))

describe('the official client', () => {
  it.each(['v1', 'v2'])('%s signs in from the URL alone, refreshes, and asks again once revoked', async (version) => {
    const browser = userAgent(version)
    const { mcp, kept } = await officialClient(`${mcpUrl}/notes`, (url) => consent(browser, url), { version })
    const call = () => mcp.callTool({ name: 'echo', arguments: {} })
    expect(await logged(await call())).toMatchObject({ status: 'executed', agent: 'client:desk-agent' })

    const before = kept.tokens
    kept.tokens = { ...before, access_token: 'ega_lapsed' }
    await Promise.all([call(), call(), call()])
    expect(kept.tokens.refresh_token).not.toBe(before.refresh_token)

    const path = `/v1/sign-ins?principal=${version}@acme.example`
    expect((await ok(tenant.admin.get(path))).data).toMatchObject([{ agent: 'client:desk-agent' }])
    expect(await ok(tenant.admin.delete(path))).toEqual({ ended: 1 })
    await expect(call()).rejects.toThrow()
    expect(kept.sentTo).toContain('/oauth/authorize')
  })
})

describe("the provider's answer", () => {
  const begin = async (browser: typeof ann) =>
    new URL((await browser.open(`${other.url}/login`, undefined, '/login/callback')).next!)

  it.each([
    ['a wrong state', (url: URL) => url.searchParams.set('state', 'other'), 'not begun in this browser'],
    ['a longer state', (url: URL) => url.searchParams.set('state', `${url.searchParams.get('state')}x`), 'state'],
    ['a wrong iss', (url: URL) => url.searchParams.set('iss', 'https://other.example'), 'iss'],
    ['no iss', (url: URL) => url.searchParams.delete('iss'), 'iss'],
    ['a wrong code', (url: URL) => url.searchParams.set('code', 'other'), 'invalid_grant'],
    ['an error', (url: URL) => url.searchParams.set('error', 'access_denied'), 'access_denied'],
  ])('is refused with %s', async (_, change, cause) => {
    const url = await begin(ann)
    change(url)
    const page = await ann.step(url.href)
    expect([page.status, page.headers.get('set-cookie')]).toEqual([400, null])
    expect(page.text).toContain(cause)
  })

  it('is taken once, and only in the browser that asked', async () => {
    const browser = userAgent('ann')
    const { href } = await begin(browser)
    const cookie = browser.cookieFor(href)
    expect((await userAgent('bob').step(href)).status).toBe(400)
    expect((await browser.step(href)).status).toBe(303)
    expect((await browser.step(href, undefined, { cookie })).text).toContain('invalid_grant')
  })

  it('is refused where its ID token has a wrong audience, issuer, nonce, expiry or signer', async () => {
    const [own, stranger] = await Promise.all([generateKeyPair('ES256'), generateKeyPair('ES256')])
    let idToken = ''
    const mock = await recordingServer(async () => ({
      ...Object.fromEntries(
        ['issuer', 'authorization_endpoint', 'token_endpoint', 'jwks_uri'].map((name) => [name, mock.url]),
      ),
      id_token_signing_alg_values_supported: ['ES256'],
      keys: [await exportJWK(own.publicKey)],
      ...{ access_token: 'a', token_type: 'Bearer', id_token: idToken },
    }))
    const { url } = await idp.tenant(gateway, { identity: { issuer: mock.url } })
    const statusWith = async (change: object, key = own.privateKey) => {
      const { state, nonce } = Object.fromEntries(new URL((await ann.step(`${url}/login`)).next!).searchParams)
      const claims = { iss: mock.url, aud: 'egret', sub: 'u1', nonce, exp: Date.now() / 1000 + 60, ...change }
      idToken = await new SignJWT(claims).setIssuedAt().setProtectedHeader({ alg: 'ES256' }).sign(key)
      return (await ann.step(`${url}/login/callback?code=c&state=${state}`)).status
    }
    for (const change of [{ aud: 'other' }, { iss: 'https://other.example' }, { nonce: 'other' }, { exp: 1 }]) {
      expect(await statusWith(change), JSON.stringify(change)).toBe(400)
    }
    expect([await statusWith({}, stranger.privateKey), await statusWith({})]).toEqual([400, 303])
    await mock.close()
  })

  it('leads only to a page of the tenant', async () => {
    for (const next of ['https://other.example/', '//other.example', `/t/${tenant.slug}/console`]) {
      const { next: callback } = await ann.open(`${other.url}/login?next=${next}`, undefined, '/login/callback')
      expect((await ann.step(callback!)).next).toBe(`${other.url}/console`)
    }
  })

  it('admits nobody with an unverified address, or without the claims required', async () => {
    expect((await userAgent('unverified').open(plain.url())).text).toContain('address is not verified')
    const strict = await idp.tenant(gateway, { identity: { login: { require: { groups: 'it' } } } })
    const page = await ann.open(`${strict.url}/login`)
    expect([page.status, page.text]).toEqual([403, expect.stringContaining('identity.login.require')])
  })
})

describe('consent', () => {
  it('names the client as text and says where it redirects, and a refusal gives no code', async () => {
    const odd = await plainClient(tenant, { client_name: '<b>Café</b>', redirect_uris: ['https://app.example/cb?a=1'] })
    const { html, text, headers } = await ann.open(odd.url())
    expect(html).toContain('&lt;b&gt;Café')
    for (const part of ['https://app.example/cb?a=1', 'ann@acme.example', 'client:b-cafe-b'])
      expect(text).toContain(part)
    expect(headers.get('content-security-policy')).toContain("frame-ancestors 'none'")
    const answer = Object.fromEntries(await consent(ann, odd.url(), 'deny'))
    expect(answer).toEqual({ a: '1', error: 'access_denied', state: 'a&b', iss: tenant.url })
  })

  it("is not given by another page's form, another person's, or another site", async () => {
    const [url, bob] = [plain.url(), userAgent('bob')]
    const formAt = async (browser: typeof ann, at: string) => ({
      csrf: csrfIn((await browser.open(at)).html),
      decision: 'allow',
    })
    const answers = [
      await ann.step(url, await formAt(ann, plain.url({ state: 'other' }))),
      await ann.step(url, await formAt(bob, url)),
      await ann.step(url, await formAt(ann, url), { 'sec-fetch-site': 'cross-site' }),
    ]
    expect(answers.map(({ status }) => status)).toEqual([403, 403, 403])
  })

  it.each([
    [{ redirect_uri: 'https://other.example/callback' }, 'invalid_request'],
    [{ redirect_uri: `${CALLBACK}/more` }, 'invalid_request'],
    [{ redirect_uri: 'http://127.0.0.1:1@other.example/callback' }, 'invalid_request'],
    [{ client_id: 'unknown' }, 'invalid_client'],
    [{ code_challenge: '' }, 'invalid_request'],
    [{ code_challenge_method: 'plain' }, 'invalid_request'],
    [{ response_type: 'token' }, 'unsupported_response_type'],
    [{ resource: `${other.url}/mcp` }, 'invalid_target'],
    [{ resource: `${tenant.url}/v1` }, 'invalid_target'],
  ])('is not asked for %j, and nobody is redirected', async (query, code) => {
    const page = await ann.step(plain.url(query))
    expect([page.next, page.text]).toEqual([undefined, expect.stringContaining(code)])
  })

  it('lets a program listen on any loopback port', async () => {
    const redirect_uri = 'http://127.0.0.1:2/callback'
    await ok(plain.redeem(await plain.code(ann, { redirect_uri }), { redirect_uri }))
  })
})

describe('a code', () => {
  it('serves only its client, redirect, verifier, resource and tenant', async () => {
    const code = await plain.code(ann, { resource: `${mcpUrl}/notes` })
    const [rival, foreign] = [await plainClient(tenant), await plainClient(other)]
    const answers = [
      await plain.redeem(code, { client_id: rival.registration.client_id }),
      await plain.redeem(code, { redirect_uri: 'http://127.0.0.1:2/callback' }),
      await plain.redeem(code, { code_verifier: 'x'.repeat(43) }),
      await foreign.redeem(code),
    ]
    expect(answers.map(refusal)).toEqual(Array(4).fill('400 invalid_grant'))
    expect(refusal(await plain.redeem(code, { resource: mcpUrl }))).toBe('400 invalid_target')
    await ok(plain.redeem(code))
  })

  it('is spent once, and a second use ends what the first gave', async () => {
    const code = await plain.code(ann)
    const answers = await Promise.all(Array.from({ length: 5 }, () => plain.redeem(code)))
    const [given, ...more] = answers.filter(({ status }) => status === 200)
    expect(more).toEqual([])
    expect(await pingStatus(mcpUrl, given!.body.access_token)).toBe(401)
    expect(refusal(await plain.refresh(given!.body.refresh_token))).toBe('400 invalid_grant')
    expect(refusal(await plain.redeem(code))).toBe('400 invalid_grant')
  })
})

describe('a token', () => {
  it('serves only its audience', async () => {
    const [all, one] = [await plain.signIn(ann), await plain.signIn(ann, { resource: `${mcpUrl}/notes` })]
    const urls = [mcpUrl, `${mcpUrl}/notes`, `${mcpUrl}/more`, `${other.url}/mcp`]
    const statuses = (token: string) => Promise.all(urls.map((url) => pingStatus(url, token)))
    expect(await statuses(all.access_token)).toEqual([200, 200, 200, 401])
    expect(await statuses(one.access_token)).toEqual([401, 200, 401, 401])
    expect(await statuses(all.refresh_token)).toEqual([401, 401, 401, 401])
    expect((await client(tenant.url, all.access_token).get('/v1/whoami')).body.error.code).toBe('wrong_audience')
  })

  it('costs a warm call no more hops than a key does', async () => {
    const hopsWith = async (key: string) => {
      await callAs(key)
      const { headers } = await rawClient(tenant, { key }).send('tools/call', { name: 'notes__echo' }, { hops: '?' })
      // The lease is renewed every few seconds, whoever calls.
      return headers
        .get('hops')!
        .split(',')
        .filter((hop) => hop !== 'TENANT.lease')
    }
    const byKey = await hopsWith(tenant.agent.key)
    expect(byKey).toEqual([expect.stringMatching(/^SESSION\./)])
    expect(await hopsWith((await plain.signIn(ann)).access_token)).toEqual(byKey)
  })

  it('is rotated, and an old one ends the sign-in', async () => {
    const first = await plain.signIn(ann)
    const second = await ok(plain.refresh(first.refresh_token))
    const third = await ok(plain.refresh(second.refresh_token))
    expect(await pingStatus(mcpUrl, third.access_token)).toBe(200)
    expect(refusal(await plain.refresh(first.refresh_token))).toBe('400 invalid_grant')
    expect(refusal(await plain.refresh(third.refresh_token))).toBe('400 invalid_grant')
    expect(await pingStatus(mcpUrl, third.access_token)).toBe(401)
  })

  it.each(['access_token', 'refresh_token'])('is revoked by its client, given the %s', async (kind) => {
    const [tokens, kept] = [await plain.signIn(ann), await plain.signIn(ann)]
    await ok(plain.send('revoke', { token: tokens[kind] }))
    await ok(plain.send('revoke', { token: 'unknown' }))
    expect(refusal(await plain.refresh(tokens.refresh_token))).toBe('400 invalid_grant')
    expect([await pingStatus(mcpUrl, tokens.access_token), await pingStatus(mcpUrl, kept.access_token)]).toEqual([
      401, 200,
    ])
  })

  it('expires, and ends when the tenant changes who may sign in', async () => {
    const brief = await idp.tenant(gateway, { identity: { login: { token_lifetime: '1s' } } })
    const [program, url] = [await plainClient(brief), `${brief.url}/mcp`]
    const tokens = await program.signIn(ann)
    await expect.poll(() => pingStatus(url, tokens.access_token), { timeout: 10_000 }).toBe(401)
    const relogin = (change: object) => {
      const login = { ...brief.config.identity.login, token_lifetime: '1h', ...change }
      return ok(brief.admin.put('/v1/config', { identity: { ...brief.config.identity, login } }))
    }
    await relogin({})
    const fresh = await ok(program.refresh(tokens.refresh_token))
    expect(await pingStatus(url, fresh.access_token)).toBe(200)
    await relogin({ require: { groups: 'it' } })
    expect(await pingStatus(url, fresh.access_token)).toBe(401)
    expect(refusal(await program.refresh(fresh.refresh_token))).toBe('400 invalid_grant')
  })
})

describe('a client', () => {
  it.each([
    ['desk', CALLBACK, 'client:desk', 'denied'],
    ['bot', CALLBACK, 'client:bot', 'denied'],
    ['CI runner', CALLBACK, 'client:unnamed', 'denied'],
    ['助手', 'cursor://app/callback', 'client:unnamed', 'denied'],
    ['Anything', TRUSTED, 'desk', 'executed'],
  ])('called %s at %s is the agent %s', async (client_name, uri, agent, status) => {
    const tokens = await (await plainClient(tenant, { client_name, redirect_uris: [uri] })).signIn(ann)
    expect(await logged(await callAs(tokens.access_token, 'deploy'))).toMatchObject({ agent, status })
  })

  it.each([
    [{ redirect_uris: ['http://app.example/cb'] }, '400 invalid_redirect_uri'],
    [{ redirect_uris: ['javascript:alert(1)'] }, '400 invalid_redirect_uri'],
    [{ redirect_uris: [`${TRUSTED}#a`] }, '400 invalid_redirect_uri'],
    [{ redirect_uris: Array(20).fill(`${TRUSTED}/${'a'.repeat(100)}`) }, '400 invalid_redirect_uri'],
    [{ redirect_uris: [TRUSTED], token_endpoint_auth_method: 'tls_client_auth' }, '400 invalid_client_metadata'],
    [{ redirect_uris: [TRUSTED], logo_uri: 'a'.repeat(20_000) }, '413 invalid_request'],
  ])('cannot register with bad metadata %#', async (metadata, expected) => {
    expect(refusal(await tenant.anonymous.post('/oauth/register', metadata))).toBe(expected)
  })

  it('that was given a secret must show it', async () => {
    const program = await plainClient(tenant, { token_endpoint_auth_method: 'client_secret_basic' })
    const { client_id, client_secret } = program.registration
    const code = await program.code(ann)
    expect(refusal(await program.redeem(code, { client_secret: '' }))).toBe('401 invalid_client')
    const authorization = `Basic ${btoa(`${client_id}:${client_secret}`)}`
    await ok(program.redeem(code, { client_id: '', client_secret: '' }, { authorization }))
  })

  it('can be known by its metadata document, which must name itself', async () => {
    const document = () => ({ client_id: `${host.url}/client.json`, client_name: 'Hosted', redirect_uris: [CALLBACK] })
    const host = await recordingServer(document)
    const hosted = await plainClient(tenant, document())
    const { access_token } = await hosted.signIn(ann)
    expect((await logged(await callAs(access_token))).agent).toBe('client:hosted')
    expect((await ann.step(hosted.url({ client_id: `${host.url}/copy.json` }))).text).toContain('not its own URL')
    expect(host.received.map(({ path }) => path)).toEqual(['/client.json', '/copy.json'])
    await host.close()
  })
})

describe('the console', () => {
  const enter = async (account: string) => {
    const browser = userAgent(account)
    const { html } = await browser.open(`${tenant.url}/console`)
    const link = /href="([^"]*\/login[^"]*)"/.exec(html)![1]!
    return { browser, page: await browser.open(gateway.url + link) }
  }

  it.each([
    ['ann', [200, 403, 403]],
    ['aud', [403, 200, 403]],
    ['root', [200, 200, 200]],
    ['bob', [403, 403, 403]],
  ])('gives %s the roles that claims grant', async (account, expected) => {
    const { browser } = await enter(account)
    const pages = ['approvals', 'evidence', 'controls'].map((part) => browser.step(`${tenant.url}/console/${part}`))
    expect((await Promise.all(pages)).map(({ status }) => status)).toEqual(expected)
  })

  it("takes a vote from an admin who is an approver too, and none from the call's own principal", async () => {
    const { id } = actionOf(await callAs((await plain.signIn(ann)).access_token, 'pay'))
    const url = `${tenant.url}/console/approvals/${id}`
    const vote = async (browser: typeof ann) => {
      const { html } = await browser.open(url)
      const form = html.split('<form').find((part) => part.includes('value="answer"')) ?? ''
      const hidden = Array.from(form.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g), (found) => found.slice(1))
      await browser.step(url, { ...Object.fromEntries(hidden), decision: 'approve' })
      return (await ok(tenant.admin.get(`/v1/actions/${id}`))).approval.votes
    }
    expect(await vote(ann)).toEqual([])
    expect(await vote((await enter('root')).browser)).toMatchObject([{ approver: 'root@acme.example' }])
  })

  it.each(['the provider', 'a key'])('ends on the server a visit through %s', async (way) => {
    const url = `${tenant.url}/console/evidence`
    const arrive = async () => {
      if (way !== 'a key') return (await enter('aud')).browser
      const browser = userAgent('nobody')
      await browser.step(`${tenant.url}/console/sign-in`, { key: tenant.auditor.key })
      return browser
    }
    const [browser, elsewhere] = [await arrive(), await arrive()]
    const cookie = browser.cookieFor(url)
    const copy = async () => (await userAgent('thief').step(url, undefined, { cookie })).status
    expect(await copy()).toBe(200)
    await browser.step(`${tenant.url}/console/sign-out`, {})
    expect([browser.cookieFor(url), await copy(), (await elsewhere.step(url)).status]).toEqual(['', 303, 200])
  })
})

it('ends all that an erased person signed in to, and leaves no trace of them', async () => {
  const browser = userAgent('zebulon')
  const [tokens, code] = [await plain.signIn(browser), await plain.code(browser)]
  expect(await pingStatus(mcpUrl, tokens.access_token)).toBe(200)
  await logged(await callAs(tokens.access_token))
  const holding = (pattern: RegExp) => filesHolding(stateDir, pattern)
  await ok(tenant.admin.post('/v1/erasures', { principal: 'Zebulon@acme.example' }))
  expect(await pingStatus(mcpUrl, tokens.access_token)).toBe(401)
  expect(refusal(await plain.refresh(tokens.refresh_token))).toBe('400 invalid_grant')
  expect(refusal(await plain.redeem(code))).toBe('400 invalid_grant')
  expect((await browser.step(plain.url())).next).toContain(idp.url)
  expect(holding(/sign_in\.ended/)).not.toEqual([])
  expect(holding(/zebulon/i)).toEqual([])
  expect(gateway.logs.join()).not.toMatch(/zebulon/i)
  expect(await pingStatus(mcpUrl, (await plain.signIn(browser)).access_token)).toBe(200)
})

it('serves nothing for a tenant without identity.login, and refuses a section that would mislead', async () => {
  const bare = await gateway.tenant()
  expect((await fetch(`${gateway.url}/.well-known/oauth-authorization-server/t/${bare.slug}`)).status).toBe(404)
  const write = async (change: object) =>
    (await bare.admin.put('/v1/config', { identity: { ...other.config.identity, ...change } })).body.error.param
  expect(await write({ admins: { require: {} } })).toBe('identity.admins.require')
  expect(await write({ agents: { require: { groups: 'it' } } })).toBe('identity.audience')
  const clients = { desk: { redirect_uris: [CALLBACK] } }
  expect(await write({ login: { ...other.config.identity.login, clients } })).toContain('identity.login.clients.desk')
})
