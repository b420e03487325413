// The gate's upstreams: MCP servers and HTTP APIs.
import type { HttpToolConfig } from '../core/config/http-tool.ts'
import { hashCanonical } from '../core/crypto/hash.ts'
import { durationMs } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { argumentsFault, withDeclaredNumbers } from '../core/json/schema-numbers.ts'
import { isJsonObject, type JsonObject } from '../core/json/value.ts'
import { changedReason } from '../core/mcp/answers.ts'
import type { CallChannel, ToolLookup, UpstreamCall, Upstreams, UpstreamUser } from '../gate/upstream.ts'
import type { Env } from '../platform/env.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { Credentials } from './credentials.ts'
import { Deadline, MAX_QUEUED_MS } from './deadline.ts'
import { type Attempt, failedAttempt } from './failure.ts'
import { httpArgsFault } from './http-arguments.ts'
import { callHttp } from './http-call.ts'
import { callMcp, INPUT_WAIT_MS, type McpRequest } from './mcp/call.ts'
import { CallRelay } from './mcp/call-relay.ts'
import { argumentHeaders } from './mcp/headers.ts'
import { type Listed, type Lister, Lists, readable } from './mcp/lists.ts'
import { METHODS_BY_TOOL } from './mcp/names.ts'
import { isHeld } from './mcp/pins.ts'
import type { StoredSessions } from './mcp/stored-sessions.ts'
import { breakerOf, httpToolOf, splitTool, type Target, targetNamed } from './target.ts'
import { NotConnectedError } from './user-oauth/user-token.ts'
import { CONNECT_TOOL, connectedResult } from './user-oauth/user-tools.ts'

const DEFAULT_TIMEOUT = { http: '30s', mcp: '60s' } as const
const DEFAULT_MAX_TIMEOUT = '10m'

/** The members of each other request that go upstream. A caller cannot add `_meta` or a continuation. */
const REQUEST_PARAMS: readonly string[] = ['uri', 'name', 'arguments', 'ref', 'argument', 'context']

type Send = (credentials: Credentials, deadline: Deadline) => Promise<Attempt>

const ANY_ARGUMENTS: ToolLookup = { status: 'ready', argsFault: () => null }

const httpLookups = new WeakMap<HttpToolConfig, ToolLookup>()

function timeoutOf(target: Target, name: string): number {
  const { mcp, timeout } = target.config
  return durationMs(httpToolOf(target, name)?.timeout ?? timeout ?? DEFAULT_TIMEOUT[mcp ? 'mcp' : 'http'])
}

function maxTimeoutOf(target: Target, name: string): number {
  const { mcp, max_timeout = DEFAULT_MAX_TIMEOUT } = target.config
  return Math.max(timeoutOf(target, name), mcp ? durationMs(max_timeout) : 0)
}

function unknownTool(tool: string): ToolLookup {
  return { status: 'unknown', reason: `No upstream has a tool named "${tool}". List the tools to see their names.` }
}

function findHttp({ config }: Target, tool: HttpToolConfig): ToolLookup {
  const lookup: ToolLookup = httpLookups.get(tool) ?? {
    status: 'ready',
    definition: hashCanonical({ http: config.http, ...tool }),
    argsFault: (args) => httpArgsFault(config, tool, args),
  }
  httpLookups.set(tool, lookup)
  return lookup
}

function mcpArgsFault({ definition }: Listed, args: JsonObject): string | null {
  const { inputSchema } = readable(definition)
  try {
    return isJsonObject(inputSchema) ? argumentsFault(inputSchema, args) : null
  } catch {
    // A remote `$ref`, or a pattern in another language's syntax. The server checks its own arguments.
    return null
  }
}

class TenantUpstreams implements Upstreams<LeasedTenant> {
  readonly #env: Env
  readonly #lists: Lists
  readonly #sessions: StoredSessions
  readonly #relays = new Map<string, CallRelay>()

  constructor(env: Env, waitUntil: WaitUntil, sessions: StoredSessions) {
    this.#sessions = sessions
    this.#env = env
    this.#lists = new Lists(waitUntil)
  }

  async find(tenant: LeasedTenant, tool: string, user: UpstreamUser, channel?: CallChannel): Promise<ToolLookup> {
    const [target, name] = this.#resolve(tenant, tool)
    if (!target) return unknownTool(tool)
    const { mcp, user_oauth } = target.config
    const httpTool = httpToolOf(target, name)
    if (!mcp && !httpTool) return unknownTool(tool)
    const known = httpTool ? findHttp(target, httpTool) : METHODS_BY_TOOL.has(name) ? ANY_ARGUMENTS : undefined
    if (known && !user_oauth) return known
    try {
      const credentials = await Credentials.of(target, user)
      if (known) return known
      const { listed, held } = await this.#listed({ target, credentials, inputs: channel?.inputs ?? [] }, name)
      if (!listed) return user_oauth && name === CONNECT_TOOL ? ANY_ARGUMENTS : unknownTool(tool)
      if (!held) return { status: 'ready', definition: listed.hash, argsFault: (args) => mcpArgsFault(listed, args) }
      return { status: 'changed', reason: changedReason(tool) }
    } catch (error) {
      if (error instanceof NotConnectedError) return { status: 'not_connected', ...error.answer }
      if (!(error instanceof EgretError)) throw error
      const step = known ? 'used' : 'listed'
      return { status: 'unavailable', reason: `The upstream "${target.name}" could not be ${step}. ${error.message}` }
    }
  }

  timeoutMs(tenant: LeasedTenant, tool: string, channel?: CallChannel): number {
    const [target, name] = this.#resolve(tenant, tool)
    if (!target) return 0
    return (
      maxTimeoutOf(target, name) + MAX_QUEUED_MS + (target.config.mcp && channel?.inputs?.length ? INPUT_WAIT_MS : 0)
    )
  }

  isHealthy(tenant: LeasedTenant, tool: string): boolean {
    const [target] = this.#resolve(tenant, tool)
    return !target || breakerOf(target).isHealthy
  }

  async allow(tenant: LeasedTenant, tool: string): Promise<boolean> {
    const [target, name] = this.#resolve(tenant, tool)
    return !target || breakerOf(target).allow(timeoutOf(target, name))
  }

  async call(tenant: LeasedTenant, call: UpstreamCall): ReturnType<Upstreams['call']> {
    const [target, name] = this.#resolve(tenant, call.tool)
    let send: Send
    let credentials: Credentials
    // Made before anything is awaited, so that a request which joins this call always finds it.
    const relay = new CallRelay(call.action, call.channel)
    this.#relays.set(call.action, relay)
    try {
      if (!target) throw removed()
      credentials = await Credentials.of(target, call)
      send = await this.#prepare({ target, credentials, inputs: call.channel?.inputs ?? [] }, name, call, relay)
      // A list may still be under way with the first, and its refusal must never have the call sent again.
      if (credentials.userToken) credentials = await Credentials.of(target, call)
    } catch (error) {
      this.#relays.delete(call.action)
      return unsent(error)
    }
    const deadline = new Deadline(timeoutOf(target, name))
    let attempt: Attempt
    try {
      attempt = await credentials.renewing(() => send(credentials, deadline))
    } catch (error) {
      // Sending gives its failures as values, so this is from renewing a token that was turned away.
      if (error instanceof EgretError) return unsent(error)
      throw error
    } finally {
      this.#relays.delete(call.action)
    }
    const { answer, answered } = attempt
    if (answered !== null) await breakerOf(target).report(answered)
    return credentials.redact(answer)
  }

  attach(action: string, channel: CallChannel): void {
    this.#relays.get(action)?.attach(channel)
  }

  #resolve(tenant: LeasedTenant, tool: string): [Target | undefined, string] {
    const [upstream, name] = splitTool(tool)
    return [targetNamed(this.#env, tenant, upstream), name]
  }

  async #listed(lister: Lister, name: string): Promise<{ listed?: Listed; held: boolean }> {
    const listing = await this.#lists.recent(lister, 'tools', ({ entries }) => {
      const listed = entries.get(name)
      return listed !== undefined && !isHeld(lister.target, name, listed)
    })
    const listed = listing.entries.get(name)
    const target = await this.#lists.caughtUp(lister.target, listing)
    return { listed, held: listed !== undefined && isHeld(target, name, listed) }
  }

  /** Everything that can fail before a request leaves. */
  async #prepare(lister: Lister, name: string, call: UpstreamCall, relay: CallRelay): Promise<Send> {
    const { target } = lister
    if (
      target.config.user_oauth &&
      target.config.mcp &&
      name === CONNECT_TOOL &&
      !(await this.#listed(lister, name)).listed
    ) {
      relay.tell({ method: 'notifications/tools/list_changed' })
      await relay.flush()
      return async () => ({ answer: { kind: 'executed', result: connectedResult(target) }, answered: null })
    }
    if (target.config.mcp) {
      const request = await this.#mcpRequest(lister, name, call.args)
      const sessions = this.#sessions.of(target)
      const maxTimeoutMs = maxTimeoutOf(target, name)
      return (credentials, deadline) =>
        callMcp({ target, credentials, deadline, sessions, maxTimeoutMs }, request, call, relay)
    }
    const tool = httpToolOf(target, name)
    if (!tool) throw removed()
    return (credentials, deadline) => callHttp(target, tool, call, credentials, deadline)
  }

  async #mcpRequest(lister: Lister, name: string, args: JsonObject): Promise<McpRequest> {
    const method = METHODS_BY_TOOL.get(name)
    if (method) {
      return {
        method,
        params: Object.fromEntries(Object.entries(args).filter(([key]) => REQUEST_PARAMS.includes(key))),
      }
    }
    const { listed, held } = await this.#listed(lister, name)
    if (!listed || held) throw removed()
    const { name: ownName, inputSchema, execution } = listed.definition
    const params = { name: ownName, arguments: withDeclaredNumbers(Object(inputSchema), args) }
    const needsTask = Object(execution).taskSupport === 'required'
    return { method: 'tools/call', params, needsTask, headers: argumentHeaders(listed.mirrored, args) }
  }
}

function unsent(error: unknown): Awaited<ReturnType<Upstreams['call']>> {
  return error instanceof NotConnectedError
    ? { kind: 'not_connected', ...error.answer }
    : failedAttempt(error, false).answer
}

function removed(): EgretError {
  return new EgretError('not_found', 'unknown_tool', 'The tool was removed or changed after the call was decided.')
}

/** One for each Session object. What is worth keeping across sessions is kept by the isolate. */
export function createUpstreams(env: Env, waitUntil: WaitUntil, sessions: StoredSessions): Upstreams<LeasedTenant> {
  return new TenantUpstreams(env, waitUntil, sessions)
}
