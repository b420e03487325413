// Damaged bodies at the running gateway: each is taken or refused as the sender's fault, and the log stays sound.
import * as fc from 'fast-check'
import { afterAll, expect, it } from 'vitest'
import { damagedJson, seeded } from '../support/damage.ts'
import { verifiedLog } from '../support/evidence.ts'
import { type Client, client, ok, startGateway } from '../support/gateway.ts'
import { H, openBody, vendorOf } from '../support/heron.ts'

const gateway = await startGateway()
afterAll(() => gateway.close())
const tenant = await gateway.tenant({ contracts: { '*': { keep: ['to'] } } })
const { platform, agent } = tenant
const { wire, signs, open } = await vendorOf(tenant)
const run = await open('run')
const deedglass = client(`${tenant.url}/deedglass`, (await tenant.as('agent', 'deeds', { format: 'deedglass' })).key)

const args = { to: ['eve@far.test'], amount: { value: '1,250.00', currency: 'EUR' } }
const signals = { op: 'send', record_count: 2, amount: 5, human_authorized: true, approver: 'ann' }
const task = { ref: 't', parent_session_external_id: 'p' }
const scope = { allowed_tools: ['a'], bounds: { operation: ['read'] }, expires_at: '2099-01-01T00:00:00.000Z' }
const grant = { hash: H(1), ref: 'g', scope }
const principal = { ref: 'ann', labels: { team: 'a' } }
/** Becomes a new number in each body, so that few are refused as repeats. */
const FRESH = 424242
let sent = 0

const action = {
  session_external_id: 'run',
  seq: FRESH,
  tool: { name: 'mail.send', provider: 'p', server: 's' },
  args_redacted: args,
  args_hash: H(args),
  signals,
  resource_ref: 'r',
  requested_at: '2030-01-01T00:00:00.000Z',
  chain: { prev_hash: run.opened.head_hash },
}
const catalogue = signs({ v: 1, tools: [{ name: 'a', aliases: ['b'], signals: { op: 'read' }, server: 's' }] })
const statement = run.statement(await run.decide('crm.get'), 'FAILED', { error_code: 'e', result_hash: H(1) })
const mcpCall = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'a', arguments: args, _meta: {} } }

it.each<[string, string, Client, object]>([
  [
    'the API',
    'POST /v1/sessions',
    platform,
    { id: `${FRESH}`, agent: 'bot', principal, request: 'Hello', task, grant },
  ],
  [
    'the API',
    'POST /v1/actions',
    platform,
    { tool: 'mail.send', args, session: 's', agent: 'bot', mode: 'caller', signals },
  ],
  ['MCP', 'POST /mcp', agent, mcpCall],
  ['Heron', 'POST /v1/sessions', wire, openBody(`${FRESH}`, { task, grant })],
  ['Heron', 'POST /v1/actions', wire, action],
  ['Heron', 'POST /v1/executions', wire, statement],
  ['Heron', 'PUT /v1/tool-catalog', wire, catalogue],
  [
    'Deedglass',
    'POST /v1/actions',
    deedglass,
    { tool: 'mail.send', args, mode: 'proxy', wait: 0, context: { call_id: 'c' } },
  ],
])('%s: %s', async (_, route, door, body) => {
  const [method, path] = route.split(' ') as [string, string]
  const send = (text: string) =>
    door.send(method, path, text.replace(`${FRESH}`, `${100 + sent++}`), {
      accept: 'application/json, text/event-stream',
      'idempotency-key': `key-number-${sent}`,
    })
  await ok(send(JSON.stringify(body)))
  await fc.assert(
    fc.asyncProperty(damagedJson(body), async (text) => (await send(text)).status < 500),
    seeded(30),
  )
})

it('leaves a log that verifies', async () => {
  const last = await ok(agent.post('/v1/actions', { tool: 'crm.get', args: {}, mode: 'caller' }))
  expect((await verifiedLog(tenant, [last])).report.ok).toBe(true)
})
