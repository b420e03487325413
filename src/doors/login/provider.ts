// The gateway as a client of the tenant's OpenID provider: authorization code with PKCE.
import type { JWTPayload } from 'jose'
import * as oauth from 'oauth4webapi'
import { MINUTE, SECOND } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { readAnswer } from '../../outbound/answer-body.ts'
import { Deadline } from '../../outbound/deadline.ts'
import { checkedFetch, egressFault } from '../../outbound/egress.ts'
import type { Env } from '../../platform/env.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { type LoginIdentity, loginOf } from './person.ts'

/** What ties the provider's answer to the browser that was sent there. */
export interface Attempt {
  state: string
  nonce: string
  verifier: string
}

const MAX_ANSWER_BYTES = 256 * 1024
const TIMEOUT_MS = 10 * SECOND
const METADATA_KEPT_MS = 10 * MINUTE
const MAX_QUOTED_LENGTH = 200

const discovered = new WeakMap<LoginIdentity, { server: oauth.AuthorizationServer; until: number }>()

/** The egress check decides where http is allowed. */
function through(env: Env) {
  return {
    [oauth.allowInsecureRequests]: true,
    async [oauth.customFetch](url: string, init: object): Promise<Response> {
      const deadline = new Deadline(TIMEOUT_MS)
      return deadline.run(async (signal) => {
        const response = await checkedFetch(env, url, { ...init, deadline, signal })
        return new Response(await readAnswer(response, MAX_ANSWER_BYTES), response)
      })
    },
  }
}

function causeOf(error: unknown): string {
  if (error instanceof oauth.ResponseBodyError) return `It answered "${error.error.slice(0, MAX_QUOTED_LENGTH)}".`
  if (error instanceof oauth.WWWAuthenticateChallengeError) return "It did not take the gateway's credentials."
  if (error instanceof EgretError) return error.message
  const isFault = error instanceof oauth.OperationProcessingError || error instanceof oauth.UnsupportedOperationError
  return isFault ? `Its answer was refused: ${error.message}.` : 'It could not be reached.'
}

async function discover(env: Env, identity: LoginIdentity): Promise<oauth.AuthorizationServer> {
  const known = discovered.get(identity)
  if (known && Date.now() < known.until) return known.server
  try {
    const issuer = new URL(identity.issuer)
    const server = await oauth.processDiscoveryResponse(issuer, await oauth.discoveryRequest(issuer, through(env)))
    const fault = egressFault(server.authorization_endpoint ?? '', env)
    if (fault) throw new EgretError('unprocessable', 'egress_refused', `Its authorization_endpoint ${fault}.`)
    discovered.set(identity, { server, until: Date.now() + METADATA_KEPT_MS })
    return server
  } catch (error) {
    const message = `The OpenID configuration of \`identity.issuer\` could not be read. ${causeOf(error)}`
    throw new EgretError('unavailable', 'provider_unavailable', message)
  }
}

export function newAttempt(): Attempt {
  return {
    state: oauth.generateRandomState(),
    nonce: oauth.generateRandomNonce(),
    verifier: oauth.generateRandomCodeVerifier(),
  }
}

export async function authorizationUrl(
  env: Env,
  identity: LoginIdentity,
  { state, nonce, verifier }: Attempt,
  extra: { redirect_uri: string; prompt?: 'login' },
): Promise<string> {
  const url = new URL((await discover(env, identity)).authorization_endpoint ?? '')
  const query = {
    response_type: 'code',
    client_id: identity.login.client_id,
    scope: [...new Set(['openid', ...identity.login.scope.split(' ')])].join(' '),
    state,
    nonce,
    code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
    ...extra,
  }
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value)
  return url.href
}

function clientAuth(tenant: LeasedTenant, server: oauth.AuthorizationServer): oauth.ClientAuth {
  const { client_secret, client_auth } = loginOf(tenant).login
  const secret = tenant.secret(client_secret.secret)
  if (secret === undefined) {
    throw new EgretError('unavailable', 'secret_missing', 'The secret that `identity.login` names is not set.')
  }
  // Providers disagree on how Basic escapes its parts, and on a form they do not.
  const takesPost = server.token_endpoint_auth_methods_supported?.includes('client_secret_post')
  const isPost = client_auth === undefined ? takesPost : client_auth === 'post'
  return isPost ? oauth.ClientSecretPost(secret) : oauth.ClientSecretBasic(secret)
}

/** Checks the provider's answer at `callback`, redeems its code, and gives the person's claims. */
export async function claimsFrom(env: Env, tenant: LeasedTenant, callback: URL, attempt: Attempt): Promise<JWTPayload> {
  const identity = loginOf(tenant)
  const server = await discover(env, identity)
  const [client, auth, http] = [{ client_id: identity.login.client_id }, clientAuth(tenant, server), through(env)]
  try {
    const answer = oauth.validateAuthResponse(server, client, callback, attempt.state)
    const back = callback.origin + callback.pathname
    const sent = await oauth.authorizationCodeGrantRequest(server, client, auth, answer, back, attempt.verifier, http)
    const tokens = await oauth.processAuthorizationCodeResponse(server, client, sent, { expectedNonce: attempt.nonce })
    await oauth.validateApplicationLevelSignature(server, sent, http)
    const claims = oauth.getValidatedIdTokenClaims(tokens) as oauth.IDToken
    if (!server.userinfo_endpoint) return claims
    // Some providers keep addresses and groups out of the ID token.
    const info = await oauth.userInfoRequest(server, client, tokens.access_token, http)
    return { ...(await oauth.processUserInfoResponse(server, client, claims.sub, info)), ...claims }
  } catch (error) {
    const cause =
      error instanceof oauth.AuthorizationResponseError
        ? `It answered "${error.error.slice(0, MAX_QUOTED_LENGTH)}".`
        : causeOf(error)
    throw new EgretError('invalid_request', 'login_failed', `Your identity provider did not sign you in. ${cause}`)
  }
}
