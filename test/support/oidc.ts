// A real OpenID provider on loopback, and a browser without scripts that can sign in there.
import { text } from 'node:stream/consumers'
import { exportJWK, generateKeyPair } from 'jose'
import Provider from 'oidc-provider'
import { type Gateway, ok } from './gateway.ts'
import { listen } from './http-server.ts'
import { LOGIN_FORM } from './user-agent.ts'

export { userAgent } from './user-agent.ts'

const CLIENT = { client_id: 'egret', client_secret: 'a secret with & and %' }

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
