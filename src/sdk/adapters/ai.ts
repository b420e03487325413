// `egret-gateway/sdk/ai`: the Vercel AI SDK. A held call ends the run with a `tool-approval-request`.
import { dynamicTool, jsonSchema, type Tool, type ToolSet } from 'ai'
import {
  type AdapterOptions,
  actionSteps,
  callOf,
  decisionSteps,
  type GatewayToolOptions,
  resultOf,
  runDecided,
} from '../framework.ts'
import type { Session } from '../session.ts'

/**
 * The same tools, each decided before it runs. One with no `execute` runs elsewhere, and is left as it is.
 *
 * @example
 * ```ts
 * const tools = guardTools(session, { refund: tool({ inputSchema, execute: refundOrder }) })
 * await generateText({ model, tools, prompt: 'Refund order A-17.' })
 * ```
 */
export function guardTools<Tools extends ToolSet>(session: Session, tools: Tools, options: AdapterOptions = {}): Tools {
  const { holds, take } = decisionSteps(session, options)
  const guard = (name: string, tool: Tool): Tool => {
    const { execute, needsApproval } = tool
    if (!execute) return tool
    const guarded: Pick<Tool, 'needsApproval' | 'execute'> = {
      async needsApproval(input, context) {
        const asksItself = typeof needsApproval === 'function' ? await needsApproval(input, context) : needsApproval
        return asksItself || holds(callOf(name, input, context.toolCallId))
      },
      execute(input, context) {
        const run = async (emit?: (output: unknown) => void): Promise<unknown> => {
          const decision = await take(callOf(name, input, context.toolCallId), context.abortSignal)
          return runDecided(session, decision, input, context.abortSignal, (judged, abortSignal) =>
            lastOutput(execute.call(tool, judged, { ...context, abortSignal }), emit),
          )
        }
        return Object.prototype.toString.call(execute).includes('AsyncGenerator') ? streamed(run) : run()
      },
    }
    return { ...tool, ...guarded } as Tool
  }
  return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, guard(name, tool as Tool)])) as Tools
}

/**
 * The tools behind the gateway.
 *
 * @example
 * ```ts
 * const tools = await gatewayTools(session, { include: 'shop.*' })
 * await generateText({ model, tools, prompt: 'Where is order A-17?' })
 * ```
 */
export async function gatewayTools(session: Session, options: GatewayToolOptions = {}): Promise<ToolSet> {
  const { holds, take } = actionSteps(session, options)
  const tools = (await session.tools(options)).map(({ name, mcp_name, description, input_schema }) => [
    mcp_name,
    dynamicTool({
      description,
      inputSchema: jsonSchema(input_schema),
      needsApproval: (input, { toolCallId }) => holds(callOf(name, input, toolCallId)),
      execute: (input, { toolCallId, abortSignal }) => resultOf(take(callOf(name, input, toolCallId), abortSignal)),
    }),
  ])
  return Object.fromEntries(tools)
}

/** A tool may yield outputs as it goes. The last is its result. */
async function lastOutput(result: unknown, emit?: (output: unknown) => void): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) return result
  let last: unknown
  for await (last of result as AsyncIterable<unknown>) emit?.(last)
  return last
}

function streamed(run: (emit: (output: unknown) => void) => Promise<unknown>): AsyncIterable<unknown> {
  const stream = new ReadableStream({
    async start(controller) {
      let hasEmitted = false
      const result = await run((output) => {
        hasEmitted = true
        controller.enqueue(output)
      })
      if (!hasEmitted) controller.enqueue(result)
      controller.close()
    },
  })
  return stream
}
