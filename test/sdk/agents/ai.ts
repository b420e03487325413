import { generateText, type ModelMessage, stepCountIs, tool } from 'ai'
import { MockLanguageModelV4 } from 'ai/test'
import * as z from 'zod'
import { gatewayTools, guardTools } from '../../../src/sdk/adapters/ai.ts'
import { type Outcome, type Scene, TOOLS } from './driver.ts'

export async function drive({ session, calls, saved, behindGateway, run }: Scene): Promise<Outcome> {
  let told = ''
  const model = new MockLanguageModelV4({
    async doGenerate({ prompt }): Promise<any> {
      const results = prompt.filter(({ role }) => role === 'tool')
      told = JSON.stringify(results)
      const made = calls.map((call) => ({
        type: 'tool-call',
        toolCallId: call.id,
        toolName: call.tool,
        input: JSON.stringify(call.args),
      }))
      const [content, unified] = results.length ? [[{ type: 'text', text: 'Done.' }], 'stop'] : [made, 'tool-calls']
      return { content, finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] }
    },
  })
  const inputSchema = z.object({ amount: z.number(), currency: z.string().default('EUR') })
  const local = Object.fromEntries(
    TOOLS.map((name) => [name, tool({ inputSchema, execute: (args) => run(name, args) })]),
  )
  const tools = behindGateway ? await gatewayTools(session) : guardTools(session, local)
  const messages: ModelMessage[] = saved ? JSON.parse(saved) : [{ role: 'user', content: 'Go.' }]
  const result = await generateText({ model, tools, messages, stopWhen: stepCountIs(3) })

  const content = result.content.flatMap((part) =>
    part.type === 'tool-approval-request'
      ? [{ type: 'tool-approval-response', approvalId: part.approvalId, approved: true }]
      : [],
  )
  if (content.length === 0) return { told }
  return { told, saved: JSON.stringify([...messages, ...result.responseMessages, { role: 'tool', content }]) }
}
