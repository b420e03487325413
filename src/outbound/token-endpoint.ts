// Requests to an OAuth provider's token and revocation endpoints, for every grant. Large providers depart from
// RFC 6749 here, with forms for answers and errors under status 200, so answers are read leniently.
import * as z from 'zod'
import { fromUtf8 } from '../core/crypto/bytes.ts'
import { EgretError } from '../core/errors.ts'
import { tokenText } from '../core/wire/connections.ts'
import { parseAnswer, readAnswer } from './answer-body.ts'
import { type Deadline, isGatewayBusy } from './deadline.ts'
import { checkedFetch } from './egress.ts'

const MAX_ANSWER_BYTES = 64 * 1024
const MAX_REFUSAL_LENGTH = 300
const SECRET_FIELDS = ['code', 'code_verifier', 'refresh_token', 'subject_token']

/** The part of a token's life in which it is used, so that none lapses on its way. */
export const USED_SHARE = 0.9

const tokenAnswer = z.object({
  access_token: z.string().regex(/^[\x21-\x7e]+$/),
  expires_in: z.coerce.number().positive().optional().catch(undefined),
  refresh_token: tokenText.optional().catch(undefined),
  scope: z.string().max(8192).optional().catch(undefined),
})

/** RFC 6749, section 5.2. */
const errorAnswer = z.object({ error: z.string(), error_description: z.string().catch('') })

export type TokenAnswer = z.output<typeof tokenAnswer>

export interface Endpoint {
  env: Parameters<typeof checkedFetch>[0]
  url: string
  client: { id: string; secret?: string; auth?: 'basic' | 'post' }
}

type Fields = Record<string, string | false | undefined>

export class TokenFailure extends EgretError {
  /** The provider's `error`, where it refused the request. Without one, the request may have taken effect. */
  readonly refusal: string | undefined

  constructor(cause: string, refusal?: string) {
    super('unavailable', 'credential_unavailable', `The OAuth token endpoint ${cause}.`)
    this.refusal = refusal
  }
}

function basicOf({ id, secret = '' }: Endpoint['client']): string {
  return btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret)}`)
}

export function postAsClient({ env, url, client }: Endpoint, fields: Fields, deadline: Deadline): Promise<Response> {
  const isBasic = client.secret !== undefined && client.auth !== 'post'
  const all = Object.entries({ ...fields, ...(!isBasic && { client_id: client.id, client_secret: client.secret }) })
  return checkedFetch(env, url, {
    method: 'POST',
    headers: {
      accept: 'application/json',
      'user-agent': 'egret',
      ...(isBasic && { authorization: `Basic ${basicOf(client)}` }),
    },
    body: new URLSearchParams(all.filter((field): field is [string, string] => typeof field[1] === 'string')),
    deadline,
  })
}

function remedyFor(said: string, { client }: Endpoint, fields: Fields, section: string): string {
  if (fields.resource && /invalid_target|invalid_request|resource/i.test(said)) {
    return `. If it does not take \`resource\`, set \`resource: false\` under \`${section}\``
  }
  if (!said.startsWith('invalid_client') || client.auth === 'post') return ''
  return `. Check the client id and secret, or try \`client_auth: post\` under \`${section}\``
}

/** The provider's own words, on one line and without the secrets that it may quote. */
function wordsOf(refusal: z.output<typeof errorAnswer>, { client }: Endpoint, fields: Fields): string {
  const sent = [client.secret, ...SECRET_FIELDS.map((name) => fields[name])].filter((one) => typeof one === 'string')
  const secrets = [basicOf(client), ...sent, ...sent.map(encodeURIComponent)]
  const whole = [refusal.error, refusal.error_description].filter(Boolean).join(': ')
  const hidden = secrets.reduce((text, secret) => text.replaceAll(secret, '[secret]'), whole)
  return hidden.replace(/[^ -~]+/g, ' ').slice(0, MAX_REFUSAL_LENGTH)
}

/** Throws a `TokenFailure`, whose remedy names `section` of the tenant file. */
export async function requestToken(
  endpoint: Endpoint,
  fields: Fields,
  deadline: Deadline,
  section: 'oauth' | 'user_oauth',
): Promise<TokenAnswer> {
  let cause = 'could not be reached'
  let refusal: string | undefined
  try {
    const response = await postAsClient(endpoint, fields, deadline)
    cause = `answered with HTTP ${response.status} and no token`
    const text = fromUtf8(await readAnswer(response, MAX_ANSWER_BYTES))
    const isForm = /x-www-form-urlencoded/i.test(response.headers.get('content-type') ?? '')
    const body = isForm ? Object.fromEntries(new URLSearchParams(text)) : parseAnswer(text)
    const { data } = errorAnswer.safeParse(body)
    if (data) {
      const said = wordsOf(data, endpoint, fields)
      cause += ` (${said})${remedyFor(said, endpoint, fields, section)}`
      if (response.status < 500) refusal = data.error
    }
    return tokenAnswer.parse(body)
  } catch (error) {
    throw isGatewayBusy(error) ? error : new TokenFailure(cause, refusal)
  }
}
