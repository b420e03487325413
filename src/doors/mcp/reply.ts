import type { RequestId } from '@modelcontextprotocol/server'
import { utf8 } from '../../core/crypto/bytes.ts'
import { SECOND } from '../../core/duration.ts'
import { jsonResponse, writeJson } from '../../core/json/exact.ts'
import type { JsonObject } from '../../core/json/value.ts'

export type Outcome = { result: JsonObject } | { error: { code: number; message: string; data?: unknown } }

/** How long the gate is waited on at a time: less than the 30 s that a Worker outlives its client. */
export const LEG_MS: number = 20 * SECOND

/** A client seldom leaves sooner, and a quicker answer is spared the cost of looking. */
const PROBE_AFTER_MS = 200
const PROBE_MS = 20

/** The response to one request: plain JSON, unless something has to be said before the result. */
export class Reply {
  readonly #started = Promise.withResolvers<Response>()
  readonly #id: RequestId
  readonly #signal: AbortSignal
  #stream: ReadableStreamDefaultController<Uint8Array> | undefined
  readonly #createdAt = Date.now()
  #abandoned = false
  #ended = false
  readonly canStream: boolean
  readonly response: Promise<Response> = this.#started.promise

  constructor(id: RequestId, request: Request, mayStream: boolean) {
    this.#id = id
    this.#signal = request.signal
    this.canStream = mayStream && (request.headers.get('accept') ?? '').includes('text/event-stream')
  }

  /** Whether the client has stopped waiting, as far as can be told. */
  get isAbandoned(): boolean {
    return this.#abandoned || this.#signal.aborted
  }

  get hasEnded(): boolean {
    return this.#ended
  }

  send(message: JsonObject): void {
    this.#write(`event: message\ndata: ${writeJson({ jsonrpc: '2.0', ...message })}\n\n`)
  }

  /** Keeps proxies from closing a quiet connection. */
  keepAlive(): void {
    this.#write(': waiting\n\n')
  }

  /** Brings `isAbandoned` up to date. The runtime may learn that a client has left only by writing to it. */
  async probe(): Promise<void> {
    if (!this.canStream || Date.now() - this.#createdAt < PROBE_AFTER_MS) return
    this.keepAlive()
    await new Promise((resolve) => setTimeout(resolve, PROBE_MS))
  }

  /** `init` has no effect once a stream has begun. */
  end(outcome: Outcome, init?: ResponseInit): void {
    if (this.#ended) return
    const message = { jsonrpc: '2.0', id: this.#id, ...outcome }
    if (!this.#stream) this.#started.resolve(jsonResponse(message, init))
    else this.send(message)
    this.close()
  }

  /** Ends a stream with no last message. */
  close(): void {
    this.#ended = true
    if (!this.#abandoned) this.#stream?.close()
  }

  #write(text: string): void {
    if (!this.canStream || this.#ended || this.#abandoned) return
    if (!this.#stream) {
      const body = new ReadableStream<Uint8Array>({
        start: (controller) => {
          this.#stream = controller
        },
        cancel: () => {
          this.#abandoned = true
        },
      })
      // A compressor would hold events back until it had enough of them.
      const headers = {
        'content-type': 'text/event-stream',
        'cache-control': 'no-store, no-transform',
        'content-encoding': 'identity',
      }
      this.#started.resolve(new Response(body, { headers }))
    }
    this.#stream?.enqueue(utf8(text))
  }
}
