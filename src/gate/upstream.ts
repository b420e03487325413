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

/** A door's line to the upstream while one call runs. The gate passes it on unread and never stores it. */
export interface CallChannel {
  /** W3C trace context. */
  trace?: { traceparent: string; tracestate?: string }
}

export interface UpstreamCall extends UpstreamUser {
  /** The action's id, which an upstream may take as its idempotency key. */
  action: string
  tool: string
  args: JsonObject
  channel?: CallChannel
}

export type UpstreamAnswer =
  | { kind: 'executed'; result: unknown }
  /** The tool answered that it failed. */
  | { kind: 'failed'; code: string; message: string; result?: unknown }
  /** The call certainly never reached the tool. */
  | { kind: 'unsent'; code: string; message: string }
  /** The call may have run. */
  | { kind: 'unknown'; code: string; message: string }

export interface Upstreams<T extends Tenant = Tenant> {
  find(tenant: T, tool: string, user: UpstreamUser): Promise<ToolLookup>
  /** The longest that `call` can take for this tool. */
  timeoutMs(tenant: T, tool: string): number
  /** Whether the breaker lets a call through. Plainly `true` for a healthy upstream, so that nothing is awaited. */
  admit(tenant: T, tool: string): true | Promise<boolean>
  /** Sends the call at most once. A rejection is taken as `unknown`. */
  call(tenant: T, call: UpstreamCall): Promise<UpstreamAnswer>
}
