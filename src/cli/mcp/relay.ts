// Stands between a client and a stdio server. What is not guarded passes unchanged, in whichever revision they agree on.
import type { Writable } from 'node:stream'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { remark } from '../terminal.ts'
import type { Parts } from './call.ts'
import { guardedMethods, type Handler } from './guard.ts'
import {
  INVALID_REQUEST,
  type Outcome,
  PARSE_ERROR,
  parseLine,
  type Request,
  RequestError,
  writeMessage,
} from './messages.ts'
import { failure } from './results.ts'

export class Relay {
  readonly #parts: Parts
  readonly #client: Writable
  readonly #handlers: ReadonlyMap<string, Handler>
  /** By the JSON text of the client's id, as is `#passed`. */
  readonly #cancellable = new Map<string, AbortController>()
  /** The only requests that the server may answer directly. */
  readonly #passed = new Set<string>()
  readonly #working = new Set<Promise<unknown>>()

  constructor(name: string, parts: Parts, client: Writable) {
    this.#parts = parts
    this.#client = client
    this.#handlers = guardedMethods(name, parts)
  }

  fromClient(line: string): void {
    const message = parseLine(line, 'client')
    if (!isJsonObject(message)) {
      const code = message === undefined ? PARSE_ERROR : INVALID_REQUEST
      this.#reply(null, { error: { code, message: 'Each line must be one JSON-RPC message. Batches are not taken.' } })
      return
    }
    const { id, method } = message
    const params = isJsonObject(message.params) ? message.params : {}
    const handler = typeof method === 'string' && this.#handlers.get(method)
    if (handler) {
      // Without an id it is no request, though a lax server might run it.
      if (id !== undefined) this.#track(this.#serve(id, { method, params }, handler))
    } else if (method === 'notifications/cancelled' && this.#cancellable.has(JSON.stringify(params.requestId))) {
      this.#cancellable.get(JSON.stringify(params.requestId))?.abort()
    } else if (method !== undefined && typeof method !== 'string') {
      this.#reply(id ?? null, { error: { code: INVALID_REQUEST, message: 'method must be a string.' } })
    } else {
      if (method !== undefined && id !== undefined) this.#passed.add(JSON.stringify(id))
      this.#parts.child.send(message)
    }
  }

  fromServer(message: JsonObject): void {
    const { id, method, params } = message
    if (method === 'notifications/tools/list_changed') this.#parts.tools.forget()
    if (typeof method === 'string' && method.startsWith('notifications/tasks') && isJsonObject(params)) {
      const checking = this.#parts.tasks.checkState(params)
      this.#track(checking.then((checked) => writeMessage(this.#client, { method, params: checked })))
    } else if (typeof method === 'string') {
      writeMessage(this.#client, { id, method, params })
    } else if (this.#passed.delete(JSON.stringify(id))) {
      writeMessage(this.#client, message)
    }
  }

  /** Resolves when every guarded request has been answered and reported. */
  async idle(): Promise<void> {
    while (this.#working.size > 0) await Promise.all(this.#working)
  }

  cancelAll(): void {
    for (const controller of this.#cancellable.values()) controller.abort()
  }

  #track(work: Promise<unknown>): void {
    const tracked: Promise<unknown> = work
      .catch((error: Error) => remark(`egret: ${error.message}`))
      .finally(() => this.#working.delete(tracked))
    this.#working.add(tracked)
  }

  async #serve(id: unknown, request: Request, handler: Handler): Promise<void> {
    const controller = new AbortController()
    this.#cancellable.set(JSON.stringify(id), controller)
    const outcome = await handler(request, controller.signal).catch((error: Error): Outcome => {
      if (error instanceof RequestError) return { error: error.error }
      const message = `Egret did not complete ${request.method}. ${error.message}`
      if (!controller.signal.aborted) remark(`egret: ${message}`)
      return failure(request, message)
    })
    this.#cancellable.delete(JSON.stringify(id))
    if (!controller.signal.aborted) this.#reply(id, outcome)
  }

  #reply(id: unknown, outcome: Outcome): void {
    writeMessage(this.#client, { id, ...outcome })
  }
}
