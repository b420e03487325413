// The programs that ask to act for a person. A client's id is either its own registration, sealed, or the URL of its
// metadata document. So nothing is stored for one, and strangers cannot fill anything up.
import { equalBytes } from '@noble/ciphers/utils.js'
import * as z from 'zod'
import { utf8 } from '../../core/crypto/bytes.ts'
import { DAY, MINUTE, SECOND } from '../../core/duration.ts'
import { reachOf } from '../../core/egress.ts'
import { EgretError } from '../../core/errors.ts'
import { cutAt } from '../../core/wire/common.ts'
import { Deadline } from '../../outbound/deadline.ts'
import { checkedFetch } from '../../outbound/egress.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { readText } from '../body.ts'
import type { DoorContext } from '../context.ts'
import { countLoginStep } from './browser.ts'
import { OAuthError, validateAs } from './oauth-error.ts'
import { type Lapsing, Sealed } from './sealed.ts'

export interface OAuthClient {
  /** The name that the client gave itself. It is not verified. */
  name: string
  redirectUris: string[]
  /** The host that serves its metadata document, where it has one. */
  publisher?: string
}

interface Registration extends OAuthClient, Lapsing {
  hasSecret: boolean
}

export const AUTH_METHODS = ['none', 'client_secret_basic', 'client_secret_post'] as const
export const GRANT_TYPES = ['authorization_code', 'refresh_token'] as const
export const MAX_METADATA_BYTES: number = 16 * 1024
/** The id must fit, with the rest of a request, in the cookie that lasts through a sign-in. */
const MAX_ID_LENGTH = 2000
const REGISTRATION_MS = 180 * DAY
const DOCUMENT_KEPT_MS = 5 * MINUTE
const TIMEOUT_MS = 10 * SECOND
/** Schemes that a browser handles itself, and that therefore cannot be a client's redirect. */
const BROWSER_SCHEMES = /^(javascript|vbscript|data|blob|file|filesystem|about|view-source|ftp|wss?):$/

const registrations = new Sealed<Registration>('oauth-client', 'egc_')
const documents = new BoundedMap<{ client: OAuthClient; until: number }>(200)

export function isLoopback({ protocol, hostname }: URL): boolean {
  return protocol === 'http:' && reachOf(hostname) === 'loopback'
}

function isRedirectUri(text: string): boolean {
  const url = URL.parse(text)
  if (!url || text.includes('#') || url.username || url.password) return false
  return url.protocol === 'http:' ? isLoopback(url) : !BROWSER_SCHEMES.test(url.protocol)
}

const redirectUri = z
  .string()
  .max(1000)
  .refine(isRedirectUri, "must be https, http on loopback or a program's own scheme, without a fragment or a user name")

const metadata = z.object({
  client_name: cutAt(100).nullish(),
  redirect_uris: z.array(redirectUri).min(1).max(20),
})

const registrationRequest = metadata.extend({ token_endpoint_auth_method: z.enum(AUTH_METHODS).nullish() })

const metadataDocument = metadata
  .extend({
    client_id: z.string(),
    token_endpoint_auth_method: z.string().default('none'),
    token_endpoint_auth_methods_supported: z.array(z.string()).default([]),
  })
  .refine((one) => [one.token_endpoint_auth_method, ...one.token_endpoint_auth_methods_supported].includes('none'), {
    path: ['token_endpoint_auth_method'],
    error: 'must be "none"',
  })

const secretOf = (tenant: LeasedTenant, id: string): string => tenant.mac(`oauth-client-secret|${id}`)
const isDocumentUrl = (id: string): boolean => /^https?:\/\//.test(id)

function clientIn({ client_name, redirect_uris }: z.output<typeof metadata>): OAuthClient {
  return { name: client_name?.trim() || 'Unnamed', redirectUris: redirect_uris }
}

/** RFC 7591. */
export function register(tenant: LeasedTenant, request: unknown): object {
  const given = validateAs('invalid_client_metadata', registrationRequest, request)
  const method = given.token_endpoint_auth_method ?? 'client_secret_basic'
  const [client, hasSecret, now] = [clientIn(given), method !== 'none', Date.now()]
  const id = registrations.seal(tenant, { v: 1, ...client, hasSecret, expiresAt: now + REGISTRATION_MS })
  if (id.length > MAX_ID_LENGTH) {
    throw new OAuthError('invalid_redirect_uri', 'redirect_uris must together be under about 1,200 characters.')
  }
  return {
    client_id: id,
    client_id_issued_at: Math.floor(now / SECOND),
    ...(hasSecret && {
      client_secret: secretOf(tenant, id),
      client_secret_expires_at: Math.floor((now + REGISTRATION_MS) / SECOND),
    }),
    client_name: client.name,
    redirect_uris: client.redirectUris,
    token_endpoint_auth_method: method,
    grant_types: GRANT_TYPES,
    response_types: ['code'],
  }
}

function registered(tenant: LeasedTenant, id: string | undefined): Registration {
  const registration = registrations.open(tenant, id)
  if (registration) return registration
  const message = 'This client is not registered here, or its registration has lapsed. Add this server to it afresh.'
  throw new OAuthError('invalid_client', message)
}

async function fetchDocument(c: DoorContext, id: string): Promise<OAuthClient> {
  const url = URL.parse(id)
  if (url?.href !== id || url.pathname === '/' || id.includes('#') || id.length > MAX_ID_LENGTH) {
    throw new OAuthError('invalid_client', 'client_id must be a plain URL with a path and no fragment.')
  }
  try {
    const deadline = new Deadline(TIMEOUT_MS)
    const { status, text } = await deadline.run(async () => {
      const response = await checkedFetch(c.env, url, { headers: { accept: 'application/json' }, deadline })
      return { status: response.status, text: await readText(response, MAX_METADATA_BYTES) }
    })
    if (status !== 200) throw new OAuthError('invalid_client', `It came with HTTP ${status}.`)
    const document = validateAs('invalid_client', metadataDocument, JSON.parse(text))
    if (document.client_id !== id) throw new OAuthError('invalid_client', 'Its client_id is not its own URL.')
    return { ...clientIn(document), publisher: url.host }
  } catch (error) {
    const cause =
      error instanceof EgretError && error.type !== 'too_large'
        ? error.message
        : `It could not be fetched as JSON of up to ${MAX_METADATA_BYTES} bytes.`
    throw new OAuthError('invalid_client', `The client's metadata document was refused. ${cause}`)
  }
}

export async function findClient(c: DoorContext, tenant: LeasedTenant, id = ''): Promise<OAuthClient> {
  if (!isDocumentUrl(id)) return registered(tenant, id)
  const key = `${tenant.id} ${id}`
  const known = documents.get(key)
  if (known && Date.now() < known.until) return known.client
  countLoginStep(c, tenant)
  const client = await fetchDocument(c, id)
  documents.set(key, { client, until: Date.now() + DOCUMENT_KEPT_MS })
  return client
}

/** Exactly as registered, but for the port of a loopback address (RFC 8252, section 7.3). */
export function mayRedirectTo({ redirectUris }: OAuthClient, uri: string): boolean {
  const portless = (text: string): string => text.replace(/^(http:\/\/(?:\[::1\]|[^/:?]+)):\d+(?=[/?]|$)/, '$1')
  return isRedirectUri(uri) && redirectUris.some((one) => portless(one) === portless(uri))
}

function basicCredentials(header: string | undefined): string[] {
  const encoded = /^Basic +(.+)$/i.exec(header ?? '')?.[1]
  try {
    return encoded === undefined ? [] : atob(encoded).split(':').map(decodeURIComponent)
  } catch {
    throw new OAuthError('invalid_client', 'The Authorization header is not valid Basic authentication.')
  }
}

/** The id of the client that sent a request to the token or revocation endpoint. */
export function authenticateClient(
  c: DoorContext,
  tenant: LeasedTenant,
  form: Record<string, string | undefined>,
): string {
  const [id = form.client_id ?? '', secret = form.client_secret ?? ''] = basicCredentials(c.req.header('authorization'))
  if (isDocumentUrl(id) || !registered(tenant, id).hasSecret) return id
  if (equalBytes(utf8(secret), utf8(secretOf(tenant, id)))) return id
  throw new OAuthError('invalid_client', 'client_secret is missing or wrong.')
}
