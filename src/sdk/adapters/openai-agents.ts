// `egret-gateway/sdk/openai-agents`: the OpenAI Agents SDK. A held call ends the run with an interruption.
import { type FunctionTool, type RunContext, tool } from '@openai/agents'
import {
  type AdapterOptions,
  actionSteps,
  callOf,
  decisionSteps,
  type GatewayToolOptions,
  Refusal,
  resultOf,
  runDecided,
} from '../framework.ts'
import type { Session } from '../session.ts'

type Details = Parameters<FunctionTool['invoke']>[2]

/** The members of `tool`'s options that a guard reads. */
interface Definition {
  name?: string
  outputSchema?: unknown
  needsApproval?: boolean | ((context: RunContext, input: unknown, callId?: string) => Promise<boolean>)
  execute(input: unknown, context?: RunContext, details?: Details): unknown
  [member: string]: unknown
}

const define = tool as unknown as (definition: Definition) => FunctionTool

/**
 * The framework's `tool`, making tools that are decided before they run. A finished tool cannot be guarded as well: it
 * hides its parsed arguments, and turns its errors into results.
 *
 * @example
 * ```ts
 * const tool = guardedTool(session)
 * const refund = tool({ name: 'refund', description: 'Refunds an order.', parameters, execute: refundOrder })
 * ```
 */
export function guardedTool(session: Session, options: AdapterOptions = {}): typeof tool {
  const { holds, take } = decisionSteps(session, options)
  const guard = (definition: Definition): FunctionTool => {
    const { execute, needsApproval, outputSchema } = definition
    const name = definition.name || execute.name
    return define({
      ...definition,
      name,
      async needsApproval(context, input, callId) {
        const asksItself =
          typeof needsApproval === 'function' ? await needsApproval(context, input, callId) : needsApproval
        return asksItself || holds(callOf(name, input, callId))
      },
      async execute(input, context, details) {
        const decision = await take(callOf(name, input, details?.toolCall?.callId), details?.signal)
        const running = runDecided(session, decision, input, details?.signal, (judged, signal) =>
          execute(judged, context, { ...details, signal }),
        )
        // Text would not fit an output schema, so there the tool's `errorFunction` has the refusal.
        return outputSchema ? running : running.catch(refusalText)
      },
    })
  }
  return guard as unknown as typeof tool
}

/**
 * The tools behind the gateway.
 *
 * @example
 * ```ts
 * const agent = new Agent({ name: 'clerk', tools: await gatewayTools(session, { include: 'shop.*' }) })
 * ```
 */
export async function gatewayTools(session: Session, options: GatewayToolOptions = {}): Promise<FunctionTool[]> {
  const { holds, take } = actionSteps(session, options)
  return (await session.tools(options)).map(({ name, mcp_name, description = '', input_schema }) =>
    define({
      name: mcp_name,
      description,
      parameters: input_schema,
      strict: false,
      needsApproval: (_, input, callId) => holds(callOf(name, input, callId)),
      execute: (input, _, details) =>
        resultOf(take(callOf(name, input, details?.toolCall?.callId), details?.signal)).catch(refusalText),
    }),
  )
}

/** The framework would tell the model to try a thrown error again. */
function refusalText(error: unknown): string {
  if (error instanceof Refusal) return error.message
  throw error
}
