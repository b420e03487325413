// Discovery and the choice of a client, on a mocked fetch. Nothing is sent anywhere.
import { afterEach, expect, it, vi } from 'vitest'
import { parametersOf } from '../../src/outbound/user-oauth/challenge.ts'
import { discover } from '../../src/outbound/user-oauth/discovery.ts'
import { clientDocument, clientFor } from '../../src/outbound/user-oauth/registry.ts'

afterEach(() => vi.unstubAllGlobals())

const [MCP, ISSUER, ORIGIN] = ['https://notes.example/mcp', 'https://id.example', 'https://egret.example']
const INSIDE = 'https://id.internal'

const targetWith = (user_oauth = {}): any => ({
  env: {},
  name: 'notes',
  tenant: { slug: 'acme', mac: (text: string) => text },
  config: { mcp: MCP, user_oauth },
})

function serve({ issuer = ISSUER, challenge = 'Bearer', ...server }: Record<string, any> = {}) {
  const documents: Record<string, object> = {
    'https://notes.example/.well-known/oauth-protected-resource': { resource: MCP, authorization_servers: [issuer] },
    [`${issuer}/.well-known/openid-configuration`]: {
      issuer,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      code_challenge_methods_supported: ['S256'],
      ...server,
    },
  }
  const asked: string[] = []
  vi.stubGlobal('fetch', async (url: string) => {
    asked.push(url)
    if (url === MCP) return new Response(null, { status: 401, headers: { 'www-authenticate': challenge } })
    return documents[url] ? Response.json(documents[url]) : Response.redirect('https://notes.example/sign-in')
  })
  return asked
}

function memory(): any {
  const rows = new Map()
  return {
    get: (_: unknown, key: string) => rows.get(key),
    put: (_: unknown, key: string, value: unknown) => rows.set(key, value),
  }
}

it.each([
  { challenge: `Bearer resource_metadata="${INSIDE}/metadata"` },
  { issuer: INSIDE },
  { authorization_endpoint: `${INSIDE}/authorize` },
  { token_endpoint: `${INSIDE}/token` },
  { registration_endpoint: `${INSIDE}/register` },
])('puts a discovered URL through the egress check: %j', async (given) => {
  const asked = serve(given)
  const connecting = discover(targetWith()).then((found) => clientFor(memory(), targetWith(), found, ORIGIN))
  await expect(connecting).rejects.toThrow('must not name a private')
  expect(asked.filter((url) => url.startsWith(INSIDE))).toEqual([])
})

it('refuses a provider that does not declare PKCE', async () => {
  serve({ code_challenge_methods_supported: ['plain'] })
  await expect(discover(targetWith())).rejects.toThrow('does not declare PKCE')
})

it('offers its own metadata document to a provider that takes one', async () => {
  serve({ client_id_metadata_document_supported: true })
  const { id } = await clientFor(memory(), targetWith(), await discover(targetWith()), ORIGIN)
  expect(id).toBe(`${ORIGIN}/t/acme/connections/notes/client.json`)
  expect(clientDocument(targetWith(), ORIGIN)).toMatchObject({
    client_id: id,
    redirect_uris: [`${ORIGIN}/t/acme/connections/notes/callback`],
  })
})

it("keeps the tenant's client from a second provider until the tenant file names it", async () => {
  const store = memory()
  const clientAt = async (issuer: string, more = {}) => {
    serve({ issuer })
    const target = targetWith({ client_id: 'ours', client_secret: { secret: 'ours' }, ...more })
    return (await clientFor(store, target, await discover(target), ORIGIN)).id
  }
  expect(await clientAt(ISSUER)).toBe('ours')
  await expect(clientAt('https://other.example')).rejects.toThrow('now names another')
  expect(await clientAt('https://other.example', { issuer: 'https://other.example' })).toBe('ours')
})

it("does not read a description's words as parameters", () => {
  const header = 'Basic realm=x, Bearer error=insufficient_scope, scope="a b", error_description="try \\" scope=admin"'
  expect(parametersOf(header)).toMatchObject({ error: 'insufficient_scope', scope: 'a b' })
})
