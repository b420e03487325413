// Carries an upstream's progress, log and questions to the client, and the client's answers back.
import { type JSONRPCResponse, ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server'
import { writeJson } from '../../core/json/exact.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import type { CallChannel, CallEvent, RelayedMessage } from '../../gate/upstream.ts'
import { inputKindOf } from '../../outbound/mcp/call-relay.ts'
import { reachAction } from '../reach.ts'
import { traceOf } from '../trace.ts'
import { LOG_LEVELS, type McpVisit, type Peer } from './peer.ts'
import type { Reply } from './reply.ts'

export type Questions = Extract<CallEvent, { requests: unknown }>

/** In the 2025 revisions an answer comes in a request of its own, to any isolate. Its id says where it belongs. */
const QUESTION_ID = /^(act_\w{26})\.(\d+)\.(.*)$/s

/** What the gateway reads itself, or states anew for its own hop. */
const OWN_META = /^(io\.modelcontextprotocol\/|egret\/|(progressToken|traceparent|tracestate)$)/
const MAX_META_CHARS = 16 * 1024

/** The part of a request's `_meta` that is meant for the upstream. */
export function passedMeta(meta: JsonObject): JsonObject | undefined {
  const members = Object.entries(meta).filter(([name]) => !OWN_META.test(name))
  if (members.length === 0) return undefined
  const passed = Object.fromEntries(members)
  if (writeJson(passed).length <= MAX_META_CHARS) return passed
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, `_meta is over the limit of ${MAX_META_CHARS} characters.`)
}

function passes({ isModern, logLevel }: Peer, { method, params }: RelayedMessage): boolean {
  if (method !== 'notifications/message') return !isModern
  if (logLevel === undefined) return !isModern
  return LOG_LEVELS.indexOf(String(params?.level)) >= LOG_LEVELS.indexOf(logLevel)
}

/** `onQuestions` ends the request with them, as revision 2026-07-28 has it. */
export function openChannel(
  visit: McpVisit,
  peer: Peer,
  meta: JsonObject,
  reply: Pick<Reply, 'canStream' | 'send'>,
  onQuestions: (questions: Questions) => void,
): CallChannel {
  const { progressToken } = meta
  const inputs = peer.isModern || reply.canStream ? peer.inputs : []
  const progress = progressToken !== undefined && reply.canStream
  const channel = { trace: traceOf(visit.request, meta), inputs, progress, logLevel: peer.logLevel }
  if (inputs.length === 0 && !progress && peer.logLevel === undefined) return channel

  const asked = new Set<string>()
  const notify = (event: CallEvent): void => {
    if ('notification' in event) {
      const { method, params } = event.notification
      if (method !== 'notifications/progress') {
        if (passes(peer, event.notification)) reply.send({ method, params })
      } else if (progress) reply.send({ method, params: { ...params, progressToken } })
      return
    }
    // A request that has joined another's call may be unable to answer what that one could.
    const questions = Object.entries(event.requests).filter(([, one]) =>
      inputs.some((kind) => kind === inputKindOf(one)),
    )
    if (peer.isModern && questions.length > 0) onQuestions({ ...event, requests: Object.fromEntries(questions) })
    for (const [key, question] of peer.isModern ? [] : questions) {
      const id = `${event.action}.${event.round}.${key}`
      if (!asked.has(id)) reply.send({ id, ...question })
      asked.add(id)
    }
  }
  return { ...channel, notify }
}

export function readInputResponses(given: unknown): CallChannel['answers'] {
  if (given === undefined) return undefined
  if (!isJsonObject(given) || !Object.values(given).every(isJsonObject)) {
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'inputResponses must be an object of results.')
  }
  return Object.fromEntries(Object.entries(given).map(([key, result]) => [key, { result: result as JsonObject }]))
}

export async function deliverAnswer(visit: McpVisit, response: JSONRPCResponse): Promise<void> {
  const [, action, round, key = ''] = QUESTION_ID.exec(String(response.id)) ?? []
  if (action === undefined) return
  const { gate, actor, position } = reachAction(visit, action)
  const answer = 'result' in response ? { result: response.result } : { error: response.error }
  await gate.attach(actor, position, { answers: { [key]: answer }, round: Number(round) })
}
