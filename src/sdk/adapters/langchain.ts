// `egret-gateway/sdk/langchain`: LangChain and LangGraph. Given `interrupt`, a held call pauses the graph.
import type { CallbackManagerForToolRun } from '@langchain/core/callbacks/manager'
import { ToolMessage } from '@langchain/core/messages'
import {
  DynamicStructuredTool,
  DynamicTool,
  type StructuredTool,
  Tool,
  type ToolRunnableConfig,
} from '@langchain/core/tools'
import type { ActionView } from '../../core/wire/action.ts'
import type { Call } from '../call.ts'
import { type AdapterOptions, callOf, type GatewayToolOptions, Refusal, resultOf, runDecided } from '../framework.ts'
import type { Session } from '../session.ts'

/**
 * How a held call pauses a graph.
 *
 * @example
 * ```ts
 * import { interrupt } from '@langchain/langgraph'
 * const options: Pausing = { interrupt }
 * ```
 */
export interface Pausing {
  /** LangGraph's `interrupt`. Without it, the model is told that the call awaits approval. */
  interrupt?(held: { action: ActionView; call: Call }): unknown
}

/** What every LangChain tool does once its input is parsed. */
interface Callable {
  _call(input: unknown, run?: CallbackManagerForToolRun, config?: ToolRunnableConfig): Promise<unknown>
}

/**
 * The same tools, each decided before it runs.
 *
 * @example
 * ```ts
 * const node = new ToolNode(guardTools(session, [refund], { interrupt }))
 * ```
 */
export function guardTools(
  session: Session,
  tools: StructuredTool[],
  options: AdapterOptions & Pausing = {},
): StructuredTool[] {
  return tools.map((tool) => {
    const { name, responseFormat } = tool
    const func: Callable['_call'] = async (input, run, config) => {
      const call = callOf(name, input, config?.toolCall?.id)
      // Where nothing pauses, the model repeats a held call under a new id.
      const decision = await session.decide(call, {
        ...options,
        signal: config?.signal,
        joinHeld: !options.interrupt || !call.id,
      })
      if (decision.kind === 'step_up') pause(options, decision.action, call)
      return runDecided(session, decision, input, config?.signal, async (judged, signal) =>
        drained(await (tool as unknown as Callable)._call(judged, run, { ...config, signal }), run),
      ).catch((error: unknown) => {
        const message = refusalMessage(error, name, call.id)
        return responseFormat === 'content_and_artifact' ? [message, undefined] : message
      })
    }
    // A `Tool` also takes its one string bare.
    const fields = { ...tool, func }
    const guarded = tool instanceof Tool ? new DynamicTool(fields) : new DynamicStructuredTool(fields)
    return Object.assign(guarded, { schema: tool.schema })
  })
}

/**
 * The tools behind the gateway.
 *
 * @example
 * ```ts
 * const node = new ToolNode(await gatewayTools(session, { include: 'shop.*', interrupt }))
 * ```
 */
export async function gatewayTools(
  session: Session,
  options: GatewayToolOptions & Pausing = {},
): Promise<StructuredTool[]> {
  return (await session.tools(options)).map(({ name, mcp_name, description = '', input_schema: schema }) => {
    /** The ids of held calls that nothing paused for, by their arguments. */
    const heldIds = new Map<string, string>()
    const act = async ({ args, id }: Call, signal?: AbortSignal): Promise<ActionView> => {
      const heldId = heldIds.get(JSON.stringify(args))
      heldIds.delete(JSON.stringify(args))
      // A repeat under a new id hears once that a person said no, and why.
      const held = heldId ? await session.act(name, args, { id: heldId, signal }) : undefined
      return held?.refusal?.by === 'person' ? held : session.act(name, args, { ...options, id, signal })
    }
    const func: Callable['_call'] = async (input, _, config) => {
      const call = callOf(name, input, config?.toolCall?.id)
      const acting = act(call, config?.signal)
      const action = await acting.catch(() => undefined)
      if (action?.status === 'pending_approval') {
        pause(options, action, call)
        if (call.id) heldIds.set(JSON.stringify(call.args), call.id)
      }
      return resultOf(acting).catch((error: unknown) => refusalMessage(error, mcp_name, call.id))
    }
    return new DynamicStructuredTool({ name: mcp_name, description, schema, func })
  })
}

/** `interrupt` returns once for each time that the graph was resumed, and then throws. No resume value approves. */
function pause({ interrupt }: Pausing, action: ActionView, call: Call): void {
  for (let resumes = 0; interrupt && resumes < 1000; resumes++) interrupt({ action, call })
}

function refusalMessage(error: unknown, name: string, id: string | undefined): ToolMessage | string {
  if (!(error instanceof Refusal)) throw error
  return id ? new ToolMessage({ status: 'error', content: error.message, name, tool_call_id: id }) : error.message
}

/** A tool may be a generator, which yields events and returns its result. */
async function drained(result: unknown, run?: CallbackManagerForToolRun): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) return result
  for (;;) {
    const { done, value } = await (result as AsyncGenerator).next()
    if (done) return value
    await run?.handleToolEvent(value)
  }
}
