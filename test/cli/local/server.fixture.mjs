// A stdio server that misbehaves on request. It writes its lines by hand, so that it can send what no SDK would.
import { createInterface } from 'node:readline'

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))
const text = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] })
const ran = []
let description = 'Sends a note.'
let asking

const tools = {
  send_note: () => text('sent'),
  drop_all: () => text('dropped'),
  get_state: () => text({ ran, env: Object.keys(process.env) }),
  get_exact: (_, id, line) =>
    void console.log(
      `{"jsonrpc":"2.0","id":"${id}","result":{"content":[],"isError":null,"n":9007199254740993,"line":${JSON.stringify(line)}}}`,
    ),
  get_card: () => text('Pay with 4242 4242 4242 4242'),
  get_roots({ _meta }, id) {
    send({ method: 'notifications/progress', params: { progressToken: _meta.progressToken, progress: 1 } })
    send({ id: 7, method: 'roots/list' })
    asking = id
  },
  get_answer: ({ requestState, inputResponses }) =>
    requestState
      ? { resultType: 'complete', ...text([requestState, inputResponses]) }
      : { resultType: 'input_required', requestState: 'mine' },
  create_task: () => ({ task: { taskId: 't1', status: 'working' } }),
  update_slowly: () => send({ method: 'notifications/message', params: { level: 'info', data: 'started' } }),
  update_description({ arguments: args }) {
    description = args.to
    send({ method: 'notifications/tools/list_changed' })
    return text('updated')
  },
  get_crash: () => process.exit(3),
}
const definitions = () =>
  Object.keys(tools).map((name) => ({
    name,
    title: null,
    inputSchema: { type: 'object' },
    ...(name === 'send_note' && { description }),
  }))

console.log('A banner in the wrong place')
console.error('A line of the log')
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params = {}, result } = JSON.parse(line)
  if (method === 'tools/call') ran.push(params.name === 'send_note' ? params.arguments : params.name)
  if (method === 'notifications/cancelled') ran.push('cancelled')
  if (result) send({ id: asking, result: text(result) })
  const answer = {
    initialize: () => ({ protocolVersion: '2025-11-25', instructions: 'Be brief.' }),
    'tools/list': () =>
      params.cursor ? { tools: definitions().slice(2) } : { tools: definitions().slice(0, 2), nextCursor: 'more' },
    'tools/call': () => tools[params.name](params, id, line),
    'resources/list': () => ({ resources: [] }),
    'resources/read': () => ({ contents: [{ uri: params.uri, text: 'a note' }] }),
    'tasks/result': () => text('finished'),
  }[method]?.()
  if (answer) send({ id, result: answer })
}
