// The client credentials grant (RFC 6749, section 4.4).
import * as z from 'zod'
import type { OAuthConfig } from '../core/config/upstreams.ts'
import { fromUtf8 } from '../core/crypto/bytes.ts'
import { SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { BoundedMap } from '../tenancy/bounded-map.ts'
import { parseAnswer, readAnswer } from './answer-body.ts'
import { checkedFetch } from './egress.ts'
import type { Target } from './target.ts'

const MAX_ANSWER_BYTES = 64 * 1024
const DEFAULT_LIFE_SECONDS = 300
/** The part of a token's life in which it is used, so that none lapses on its way. */
const USED_SHARE = 0.9

const tokenAnswer = z.object({
  access_token: z.string().regex(/^[\x21-\x7e]+$/),
  expires_in: z.coerce.number().positive().catch(DEFAULT_LIFE_SECONDS),
})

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
  signal: AbortSignal,
): Promise<string> {
  const key = keyOf(target, oauth, secret)
  const known = tokens.get(key)
  if (known && Date.now() < known.until) return known.token

  const { scope, audience, resource = target.config.mcp } = oauth
  const inBody = oauth.client_auth === 'post'
  const client = inBody ? { client_id: oauth.client_id, client_secret: secret } : {}
  const fields = Object.entries({ grant_type: 'client_credentials', scope, audience, resource, ...client })
  const basic = `Basic ${btoa(`${encodeURIComponent(oauth.client_id)}:${encodeURIComponent(secret)}`)}`
  let cause = 'could not be reached'
  try {
    const response = await checkedFetch(target.env, oauth.token_url, {
      method: 'POST',
      headers: { accept: 'application/json', ...(!inBody && { authorization: basic }) },
      body: new URLSearchParams(fields.filter((field): field is [string, string] => field[1] !== undefined)),
      signal,
    })
    cause = `answered with HTTP ${response.status} and no token`
    const answer = tokenAnswer.parse(parseAnswer(fromUtf8(await readAnswer(response, MAX_ANSWER_BYTES))))
    tokens.set(key, { token: answer.access_token, until: Date.now() + answer.expires_in * SECOND * USED_SHARE })
    return answer.access_token
  } catch {
    throw new EgretError('unavailable', 'credential_unavailable', `The OAuth token endpoint ${cause}.`)
  }
}
