// The routes that programs call on a tenant's authorization server. Its pages are the console's.
import { Hono } from 'hono'
import { cors } from 'hono/cors'
import { ERROR_STATUS } from '../../core/errors.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { countPublicRead, findTenant } from '../admit.ts'
import { readJson, readText } from '../body.ts'
import { asEgretError, type DoorContext, type DoorEnv, errorHeaders, waitUntilOf } from '../context.ts'
import { tenantUrl } from '../reach.ts'
import { AUTH_METHODS, authenticateClient, GRANT_TYPES, MAX_METADATA_BYTES, register } from './clients.ts'
import { OAuthError, parametersOf } from './oauth-error.ts'
import { loginOf } from './person.ts'
import { type ClientRequest, issueTokens, revoke } from './tokens.ts'

const METADATA = '/.well-known/oauth-authorization-server/t/:tenant'
const NO_STORE = { 'cache-control': 'no-store' }

async function tenantOf(c: DoorContext): Promise<LeasedTenant> {
  const tenant = await findTenant(c)
  loginOf(tenant)
  countPublicRead(tenant.id, c.req.raw)
  return tenant
}

/** RFC 8414. */
async function serverMetadata(c: DoorContext): Promise<Response> {
  const issuer = tenantUrl(c.req.raw, await tenantOf(c))
  return Response.json({
    issuer,
    authorization_endpoint: `${issuer}/oauth/authorize`,
    token_endpoint: `${issuer}/oauth/token`,
    registration_endpoint: `${issuer}/oauth/register`,
    revocation_endpoint: `${issuer}/oauth/revoke`,
    response_types_supported: ['code'],
    response_modes_supported: ['query'],
    grant_types_supported: GRANT_TYPES,
    code_challenge_methods_supported: ['S256'],
    token_endpoint_auth_methods_supported: AUTH_METHODS,
    revocation_endpoint_auth_methods_supported: AUTH_METHODS,
    client_id_metadata_document_supported: true,
    authorization_response_iss_parameter_supported: true,
  })
}

async function serveRegistration(c: DoorContext): Promise<Response> {
  const tenant = await tenantOf(c)
  const request = await readJson(c.req.raw, { maxBodyBytes: MAX_METADATA_BYTES })
  return Response.json(register(tenant, request), { status: 201, headers: NO_STORE })
}

async function serveClient(c: DoorContext, answer: (request: ClientRequest) => Promise<object>): Promise<Response> {
  const tenant = await tenantOf(c)
  const form = parametersOf(await readText(c.req.raw))
  const clientId = authenticateClient(c, tenant, form)
  const request = {
    env: c.env,
    tenant,
    waitUntil: waitUntilOf(c),
    issuer: tenantUrl(c.req.raw, tenant),
    clientId,
    form,
  }
  return Response.json(await answer(request), { headers: NO_STORE })
}

/** RFC 6749, section 5.2. */
function refuse(thrown: unknown, c: DoorContext): Response {
  const error = asEgretError(c, thrown)
  const status = ERROR_STATUS[error.type]
  const general = status === 429 || status >= 500 ? 'temporarily_unavailable' : 'invalid_request'
  const headers = { ...NO_STORE, ...errorHeaders(error) }
  const challenge = status === 401 && { 'www-authenticate': 'Basic realm="egret"' }
  const body = { error: error instanceof OAuthError ? error.code : general, error_description: error.message }
  return Response.json(body, { status, headers: { ...headers, ...challenge } })
}

export const oauthDoor: Hono<DoorEnv> = new Hono<DoorEnv>().onError(refuse)

// None of these reads a cookie, so a client in a page of any origin may call them.
oauthDoor.use(METADATA, cors()).get(serverMetadata)
oauthDoor.use('/t/:tenant/oauth/register', cors()).post(serveRegistration)
oauthDoor.use('/t/:tenant/oauth/token', cors()).post((c) => serveClient(c, issueTokens))
oauthDoor.use('/t/:tenant/oauth/revoke', cors()).post((c) => serveClient(c, revoke))
