// The HTTP API as an administrator's commands use it. Nothing is retried: a person or a script decides that.
import type { Fault } from '../core/errors.ts'
import { writeJson } from '../core/json/exact.ts'
import { parseExactly } from '../core/json/parse-exact.ts'
import { Timeout } from '../core/timeout.ts'
import type { Page } from '../core/wire/common.ts'
import { CommandFailure, EXIT_MISUSE } from './failure.ts'
import type { ConnectionOptions } from './options.ts'
import { visible } from './terminal.ts'

const ANSWER_TIMEOUT_MS = 60_000
export const LOOPBACK: RegExp = /^(localhost|127\.0\.0\.1|\[::1\])$/

export type Query = Record<string, string | number | boolean | undefined>

interface Sending {
  query?: Query
  body?: unknown
  headers?: Record<string, string>
}

interface WireError {
  code: string
  message: string
  faults?: Fault[]
  request_id?: string
}

/** A request that was refused, or that got no answer from a gateway. */
export class RequestFailure extends CommandFailure {
  readonly code: string
  readonly faults: Fault[] | undefined
  /** Whether the same request may succeed later. */
  readonly isPassing: boolean

  constructor({ code, message, faults, request_id }: WireError, status?: number) {
    super(visible(`${message} [${request_id ? `${code}, ${request_id}` : code}]`))
    this.code = code
    this.faults = faults
    this.isPassing = status === undefined || status === 429 || status >= 500
  }
}

function misuse(message: string): CommandFailure {
  return new CommandFailure(message, EXIT_MISUSE)
}

function safeForKeys(url: URL): URL {
  if (url.protocol === 'https:' || (url.protocol === 'http:' && LOOPBACK.test(url.hostname))) return url
  throw misuse('--url or EGRET_URL must be https or on this machine, since the key is sent there.')
}

/** Undefined where neither the flag nor the environment gives one. */
export function tenantUrlOf(options: ConnectionOptions): URL | undefined {
  const given = (options.url ?? process.env.EGRET_URL ?? '').trim()
  if (given === '') return undefined
  const url = URL.parse(given.replace(/\/+$/, ''))
  if (!url || !/\/t\/[^/]+$/.test(url.pathname) || url.search || url.hash || url.username) {
    throw misuse("--url or EGRET_URL must be a tenant's URL, such as https://egret.example/t/acme.")
  }
  return safeForKeys(url)
}

/** The root of the gateway, from its own URL or a tenant's. */
export function gatewayUrlOf(options: ConnectionOptions): URL {
  const given = (options.url ?? process.env.EGRET_URL ?? '').trim()
  const url = URL.parse(given.replace(/\/+$/, '').replace(/(?<!\/)\/t\/[^/?#]+$/, ''))
  if (!url?.host || url.search || url.hash || url.username) {
    throw misuse("Give the gateway's URL, such as https://egret.example, or set EGRET_URL.")
  }
  return safeForKeys(url)
}

export class Connection {
  readonly url: string
  readonly #key: string

  constructor(options: ConnectionOptions, url: URL | undefined = tenantUrlOf(options)) {
    if (!url) throw misuse("Give the tenant's URL with --url or EGRET_URL, such as http://127.0.0.1:8787/t/acme.")
    this.url = url.href.replace(/\/$/, '')
    this.#key = (options.apiKey ?? (process.env.EGRET_API_KEY || process.env.EGRET_OPERATOR_KEY) ?? '').trim()
    if (this.#key === '') throw misuse('Give a key in EGRET_API_KEY or EGRET_OPERATOR_KEY, or with --api-key.')
    if (!/^[ -~]+$/.test(this.#key)) throw misuse('The key must be one line of ASCII text.')
  }

  /** A successful response, with its body unread. */
  async open(method: string, path: string, { query = {}, body, headers }: Sending = {}): Promise<Response> {
    const url = new URL(this.url + path)
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`)
    // Only the wait for headers is timed, because an export may stream for much longer.
    const timeout = new Timeout(ANSWER_TIMEOUT_MS, () => new Error('timed out'))
    const request: RequestInit = {
      method,
      headers: { authorization: `Bearer ${this.#key}`, 'content-type': 'application/json', ...headers },
      body: body === undefined ? undefined : writeJson(body),
      redirect: 'manual',
    }
    const response = await timeout
      .run((signal) => fetch(url, { ...request, signal }))
      .catch((error: Error) => {
        const cause = (error.cause ?? error) as NodeJS.ErrnoException
        const message = `${url.origin} gave no answer (${cause.code ?? cause.message}).`
        throw new RequestFailure({ code: 'connection_failed', message })
      })
    if (response.ok) return response
    const { error } = await this.read<{ error?: WireError }>(response)
    throw error?.code ? new RequestFailure(error, response.status) : this.#notAGateway(response)
  }

  async read<T>(response: Response): Promise<T> {
    const body = await response
      .text()
      .then(parseExactly)
      .catch(() => undefined)
    if (typeof body !== 'object' || body === null) throw this.#notAGateway(response)
    return body as T
  }

  async send<T>(method: string, path: string, sending?: Sending): Promise<T> {
    return this.read(await this.open(method, path, sending))
  }

  /** Every item of a list, through all of its pages. */
  async list<Item>(path: string, query: Query = {}): Promise<Item[]> {
    const items: Item[] = []
    let cursor: string | undefined
    do {
      const page = await this.send<Page<Item>>('GET', path, { query: { ...query, cursor } })
      items.push(...page.data)
      cursor = page.next_cursor ?? undefined
    } while (cursor !== undefined)
    return items
  }

  #notAGateway({ status }: Response): RequestFailure {
    const message = `The answer from ${this.url} (HTTP ${status}) is not a gateway's.`
    return new RequestFailure({ code: 'invalid_response', message }, status)
  }
}
