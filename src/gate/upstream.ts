// The gate's port to the tools that it runs.
import type { Digest } from '../core/crypto/hash.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { Tenant } from './tenant.ts'

/** On whose behalf an upstream is asked. No upstream session may be shared between two owners. */
export interface UpstreamUser {
  /** A pseudonym of the agent and the principal. */
  owner: string
  /** The session's own credentials, by name. */
  secrets: Readonly<Record<string, string>>
  /** Whose connections are used. */
  principal?: string
  subjectToken?: string
}

/** The call is to run in its principal's own account, and the gateway has no access to that. */
export interface NotConnected {
  reason: string
  /** Where they can connect it, on the gateway's origin. */
  connectPath?: string
}

export type ToolLookup =
  | {
      status: 'ready'
      /** The hash of its pinned definition. An approval is bound to it. */
      definition?: Digest
      /** Why the arguments do not fit the tool's input schema, or null where they do. */
      argsFault(args: JsonObject): string | null
    }
  /** No upstream has it; its definition differs from the pinned one; or its upstream could not be listed. */
  | { status: 'unknown' | 'changed' | 'unavailable'; reason: string }
  | ({ status: 'not_connected' } & NotConnected)

/** What an upstream can ask a client for in the middle of a call. `form` and `url` are MCP's elicitations. */
export const INPUT_KINDS = ['form', 'url', 'sampling', 'sampling-tools', 'roots'] as const
export type InputKind = (typeof INPUT_KINDS)[number]

export interface RelayedMessage {
  method: string
  params?: JsonObject
}

export type InputAnswer = { result: JsonObject } | { error: { code: number; message: string } }

export type CallEvent =
  | { action: string; notification: RelayedMessage }
  /** All the questions that the call is waiting on, by key. */
  | { action: string; round: number; requests: Record<string, RelayedMessage> }

/** A door's line to the upstream while one call runs. The gate passes it on unread and never stores it. */
export interface CallChannel {
  /** W3C trace context. */
  trace?: { traceparent: string; tracestate?: string }
  /** What the client can be asked for. */
  inputs?: InputKind[]
  progress?: boolean
  logLevel?: string
  notify?(event: CallEvent): unknown
  /** Answers to the questions of `round`, or of the present round where none is named. */
  answers?: Record<string, InputAnswer>
  round?: number
  /** Asks the upstream to cancel the task that it has made of the call. */
  cancel?: boolean
}

export interface UpstreamCall extends UpstreamUser {
  /** The action's id, which an upstream may take as its idempotency key. */
  action: string
  tool: string
  args: JsonObject
  meta?: JsonObject
  channel?: CallChannel
}

export type UpstreamAnswer = UpstreamOutcome & {
  /** What an HTTP answer's headers say to the agent, by their names in lower case. */
  headers?: Record<string, string>
}

type UpstreamOutcome =
  | { kind: 'executed'; result: unknown }
  /** The tool answered that it failed. */
  | { kind: 'failed'; code: string; message: string; result?: unknown }
  /** The call certainly never reached the tool. */
  | { kind: 'unsent'; code: string; message: string }
  /** The call may have run. */
  | { kind: 'unknown'; code: string; message: string }

export interface Upstreams<T extends Tenant = Tenant> {
  find(tenant: T, tool: string, user: UpstreamUser, channel?: CallChannel): Promise<ToolLookup>
  /** The longest that `call` can take for this tool. */
  timeoutMs(tenant: T, tool: string, channel?: CallChannel): number
  /** True where the breaker need not be asked, so that nothing is awaited. */
  isHealthy(tenant: T, tool: string): boolean
  /** Whether the breaker lets a call through. */
  allow(tenant: T, tool: string): Promise<boolean>
  /** Sends the call at most once. A rejection is taken as `unknown`. */
  call(tenant: T, call: UpstreamCall): Promise<UpstreamAnswer | ({ kind: 'not_connected' } & NotConnected)>
  /** Connects a later request to a call that is running. Does nothing where it is not. */
  attach(action: string, channel: CallChannel): void
}
