// One call in each wire's form, with the check of its answer.
import { post, type Reply } from './load.ts'
import { argsOf, MCP_REVISION, resultOf, TOOL } from './workload.ts'

type HeaderMap = Record<string, string>

export const MCP_HEADERS = { accept: 'application/json, text/event-stream', 'mcp-protocol-version': MCP_REVISION }

let nextCall = 0
let rightAnswers = 0

export class WrongAnswer extends Error {
  readonly reply: Reply

  constructor(reply: Reply) {
    super(`A wrong answer, with status ${reply.status}: ${reply.text.slice(0, 600)}`)
    this.reply = reply
  }
}

function check(reply: Reply, n: number, resultText: string | undefined) {
  if (reply.status !== 200 || resultText !== JSON.stringify(resultOf(n))) throw new WrongAnswer(reply)
  rightAnswers++
}

/** Each answer held its own call's result, so equal counts mean that no call ran twice, and no refused call ran. */
export async function checkRanOnce(upstream: { url: string }) {
  const ran = Number(await (await fetch(`${upstream.url}/calls`)).text())
  if (ran !== rightAnswers) throw new Error(`${rightAnswers} calls were answered, and the upstream ran ${ran}.`)
}

function checkAction(reply: Reply, action: any) {
  const isAllowed = action?.status === 'executed' && action.verdict === 'ALLOW'
  if (!isAllowed || !action.receipt?.signature) throw new WrongAnswer(reply)
  return action
}

/** The upstream's own HTTP form, which a proxy passes on as it is. */
export async function plainCall(url: string, headers: HeaderMap) {
  const n = nextCall++
  const reply = await post(url, headers, argsOf(n))
  check(reply, n, reply.text)
}

export async function mcpCall(url: string, headers: HeaderMap, name = TOOL) {
  const n = nextCall++
  const message = { jsonrpc: '2.0', id: n, method: 'tools/call', params: { name, arguments: argsOf(n) } }
  const reply = await post(url, { ...MCP_HEADERS, ...headers }, message)
  const { id, result } = JSON.parse(/^data: (.*)$/m.exec(reply.text)?.[1] ?? reply.text)
  check(reply, id, id === n ? result?.content?.[0]?.text : undefined)
  return { reply, result }
}

interface Agent {
  url: string
  key: string
}

/** Egret's two doors. Each gives the action that it was answered with. */
export const DOORS = {
  async api({ url, key }: Agent, session: string) {
    const n = nextCall++
    const headers = { authorization: `Bearer ${key}`, 'idempotency-key': `call-${n}` }
    const reply = await post(`${url}/v1/actions`, headers, { tool: `crm.${TOOL}`, args: argsOf(n), session })
    const action = JSON.parse(reply.text)
    check(reply, n, JSON.stringify(action.result))
    return checkAction(reply, action)
  },
  async mcp({ url, key }: Agent, session: string) {
    const headers = { authorization: `Bearer ${key}`, 'egret-session': session }
    const { reply, result } = await mcpCall(`${url}/mcp`, headers, `desk__${TOOL}`)
    return checkAction(reply, result._meta?.['egret/action'])
  },
}

export type Door = keyof typeof DOORS
