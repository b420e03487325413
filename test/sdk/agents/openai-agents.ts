import { Agent, Runner, RunState, setTraceProcessors, setTracingDisabled } from '@openai/agents'
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing'
import * as z from 'zod'
import { gatewayTools, guardedTool } from '../../../src/sdk/adapters/openai-agents.ts'
import { type Outcome, type Scene, TOOLS } from './driver.ts'

setTracingDisabled(true)
setTraceProcessors([])

export async function drive({ session, calls, saved, behindGateway, run }: Scene): Promise<Outcome> {
  const made = calls.map(({ id, tool, args }) => functionCall(tool, args, { callId: id }))
  const model = new ScriptedModel([...(saved ? [] : [made]), [assistantMessage('Done.')]])
  const tool = guardedTool(session)
  const parameters = z.object({ amount: z.number(), currency: z.string().default('EUR') })
  const tools = behindGateway
    ? await gatewayTools(session)
    : TOOLS.map((name) => tool({ name, description: name, parameters, execute: (args) => run(name, args) }))
  const agent = new Agent({ name: 'clerk', model, tools })
  const state = saved ? await RunState.fromString(agent, saved) : undefined
  for (const interruption of state?.getInterruptions() ?? []) state!.approve(interruption)
  const result = await new Runner({ tracingDisabled: true }).run(agent, state ?? 'Go.')

  const told = JSON.stringify(model.lastCall!.request.input)
  return { told, saved: result.interruptions.length > 0 ? result.state.toString() : undefined }
}
