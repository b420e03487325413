// One use of an MCP upstream. Connections cannot outlive their request or object, so only what a handshake
// learns is kept, and each use sends its requests on that.
import { ProtocolError, ProtocolErrorCode, SdkHttpError } from '@modelcontextprotocol/server'
import * as z from 'zod'
import type { JsonObject } from '../../core/json/value.ts'
import { within } from '../../core/timeout.ts'
import type { InputAnswer, InputKind, RelayedMessage } from '../../gate/upstream.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import type { Credentials } from '../credentials.ts'
import type { Deadline } from '../deadline.ts'
import { type Attempt, type Failure, failedAttempt, statusAttempt } from '../failure.ts'
import { envFor, type Target } from '../target.ts'
import { type Handshake, modernRequest, type Offer, shakeHands } from './handshake.ts'
import { HttpTransport } from './http-transport.ts'
import type { Endpoint, ServerMessage, Transport } from './transport.ts'

const STREAM_WAIT_MS = 500
const PROBE_REMEDY = ' It was asked which revision it speaks. Set the upstream\'s "revision" to skip that question.'
const CANNOT_ASK = { error: { code: ProtocolErrorCode.MethodNotFound, message: 'The client cannot be asked this.' } }

export type Handshakes = Pick<BoundedMap<Handshake>, 'get' | 'set' | 'delete'>

export interface Use {
  target: Target
  credentials: Credentials
  deadline: Deadline
  /** Whose upstream session this is. */
  holder: string
  /** Where the holder's session is kept. Without it, the session lasts while the isolate remembers it. */
  sessions?: Handshakes
  inputs: readonly InputKind[]
}

interface Open {
  transport: Transport
  handshake: Handshake
  isNew: boolean
}

/** The latest handshake under each credential, and the listing session where the server keeps sessions. */
const handshakes = new BoundedMap<Handshake>(10_000)

export class Connection {
  readonly #use: Use
  readonly #serverKey: string
  readonly #sessionKey: string
  readonly #sessions: Handshakes
  #transport: Transport | undefined
  #open: Open | undefined
  /** The server has answered a request, so what follows cannot count as unsent. */
  #wasAnswered = false
  #isClosed = false
  /** A request from the server, in the 2025 revisions. Without an answer it is refused. */
  onRequest?: (request: RelayedMessage) => Promise<InputAnswer | undefined>
  onNotification?: (notification: RelayedMessage) => void

  constructor(use: Use) {
    this.#use = use
    this.#sessions = use.sessions ?? handshakes
    this.#serverKey = (use.target.config.revision ?? '') + use.credentials.identity
    this.#sessionKey = `${this.#serverKey} ${use.holder}`
  }

  /** How many characters the server has sent. */
  get received(): number {
    return this.#transport?.received ?? 0
  }

  /** What this isolate last learnt of the server, if anything. */
  get known(): Handshake | undefined {
    return handshakes.get(this.#serverKey)
  }

  async handshake(): Promise<{ offers: Offer[]; announces: Offer[]; isModern: boolean }> {
    this.#open ??= await this.#connect()
    const { offers, announces = [], prior } = this.#open.handshake
    return { offers, announces, isModern: prior.kind === 'modern' }
  }

  async request(method: string, params: JsonObject, headers?: Record<string, string>): Promise<JsonObject> {
    this.#open ??= await this.#connect()
    const { transport, handshake, isNew } = this.#open
    try {
      const result = await (handshake.prior.kind === 'modern'
        ? modernRequest(transport, this.#use.inputs, method, params, headers)
        : transport.request(method, params, headers))
      this.#wasAnswered = true
      return result
    } catch (error) {
      if (!(error instanceof SdkHttpError) || ![400, 404].includes(error.status)) throw error
      const lostSession = handshake.sessionId && (error.status === 404 || /session/i.test(String(error.data.text)))
      // Without a session, this is how a server that has changed its revision answers.
      if (!handshake.sessionId) handshakes.delete(this.#serverKey)
      if (lostSession && this.#sessions.get(this.#sessionKey) === handshake) this.#sessions.delete(this.#sessionKey)
      if (!lostSession || isNew) throw error
      // It turned the request away unread, so this is still the only time that the tool is called.
      this.#open = { ...(await this.#connect()), isNew: true }
      return this.request(method, params, headers)
    }
  }

  /** Opens the session's own stream, in the 2025 revisions. Resolves false where the server has none. */
  async listen(onEnd: () => void): Promise<boolean> {
    this.#open ??= await this.#connect()
    this.#open.transport.onStreamEnd = onEnd
    return this.#open.transport.listen()
  }

  close({ endsSession = false }: { endsSession?: boolean } = {}): void {
    const isLegacy = this.#open?.handshake.prior.kind === 'legacy'
    this.#isClosed = true
    if (isLegacy && this.#use.deadline.signal.aborted) this.#transport?.cancel()
    if (endsSession) this.#transport?.endSession()
    this.#transport?.close()
  }

  /** What an error from any step means for the call. */
  explain(error: unknown): Attempt & { answer: Failure } {
    const sent = this.#wasAnswered || (this.#transport?.sent ?? false)
    const refusal = refusalIn(error)
    if (refusal) {
      const { code, message, data } = refusal
      const said = { code: 'mcp_error', message: `The server answered with error ${code}.` }
      const result = { error: { code, message, data } }
      return { answer: sent ? { kind: 'failed', ...said, result } : { kind: 'unsent', ...said }, answered: true }
    }
    if (error instanceof SdkHttpError) {
      const challenge = { status: error.status, header: String(error.data.challenge ?? '') }
      this.#use.credentials.refused(challenge, !this.#wasAnswered)
      return statusAttempt(error.status, sent)
    }
    const attempt = failedAttempt(error, sent)
    const isProbeIgnored = attempt.answer.code === 'upstream_timeout' && this.#transport?.asking === 'server/discover'
    if (isProbeIgnored && !this.#use.target.config.revision) attempt.answer.message += PROBE_REMEDY
    return attempt
  }

  async #connect(): Promise<Open> {
    const { target, credentials, deadline, inputs } = this.#use
    const headers = await credentials.headers(deadline)
    const endpoint: Endpoint = { env: envFor(target), url: target.config.mcp ?? '', headers, deadline }
    const open = <T extends Transport>(kind: new (endpoint: Endpoint) => T): T => this.#take(new kind(endpoint))

    const shared = this.known
    const known = this.#sessions.get(this.#sessionKey) ?? (shared?.sessionId ? undefined : shared)
    // A session that declared more serves a call that needs less, so the server's state carries over.
    const fits = known && !known.isSse && (!known.sessionId || inputs.every((input) => known.inputs.includes(input)))
    if (fits) {
      const transport = open(HttpTransport)
      transport.sessionId = known.sessionId
      transport.protocolVersion = known.protocolVersion
      return this.#opened(known, false)
    }
    const declared = known?.sessionId ? [...new Set([...known.inputs, ...inputs])] : inputs
    const dialling = { open, inputs: declared, revision: target.config.revision, known: known ?? shared }
    const handshake = await shakeHands(dialling).catch((error: unknown) => {
      handshakes.delete(this.#serverKey)
      throw error
    })
    handshakes.set(this.#serverKey, handshake)
    if (handshake.sessionId) this.#sessions.set(this.#sessionKey, handshake)
    return this.#opened(handshake, true)
  }

  async #opened(handshake: Handshake, isNew: boolean): Promise<Open> {
    const transport = this.#transport as Transport
    if (this.onRequest && handshake.sessionId && handshake.inputs.length > 0 && handshake.hasStream) {
      // Many servers put their questions on this stream. Some send no headers until then, so the wait is short.
      const opening = transport.listen().catch(() => true)
      handshake.hasStream = (await within(STREAM_WAIT_MS, opening)) ?? true
    }
    return { transport, handshake, isNew }
  }

  #take<T extends Transport>(transport: T): T {
    this.#use.deadline.signal.throwIfAborted()
    if (this.#isClosed) throw new Error('The connection has been closed.')
    this.#transport?.close()
    this.#transport = transport
    transport.onMessage = (message) => {
      if (message.id === undefined) this.onNotification?.(message)
      else this.#answer(transport, message).catch(() => undefined)
    }
    return transport
  }

  async #answer(transport: Transport, { id, method, params }: ServerMessage): Promise<void> {
    const answer = method === 'ping' ? { result: {} } : await this.onRequest?.({ method, params })
    await transport.send({ id, ...(answer ?? CANNOT_ASK) })
  }
}

const jsonRpcRefusal = z.object({
  error: z.object({ code: z.int(), message: z.string(), data: z.unknown().optional() }),
})

/** The server's JSON-RPC error. Revision 2026-07-28 sends some with status 400 or 404. */
export function refusalIn(error: unknown): { code: number; message: string; data?: unknown } | undefined {
  if (error instanceof ProtocolError) return error
  if (!(error instanceof SdkHttpError) || ![400, 404].includes(error.status)) return undefined
  try {
    return jsonRpcRefusal.parse(JSON.parse(String(error.data.text))).error
  } catch {
    return undefined
  }
}
