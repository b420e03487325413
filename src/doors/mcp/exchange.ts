// One request that goes through the gate, from its arrival to its last message.
import { type JSONRPCRequest, ProtocolError, ProtocolErrorCode, type RequestId } from '@modelcontextprotocol/server'
import { SECOND } from '../../core/duration.ts'
import type { EgretError } from '../../core/errors.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { APPROVAL_KEY, APPROVAL_LEGS, IDEMPOTENCY_META_KEY, linkTo, toolError } from '../../core/mcp/answers.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { idempotencyKey, SAME_CALL } from '../../gate/keys.ts'
import type { WaitLimits } from '../../gate/submission.ts'
import type { CallChannel } from '../../gate/upstream.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import { logAfter, noteCall } from '../context.ts'
import { checkArgsSize, reachAction, reachSession, tenantUrl } from '../reach.ts'
import { CONNECT_KEY, connectRequest, hasConnected } from './connect.ts'
import type { McpVisit, Peer } from './peer.ts'
import { openChannel, passedMeta, readInputResponses } from './relay.ts'
import { LEG_MS, Reply } from './reply.ts'
import { type RequestState, readState, writeState } from './request-state.ts'
import { inEra, outcomeOf, refusalOf, statusOf } from './results.ts'
import { isUnknownName, isWrapped, type RoutedCall, route, unknownName } from './routing.ts'
import { SEARCH_TOOL } from './search.ts'
import { taskCreated } from './tasks.ts'

/** A call that runs longer becomes a task, for a client that knows of them and watches no progress. */
const TASK_AFTER_MS = 3 * SECOND

/** The requests under way in this isolate that a 2025 client could cancel. */
const cancellable = new BoundedMap<{ cancelled: boolean }>(10_000)

/** The call runs on, but its answer no longer counts as delivered, so the same call can still collect it. */
export function noteCancellation({ key }: Peer, id: unknown): void {
  const request = key && cancellable.get(`${key} ${id}`)
  if (request) request.cancelled = true
}

export class Exchange {
  readonly #visit: McpVisit
  readonly #peer: Peer
  readonly #id: RequestId
  readonly #method: string
  readonly #params: JsonObject
  readonly #meta: JsonObject
  readonly #reply: Reply
  readonly #interest = { cancelled: false }

  constructor(visit: McpVisit, peer: Peer, { id, method, params = {} }: JSONRPCRequest, mayStream: boolean) {
    this.#visit = visit
    this.#peer = peer
    this.#id = id
    this.#method = method
    this.#params = params
    this.#meta = params._meta ?? {}
    this.#reply = new Reply(id, visit.request, mayStream)
  }

  /** `asError` turns what was thrown into something that the caller may be told. */
  respond(asError: (thrown: unknown) => EgretError): Promise<Response> {
    const key = this.#peer.key && `${this.#peer.key} ${this.#id}`
    if (key) cancellable.set(key, this.#interest)
    const work = this.#run().catch((thrown: unknown) =>
      this.#fail(thrown instanceof ProtocolError ? thrown : asError(thrown)),
    )
    this.#visit.waitUntil(work.finally(() => key && cancellable.delete(key)))
    logAfter(this.#visit.request, work)
    return this.#reply.response
  }

  async #run(): Promise<void> {
    const visit = this.#visit
    const peer = this.#peer
    const reply = this.#reply
    const call = await route(visit, peer, this.#method, this.#params)
    checkArgsSize(call.args)
    const { requestState, inputResponses } = peer.isModern ? this.#params : ({} as JsonObject)
    const state = requestState === undefined ? undefined : readState(visit, call, requestState)
    const answers = readInputResponses(inputResponses)
    const channel = openChannel(visit, peer, this.#meta, reply, ({ action, round, requests }) =>
      this.#askClient(call, { action, awaits: 'input', round }, requests),
    )
    if (!call.target.config.mcp) channel.notify = undefined

    if (this.#asksForTask) return this.#startTask(call, channel)
    const mayBeTask = peer.isModern && peer.knowsTasks && this.#method === 'tools/call'
    const isWatched = !mayBeTask || channel.progress

    const approval = answers?.[APPROVAL_KEY] ?? answers?.[CONNECT_KEY]
    const refusedLink = approval && 'result' in approval && approval.result.action !== 'accept'
    const showsLink = peer.isModern && peer.inputs.includes('url') && !refusedLink
    const pendingMs = showsLink ? (state && !mayBeTask ? LEG_MS : 0) : visit.holdWaitMs
    const waitLimits = { runningMs: isWatched ? LEG_MS : TASK_AFTER_MS, pendingMs: Math.min(pendingMs, LEG_MS) }
    const answering = state && state.awaits !== 'input' ? channel : { ...channel, answers, round: state?.round }

    let action = await (state
      ? this.#follow(state.action, answering, waitLimits)
      : this.#submit(call, answering, waitLimits))
    const awaitsConnection = state?.awaits === 'connection'
    if (awaitsConnection && showsLink && (await hasConnected(visit, call.target.name, action, LEG_MS))) {
      action = await this.#submit(call, channel, { ...waitLimits, pendingMs: 0 }, action.id)
    }
    while (action.status === 'running' && isWatched && !reply.hasEnded && !this.#isUnwanted) {
      reply.keepAlive()
      action = await this.#follow(action.id, channel, waitLimits)
    }
    noteCall(visit.request, action, { traceparent: channel.trace?.traceparent, mcpMethod: this.#method })
    if (reply.hasEnded) return
    const waited = state && state.awaits !== 'input' && state.action === action.id ? state.round + 1 : 0
    // An approved call that then needs a connection has not yet shown that link.
    const round = awaitsConnection ? waited : 0
    if (action.refusal?.connect_url && showsLink && round < APPROVAL_LEGS) {
      const requests = round ? undefined : connectRequest(action, call.target.name)
      return this.#askClient(call, { action: action.id, awaits: 'connection', round }, requests)
    }
    if (action.status === 'pending_approval' && showsLink && waited < (mayBeTask ? 1 : APPROVAL_LEGS)) {
      this.#askClient(
        call,
        { action: action.id, awaits: 'approval', round: waited },
        waited ? undefined : linkTo(action),
      )
      return
    }
    if (mayBeTask && action.ended_at === undefined) return reply.end(taskCreated(peer, action))
    await this.#deliver(call, action)
  }

  /** In revision 2025-11-25 the client chooses. In the next, the server does. */
  get #asksForTask(): boolean {
    return !this.#peer.isModern && this.#method === 'tools/call' && isJsonObject(this.#params.task)
  }

  async #startTask(call: RoutedCall, { trace, inputs }: CallChannel): Promise<void> {
    const action = await this.#submit(call, { trace, inputs }, { runningMs: 0, pendingMs: 0 })
    noteCall(this.#visit.request, action, { traceparent: trace?.traceparent, mcpMethod: this.#method })
    if (action.refusal?.code === 'unknown_tool') throw new ProtocolError(ProtocolErrorCode.InvalidParams, action.reason)
    this.#reply.end(taskCreated(this.#peer, action))
  }

  async #deliver(call: RoutedCall, action: ActionView): Promise<void> {
    if (action.refusal?.code === 'unknown_tool' && this.#isWrapped) {
      throw unknownName('tools', call.tool)
    }
    const outcome = outcomeOf(this.#peer, this.#method, call, action)
    if ('error' in outcome && outcome.error.code === ProtocolErrorCode.MissingRequiredClientCapability) {
      this.#reply.end(outcome, { status: statusOf(this.#peer, outcome) })
      return
    }
    if (action.released_at !== undefined) await this.#reply.probe()
    if (this.#isUnwanted && action.ended_at !== undefined) {
      const { gate, actor, position } = reachAction(this.#visit, action.id)
      await gate.undelivered(actor, position)
    }
    this.#reply.end(outcome)
  }

  get #isWrapped(): boolean {
    return isWrapped(this.#visit, this.#method, this.#params)
  }

  get #isUnwanted(): boolean {
    return this.#reply.isAbandoned || this.#interest.cancelled
  }

  /** `after` is this call's refusal for want of a connection. That has used up the client's key, and is the new try's. */
  async #submit(
    { target, tool, args }: RoutedCall,
    channel: CallChannel,
    waitLimits: WaitLimits,
    after?: string,
  ): Promise<ActionView> {
    const visit = this.#visit
    const key = this.#meta[IDEMPOTENCY_META_KEY]
    if (key !== undefined && !(typeof key === 'string' && /^.{1,512}$/.test(key))) {
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `${IDEMPOTENCY_META_KEY} must be 1 to 512 characters.`)
    }
    const id = after === undefined ? key : `connected\n${after}`
    const meta = target.config.mcp ? passedMeta(this.#meta) : undefined
    const { gate, actor, session } = reachSession(visit, { id: visit.session })
    const { action } = await gate.submit({
      actor,
      session,
      door: 'mcp',
      tenantUrl: tenantUrl(visit.request, visit.tenant),
      call: meta ? { tool, args, meta } : { tool, args },
      mode: 'gateway',
      keys: [
        ...(id === undefined ? [] : [idempotencyKey(visit.tenant, id)]),
        ...(key === undefined ? [SAME_CALL] : []),
      ],
      waitLimits,
      channel,
    })
    return action
  }

  async #follow(id: string, channel: CallChannel, waitLimits: WaitLimits): Promise<ActionView> {
    const { gate, actor, position } = reachAction(this.#visit, id)
    return (await gate.collect(actor, position, waitLimits, channel)).action
  }

  #askClient(call: RoutedCall, state: RequestState, inputRequests?: JsonObject): void {
    const result = { resultType: 'input_required', inputRequests, requestState: writeState(this.#visit, call, state) }
    this.#reply.end(inEra(this.#peer, this.#method, result))
  }

  #fail(error: EgretError | ProtocolError): void {
    if (this.#asksForTask && error.code === 'invalid_arguments') {
      // Such a client takes only a task or an error.
      this.#reply.end({ error: { code: ProtocolErrorCode.InvalidParams, message: error.message } })
    } else if (this.#isWrapped && !this.#asksForTask && isUnknownName(error)) {
      // The name is one of the model's arguments here, so the model must see what is wrong with it.
      this.#reply.end(inEra(this.#peer, this.#method, toolError(`${error.message}. Find tools with ${SEARCH_TOOL}.`)))
    } else {
      this.#reply.end(...refusalOf(this.#peer, this.#method, error))
    }
  }
}
