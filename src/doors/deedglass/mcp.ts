// `/mcp/native` and `/mcp/{connector}`: the MCP door, with Deedglass's tool names and its tool for approvals.
import * as z from 'zod'
import { SECOND } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { jsonResponse } from '../../core/json/exact.ts'
import { parseExactly } from '../../core/json/parse-exact.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { toolError } from '../../core/mcp/answers.ts'
import { mayBeShortenedFrom } from '../../core/mcp/exposed-names.ts'
import { MODERN_REVISION } from '../../core/mcp/revisions.ts'
import { validate } from '../../core/validate.ts'
import { withPrefix } from '../../deedglass/issuer.ts'
import { splitTool, targetNamed } from '../../outbound/target.ts'
import { asEgretError, type DoorContext } from '../context.ts'
import { dispatch } from '../mcp/dispatch.ts'
import { readMessage, visitOf } from '../mcp/door.ts'
import type { McpVisit, Peer } from '../mcp/peer.ts'
import type { Outcome } from '../mcp/reply.ts'
import { inEra, outcomeOf } from '../mcp/results.ts'
import { reachAction } from '../reach.ts'
import { refsOf } from './requests.ts'

const checkSchema = z.object({
  approval_id: z.string().regex(/^(apr|act)_/, 'must be the id that the paused call gave'),
  wait_seconds: z.number().min(0).max(20).default(20),
})

const CHECK_TOOL = {
  name: 'deedglass_check_approval',
  description: "Waits for a person's answer to a paused call, and gives the call's result once it has run.",
  inputSchema: z.toJSONSchema(checkSchema, { io: 'input' }),
}

/** Names that read the same both ways: the connector has no underscore, and the tool no pair of them. */
const OUR_NAME = /^([A-Za-z0-9-]+)__(?!_)(?!.*__)(.+)$/
const THEIR_NAME = /^([A-Za-z0-9-]+)_(?!_)(?!.*__)([\w-]+)$/

function ourName({ env, tenant, only }: McpVisit, name: string): string {
  const [, connector = '', tool] = THEIR_NAME.exec(name) ?? []
  const isTheirs = !only && tool && targetNamed(env, tenant, connector) && !mayBeShortenedFrom(name, connector)
  return isTheirs ? `${connector}__${tool}` : name
}

function withTheirNames({ only }: McpVisit, result: JsonObject): JsonObject {
  const tools = (result.tools as { name: string }[]).map((tool) =>
    only ? tool : { ...tool, name: tool.name.replace(OUR_NAME, '$1_$2') },
  )
  return { ...result, tools: [...tools, CHECK_TOOL] }
}

function withApprovalId(result: JsonObject): JsonObject {
  const { id, status } = Object(Object(result._meta)['egret/action'])
  if (status !== 'pending_approval' || !Array.isArray(result.content)) return result
  const text = `Or call ${CHECK_TOOL.name} with approval_id ${withPrefix('apr', id)} to wait for the answer.`
  return { ...result, content: [...result.content, { type: 'text', text }] }
}

async function checkApproval(visit: McpVisit, args: unknown): Promise<Outcome> {
  const peer: Peer = { isModern: visit.request.headers.get('mcp-protocol-version') === MODERN_REVISION, inputs: [] }
  try {
    const { approval_id, wait_seconds } = validate(checkSchema, args ?? {})
    const { gate, actor, position } = reachAction(visit, withPrefix('act', approval_id))
    const waitMs = wait_seconds * SECOND
    const { action } = await gate.collect(actor, position, { runningMs: waitMs, pendingMs: waitMs }, {})
    const target = targetNamed(visit.env, visit.tenant, splitTool(action.tool)[0])
    if (target && action.status !== 'running') {
      return outcomeOf(peer, 'tools/call', { target, tool: action.tool, args: {} }, action)
    }
    return inEra(peer, 'tools/call', toolError(`The call's status is ${action.status}.`))
  } catch (error) {
    if (!(error instanceof EgretError)) throw error
    return inEra(peer, 'tools/call', toolError(error.message))
  }
}

async function exchange(c: DoorContext, visit: McpVisit, message: unknown): Promise<Response> {
  const send = (as: McpVisit, body: unknown): Promise<Response> =>
    dispatch(as, body, (thrown) => asEgretError(c, thrown))
  const { method, id, params } = Object(message)
  if (method !== 'tools/call' || id === undefined || typeof params?.name !== 'string') return send(visit, message)
  if (params.name === CHECK_TOOL.name)
    return jsonResponse({ jsonrpc: '2.0', id, ...(await checkApproval(visit, params.arguments)) })
  const name = ourName(visit, params.name)
  const { url, signal } = visit.request
  const headers = new Headers(visit.request.headers)
  if (headers.get('mcp-name') === params.name) headers.set('mcp-name', name)
  const request = new Request(url, { method: 'POST', headers, signal })
  return send({ ...visit, request }, { ...(message as JsonObject), params: { ...params, name } })
}

export async function serveMcp(c: DoorContext): Promise<Response> {
  const admitted = await visitOf(c)
  const { on_behalf_of: ref, session = admitted.session } = refsOf(admitted.request)
  const principal = admitted.caller.principal ?? (ref === undefined ? undefined : { ref, labels: {} })
  const visit: McpVisit = {
    ...admitted,
    caller: { ...admitted.caller, principal },
    session,
    holdWaitMs: 0,
    searches: false,
  }
  const message = await readMessage(c)
  const response = await exchange(c, visit, message)
  const { method } = Object(message)
  const isJson = response.headers.get('content-type')?.startsWith('application/json')
  if (!isJson || (method !== 'tools/list' && method !== 'tools/call')) return response
  const reply = parseExactly(await response.text()) as JsonObject
  if (isJsonObject(reply.result)) {
    reply.result = method === 'tools/list' ? withTheirNames(visit, reply.result) : withApprovalId(reply.result)
  }
  const headers = new Headers(response.headers)
  headers.delete('content-length')
  return jsonResponse(reply, { status: response.status, headers })
}
