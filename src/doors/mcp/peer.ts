// What is known of the client behind one request.
import { CLIENT_CAPABILITIES_META_KEY, LOG_LEVEL_META_KEY } from '@modelcontextprotocol/server'
import { randomId } from '../../core/ids.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { TASKS_EXTENSION } from '../../core/mcp/tasks.ts'
import { INPUT_KINDS, type InputKind } from '../../gate/upstream.ts'
import type { Target } from '../../outbound/target.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import type { Visit } from '../reach.ts'

export interface McpVisit extends Visit {
  request: Request
  waitUntil: WaitUntil
  /** The upstream of `/mcp/{upstream}`. */
  only?: Target
  /** The `Egret-Session` header. */
  session?: string
  /** How long a held call is waited for before the client is told of it. */
  holdWaitMs: number
  /** Whether the tools are searched for, and not listed. */
  searches: boolean
  /** Throws where a later version of the tenant no longer takes the request's credential. */
  readmit(tenant: LeasedTenant): Promise<unknown>
}

export interface Peer {
  isModern: boolean
  inputs: InputKind[]
  /** Whether it declared tasks. */
  knowsTasks?: boolean
  logLevel?: string
  /** Tells this client from others of the tenant, where it has an MCP session. */
  key?: string
  /** Python's SDK ends its whole connection at an HTTP error, and never reads the body. */
  endsAtHttpError?: boolean
}

export const LOG_LEVELS: readonly string[] = 'debug info notice warning error critical alert emergency'.split(' ')

const SESSION_ID = /^mcp_[0-9a-z]{26}-(\d{1,2})$/
const TASKS_FLAG = 1 << INPUT_KINDS.length

/** Kept by the isolate alone. A client whose level another isolate holds loses only log messages. */
const logLevels = new BoundedMap<string>(10_000)

function inputsOf(capabilities: unknown): InputKind[] {
  const { elicitation, sampling, roots } = Object(capabilities)
  const declared: Record<InputKind, unknown> = {
    form: elicitation && (elicitation.form || !elicitation.url),
    url: elicitation?.url,
    sampling,
    'sampling-tools': sampling?.tools,
    roots,
  }
  return INPUT_KINDS.filter((kind) => declared[kind])
}

/** A 2025 session's id carries what its client declared, so nothing is stored. It grants and selects nothing. */
export function newSessionId(capabilities: unknown): string {
  const flags = inputsOf(capabilities).reduce((sum, kind) => sum + (1 << INPUT_KINDS.indexOf(kind)), 0)
  return `${randomId('mcp')}-${flags + (Object(capabilities).tasks ? TASKS_FLAG : 0)}`
}

export function legacyPeer({ request, tenant, caller }: McpVisit): Peer {
  const [id, flags] = SESSION_ID.exec(request.headers.get('mcp-session-id') ?? '') ?? []
  const key = id && `${tenant.id} ${caller.name} ${id}`
  const inputs = INPUT_KINDS.filter((_kind, bit) => Number(flags) & (1 << bit))
  const knowsTasks = Boolean(Number(flags) & TASKS_FLAG)
  const endsAtHttpError = Boolean(key && request.headers.get('user-agent')?.startsWith('python-httpx/'))
  return { isModern: false, inputs, knowsTasks, key, endsAtHttpError, logLevel: key && logLevels.get(key) }
}

export function modernPeer(meta: JsonObject = {}): Peer {
  const logLevel = meta[LOG_LEVEL_META_KEY] as string | undefined
  const capabilities = meta[CLIENT_CAPABILITIES_META_KEY]
  const knowsTasks = Boolean(Object(capabilities).extensions?.[TASKS_EXTENSION])
  return { isModern: true, inputs: inputsOf(capabilities), knowsTasks, logLevel }
}

export function setLogLevel({ key }: Peer, level: string): void {
  if (key) logLevels.set(key, level)
}
