// Clients of a tenant's authorization server: the official MCP ones, and one that makes each request by hand.
import { createHash, randomUUID } from 'node:crypto'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { Client as V1Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport as V1Transport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { client, ok, type TestTenant } from './gateway.ts'
import type { userAgent } from './oidc.ts'

type Browser = ReturnType<typeof userAgent>

/** Nothing listens there. The tests stop at the redirect. */
export const CALLBACK = 'http://127.0.0.1:1/callback'

export const csrfIn = (html: string) => /name="csrf" value="(\w+)"/.exec(html)?.[1] ?? ''

/** Signs in, answers the consent page, and gives the query that the client would be sent. */
export async function consent(browser: Browser, url: string, decision = 'allow') {
  const page = await browser.open(url)
  if (page.status !== 200) throw new Error(page.text)
  return new URL((await browser.step(page.url, { csrf: csrfIn(page.html), decision })).next!).searchParams
}

/** An official client that knows only `url`. `authorize` does the person's part. */
export async function officialClient(
  url: string,
  authorize: (url: string) => Promise<URLSearchParams>,
  { version = 'v2', redirectUrl = CALLBACK, options = {} } = {},
) {
  const kept: Record<string, any> = {}
  const keep = (name: string) => (value: unknown) => {
    kept[name] = value
  }
  const authProvider = {
    redirectUrl,
    clientMetadata: { client_name: 'Desk Agent', redirect_uris: [redirectUrl], token_endpoint_auth_method: 'none' },
    state: () => 'the state',
    clientInformation: () => kept.client,
    saveClientInformation: keep('client'),
    tokens: () => kept.tokens,
    saveTokens: keep('tokens'),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keep('verifier'),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep('discovery'),
    invalidateCredentials: (what: string) => void delete kept[what],
    redirectToAuthorization: (to: URL) => keep('sentTo')(to.href),
  }
  const [Mcp, Transport]: any[] = version === 'v1' ? [V1Client, V1Transport] : [Client, StreamableHTTPClientTransport]
  const info = { name: 'test', version: '1' }
  const first = new Transport(new URL(url), { authProvider })
  await new Mcp(info).connect(first).catch((error: unknown) => {
    if (!kept.sentTo) throw error
  })
  const answer = await authorize(kept.sentTo)
  kept.sentTo = undefined
  await first.finishAuth(version === 'v1' ? answer.get('code') : answer)
  const mcp = new Mcp(info, options)
  await mcp.connect(new Transport(new URL(url), { authProvider }))
  return { mcp, kept }
}

export async function plainClient(tenant: TestTenant, metadata: any = {}) {
  const asked = { client_name: 'Plain', redirect_uris: [CALLBACK], token_endpoint_auth_method: 'none', ...metadata }
  const registration = metadata.client_id ? asked : await ok(tenant.anonymous.post('/oauth/register', asked))
  const { client_id, client_secret = '' } = registration
  const [verifier, redirect_uri] = [randomUUID() + randomUUID(), asked.redirect_uris[0]]
  const code_challenge = createHash('sha256').update(verifier).digest('base64url')
  const send = (path: string, form: object, headers: object = {}) =>
    tenant.anonymous.post(`/oauth/${path}`, String(new URLSearchParams({ client_id, client_secret, ...form })), {
      'content-type': 'application/x-www-form-urlencoded',
      ...headers,
    })
  const url = (query: object = {}) => {
    const usual = { response_type: 'code', client_id, redirect_uri, code_challenge, code_challenge_method: 'S256' }
    return `${tenant.url}/oauth/authorize?${new URLSearchParams({ ...usual, state: 'a&b', ...query })}`
  }
  const code = async (browser: Browser, query?: object) => (await consent(browser, url(query))).get('code')!
  const redeem = (code: string, form: object = {}, headers?: object) =>
    send('token', { grant_type: 'authorization_code', code, code_verifier: verifier, redirect_uri, ...form }, headers)
  return {
    registration,
    send,
    url,
    code,
    redeem,
    signIn: async (browser: Browser, query?: object) => ok(redeem(await code(browser, query))),
    refresh: (refresh_token: string, form: object = {}) =>
      send('token', { grant_type: 'refresh_token', refresh_token, ...form }),
  }
}

/** The status that an MCP endpoint gives this token. */
export async function pingStatus(url: string, token: string) {
  return (await client(url, token).post('', { jsonrpc: '2.0', id: 1, method: 'ping' })).status
}
