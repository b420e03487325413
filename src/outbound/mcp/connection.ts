// One use of an MCP upstream. Connections cannot outlive their request or object, so only what a handshake
// learns is kept, and each use builds a new client on it.
import {
  Client,
  type ClientCapabilities,
  type PriorDiscovery,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from '@modelcontextprotocol/client'
import * as z from 'zod'
import { DAY } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { within } from '../../core/timeout.ts'
import type { InputKind } from '../../gate/upstream.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import { malformedAnswer } from '../answer-body.ts'
import type { Credentials } from '../credentials.ts'
import type { Deadline } from '../deadline.ts'
import { type Attempt, type Failure, failedAttempt, statusAttempt } from '../failure.ts'
import { envFor, type Target } from '../target.ts'
import { HttpTransport } from './transport.ts'

export const IMPLEMENTATION = { name: 'egret', version: '1' } as const

const STREAM_WAIT_MS = 500

const OFFERS = ['tools', 'resources', 'prompts'] as const
export type Offer = (typeof OFFERS)[number]

export interface Handshake {
  prior: PriorDiscovery
  offers: Offer[]
  /** The rest is for the 2025 revisions, where a session remembers what its client declared. */
  sessionId?: string
  protocolVersion?: string
  inputs: readonly InputKind[]
  hasStream: boolean
}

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

/** The latest handshake under each credential, and the listing session where the server keeps sessions. */
const handshakes = new BoundedMap<Handshake>(10_000)
/** Leaves a result as it came, where the client's schemas would drop members that they do not know. */
const ANY_RESULT = z.custom<JsonObject>(isJsonObject)

function capabilitiesOf(inputs: readonly InputKind[]): ClientCapabilities {
  const modes = (['form', 'url'] as const).filter((mode) => inputs.includes(mode))
  return {
    ...(modes.length > 0 && { elicitation: Object.fromEntries(modes.map((mode) => [mode, {}])) }),
    ...(inputs.includes('sampling') && { sampling: inputs.includes('sampling-tools') ? { tools: {} } : {} }),
    ...(inputs.includes('roots') && { roots: {} }),
  }
}

export class Connection {
  readonly #use: Use
  readonly #sessionKey: string
  readonly #sessions: Handshakes
  #transport: HttpTransport | undefined
  #open: { client: Client; handshake: Handshake; isNew: boolean } | undefined
  /** A request from the server, in the 2025 revisions. */
  onRequest: Client['fallbackRequestHandler']
  onNotification: Client['fallbackNotificationHandler']

  constructor(use: Use) {
    this.#use = use
    this.#sessions = use.sessions ?? handshakes
    this.#sessionKey = `${use.credentials.identity} ${use.holder}`
  }

  /** How many characters the server has sent. */
  get received(): number {
    return this.#transport?.received ?? 0
  }

  async handshake(): Promise<{ offers: Offer[]; isModern: boolean }> {
    this.#open ??= await this.#connect()
    return { offers: this.#open.handshake.offers, isModern: this.#open.handshake.prior.kind === 'modern' }
  }

  async request(method: string, params: JsonObject, headers?: Record<string, string>): Promise<JsonObject> {
    this.#open ??= await this.#connect()
    const { client, handshake, isNew } = this.#open
    const options = { headers, signal: this.#use.deadline.signal, timeout: DAY, allowInputRequired: true }
    try {
      return await client.request({ method, params }, ANY_RESULT, options)
    } catch (error) {
      if (!(error instanceof SdkHttpError) || ![400, 404].includes(error.status)) throw error
      const lostSession = handshake.sessionId && (error.status === 404 || /session/i.test(String(error.data.text)))
      // Without a session, this is how a server that has changed its revision answers.
      if (!handshake.sessionId) handshakes.delete(this.#use.credentials.identity)
      if (lostSession && this.#sessions.get(this.#sessionKey) === handshake) this.#sessions.delete(this.#sessionKey)
      if (!lostSession || isNew) throw error
      // It turned the request away unread, so this is still the only time that the tool is called.
      this.close()
      this.#open = { ...(await this.#connect()), isNew: true }
      return this.request(method, params, headers)
    }
  }

  close(): void {
    this.#transport?.close()
  }

  /** What an error from any step means for the call. */
  explain(thrown: unknown): Attempt & { answer: Failure } {
    const sent = this.#transport?.sent ?? false
    const error = thrown instanceof SdkError && !sent ? (this.#transport?.fault ?? thrown) : thrown
    const refusal = error instanceof ProtocolError ? error : refusalIn(error)
    if (refusal) {
      const { code, message, data } = refusal
      const said = { code: 'mcp_error', message: `The server answered with error ${code}.` }
      const result = { error: { code, message, data } }
      return { answer: sent ? { kind: 'failed', ...said, result } : { kind: 'unsent', ...said }, answered: true }
    }
    if (error instanceof SdkHttpError) {
      if (error.status === 401) this.#use.credentials.refused()
      return statusAttempt(error.status, sent)
    }
    const isMalformed = error instanceof SdkError && error.code !== SdkErrorCode.RequestTimeout
    return failedAttempt(isMalformed ? malformedAnswer('does not follow MCP') : error, sent)
  }

  async #connect(): Promise<{ client: Client; handshake: Handshake; isNew: boolean }> {
    const { credentials, inputs } = this.#use
    const shared = handshakes.get(credentials.identity)
    const known = this.#sessions.get(this.#sessionKey) ?? (shared?.sessionId ? undefined : shared)
    // A session that declared more serves a call that needs less, so the server's state carries over.
    const fits = known && (!known.sessionId || inputs.every((input) => known.inputs.includes(input)))
    const declared = known?.sessionId ? [...new Set([...known.inputs, ...inputs])] : inputs
    const dial = (prior?: PriorDiscovery): Promise<[Client, HttpTransport]> =>
      this.#dial(declared, prior, fits ? known : undefined)

    const [client, transport] = await dial((known ?? shared)?.prior).catch((error: unknown) => {
      handshakes.delete(credentials.identity)
      const fault = this.#transport?.fault
      // Some servers of the 2025 revisions answer the probe for a newer one with a crash or with nothing.
      const choked = fault instanceof SdkHttpError ? fault.status === 500 : isMalformedAnswer(fault)
      if (known || shared || !choked) throw error
      return dial({ kind: 'legacy' })
    })
    const discover = client.getDiscoverResult()
    const handshake: Handshake = fits
      ? known
      : {
          prior: discover
            ? { kind: 'modern', discover: { supportedVersions: discover.supportedVersions, capabilities: {} } }
            : { kind: 'legacy' },
          offers: OFFERS.filter((offer) => client.getServerCapabilities()?.[offer]),
          sessionId: transport.sessionId,
          protocolVersion: transport.protocolVersion,
          inputs: declared,
          hasStream: true,
        }
    if (!fits) handshakes.set(credentials.identity, handshake)
    if (!fits && handshake.sessionId) this.#sessions.set(this.#sessionKey, handshake)
    if (this.onRequest && handshake.sessionId && handshake.inputs.length > 0 && handshake.hasStream) {
      // Some servers send no headers until they have an event, so the call does not wait long for them.
      const opening = transport.listen().catch(() => true)
      handshake.hasStream = (await within(STREAM_WAIT_MS, opening)) ?? true
    }
    return { client, handshake, isNew: !fits }
  }

  async #dial(
    inputs: readonly InputKind[],
    prior: PriorDiscovery | undefined,
    resumed: Handshake | undefined,
  ): Promise<[Client, HttpTransport]> {
    const { target, credentials, deadline } = this.#use
    const transport = new HttpTransport(
      envFor(target),
      target.config.mcp ?? '',
      await credentials.headers(deadline),
      deadline,
    )
    deadline.signal.throwIfAborted()
    this.#transport = transport
    transport.sessionId = resumed?.sessionId
    transport.protocolVersion = resumed?.protocolVersion
    const options = { capabilities: capabilitiesOf(inputs), versionNegotiation: { mode: 'auto' } } as const
    const client = new Client(IMPLEMENTATION, options)
    client.removeNotificationHandler('notifications/progress')
    client.fallbackRequestHandler = this.onRequest
    client.fallbackNotificationHandler = this.onNotification
    await client.connect(transport, { prior, signal: deadline.signal, timeout: DAY })
    return [client, transport]
  }
}

function isMalformedAnswer(error: unknown): boolean {
  return error instanceof EgretError && error.code === 'upstream_malformed'
}

const jsonRpcRefusal = z.object({
  error: z.object({ code: z.int(), message: z.string(), data: z.unknown().optional() }),
})

/** Revision 2026-07-28 sends some of its errors with status 400 or 404. */
function refusalIn(error: unknown): { code: number; message: string; data?: unknown } | undefined {
  if (!(error instanceof SdkHttpError) || ![400, 404].includes(error.status)) return undefined
  try {
    return jsonRpcRefusal.parse(JSON.parse(String(error.data.text))).error
  } catch {
    return undefined
  }
}
