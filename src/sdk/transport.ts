// One request to the gateway: its credential, retries, timeout and breaker.
import { isJsonObject } from '../core/json/value.ts'
import { Timeout } from '../core/timeout.ts'
import { Breaker, type BreakerOptions } from './breaker.ts'
import { EgretError, invalid } from './error.ts'
import { pause } from './pause.ts'

export interface TransportOptions {
  /** The tenant's URL, such as `https://egret.example/t/acme`. `EGRET_URL` unless given. */
  baseUrl?: string
  /** An API key, a session token or a JWT. `EGRET_API_KEY` unless given. */
  apiKey?: string
  /** For a request with all of its retries. 30,000 unless given. */
  timeoutMs?: number
  /** 2 unless given. */
  maxRetries?: number
  breaker?: BreakerOptions | false
  fetch?(url: string, init: RequestInit): Promise<Response>
  /** Sent with every request. */
  headers?: Record<string, string>
  /** A key in a page can be read by whoever opens the page. */
  dangerouslyAllowBrowser?: boolean
}

export interface RequestOptions {
  signal?: AbortSignal
}

export interface Sending extends RequestOptions {
  /** Makes the request a POST. */
  body?: object
  headers?: Record<string, string>
  /** How long the gateway may take on purpose, on top of the timeout. */
  waitMs?: number
  /** For what cannot be asked again later: two more retries, and no breaker. */
  insist?: boolean
}

const TENANT_URL = /^(https:\/\/[^/?#@\s]+|http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(\/[^?#\s]*)?$/i
const RETRIED_STATUSES = [408, 429, 502, 503, 504]

function setting(given: string | undefined, variable: string): string {
  const { process } = globalThis as { process?: { env?: Record<string, string | undefined> } }
  return (given ?? process?.env?.[variable] ?? '').trim()
}

export class Transport {
  readonly baseUrl: string
  readonly hasSessionToken: boolean
  readonly #headers: Record<string, string>
  readonly #fetch: TransportOptions['fetch']
  readonly #timeoutMs: number
  readonly #maxRetries: number
  readonly #breaker: Breaker | undefined

  constructor(options: TransportOptions) {
    const { timeoutMs = 30_000, maxRetries = 2, breaker = {} } = options
    if ('window' in globalThis && 'document' in globalThis && !options.dangerouslyAllowBrowser) {
      throw invalid('browser_not_supported', 'dangerouslyAllowBrowser', 'is needed to put a key in a browser')
    }
    const baseUrl = setting(options.baseUrl, 'EGRET_URL')
    const apiKey = setting(options.apiKey, 'EGRET_API_KEY')
    const require = (holds: boolean, option: string, needed: string): void => {
      if (!holds) throw invalid('invalid_option', option, `must be ${needed}`)
    }
    require(TENANT_URL.test(baseUrl), 'baseUrl', "a tenant's URL on https or loopback, here or in EGRET_URL")
    require(/^[!-~]+$/.test(apiKey), 'apiKey', 'a key or a token, here or in EGRET_API_KEY')
    require(timeoutMs > 0, 'timeoutMs', 'above 0')
    require(maxRetries >= 0, 'maxRetries', '0 or more')
    this.baseUrl = baseUrl.replace(/\/+$/, '')
    this.hasSessionToken = apiKey.startsWith('egs_')
    // Read through Headers, so that a bad one is refused now and never taken for an outage.
    this.#headers = { ...Object.fromEntries(new Headers(options.headers)), authorization: `Bearer ${apiKey}` }
    this.#fetch = options.fetch
    this.#timeoutMs = timeoutMs
    this.#maxRetries = maxRetries
    this.#breaker = breaker ? new Breaker(breaker) : undefined
  }

  async send<T>(path: string, { body, headers, signal, waitMs = 0, insist }: Sending = {}): Promise<T> {
    const init = {
      method: body ? 'POST' : 'GET',
      headers: { ...this.#headers, ...(body && { 'content-type': 'application/json' }), ...headers },
      body: body && JSON.stringify(body),
      redirect: 'manual',
    } as const
    const allowedMs = this.#timeoutMs + waitMs
    const endsAt = Date.now() + allowedMs
    const late = (): Error => new EgretError('unavailable', 'timeout', `The gateway gave no answer in ${allowedMs} ms.`)
    if (!insist) this.#breaker?.allow()
    try {
      const answer = await new Timeout(allowedMs, late).run(async (signal) => {
        for (let retries = 0; ; retries++) {
          signal.throwIfAborted()
          const answer = await this.#attempt(path, { ...init, signal })
          if (!(answer instanceof EgretError)) return answer
          const { status, retryAfterSeconds = 0 } = answer
          const delay = retryAfterSeconds * 1000 || 250 * 2 ** retries * (0.75 + Math.random() / 2)
          const mayPass = status === undefined || RETRIED_STATUSES.includes(status)
          const isSpent = retries >= this.#maxRetries + (insist ? 2 : 0) || Date.now() + delay >= endsAt
          if (!mayPass || isSpent || signal.aborted) throw answer
          await pause(delay, signal)
        }
      }, signal)
      this.#breaker?.answered()
      return answer as T
    } catch (thrown) {
      if (signal?.aborted) throw aborted(signal)
      const error = thrown as EgretError
      // A 4xx is an answer. Counting it would let one bad or throttled caller shut out the rest.
      if (error.status && error.status >= 400 && error.status < 500) this.#breaker?.answered()
      else this.#breaker?.unanswered(error)
      throw error
    }
  }

  async #attempt(path: string, init: RequestInit): Promise<object | EgretError> {
    // Workers refuse a `fetch` that is called as a method.
    const send = this.#fetch ?? fetch
    try {
      const response = await send(this.baseUrl + path, init)
      return answerOf(response, await response.text())
    } catch (cause) {
      return new EgretError('unavailable', 'connection_failed', 'The gateway could not be reached.', { cause })
    }
  }
}

export function aborted({ reason }: AbortSignal): EgretError {
  return new EgretError('unavailable', 'aborted', 'The caller aborted the call.', { cause: reason })
}

export function unreadable(details?: { status: number }): EgretError {
  const message = `The answer${details ? ` (HTTP ${details.status})` : ''} is not a gateway's. Check baseUrl.`
  return new EgretError('unavailable', 'invalid_response', message, details)
}

/** An integer that `JSON.parse` would round becomes the string of its digits. */
function quoteLongIntegers(text: string): string {
  if (!/[:,[]-?\d{16}/.test(text)) return text
  let inString = false
  return text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString
    return inString || !/^-?\d+$/.test(token) || Number.isSafeInteger(+token) ? token : `"${token}"`
  })
}

function answerOf({ ok, status, headers }: Response, text: string): object | EgretError {
  let body: { error?: Pick<EgretError, 'type' | 'code' | 'message' | 'param'> & { request_id?: string } } | undefined
  try {
    body = JSON.parse(quoteLongIntegers(text))
  } catch {
    // A proxy's error page is not JSON, and its status still says whether to try again.
  }
  if (ok && isJsonObject(body)) return body
  const after = headers.get('retry-after') ?? ''
  const retryAfterSeconds = Math.max(0, Number(after) || (Date.parse(after) - Date.now()) / 1000) || undefined
  const details = { status, retryAfterSeconds }
  if (!body?.error?.code) return unreadable(details)
  const { type, code, message, param, request_id: requestId } = body.error
  return new EgretError(type, code, message, { ...details, param, requestId })
}
