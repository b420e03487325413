// What is kept of one principal's connection to one upstream.
import { type Digest, hashCanonical } from '../../core/crypto/hash.ts'
import { isoTime, SECOND } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import type { ConnectionView } from '../../core/wire/connections.ts'
import { Deadline } from '../deadline.ts'
import { envFor, type Target } from '../target.ts'
import { type Endpoint, requestToken, type TokenAnswer, USED_SHARE } from '../token-endpoint.ts'

export const PROVIDER_TIMEOUT_MS: number = 10 * SECOND

export interface OAuthClient {
  id: string
  auth?: 'basic' | 'post'
  /** One of the tenant's secrets, for a client that the tenant file names. */
  secretName?: string
  /** Set where the gateway registered the client itself. */
  registration?: { key: string; secret?: string }
}

/** Who issued a connection's tokens, and to which client. They are never sent to another. */
export interface Provider {
  tokenUrl: string
  revocationUrl?: string
  resource?: string
  client: OAuthClient
}

export interface Tokens {
  /** Absent where a backend handed over only a refresh token. */
  access?: string
  refresh?: string
  renewAt?: number
  expiresAt?: number
}

export interface Grant {
  id: string
  upstream: string
  principal: string
  /** The `audienceOf` its upstream when it was made. */
  audience: Digest
  via: ConnectionView['via']
  provider?: Provider
  /** Absent once the provider has said that the grant is gone. */
  tokens?: Tokens
  scope?: string
  /** What the person was asked for, and what the server has demanded since. */
  askedScope?: string
  wantedScope?: string
  connectedAt: number
  refreshedAt?: number
}

/** A tenant file that points an upstream's name elsewhere must not send its users' tokens there. */
export function audienceOf({ config: { mcp, http = '', binding, user_oauth } }: Target): Digest {
  const { grant = 'authorization_code', token_url, client_id, issuer } = user_oauth ?? {}
  return hashCanonical([mcp ?? new URL(http).origin, binding, grant, token_url, client_id, issuer].map(String))
}

export function tokensOf(answer: Partial<TokenAnswer>, earlier?: Tokens): Tokens {
  const { access_token: access, refresh_token: refresh = earlier?.refresh, expires_in: life } = answer
  if (life === undefined) return { access, refresh }
  const now = Date.now()
  return { access, refresh, renewAt: now + life * SECOND * USED_SHARE, expiresAt: now + life * SECOND }
}

export function isUnexpired(tokens: Tokens | undefined): tokens is Tokens & { access: string } {
  return tokens?.access !== undefined && Date.now() < (tokens.expiresAt ?? Number.POSITIVE_INFINITY)
}

/** `target` is its upstream as the tenant file now has it. */
export function viewOf(grant: Grant, target: Target | undefined): ConnectionView {
  const { id, upstream, principal, via, scope, tokens, refreshedAt } = grant
  const fits = target?.config.user_oauth !== undefined && audienceOf(target) === grant.audience
  return {
    id,
    upstream,
    principal,
    status: fits && (tokens?.refresh !== undefined || isUnexpired(tokens)) ? 'active' : 'expired',
    via,
    scope,
    connected_at: isoTime(grant.connectedAt),
    refreshed_at: refreshedAt === undefined ? undefined : isoTime(refreshedAt),
  }
}

/** The client that the tenant file names, if it names one. */
export function configuredClient({ config: { user_oauth = {} } }: Target): OAuthClient | undefined {
  const { client_id: id, client_secret, client_auth: auth } = user_oauth
  return id === undefined ? undefined : { id, auth, secretName: client_secret?.secret }
}

/** Undefined where the provider is to be discovered. */
export function configuredProvider(target: Target): Provider | undefined {
  const { token_url, revocation_url, resource = target.config.mcp } = target.config.user_oauth ?? {}
  const client = configuredClient(target)
  if (!token_url || !client) return undefined
  return { tokenUrl: token_url, revocationUrl: revocation_url, resource: resource || undefined, client }
}

export function credentialsOf(tenant: Target['tenant'], client: OAuthClient): Endpoint['client'] {
  const { id, auth, secretName, registration } = client
  if (secretName === undefined) return { id, auth, secret: registration?.secret }
  const secret = tenant.secret(secretName)?.trim()
  if (secret !== undefined) return { id, auth, secret }
  throw new EgretError('unprocessable', 'credential_missing', `The secret "${secretName}" is not set.`)
}

/** The provider with what an admin may have mended in the tenant file since. It must have the target's audience. */
export function updated(target: Target, provider: Provider): Provider {
  const client = configuredClient(target)
  return (
    configuredProvider(target) ?? {
      ...provider,
      client: client ? { ...client, auth: client.auth ?? provider.client.auth } : provider.client,
    }
  )
}

export async function askProvider(
  target: Target,
  { tokenUrl, client, resource }: Provider,
  fields: Record<string, string | undefined>,
): Promise<TokenAnswer> {
  const endpoint = { env: envFor(target), url: tokenUrl, client: credentialsOf(target.tenant, client) }
  const deadline = new Deadline(PROVIDER_TIMEOUT_MS, 'credential_unavailable')
  return deadline.run(() => requestToken(endpoint, { ...fields, resource }, deadline, 'user_oauth'))
}
