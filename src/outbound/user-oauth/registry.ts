// Which client the gateway is to a discovered provider: the tenant's own, its metadata document, or one it registers.
import * as z from 'zod'
import { DAY, SECOND } from '../../core/duration.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { keyedId } from '../../gate/keys.ts'
import type { Target } from '../target.ts'
import { askFor, type Discovered, discoveryFailed } from './discovery.ts'
import { configuredClient, type OAuthClient } from './grant.ts'
import { connectBase } from './names.ts'
import type { Store } from './store.ts'

/** The gateway is not told when a provider drops a registration, so it registers again after this long. */
const REGISTRATION_USED_MS = DAY
const REMEDY = 'Register one there, and give its client_id under `user_oauth`'
const AUTH_METHODS = ['client_secret_basic', 'client_secret_post', 'none']

/** RFC 7591, section 3.2.1. */
const registrationSchema = z.object({
  client_id: z.string().min(1).max(8192),
  client_secret: z.string().min(1).max(8192).optional().catch(undefined),
  client_secret_expires_at: z.number().optional().catch(undefined),
  token_endpoint_auth_method: z.string().optional().catch(undefined),
})

/** One for each upstream, so that one provider's answer cannot pass for another's (RFC 9700, section 4.4). */
export function redirectUri({ tenant, name }: Target, origin: string): string {
  return `${origin}${connectBase(tenant)}/${name}/callback`
}

function metadataOf(target: Target, origin: string): JsonObject {
  return {
    client_name: `Egret (${target.tenant.slug})`,
    redirect_uris: [redirectUri(target, origin)],
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    application_type: origin.startsWith('https:') ? 'web' : 'native',
  }
}

/** The client metadata document, whose own URL is the client's id. */
export function clientDocument(target: Target, origin: string): JsonObject & { client_id: string } {
  const client_id = `${origin}${connectBase(target.tenant)}/${target.name}/client.json`
  return { client_id, ...metadataOf(target, origin), token_endpoint_auth_method: 'none' }
}

export async function clientFor(store: Store, target: Target, found: Discovered, origin: string): Promise<OAuthClient> {
  const { server } = found
  const methods = server.token_endpoint_auth_methods_supported ?? AUTH_METHODS
  const method = AUTH_METHODS.find((one) => methods.includes(one))
  const configured = configuredClient(target)
  if (configured) {
    bindToIssuer(store, target, configured, server.issuer)
    return { ...configured, auth: configured.auth ?? authOf(method) }
  }
  if (server.client_id_metadata_document_supported && origin.startsWith('https:')) {
    return { id: clientDocument(target, origin).client_id }
  }
  if (server.registration_endpoint) return registered(store, target, found, origin, method)
  throw discoveryFailed(`it registers no clients. ${REMEDY}`)
}

function authOf(method: string | undefined): OAuthClient['auth'] {
  return method === 'client_secret_post' ? 'post' : 'basic'
}

/** Otherwise a server could name a provider of its own, and be sent the tenant's client secret. */
function bindToIssuer(store: Store, { tenant, name, config }: Target, { id }: OAuthClient, issuer: string): void {
  const key = `issuer/${keyedId(tenant, `issuer|${name}|${id}`)}`
  const first = config.user_oauth?.issuer === undefined ? store.get<string>(tenant, key) : undefined
  if (first === undefined) store.put(tenant, key, issuer)
  else if (first !== issuer) {
    throw discoveryFailed('the MCP server now names another. If that is right, set `issuer` under `user_oauth`')
  }
}

async function registered(
  store: Store,
  target: Target,
  { server, scope }: Discovered,
  origin: string,
  method: string | undefined,
): Promise<OAuthClient> {
  const { tenant, name } = target
  const key = `client/${keyedId(tenant, `client|${JSON.stringify([name, server.issuer, origin])}`)}`
  const known = store.get<{ client: OAuthClient; until: number; scope?: string }>(tenant, key)
  if (known && Date.now() < known.until && known.scope === scope) return known.client
  const asked = { ...metadataOf(target, origin), token_endpoint_auth_method: method, scope }
  const { status, json } = await askFor(target, 'its registration endpoint', server.registration_endpoint ?? '', asked)
  const answer = registrationSchema.safeParse(json).data
  if (!answer) throw discoveryFailed(`it answered a registration with HTTP ${status} and no client. ${REMEDY}`)
  const { client_id: id, client_secret, client_secret_expires_at: endsAt, token_endpoint_auth_method = method } = answer
  const secret = token_endpoint_auth_method === 'none' ? undefined : client_secret
  const client = { id, auth: authOf(token_endpoint_auth_method), registration: { key, secret } }
  const until = Math.min(Date.now() + REGISTRATION_USED_MS, endsAt ? endsAt * SECOND : Number.POSITIVE_INFINITY)
  store.put(tenant, key, { client, until, scope }, until)
  return client
}
