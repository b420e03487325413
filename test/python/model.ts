// A scripted model behind OpenAI's two APIs, so that the examples run unchanged.
import { recordingServer } from '../support/http-server.ts'

export type Turn = [tool: string, args: object][]

/** Makes each turn's calls. Then it answers with all that the tools said, which shows what a model would have read. */
export async function scriptedModel(turns: Turn[]) {
  let turn = 0
  return recordingServer(({ path, body }) => {
    const { tools, messages, input } = JSON.parse(body)
    const offered = tools.map((tool: any) => (tool.function ?? tool).name)
    const id = `turn-${turn}`
    const calls = (turns[turn++] ?? []).map(([name, args], at) => {
      if (!offered.includes(name)) return { id: `call_${at}`, name: 'not_offered', arguments: '{}' }
      return { id: `call_${turn}_${at}`, name, arguments: JSON.stringify(args) }
    })
    const read = (messages ?? input).filter((one: any) => one.role === 'tool' || one.type === 'function_call_output')
    const text = read.map((one: any) => one.content ?? one.output.map((part: any) => part.text).join('\n')).join('\n')

    if (path.endsWith('/chat/completions')) {
      const tool_calls = calls.map(({ id, ...call }) => ({ id, type: 'function', function: call }))
      const message = { role: 'assistant', ...(calls.length > 0 ? { tool_calls } : { content: text }) }
      return { id, object: 'chat.completion', choices: [{ index: 0, message, finish_reason: 'stop' }] }
    }
    const output = calls.map(({ id, ...call }) => ({ type: 'function_call', call_id: id, ...call }))
    const answer = { id, type: 'message', role: 'assistant', content: [{ type: 'output_text', text, annotations: [] }] }
    return { id, object: 'response', output: calls.length > 0 ? output : [answer] }
  })
}
