// What each of a coding agent's events means for the gateway.

import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { MAX_ARGS_BYTES } from '../../core/limits.ts'
import { explanation } from '../../core/mcp/answers.ts'
import { TOOL_NAME } from '../../core/names.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { EgretError } from '../../sdk/error.ts'
import type { Ending } from '../../sdk/report.ts'
import { withheld } from '../../sdk/withheld.ts'
import { type CallerGateway, reportFor, UNREADABLE_RESULT } from '../caller/gateway.ts'
import type { EventKind, Protocol } from './protocols.ts'
import { digestOf, type OpenCall, type OpenCalls } from './storage.ts'

export interface HookEvent {
  input: JsonObject
  protocol: Protocol
  gateway: CallerGateway
  open: OpenCalls
  waitMs: number
}

/** What is to be said beyond "go on". */
type Handler = (event: HookEvent) => Promise<JsonObject | undefined>

/** Gemini CLI appends the files that a prompt names, and older Claude Code marks a task's notice only in its text. */
const NOT_THE_USERS = /--- Content from referenced files ---|<task-notification>/

const stringOf = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined)

/** Gemini CLI gives a call no id. */
function callIdOf({ tool_use_id, tool_name, tool_input }: JsonObject): string {
  return stringOf(tool_use_id) ?? digestOf(tool_name, tool_input)
}

/** `mcp__github__create_issue` becomes `github.create_issue`, which is what rules call it on the other doors. */
export function toolNameOf({ tool_name: name, mcp_context: context }: JsonObject): string {
  if (typeof name !== 'string' || name === '') throw new Error('The event has no tool_name.')
  const { server_name: server, tool_name: own } = Object(context)
  const tool = server && own ? `${server}.${own}` : name.replace(/^mcp__(.+?)__(?=.)/, '$1.')
  return TOOL_NAME.test(tool) ? tool : `${tool.replace(/\W+/g, '_').slice(0, 100)}_${digestOf(tool).slice(0, 12)}`
}

async function passPrompt({ input, gateway, protocol }: HookEvent): Promise<JsonObject | undefined> {
  // Claude Code also sends turns that a model or another program wrote, and their addresses must not become trusted.
  const isUsers = input.source === undefined || input.source === 'user' || input.source === 'sdk'
  const prompt = stringOf(stringOf(input.prompt)?.split(NOT_THE_USERS, 1)[0]?.trim())
  if (!isUsers || input.agent_id !== undefined || prompt === undefined) return undefined
  try {
    await gateway.stateRequest(prompt.slice(0, MAX_ARGS_BYTES).toWellFormed())
    return undefined
  } catch (error) {
    if (!(error instanceof EgretError && error.status === 403)) throw error
    return protocol.warn(
      'Egret was not told of your prompt, so it may hold more calls. Use a key made with --states-request.',
    )
  }
}

function refusalOf(action: ActionView): string {
  if (!action.refusal && action.status !== 'pending_approval') {
    return `This call was already made as ${action.id}, and is ${action.status}. Check before repeating it.`
  }
  const narrowed = action.suggested_args && ` Call again with these arguments: ${JSON.stringify(action.suggested_args)}`
  return explanation(action) + (narrowed ?? '')
}

async function decideCall(event: HookEvent): Promise<JsonObject | undefined> {
  const { input, gateway, open, protocol, waitMs } = event
  const args = input.tool_input ?? {}
  const call = { tool: toolNameOf(input), args: isJsonObject(args) ? args : { input: args } }
  // The policy must know of all that the model has read before it decides anything more.
  await Promise.all(open.list().map((earlier) => sendKept(event, earlier)))

  // A repeat hears once that a person said no, and why. Submitted, it would only ask them again.
  const heldId = open.takeHeld(call)
  const held = heldId === undefined ? undefined : await gateway.api.settled(heldId, 0, {}).catch(() => undefined)
  if (held?.refusal?.by === 'person') return protocol.refuse(refusalOf(held))

  const callId = stringOf(input.tool_use_id)?.slice(0, 256)
  const key = callId ? digestOf(callId, call) : crypto.randomUUID()
  // The claim is the call's own, so a hook that is installed twice gives one answer twice.
  const attempt = { key, claim: key, callId }
  let action = await gateway.submit(call, attempt)
  if (action.status === 'pending_approval' && waitMs > 0) action = await gateway.api.settled(action.id, waitMs, {})
  if (action.status === 'approved') action = await gateway.claim(action.id, call, attempt)
  if (action.status === 'authorized') {
    open.save({ v: 1, action: action.id, call: callIdOf(input), subagent: stringOf(input.agent_id) })
    return undefined
  }
  if (action.status === 'pending_approval') open.noteHeld(call, action.id)
  const link = action.status === 'pending_approval' && `Egret is holding ${action.tool}: ${action.approval?.url}`
  return { ...(link && protocol.warn(link)), ...protocol.refuse(refusalOf(action)) }
}

async function sendKept({ gateway, open }: HookEvent, call: OpenCall): Promise<void> {
  if (!call.report) return
  await gateway.send(call.action, call.report).catch((error: EgretError) => {
    // A report that the gateway will never take must not stop the session for good.
    if (![400, 404, 409, 413].includes(error.status ?? 0)) throw error
  })
  open.remove(call)
}

/** Gives the result as the model may see it. A report that cannot be sent is kept for the next event. */
async function end({ gateway, open }: HookEvent, call: OpenCall, ending: Ending): Promise<unknown> {
  try {
    const { result } = await gateway.report(call.action, ending)
    open.remove(call)
    return result
  } catch (error) {
    open.save({ ...call, report: await reportFor(ending) })
    throw error
  }
}

function openCallOf({ input, open }: HookEvent): OpenCall | undefined {
  return open.list().find(({ call, report }) => !report && call === callIdOf(input))
}

async function reportResult(event: HookEvent): Promise<JsonObject | undefined> {
  const { input, protocol } = event
  const call = openCallOf(event)
  if (!call) return undefined
  const result = protocol.resultOf(input) ?? null
  const { error, isError } = Object(input.tool_response)
  const hasFailed = isError === true || isJsonObject(error)
  let cause = UNREADABLE_RESULT
  try {
    const ending: Ending = hasFailed ? { outcome: 'FAILED', errorCode: 'tool_error' } : { outcome: 'EXECUTED' }
    const checked = await end(event, call, { ...ending, result })
    if (checked === result) return undefined
    if (checked !== undefined) return protocol.replace(checked, 'The tool ran. Egret masked parts of its result.')
  } catch (error) {
    cause = `Egret could not check its result, and so withheld it. ${(error as Error).message}`
  }
  return protocol.replace(withheld(result), `The tool ran. ${cause}`)
}

async function reportFailure(event: HookEvent): Promise<undefined> {
  const { error, error_message, is_interrupt, failure_type } = event.input
  const call = openCallOf(event)
  if (!call || failure_type === 'permission_denied') return reportSkipped(event)
  // The model reads the error, which holds a failed command's output, so it is the call's result.
  const outcome = is_interrupt || failure_type === 'timeout' ? 'ABANDONED' : 'FAILED'
  await end(event, call, { outcome, errorCode: 'tool_error', result: error ?? error_message })
  return undefined
}

async function reportSkipped(event: HookEvent): Promise<undefined> {
  const call = openCallOf(event)
  if (call) await end(event, call, { outcome: 'SKIPPED', errorCode: 'permission_denied' })
  return undefined
}

/** No event says that the user refused a call or cut it short, so such a call ends as unknown. */
async function endOpenCalls(event: HookEvent, isOver: (call: OpenCall) => boolean): Promise<undefined> {
  const unobserved = { outcome: 'ABANDONED', errorCode: 'no_result_observed' } as const
  const calls = event.open.list().filter(isOver)
  await Promise.all(calls.map((call) => (call.report ? sendKept(event, call) : end(event, call, unobserved))))
  event.open.sweep()
  return undefined
}

export const HANDLERS: Readonly<Record<EventKind, Handler>> = {
  prompt: passPrompt,
  call: decideCall,
  result: reportResult,
  failure: reportFailure,
  skipped: reportSkipped,
  turn_end: (event) => endOpenCalls(event, ({ subagent }) => subagent === stringOf(event.input.agent_id)),
  // The session stays open at the gateway, since it can be resumed.
  session_end: (event) => endOpenCalls(event, () => true),
}
