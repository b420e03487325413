// The client credentials grant (RFC 6749, section 4.4).
import * as z from 'zod'
import type { OAuthConfig } from '../core/config/upstreams.ts'
import { fromUtf8 } from '../core/crypto/bytes.ts'
import { SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { BoundedMap } from '../tenancy/bounded-map.ts'
import { parseAnswer, readAnswer } from './answer-body.ts'
import { type Deadline, isGatewayBusy } from './deadline.ts'
import { checkedFetch } from './egress.ts'
import { envFor, type Target } from './target.ts'

const MAX_ANSWER_BYTES = 64 * 1024
const MAX_REFUSAL_LENGTH = 300
const DEFAULT_LIFE_SECONDS = 300
/** The part of a token's life in which it is used, so that none lapses on its way. */
const USED_SHARE = 0.9

const tokenAnswer = z.object({
  access_token: z.string().regex(/^[\x21-\x7e]+$/),
  expires_in: z.coerce.number().positive().catch(DEFAULT_LIFE_SECONDS),
})

/** RFC 6749, section 5.2. */
const errorAnswer = z.object({ error: z.string(), error_description: z.string().catch('') })

const tokens = new BoundedMap<{ token: string; until: number }>(2000)

function keyOf({ tenant, config }: Target, oauth: OAuthConfig, secret: string): string {
  return JSON.stringify([tenant.id, config.mcp, oauth, secret])
}

export function forgetAccessToken(target: Target, oauth: OAuthConfig, secret: string): void {
  tokens.delete(keyOf(target, oauth, secret))
}

function remedyFor(said: string, oauth: OAuthConfig, sentResource: boolean): string {
  if (sentResource && /invalid_target|invalid_request|resource/i.test(said)) {
    return '. If it does not take `resource`, set `resource: false` under `oauth`'
  }
  if (!said.startsWith('invalid_client') || oauth.client_auth === 'post') return ''
  return '. Check the client id and secret, or try `client_auth: post` under `oauth`'
}

/** The provider's own words, on one line and without the `secrets` that it may quote. */
function refusalIn(body: unknown, oauth: OAuthConfig, sentResource: boolean, secrets: string[]): string {
  const { data } = errorAnswer.safeParse(body)
  if (!data) return ''
  const whole = [data.error, data.error_description].filter(Boolean).join(': ')
  const hidden = secrets.reduce((text, secret) => text.replaceAll(secret, '[secret]'), whole)
  const said = hidden.replace(/[^ -~]+/g, ' ').slice(0, MAX_REFUSAL_LENGTH)
  return ` (${said})${remedyFor(said, oauth, sentResource)}`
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
  const inBody = oauth.client_auth === 'post'
  const client = inBody ? { client_id: oauth.client_id, client_secret: secret } : {}
  const fields = Object.entries({ grant_type: 'client_credentials', scope, audience, resource, ...client })
  const basic = `Basic ${btoa(`${encodeURIComponent(oauth.client_id)}:${encodeURIComponent(secret)}`)}`
  let cause = 'could not be reached'
  try {
    const response = await checkedFetch(envFor(target), oauth.token_url, {
      method: 'POST',
      headers: { accept: 'application/json', ...(!inBody && { authorization: basic }) },
      body: new URLSearchParams(fields.filter((field): field is [string, string] => typeof field[1] === 'string')),
      deadline,
    })
    cause = `answered with HTTP ${response.status} and no token`
    const text = fromUtf8(await readAnswer(response, MAX_ANSWER_BYTES))
    // Some providers answer with a form, whatever is asked for.
    const isForm = /x-www-form-urlencoded/i.test(response.headers.get('content-type') ?? '')
    const body = isForm ? Object.fromEntries(new URLSearchParams(text)) : parseAnswer(text)
    cause += refusalIn(body, oauth, Boolean(resource), [
      basic.slice('Basic '.length),
      secret,
      encodeURIComponent(secret),
    ])
    const answer = tokenAnswer.parse(body)
    tokens.set(key, { token: answer.access_token, until: Date.now() + answer.expires_in * SECOND * USED_SHARE })
    return answer.access_token
  } catch (error) {
    if (isGatewayBusy(error)) throw error
    throw new EgretError('unavailable', 'credential_unavailable', `The OAuth token endpoint ${cause}.`)
  }
}
