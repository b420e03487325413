import { afterAll, beforeAll, expect, it } from 'vitest'
import { type Gateway, startGateway, type TestTenant } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'

const [TRACE, SPAN] = ['ab'.repeat(16), 'cd'.repeat(8)]
const traceparent = `00-${TRACE}-${SPAN}-01`

let gateway: Gateway
let tenant: TestTenant
let crm: Awaited<ReturnType<typeof recordingServer>>

beforeAll(async () => {
  ;[gateway, crm] = await Promise.all([startGateway(), recordingServer()])
  tenant = await gateway.tenant({ upstreams: { crm: { http: crm.url, tools: { get_customer: { path: '/c' } } } } })
})
afterAll(() => Promise.all([gateway.close(), crm.close()]))

async function lineOf(headers: Headers) {
  const lines = () => gateway.logs.filter((line) => line.includes(headers.get('egret-request-id')!))
  await expect.poll(lines, { timeout: 10_000 }).toHaveLength(1)
  return JSON.parse(lines()[0]!)
}

const call = (headers: Record<string, string>) =>
  tenant.agent.post('/v1/actions', { tool: 'crm.get_customer', args: { name: 'private-name' } }, headers)

it('passes trace context upstream, and logs the decided call in one line, also when it is replayed', async () => {
  for (const _ of ['first', 'replayed']) {
    const { body, headers } = await call({ traceparent, tracestate: 'acme=1', 'idempotency-key': 'k' })
    expect(await lineOf(headers)).toMatchObject({
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'crm.get_customer',
      'gen_ai.agent.name': 'bot',
      'egret.action.id': body.id,
      'egret.action.verdict': 'ALLOW',
      'egret.action.status': 'executed',
      trace_id: TRACE,
      span_id: SPAN,
    })
  }
  expect(crm.received.at(-1)!.headers).toMatchObject({ traceparent, tracestate: 'acme=1' })
  expect(gateway.logs.join()).not.toContain('private-name')
})

it.each([
  `ff-${TRACE}-${SPAN}-01`,
  `00-${'0'.repeat(32)}-${SPAN}-01`,
  `00-${TRACE}-${'0'.repeat(16)}-01`,
  `${traceparent}-more`,
  traceparent.toUpperCase(),
])('ignores the invalid traceparent %s', async (invalid) => {
  const { body, headers } = await call({ traceparent: invalid, tracestate: 'acme=1' })
  expect(body.status).toBe('executed')
  expect(Object.keys(crm.received.at(-1)!.headers).filter((name) => name.startsWith('trace'))).toEqual([])
  expect(await lineOf(headers)).not.toHaveProperty('trace_id')
})

it("logs an MCP call under the trace in the call's _meta", async () => {
  const params = { name: 'crm__get_customer', arguments: {}, _meta: { traceparent } }
  const request = { jsonrpc: '2.0', id: 1, method: 'tools/call', params }
  const { headers } = await tenant.agent.post('/mcp', request, { accept: 'application/json, text/event-stream' })
  expect(await lineOf(headers)).toMatchObject({
    'mcp.method.name': 'tools/call',
    'gen_ai.tool.name': 'crm.get_customer',
    'egret.action.status': 'executed',
    trace_id: TRACE,
  })
})

it("logs a call at Deedglass's door, and passes its trace on", async () => {
  crm.received.length = 0
  const agent = await tenant.as('agent', 'bot', { format: 'deedglass' })
  const { headers } = await agent.post('/deedglass/v1/actions', { tool: 'crm.get_customer', args: {} }, { traceparent })
  expect(await lineOf(headers)).toMatchObject({ 'gen_ai.tool.name': 'crm.get_customer', trace_id: TRACE })
  await expect.poll(() => crm.received.at(-1)?.headers.traceparent).toBe(traceparent)
})
