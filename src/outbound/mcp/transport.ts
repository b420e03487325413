// Streamable HTTP, under the official client. The client's own transport reads answers of any size, rounds large
// integers, and cannot say whether a request had left when it failed.
import {
  type JSONRPCMessage,
  type JSONRPCRequest,
  PROTOCOL_VERSION_META_KEY,
  SdkErrorCode,
  SdkHttpError,
  type Transport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client'
import { fromUtf8 } from '../../core/crypto/bytes.ts'
import { EgretError } from '../../core/errors.ts'
import { replaceExactNumbers, writeJson } from '../../core/json/exact.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { quoteHeavy } from '../../core/json/weight.ts'
import { MAX_RESULT_BYTES } from '../../core/limits.ts'
import { malformedAnswer, parseAnswer, readAnswer } from '../answer-body.ts'
import type { ConnectionLimit } from '../connections.ts'
import type { Deadline } from '../deadline.ts'
import { checkedFetch, type EgressEnv, type OutboundRequest } from '../egress.ts'
import { headerValue } from './headers.ts'
import { readMessages, type StreamPlace } from './messages.ts'

/** A result at the limit, with room for its envelope. */
const MAX_MESSAGE_BYTES = MAX_RESULT_BYTES + 64 * 1024
const MAX_ERROR_BYTES = 64 * 1024
const RETRY_MS = 250
/** Time for a finished stream to end, which keeps its connection usable, and for a cancellation to leave. */
const CLOSE_GRACE_MS = 200

const HANDSHAKE = /^(initialize|server\/discover)$/

export class HttpTransport implements Transport {
  readonly hasPerRequestStream: boolean = true
  onmessage?: (message: JSONRPCMessage) => void
  onclose?: () => void
  /** Empty for a server of the 2025 revisions that keeps no sessions. */
  sessionId: string | undefined
  protocolVersion: string | undefined
  /** Whether a request other than the handshake has left. */
  sent = false
  /** The last failure as it was thrown here, since the client wraps it during the handshake. */
  fault: unknown
  received = 0

  readonly #env: EgressEnv & ConnectionLimit
  readonly #deadline: Deadline
  readonly #url: string
  readonly #headers: Record<string, string>
  readonly #requests = new AbortController()
  #listening: AbortController | undefined
  #active = 0
  /** Every client counts its requests from 0, and several may be using one session. */
  readonly #firstId = Math.floor(Math.random() * 2 ** 30)

  constructor(env: EgressEnv, url: string, headers: Record<string, string>, deadline: Deadline) {
    this.#env = env
    this.#deadline = deadline
    this.#url = url
    this.#headers = headers
  }

  async start(): Promise<void> {}

  setProtocolVersion(version: string): void {
    this.protocolVersion = version
  }

  async close(): Promise<void> {
    this.#listening?.abort()
    if (this.#active > 0) setTimeout(() => this.#requests.abort(), CLOSE_GRACE_MS)
    this.onclose?.()
  }

  async send(message: JSONRPCMessage, options: TransportSendOptions = {}): Promise<void> {
    this.#active++
    try {
      if ('method' in message && 'id' in message) return await this.#request(message, options.headers)
      const isCancellation = 'method' in message && message.method === 'notifications/cancelled'
      const params = isCancellation ? { requestId: this.#firstId + Number(message.params?.requestId) } : undefined
      const response = await this.#post(params ? { ...message, params } : message, {})
      await readAnswer(response, MAX_ERROR_BYTES)
    } catch (error) {
      this.fault = error
      throw error
    } finally {
      this.#active--
    }
  }

  /**
   * Opens the session's own stream, on which many servers put their requests for input, until `close`.
   * Resolves false where the server has none.
   */
  async listen(): Promise<boolean> {
    this.#listening ??= new AbortController()
    const { signal } = this.#listening
    const streams = this.#env.connections?.streams
    await streams?.acquire(signal)
    const opening = this.#fetch({ method: 'GET', signal, deadline: undefined }, {})
    const response = await opening.finally(() => streams?.release())
    if (response.ok) {
      readMessages(response, MAX_MESSAGE_BYTES, {}, (text) => this.#receive(text)).catch(() => undefined)
      return true
    }
    await response.body?.cancel()
    if (response.status !== 409) return response.status !== 405
    // Another call has the stream, and gives it up when it ends.
    setTimeout(() => signal.aborted || this.listen().catch(() => undefined), RETRY_MS)
    return true
  }

  async #request(request: JSONRPCRequest, extraHeaders: Readonly<Record<string, string>> = {}): Promise<void> {
    const id = typeof request.id === 'number' ? this.#firstId + request.id : request.id
    const onSend = (): void => {
      // The request's own signal outlasts the deadline a little, and a call that was given up on must not leave.
      this.#deadline.signal.throwIfAborted()
      this.sent ||= !HANDSHAKE.test(request.method)
    }
    let response = await this.#post({ ...request, id }, { ...extraHeaders, ...modernHeaders(request) }, onSend)
    if (request.method === 'initialize') this.sessionId = response.headers.get('mcp-session-id') ?? ''

    const place: StreamPlace = {}
    let answered = false
    const receive = (text: string): void => {
      answered = this.#receive(text, { id, request }) || answered
    }
    for (;;) {
      const isStream = /event-stream/.test(response.headers.get('content-type') ?? '')
      await readMessages(response, MAX_MESSAGE_BYTES, place, receive, this.#deadline).catch((error: unknown) => {
        if (error instanceof EgretError || (!answered && place.lastEventId === undefined)) throw error
      })
      if (answered) return
      if (place.lastEventId === undefined) throw isStream ? streamEnded() : malformedAnswer('holds no MCP response')
      // Taking a stream up again repeats no request.
      await new Promise((resolve) => setTimeout(resolve, Math.max(place.retryMs ?? 0, RETRY_MS)))
      response = await this.#fetch({ method: 'GET' }, { 'last-event-id': place.lastEventId })
      if (!response.ok) throw streamEnded()
    }
  }

  /** Hands messages to the client, and says whether the awaited response was among them. */
  #receive(text: string, awaited?: { id: string | number; request: JSONRPCRequest }): boolean {
    this.received += text.length
    let answered = false
    for (const message of [parse(text, awaited?.request.method)].flat()) {
      if (!isJsonObject(message)) throw malformedAnswer('is not a JSON-RPC message')
      if ('method' in message) {
        // The client checks the numbers in these, such as a notification's progress.
        this.onmessage?.(replaceExactNumbers(message, Number) as JSONRPCMessage)
      } else if (awaited && (message.id === awaited.id || message.id === null)) {
        answered = true
        this.onmessage?.({ jsonrpc: '2.0', id: awaited.request.id, ...outcomeOf(message) } as JSONRPCMessage)
      }
    }
    return answered
  }

  async #post(message: object, headers: Record<string, string>, onSend?: () => void): Promise<Response> {
    const init = { method: 'POST', body: writeJson(message), onSend }
    const response = await this.#fetch(init, { ...headers, 'content-type': 'application/json' })
    if (response.ok) return response
    const { status, statusText } = response
    const text = await readAnswer(response, MAX_ERROR_BYTES).then(fromUtf8, () => '')
    throw new SdkHttpError(SdkErrorCode.ClientHttpNotImplemented, `HTTP ${status}`, { status, statusText, text })
  }

  #fetch(init: OutboundRequest, headers: Record<string, string>): Promise<Response> {
    return checkedFetch(this.#env, this.#url, {
      signal: this.#requests.signal,
      deadline: this.#deadline,
      ...init,
      headers: {
        'user-agent': 'egret',
        ...this.#headers,
        accept: 'application/json, text/event-stream',
        ...(this.sessionId && { 'mcp-session-id': this.sessionId }),
        ...(this.protocolVersion && { 'mcp-protocol-version': this.protocolVersion }),
        ...headers,
      },
    })
  }
}

function streamEnded(): EgretError {
  return new EgretError('unavailable', 'upstream_unreachable', 'The server ended its stream without an answer.')
}

/** In a listing a large number is a schema's bound, which must stay a number. */
function parse(given: string, method = ''): unknown {
  // A result's `structuredContent` is two levels down.
  const text = quoteHeavy(given, 2) ?? given
  const exact = parseAnswer(text)
  return method.endsWith('/list') ? JSON.parse(text) : exact
}

/** The client drops a response that it cannot read, and would then wait out the timeout. */
function outcomeOf({ result, error }: JsonObject): JsonObject {
  if (isJsonObject(result) && (result._meta === undefined || isJsonObject(result._meta))) return { result }
  if (isJsonObject(error) && Number.isInteger(error.code))
    return { error: { ...error, message: typeof error.message === 'string' ? error.message : '' } }
  throw malformedAnswer('is neither a result nor an error')
}

function modernHeaders({ method, params }: JSONRPCRequest): Record<string, string> {
  const version = params?._meta?.[PROTOCOL_VERSION_META_KEY]
  if (typeof version !== 'string') return {}
  const name = params?.name ?? params?.uri
  const headers = { 'mcp-protocol-version': version, 'mcp-method': method }
  return typeof name === 'string' ? { ...headers, 'mcp-name': headerValue(name) } : headers
}
