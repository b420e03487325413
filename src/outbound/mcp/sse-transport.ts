// HTTP+SSE, the transport of revision 2024-11-05. A GET opens a stream, whose first event says where to POST. Every
// answer comes on that stream, and the session ends with it.
import { EgretError } from '../../core/errors.ts'
import { malformedAnswer } from '../answer-body.ts'
import { readMessages } from './messages.ts'
import { MAX_MESSAGE_BYTES, statusError, streamEnded, Transport } from './transport.ts'

export class SseTransport extends Transport {
  #postUrl = ''
  #ended: unknown

  /** Resolves once the server has said where to POST. */
  async open(): Promise<void> {
    const response = await this.track(() => this.fetch({ method: 'GET' }, { accept: 'text/event-stream' }))
    if (!response.ok) throw await statusError(response)
    const opened = Promise.withResolvers<void>()
    const onEndpoint = (given: string): void => {
      this.#postUrl = this.#sameOrigin(given)
      opened.resolve()
    }
    const onEnd = (error: unknown): void => {
      this.#ended = error
      opened.reject(error)
      this.awaited?.reject(error)
      this.onStreamEnd?.()
    }
    const receive = (text: string): void => this.receive(text)
    const read = (): Promise<void> =>
      readMessages(response, MAX_MESSAGE_BYTES, { onEndpoint }, receive, this.endpoint.deadline)
    this.track(read).then(() => onEnd(streamEnded()), onEnd)
    return opened.promise
  }

  async listen(): Promise<boolean> {
    return true
  }

  protected override get postUrl(): string {
    if (this.#ended) throw this.#ended
    return this.#postUrl
  }

  protected async readResponse(response: Response): Promise<void> {
    await response.body?.cancel()
  }

  /** The upstream's credentials go with each POST, so they must not be led elsewhere. */
  #sameOrigin(given: string): string {
    const url = URL.parse(given, this.endpoint.url)
    if (!url) throw malformedAnswer('names an endpoint that is not a URL')
    if (url.origin === new URL(this.endpoint.url).origin) return url.href
    const message = `The server's stream names an endpoint on another origin. Give "mcp" the origin that the server calls its own.`
    throw new EgretError('unavailable', 'endpoint_refused', message)
  }
}
