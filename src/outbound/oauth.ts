// The client credentials grant (RFC 6749, section 4.4).
import type { OAuthConfig } from '../core/config/upstreams.ts'
import { SECOND } from '../core/duration.ts'
import { BoundedMap } from '../tenancy/bounded-map.ts'
import type { Deadline } from './deadline.ts'
import { envFor, type Target } from './target.ts'
import { requestToken, USED_SHARE } from './token-endpoint.ts'

const DEFAULT_LIFE_SECONDS = 300

const tokens = new BoundedMap<{ token: string; until: number }>(2000)

function keyOf({ tenant, config }: Target, oauth: OAuthConfig, secret: string): string {
  return JSON.stringify([tenant.id, config.mcp, oauth, secret])
}

export function forgetAccessToken(target: Target, oauth: OAuthConfig, secret: string): void {
  tokens.delete(keyOf(target, oauth, secret))
}

export async function accessToken(
  target: Target,
  oauth: OAuthConfig,
  secret: string,
  deadline: Deadline,
): Promise<string> {
  const key = keyOf(target, oauth, secret)
  const known = tokens.get(key)
  if (known && Date.now() < known.until) return known.token

  const { scope, audience, resource = target.config.mcp } = oauth
  const client = { id: oauth.client_id, secret, auth: oauth.client_auth }
  const { access_token: token, expires_in: life = DEFAULT_LIFE_SECONDS } = await requestToken(
    { env: envFor(target), url: oauth.token_url, client },
    { grant_type: 'client_credentials', scope, audience, resource },
    deadline,
    'oauth',
  )
  tokens.set(key, { token, until: Date.now() + life * SECOND * USED_SHARE })
  return token
}
