// JSON-RPC with an MCP server, one request at a time. The official client is not used: it is costly to build for each
// call, reads answers of any size, rounds large integers, and cannot say whether a request had left when it failed.
import { ProtocolError, SdkErrorCode, SdkHttpError } from '@modelcontextprotocol/server'
import { fromUtf8 } from '../../core/crypto/bytes.ts'
import { EgretError } from '../../core/errors.ts'
import { writeJson } from '../../core/json/exact.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { quoteHeavy } from '../../core/json/weight.ts'
import { MAX_RESULT_BYTES } from '../../core/limits.ts'
import { malformedAnswer, parseAnswer, readAnswer } from '../answer-body.ts'
import type { ConnectionLimit } from '../connections.ts'
import type { Deadline } from '../deadline.ts'
import { checkedFetch, type EgressEnv, type OutboundRequest } from '../egress.ts'

/** A result at the limit, with room for its envelope. */
export const MAX_MESSAGE_BYTES: number = MAX_RESULT_BYTES + 64 * 1024
const MAX_ERROR_BYTES = 64 * 1024
/** Time for a finished stream to end, which keeps its connection usable, and for a cancellation to leave. */
const CLOSE_GRACE_MS = 200

const HANDSHAKE = /^(initialize|server\/discover)$/

export interface Endpoint {
  env: EgressEnv & ConnectionLimit
  url: string
  headers: Record<string, string>
  deadline: Deadline
}

export interface ServerMessage {
  /** Absent from a notification. */
  id?: unknown
  method: string
  params?: JsonObject
}

export interface PendingRequest extends PromiseWithResolvers<JsonObject> {
  id: number
  method: string
  isAnswered: boolean
}

export abstract class Transport {
  /** The server's own requests and notifications. */
  onMessage?: (message: ServerMessage) => void
  /** Called when the stream that `listen` opened has ended. */
  onStreamEnd?: () => void
  /** Empty for a server of the 2025 revisions that keeps no sessions. */
  sessionId: string | undefined
  protocolVersion: string | undefined
  /** Whether a request other than the handshake has left. */
  sent = false
  /** In characters. */
  received = 0

  protected readonly endpoint: Endpoint
  protected awaited: PendingRequest | undefined
  readonly #requests = new AbortController()
  #active = 0
  /** Several calls may be using one session, so each counts from a place of its own. */
  #nextId = Math.floor(Math.random() * 2 ** 30)

  constructor(endpoint: Endpoint) {
    this.endpoint = endpoint
  }

  /** The method of the latest request. */
  get asking(): string | undefined {
    return this.awaited?.method
  }

  /** Opens the stream on which the server speaks unasked, until `close`. Resolves false where it has none. */
  abstract listen(): Promise<boolean>

  /** Reads what the server sent in answer to the POST of a request. */
  protected abstract readResponse(response: Response, awaited: PendingRequest): Promise<void>

  /** Resolves with the result, and throws the server's error as a `ProtocolError`. */
  request(method: string, params: JsonObject, headers: Record<string, string> = {}): Promise<JsonObject> {
    const awaited = { ...Promise.withResolvers<JsonObject>(), id: this.#nextId++, method, isAnswered: false }
    this.awaited = awaited
    const onSend = (): void => {
      // The request's own signal outlasts the deadline a little, and a call that was given up on must not leave.
      if (method !== 'tasks/cancel') this.endpoint.deadline.signal.throwIfAborted()
      this.sent ||= !HANDSHAKE.test(method)
    }
    this.track(async () => {
      const response = await this.#post({ id: awaited.id, method, params }, headers, onSend)
      await this.readResponse(response, awaited)
    }).catch(awaited.reject)
    return awaited.promise
  }

  /** For a notification, or the answer to a request of the server's. */
  send(message: JsonObject): Promise<void> {
    return this.track(async () => {
      await readAnswer(await this.#post(message, {}), MAX_ERROR_BYTES)
    })
  }

  /** Tells a server of the 2025 revisions, to which a closed stream means nothing, that no one waits any more. */
  cancel(): void {
    if (!this.sent || this.awaited?.isAnswered !== false || this.awaited.method === 'tasks/cancel') return
    this.send({ method: 'notifications/cancelled', params: { requestId: this.awaited.id } }).catch(() => undefined)
  }

  /** Lets the server forget a session that will not be used again. */
  endSession(): void {
    if (!this.sessionId) return
    this.track(async () => (await this.fetch({ method: 'DELETE' })).body?.cancel()).catch(() => undefined)
  }

  close(): void {
    if (this.#active > 0) setTimeout(() => this.#requests.abort(), CLOSE_GRACE_MS)
  }

  protected get postUrl(): string {
    return this.endpoint.url
  }

  protected track<T>(work: () => Promise<T>): Promise<T> {
    this.#active++
    return work().finally(() => this.#active--)
  }

  protected receive(text: string, awaited: PendingRequest | undefined = this.awaited): void {
    this.received += text.length
    for (const message of [parse(text)].flat()) {
      if (!isJsonObject(message)) throw malformedAnswer('is not a JSON-RPC message')
      const { id, method, params } = message
      if (typeof method === 'string') {
        this.onMessage?.({ id: id ?? undefined, method, params: isJsonObject(params) ? params : undefined })
      } else if (awaited && (id === null || String(id) === String(awaited.id))) {
        awaited.isAnswered = true
        settle(awaited, message)
      }
    }
  }

  protected fetch(init: OutboundRequest, headers?: Record<string, string>, url?: string): Promise<Response> {
    const { env, deadline } = this.endpoint
    return checkedFetch(env, url ?? this.endpoint.url, {
      signal: this.#requests.signal,
      deadline,
      ...init,
      headers: {
        'user-agent': 'egret',
        ...this.endpoint.headers,
        accept: 'application/json, text/event-stream',
        ...(this.sessionId && { 'mcp-session-id': this.sessionId }),
        ...(this.protocolVersion && { 'mcp-protocol-version': this.protocolVersion }),
        ...headers,
      },
    })
  }

  async #post(message: JsonObject, headers: Record<string, string>, onSend?: () => void): Promise<Response> {
    const init = { method: 'POST', body: writeJson({ jsonrpc: '2.0', ...message }), onSend }
    const response = await this.fetch(init, { ...headers, 'content-type': 'application/json' }, this.postUrl)
    if (response.ok) return response
    throw await statusError(response)
  }
}

export async function statusError(response: Response): Promise<SdkHttpError> {
  const { status, statusText } = response
  const text = await readAnswer(response, MAX_ERROR_BYTES).then(fromUtf8, () => '')
  const data = { status, statusText, text, challenge: response.headers.get('www-authenticate') }
  return new SdkHttpError(SdkErrorCode.ClientHttpNotImplemented, `HTTP ${status}`, data)
}

export function streamEnded(): EgretError {
  return new EgretError('unavailable', 'upstream_unreachable', 'The server ended its stream without an answer.')
}

function parse(given: string): unknown {
  // A result's `structuredContent` is two levels down.
  return parseAnswer(quoteHeavy(given, 2) ?? given)
}

function settle({ resolve, reject }: PendingRequest, { result, error }: JsonObject): void {
  if (isJsonObject(result) && isJsonObject(result._meta ?? {})) resolve(result)
  else if (isJsonObject(error) && Number.isInteger(error.code)) reject(protocolError(error))
  else reject(malformedAnswer('is neither a result nor an error'))
}

export function protocolError({ code, message, data }: JsonObject): ProtocolError {
  return new ProtocolError(Number(code), typeof message === 'string' ? message : '', data)
}
