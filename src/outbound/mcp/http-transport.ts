// Streamable HTTP: each request is a POST, whose response holds the answer.
import { EgretError } from '../../core/errors.ts'
import { malformedAnswer } from '../answer-body.ts'
import { readMessages, type StreamPlace } from './messages.ts'
import { MAX_MESSAGE_BYTES, type PendingRequest, streamEnded, Transport } from './transport.ts'

const RETRY_MS = 250

/** The server answered a POST as the HTTP+SSE transport answers a GET. */
export class OlderTransportError extends EgretError {
  constructor() {
    super('unavailable', 'upstream_malformed', "The server's answer is in the HTTP+SSE transport.")
  }
}

export class HttpTransport extends Transport {
  #listening: AbortController | undefined

  override close(): void {
    this.#listening?.abort()
    super.close()
  }

  async listen(): Promise<boolean> {
    this.#listening ??= new AbortController()
    const { signal } = this.#listening
    const streams = this.endpoint.env.connections?.streams
    await streams?.acquire(signal)
    const response = await this.fetch({ method: 'GET', signal, deadline: undefined }).finally(() => streams?.release())
    if (response.ok) {
      const onEnd = (): void => this.onStreamEnd?.()
      readMessages(response, MAX_MESSAGE_BYTES, {}, (text) => this.receive(text)).then(onEnd, onEnd)
      return true
    }
    await response.body?.cancel()
    if (response.status === 405) return false
    // Another call has the stream, and gives it up when it ends.
    if (response.status === 409) setTimeout(() => signal.aborted || this.listen().catch(() => undefined), RETRY_MS)
    else this.onStreamEnd?.()
    return true
  }

  protected async readResponse(first: Response, awaited: PendingRequest): Promise<void> {
    if (awaited.method === 'initialize') this.sessionId = first.headers.get('mcp-session-id') ?? ''
    const place: StreamPlace = { onEndpoint: refuseEndpoint }
    const receive = (text: string): void => this.receive(text, awaited)
    for (let response = first; ; ) {
      const isStream = /event-stream/.test(response.headers.get('content-type') ?? '')
      await readMessages(response, MAX_MESSAGE_BYTES, place, receive, this.endpoint.deadline).catch(
        (error: unknown) => {
          if (error instanceof EgretError || place.lastEventId === undefined) throw error
        },
      )
      if (awaited.isAnswered) return
      if (place.lastEventId === undefined) throw isStream ? streamEnded() : malformedAnswer('holds no MCP response')
      // Taking a stream up again repeats no request.
      await new Promise((resolve) => setTimeout(resolve, Math.max(place.retryMs ?? 0, RETRY_MS)))
      response = await this.fetch({ method: 'GET' }, { 'last-event-id': place.lastEventId })
      if (!response.ok) throw streamEnded()
    }
  }
}

function refuseEndpoint(): never {
  throw new OlderTransportError()
}
