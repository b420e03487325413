// What the adapters share. It reaches the SDK only through a session, so an adapter carries no second copy.
import { isJsonObject } from '../core/json/value.ts'
import type { ActionView } from '../core/wire/action.ts'
import type { Call } from './call.ts'
import type { Decision } from './decision.ts'
import { explain } from './explain.ts'
import type { Tool } from './run.ts'
import type { Session } from './session.ts'

export interface AdapterOptions {
  /** How long to wait for a person before pausing the run. 0 unless given. */
  approvalTimeoutMs?: number
}

export interface GatewayToolOptions extends AdapterOptions {
  /** Names, in which `*` is any run of characters. */
  include?: string | string[]
}

/** Nothing ran here. The message is for the model. */
export class Refusal extends Error {
  override readonly name: string = 'Refusal'
}

/** A framework's input as a call. One that is no object is judged as `{ input }`. */
export function callOf(tool: string, input: unknown, id: string | undefined): Call {
  return { tool, args: isJsonObject(input) ? input : { input }, id }
}

/** Runs `tool` on the copy of `input` that was judged. Its own errors pass through, and all else is a `Refusal`. */
export async function runDecided(
  session: Session,
  decision: Decision,
  input: unknown,
  signal: AbortSignal | undefined,
  tool: (input: never, signal: AbortSignal) => unknown,
): Promise<unknown> {
  let hasStarted = false
  const start: Tool<{ input?: unknown }, unknown> = (args, context) => {
    hasStarted = true
    return tool((isJsonObject(input) ? args : args.input) as never, context.signal)
  }
  return session.run(decision, start, { signal }).catch((cause: Error) => {
    if (hasStarted) throw cause
    throw new Refusal('error' in decision ? decision.reason : cause.message, { cause })
  })
}

/** The result of a call that the gateway ran. */
export async function resultOf(acting: Promise<ActionView> | ActionView): Promise<unknown> {
  const action = await Promise.resolve(acting).catch((cause: Error) => {
    throw new Refusal(`The call has no result. ${cause.message}`, { cause })
  })
  if (action.status === 'executed') return action.result ?? null
  const result = action.result === undefined ? '' : ` It answered: ${JSON.stringify(action.result)}`
  throw new Refusal(explain(action).reason + result)
}

/** For a framework that asks whether a call needs approval, and then has it run. */
interface Steps<Answer> {
  holds(call: Call): Promise<boolean>
  take(call: Call, signal?: AbortSignal): Promise<Answer>
}

/**
 * A framework may ask about a call that it then drops, so the first step only has it held, and the second has it
 * authorised. Where the first gives a final answer, as it does with a remote authority, that is kept for the second.
 */
export function decisionSteps(session: Session, options: AdapterOptions): Steps<Decision> {
  const kept = new Map<string, Promise<Decision>>()
  const nameOf = (call: Call): string => JSON.stringify(call, (_, value) => (typeof value === 'bigint' ? null : value))
  return {
    async holds(call) {
      const name = nameOf(call)
      const answer = kept.get(name) ?? session.decide(call, { ...options, holdOnly: true })
      kept.set(name, answer)
      const decision = await answer
      if (decision.kind === 'step_up' || (decision.kind === 'blocked' && decision.code === 'not_held'))
        kept.delete(name)
      return decision.action?.status === 'pending_approval'
    },
    take(call, signal) {
      const name = nameOf(call)
      const answer = kept.get(name) ?? session.decide(call, { ...options, signal })
      kept.delete(name)
      return answer
    },
  }
}

/** The same two steps for a tool behind the gateway: the first can have a call held, and never runs it. */
export function actionSteps(session: Session, options: AdapterOptions): Steps<ActionView> {
  return {
    // After a failure the second step asks again, and tells the model what went wrong.
    holds: ({ tool, args, id }) =>
      session.act(tool, args, { ...options, id, holdOnly: true }).then(
        ({ status }) => status === 'pending_approval',
        () => false,
      ),
    take: ({ tool, args, id }, signal) => session.act(tool, args, { ...options, id, signal }),
  }
}
