// Finds out which revision and transport a server speaks, and what it offers.
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  SdkHttpError,
} from '@modelcontextprotocol/server'
import { EgretError } from '../../core/errors.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { LEGACY_REVISIONS, MODERN_REVISION } from '../../core/mcp/revisions.ts'
import { TASKS_EXTENSION } from '../../core/mcp/tasks.ts'
import type { InputKind } from '../../gate/upstream.ts'
import { malformedAnswer } from '../answer-body.ts'
import { headerValue } from './headers.ts'
import { HttpTransport, OlderTransportError } from './http-transport.ts'
import { SseTransport } from './sse-transport.ts'
import type { Endpoint, Transport } from './transport.ts'

export const IMPLEMENTATION = { name: 'egret', version: '1' } as const

export const OFFERS = ['tools', 'resources', 'prompts'] as const
export type Offer = (typeof OFFERS)[number]

export interface Handshake {
  prior: { kind: 'modern' | 'legacy' }
  offers: Offer[]
  /** The lists whose changes the server announces. */
  announces?: Offer[]
  /** The rest is for the 2025 revisions, where a session remembers what its client declared. */
  sessionId?: string
  protocolVersion?: string
  inputs: readonly InputKind[]
  hasStream: boolean
  /** On the HTTP+SSE transport, whose sessions cannot be taken up again. */
  isSse?: boolean
}

export interface Dialling {
  /** Makes a transport the connection's own. */
  open<T extends Transport>(kind: new (endpoint: Endpoint) => T): T
  inputs: readonly InputKind[]
  /** The tenant file's `revision`. */
  revision?: string
  /** The last handshake with this server. */
  known?: Handshake
}

/** Another way of asking would fare no better. */
const FINAL_CODES: ReadonlySet<string> = new Set(['upstream_timeout', 'egress_refused', 'gateway_busy'])
/** What a server on the older transport answers to a POST. */
const OLDER_TRANSPORT_STATUSES = [400, 404, 405]

const isFinal = (error: unknown): boolean => error instanceof EgretError && FINAL_CODES.has(error.code)

function capabilitiesOf(inputs: readonly InputKind[]): JsonObject {
  const modes = (['form', 'url'] as const).filter((mode) => inputs.includes(mode))
  return {
    ...(modes.length > 0 && { elicitation: Object.fromEntries(modes.map((mode) => [mode, {}])) }),
    ...(inputs.includes('sampling') && { sampling: inputs.includes('sampling-tools') ? { tools: {} } : {} }),
    ...(inputs.includes('roots') && { roots: {} }),
  }
}

/** Sends a request with the `_meta` and the headers that revision 2026-07-28 asks of each. */
export function modernRequest(
  transport: Transport,
  inputs: readonly InputKind[],
  method: string,
  params: JsonObject,
  headers?: Record<string, string>,
): Promise<JsonObject> {
  const _meta = {
    ...(params._meta as JsonObject | undefined),
    [PROTOCOL_VERSION_META_KEY]: MODERN_REVISION,
    [CLIENT_INFO_META_KEY]: IMPLEMENTATION,
    [CLIENT_CAPABILITIES_META_KEY]: { ...capabilitiesOf(inputs), extensions: { [TASKS_EXTENSION]: {} } },
  }
  const name = params.name ?? params.uri ?? params.taskId
  const named = typeof name === 'string' && { 'mcp-name': headerValue(name) }
  const standard = { 'mcp-protocol-version': MODERN_REVISION, 'mcp-method': method, ...named }
  return transport.request(method, { ...params, _meta }, { ...headers, ...standard })
}

function offersIn({ capabilities }: JsonObject): Pick<Handshake, 'offers' | 'announces'> {
  const offers = OFFERS.filter((offer) => Object(capabilities)[offer])
  return { offers, announces: offers.filter((offer) => Object(capabilities)[offer].listChanged === true) }
}

async function discover({ open, inputs }: Dialling): Promise<Handshake> {
  const result = await modernRequest(open(HttpTransport), inputs, 'server/discover', {})
  if (![result.supportedVersions].flat().includes(MODERN_REVISION)) {
    throw malformedAnswer(`to server/discover does not name revision ${MODERN_REVISION}`)
  }
  return { prior: { kind: 'modern' }, ...offersIn(result), inputs, hasStream: false }
}

async function initialize(transport: Transport, { inputs, revision }: Dialling): Promise<Handshake> {
  const result = await transport.request('initialize', {
    protocolVersion: revision ?? LEGACY_REVISIONS[0],
    capabilities: capabilitiesOf(inputs),
    clientInfo: IMPLEMENTATION,
  })
  const { protocolVersion } = result
  if (typeof protocolVersion !== 'string' || !/^\d{4}-\d\d-\d\d$/.test(protocolVersion)) {
    throw malformedAnswer('to initialize names no revision of MCP')
  }
  transport.protocolVersion = protocolVersion
  await transport.send({ method: 'notifications/initialized' })
  const { sessionId } = transport
  return { prior: { kind: 'legacy' }, ...offersIn(result), sessionId, protocolVersion, inputs, hasStream: true }
}

async function initializeOverSse(dialling: Dialling): Promise<Handshake> {
  const transport = dialling.open(SseTransport)
  await transport.open()
  return { ...(await initialize(transport, dialling)), isSse: true }
}

async function initializeOverEither(dialling: Dialling): Promise<Handshake> {
  try {
    return await initialize(dialling.open(HttpTransport), dialling)
  } catch (error) {
    const isRefused = error instanceof SdkHttpError && OLDER_TRANSPORT_STATUSES.includes(error.status)
    if (!isRefused && !(error instanceof OlderTransportError)) throw error
    return initializeOverSse(dialling).catch((older: unknown) => {
      // Unless the server showed that it is on the older transport, its first refusal says more.
      const isSse = older instanceof EgretError && older.code === 'endpoint_refused'
      const isSignIn = older instanceof SdkHttpError && [401, 403].includes(older.status)
      throw isSse || isSignIn || !isRefused ? older : error
    })
  }
}

export async function shakeHands(dialling: Dialling): Promise<Handshake> {
  const { revision, known } = dialling
  if (revision === MODERN_REVISION) return discover(dialling)
  if (known?.isSse) return initializeOverSse(dialling)
  if (revision || known) return initializeOverEither(dialling)
  // Older servers, and the proxies before them, refuse a method that they do not know in every possible way.
  return discover(dialling).catch((error: unknown) =>
    isFinal(error) ? Promise.reject(error) : initializeOverEither(dialling),
  )
}
