// A real OpenID provider on loopback, and a browser without scripts that can sign in there.
import { text } from 'node:stream/consumers'
import { exportJWK, generateKeyPair } from 'jose'
import Provider from 'oidc-provider'
import { type Gateway, ok } from './gateway.ts'
import { listen } from './http-server.ts'

const CLIENT = { client_id: 'egret', client_secret: 'a secret with & and %' }
const LOGIN_FORM = '<!doctype html><form method="post"><input name="login"><button>Sign in</button></form>'

/**
 * Anyone can sign in by typing a name into the field `login`: `ann` becomes ann@acme.example, with the claims of
 * `accounts.ann` besides. `settings` are added to oidc-provider's.
 */
export async function startProvider(accounts: Record<string, object> = {}, settings: any = {}) {
  const { privateKey } = await generateKeyPair('RS256', { extractable: true })
  const server = await listen(async (request, response) => {
    if (!request.url!.startsWith('/interaction/')) return serve(request, response)
    if (request.method === 'GET') return response.writeHead(200, { 'content-type': 'text/html' }).end(LOGIN_FORM)
    const accountId = new URLSearchParams(await text(request)).get('login')
    const { params } = await provider.interactionDetails(request, response)
    const grant = new provider.Grant({ accountId, clientId: params.client_id })
    grant.addOIDCScope(params.scope)
    if (params.resource) grant.addResourceScope(params.resource, params.scope)
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    })
  })
  const provider = new Provider(server.url, {
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: ['test'] },
    claims: { email: ['email', 'email_verified'], profile: ['name', 'groups', 'department'] },
    ttl: Object.fromEntries(['AccessToken', 'Grant', 'IdToken', 'Interaction', 'Session'].map((kind) => [kind, 600])),
    findAccount: (_: unknown, id: string) => ({
      accountId: id,
      claims: () => ({ sub: id, email: `${id}@acme.example`, email_verified: true, ...accounts[id] }),
    }),
    ...settings,
    clients: [{ ...CLIENT, redirect_uris: ['https://unused.example/'] }, ...(settings.clients ?? [])],
    features: { devInteractions: { enabled: false }, ...settings.features },
  })
  const serve = provider.callback()
  return {
    ...server,
    provider,
    /** Creates a tenant whose people sign in here. `config.identity` and its `login` are added to. */
    async tenant(gateway: Gateway, { identity = {}, ...rest }: any = {}) {
      const login = { client_id: CLIENT.client_id, client_secret: { secret: 'login' }, ...identity.login }
      const config = { ...rest, identity: { issuer: server.url, ...identity, login } }
      const tenant = await gateway.tenant(config)
      await ok(tenant.admin.put('/v1/secrets/login', { value: CLIENT.client_secret }))
      ;(await provider.Client.find(CLIENT.client_id)).redirectUris.push(`${tenant.url}/login/callback`)
      return { ...tenant, config }
    },
  }
}

/** Keeps cookies by origin and path, follows redirects, and signs in as `account` when the provider asks. */
export function userAgent(account: string) {
  const jar = new Map<string, { scope: string; pair: string }>()
  const cookieFor = (url: string) =>
    Array.from(jar.values())
      .filter(({ scope }) => url.startsWith(scope))
      .map(({ pair }) => pair)
      .join('; ')

  /** Makes one request. */
  async function step(url: string, form?: Record<string, string>, headers: object = {}) {
    const sending = form && { method: 'POST', body: new URLSearchParams(form) }
    const response = await fetch(url, {
      ...sending,
      redirect: 'manual',
      headers: { cookie: cookieFor(url), ...headers },
    })
    for (const cookie of response.headers.getSetCookie()) {
      const pair = cookie.split(';')[0]!
      const scope = new URL(url).origin + (/path=([^;]*)/i.exec(cookie)?.[1] ?? '/')
      const key = `${scope} ${pair.split('=')[0]}`
      if (pair.endsWith('=')) jar.delete(key)
      else jar.set(key, { scope, pair })
    }
    const [html, location] = [await response.text(), response.headers.get('location')]
    const next = location === null ? undefined : new URL(location, url).href
    return { url, next, status: response.status, headers: response.headers, html, text: html.replace(/<[^>]*>/g, '') }
  }

  /** Goes on until a page is shown, or until the next address holds `stopAt`. */
  async function open(url: string, form?: Record<string, string>, stopAt?: string): ReturnType<typeof step> {
    const page = await step(url, form)
    if (page.html === LOGIN_FORM) return open(url, { login: account }, stopAt)
    return page.next && !(stopAt && page.next.includes(stopAt)) ? open(page.next, undefined, stopAt) : page
  }

  return { step, open, cookieFor }
}
