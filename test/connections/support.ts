// Upstreams that serve each user their own data, and the providers that guard them.
import { createHash, randomUUID } from 'node:crypto'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { createMcpHandler, Server } from '@modelcontextprotocol/server'
import { type Gateway, ok, type TestTenant } from '../support/gateway.ts'
import { listen, type Received, recordingServer } from '../support/http-server.ts'
import { ALLOW_ALL, said, tool } from '../support/mcp.ts'
import { startProvider } from '../support/oidc.ts'
import { CONFIRM_URL } from './user.ts'

/** An MCP server behind a real provider, which registers clients, rotates refresh tokens and revokes grants. */
export async function startNotes() {
  const notes = {
    tokenSeconds: 600,
    refreshes: 0,
    revocations: 0,
    tokensSeen: new Set<string>(),
    calls: [] as string[],
    toolsOf: (_account: string): object[] => [tool('get_notes')],
  }
  const server = await listen(async (request, response) => {
    if (request.url === '/.well-known/oauth-protected-resource/mcp') {
      const metadata = { resource: url, authorization_servers: [idp.url], scopes_supported: ['notes'] }
      return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(metadata))
    }
    const token = request.headers.authorization?.slice('Bearer '.length) ?? ''
    const found = await idp.provider.AccessToken.find(token)
    if (!found || found.isExpired || found.aud !== url) return response.writeHead(401).end()
    notes.tokensSeen.add(token)
    const handler = createMcpHandler(() => {
      const mcp = new Server({ name: 'notes', version: '1' }, { capabilities: { tools: {} } })
      mcp.setRequestHandler('tools/list', () => ({ tools: notes.toolsOf(found.accountId) as any }))
      mcp.setRequestHandler('tools/call', () => {
        notes.calls.push(found.accountId)
        return said(`the notes of ${found.accountId}`)
      })
      return mcp
    })
    return toNodeHandler(handler)(request, response)
  })
  const url = `${server.url}/mcp`
  const idp = await startProvider(
    {},
    {
      scopes: ['openid', 'offline_access', 'notes'],
      // A browser shares cookies among the ports of one host.
      cookies: {
        keys: ['notes'],
        names: { session: 'notes_session', interaction: 'notes_step', resume: 'notes_resume' },
      },
      ttl: { AccessToken: () => notes.tokenSeconds, Grant: 600, Interaction: 600, RefreshToken: 600, Session: 600 },
      rotateRefreshToken: true,
      features: {
        registration: { enabled: true },
        revocation: { enabled: true },
        resourceIndicators: { getResourceServerInfo: () => ({ scope: 'notes', accessTokenFormat: 'opaque' }) },
      },
    },
  )
  idp.provider.on('grant.success', ({ oidc }: any) => {
    if (oidc.params.grant_type === 'refresh_token') notes.refreshes++
  })
  idp.provider.on('grant.revoked', () => notes.revocations++)
  return Object.assign(notes, {
    url,
    idp,
    /** As when the user withdraws their consent at the provider. */
    async withdraw(account: string) {
      for (const token of notes.tokensSeen) {
        const { accountId, grantId } = (await idp.provider.AccessToken.find(token)) ?? {}
        if (accountId !== account) continue
        await Promise.all(['AccessToken', 'RefreshToken'].map((kind) => idp.provider[kind].revokeByGrantId(grantId)))
      }
    },
    close: () => Promise.all([server.close(), idp.close()]),
  })
}

/**
 * An HTTP API and its provider in one, which tests can make misbehave. Every token ends in its account's name.
 * A refresh token works once, or with `keepsLast` until its successor is used.
 */
export async function startCode() {
  const code = {
    expiresIn: 600 as number | undefined,
    keepsLast: false,
    /** Who consents at `/authorize`. */
    account: 'ann',
    access: new Set<string>(),
    refresh: new Map<string, { replaces?: string }>(),
    revoked: [] as string[],
    /** Sees each answer of the token endpoint, and may delay or replace it. */
    onToken: (answer: object): unknown => answer,
    /** Answers in place of the token endpoint, or of the API. */
    outage: undefined as (() => Response) | undefined,
    refusal: undefined as (() => Response) | undefined,
    issue(account: string, replaces?: string) {
      const [access_token, refresh_token] = [`at-${randomUUID()}.${account}`, `rt-${randomUUID()}.${account}`]
      code.access.add(access_token)
      code.refresh.set(refresh_token, { replaces })
      return { access_token, refresh_token, expires_in: code.expiresIn }
    },
  }
  const codes = new Map<string, { account: string; query: URLSearchParams }>()
  const error = (word: string) => Response.json({ error: word }, { status: 400 })
  const token = (form: URLSearchParams) => {
    const [grant, old] = [form.get('grant_type'), form.get('refresh_token') ?? '']
    if (grant?.endsWith('token-exchange')) return { ...code.issue('exchanged'), refresh_token: undefined }
    if (grant === 'refresh_token') {
      if (!code.refresh.has(old)) return error('invalid_grant')
      code.refresh.delete(code.keepsLast ? (code.refresh.get(old)?.replaces ?? '') : old)
      return code.issue(old.split('.')[1]!, old)
    }
    const { account, query } = codes.get(form.get('code')!) ?? {}
    codes.delete(form.get('code')!)
    const challenge = createHash('sha256').update(form.get('code_verifier')!).digest('base64url')
    const fits = query?.get('code_challenge') === challenge && query.get('redirect_uri') === form.get('redirect_uri')
    return fits ? code.issue(account!) : error('invalid_grant')
  }
  const server = await recordingServer(({ path, headers, body }: Received) => {
    const { pathname, searchParams: query } = new URL(path, 'http://x')
    if (pathname === '/authorize') {
      const made = randomUUID()
      codes.set(made, { account: code.account, query })
      return Response.redirect(`${query.get('redirect_uri')}?code=${made}&state=${query.get('state')}`)
    }
    const form = new URLSearchParams(body)
    if (pathname === '/token') return code.outage?.() ?? code.onToken(token(form))
    if (pathname === '/revoke') return code.revoked.push(form.get('token')!)
    const bearer = headers.authorization?.slice('Bearer '.length) ?? ''
    if (!code.access.has(bearer)) return new Response(null, { status: 401 })
    return code.refusal?.() ?? { account: bearer.split('.')[1], echo: bearer }
  })
  const sent = (path: string) => server.received.filter((one) => one.path.split('?')[0] === path)
  const user_oauth = {
    authorization_url: `${server.url}/authorize?access_type=offline`,
    token_url: `${server.url}/token`,
    revocation_url: `${server.url}/revoke`,
    client_id: 'egret',
    client_secret: { secret: 'code-client' },
    scope: 'repo',
  }
  const upstream = { http: server.url, user_oauth, tools: { get_me: { method: 'GET', path: '/me' } } }
  const config = { upstreams: { code: upstream }, policy: ALLOW_ALL, connections: { confirm_url: CONFIRM_URL } }
  return Object.assign(code, server, {
    sent,
    upstream,
    config,
    async tenant(gateway: Pick<Gateway, 'tenant'>, changes: object = {}) {
      const tenant = await gateway.tenant({ ...config, ...changes })
      await ok(tenant.admin.put('/v1/secrets/code-client', { value: 'client-secret' }))
      return tenant
    },
    /** Hands over tokens whose access token has this many seconds left. */
    async handOver(tenant: TestTenant, principal: string, expires_in = 600) {
      const tokens = code.issue(principal.replace(/\W/g, ''))
      await ok(tenant.platform.put('/v1/connections/code', { principal, ...tokens, expires_in }))
      return tokens
    },
  })
}
