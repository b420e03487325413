import { deserialize, serialize } from 'node:v8'
import { AIMessage } from '@langchain/core/messages'
import { tool } from '@langchain/core/tools'
import { Command, interrupt, MemorySaver, MessagesAnnotation, StateGraph } from '@langchain/langgraph'
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt'
import * as z from 'zod'
import { gatewayTools, guardTools } from '../../../src/sdk/adapters/langchain.ts'
import { type Outcome, type Scene, TOOLS } from './driver.ts'

for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_/.test(name)) delete process.env[name]

export async function drive({ session, calls, saved, behindGateway, run }: Scene): Promise<Outcome> {
  let told = ''
  const model = ({ messages }: typeof MessagesAnnotation.State) => {
    const results = messages.filter(({ type }) => type === 'tool')
    told = JSON.stringify(results.map(({ content }) => content))
    const tool_calls = results.length ? [] : calls.map(({ id, tool, args }) => ({ id, name: tool, args }))
    return { messages: [new AIMessage({ content: '', tool_calls })] }
  }
  const schema = z.object({ amount: z.number(), currency: z.string().default('EUR') })
  const local = TOOLS.map((name) => tool((args) => run(name, args), { name, schema }))
  const tools = behindGateway ? await gatewayTools(session, { interrupt }) : guardTools(session, local, { interrupt })
  const checkpointer = Object.assign(new MemorySaver(), saved && deserialize(Buffer.from(saved, 'base64')))
  const graph = new StateGraph(MessagesAnnotation)
    .addNode('model', model)
    .addNode('tools', new ToolNode(tools))
    .addEdge('__start__', 'model')
    .addConditionalEdges('model', toolsCondition)
    .addEdge('tools', 'model')
    .compile({ checkpointer })
  const input = saved ? new Command({ resume: true }) : { messages: [{ role: 'user', content: 'Go.' }] }
  const result = await graph.invoke(input as never, { configurable: { thread_id: 'thread' } })

  if (!('__interrupt__' in result)) return { told }
  return { told, saved: serialize({ storage: checkpointer.storage, writes: checkpointer.writes }).toString('base64') }
}
