// Masking, through a real gateway and the official MCP clients.
import { afterAll, beforeAll, expect, it } from 'vitest'
import { hashCanonical } from '../../src/core/crypto/hash.ts'
import { guardHooks } from '../../src/sdk/adapters/claude-agent-sdk.ts'
import { clientOf, quietSession, tap } from '../sdk/support.ts'
import { verifiedLog } from '../support/evidence.ts'
import { type Gateway, ok, startGateway, type TestTenant } from '../support/gateway.ts'
import { ALLOW_ALL, CLIENTS, connect, mockServer, said, tool } from '../support/mcp.ts'

const CARD = '4242424242424242'
const TOKEN = 'upstream/credential+1'
const customer = { email: 'ada@example.com', card: Number(CARD), plan: 'pro' }
const masked = { email: '[redacted:email]', card: 0, plan: 'pro' }
const outputSchema = {
  type: 'object',
  properties: { email: { type: 'string', format: 'email' }, card: { type: 'integer', minimum: 1 } },
  required: ['email', 'card'],
}

let gateway: Gateway
let server: Awaited<ReturnType<typeof mockServer>>
let tenant: TestTenant
beforeAll(async () => {
  ;[gateway, server] = await Promise.all([startGateway(), mockServer([tool('get', { outputSchema }), tool('echo')])])
  const noCards = { id: 'no-cards', match: { contains: 'card' }, verdict: 'modify', redact: ['card'] }
  const policy = { ...ALLOW_ALL, rules: [...ALLOW_ALL.rules, noCards] }
  const config = { policy, redact: [{ match: { tool: '*.get' }, results: ['card', 'email'] }] }
  tenant = await gateway.tenant(config)
  await ok(tenant.admin.put('/v1/secrets/crm', { value: TOKEN }))
  const crm = { mcp: server.url, headers: { authorization: { secret: 'crm', prefix: 'Bearer ' } } }
  await ok(tenant.admin.put('/v1/config', { ...config, upstreams: { crm } }))
})
afterAll(() => Promise.all([gateway.close(), server.close()]))

const act = (name: string) => ok(tenant.agent.post('/v1/actions', { tool: name, args: {} }))

it.each(CLIENTS)('masks text and structured content so that a %s client accepts them', async (kind) => {
  server.on['tools/call'] = () => ({ ...said(JSON.stringify(customer)), structuredContent: customer })
  const { names, call } = await connect(kind, tenant)
  // A client checks results against the schemas that it has listed.
  await names()
  const result = await call('crm__get')
  expect(result.structuredContent).toEqual(masked)
  expect(JSON.parse(result.content[0].text)).toEqual({ ...masked, card: '[redacted:card]' })
})

it('masks a failure, and logs only kinds and counts', async () => {
  server.on['tools/call'] = () => ({ ...said(`Card ${CARD} was declined.`), isError: true })
  const action = await act('crm.get')
  expect(JSON.stringify(action)).not.toContain(CARD)
  expect(action.result_hash).toBe(hashCanonical(action.result))
  const { bundle, of } = await verifiedLog(tenant, [action])
  expect(of(action).at(-1).redacted).toEqual({ card: expect.any(Number) })
  expect(bundle).not.toContain(CARD)
})

it("masks the gateway's own credential in any tool's result, and nothing else there", async () => {
  server.on['tools/call'] = () => said(`${TOKEN} ${encodeURIComponent(TOKEN)} ${CARD}`)
  expect((await act('crm.echo')).result).toMatchObject(said(`[secret] [secret] ${CARD}`))
})

it('masks arguments under a MODIFY rule before the tool gets them', async () => {
  server.on['tools/call'] = () => said('Done.')
  const action = await ok(tenant.agent.post('/v1/actions', { tool: 'crm.echo', args: { notes: [`Use ${CARD}`] } }))
  expect(action).toMatchObject({ status: 'executed', narrows: { rule: 'no-cards' } })
  expect(server.calls().at(-1)!.params.arguments).toEqual({ notes: ['Use [redacted:card]'] })
})

it('has the SDK hand on the masked result or error, even with a queue for reports', async () => {
  const session = quietSession(clientOf(tenant, 'platform'), { deliver() {} })
  expect(await session.wrapTool('own.get', () => customer)({})).toEqual(masked)
  const clean = new Date()
  expect(await session.wrapTool('own.get', () => clean)({})).toBe(clean)
  const failing = session.wrapTool('own.get', () => Promise.reject(new Error(`No ${customer.email} here`)))
  await expect(failing({})).rejects.toThrow('No [redacted:email] here')
})

it('has the SDK withhold a result that the gateway did not see', async () => {
  const { fetch } = tap(async (send, path) => (path.endsWith('/result') ? new Response('', { status: 400 }) : send()))
  const session = quietSession(clientOf(tenant, 'platform', { fetch }))
  await expect(session.wrapTool('own.get', () => customer)({})).rejects.toMatchObject({ code: 'result_withheld' })
  expect(await session.wrapTool('own.other', () => customer)({})).toBe(customer)
})

it("replaces a tool's output in the Claude Agent SDK's hook", async () => {
  const hook = guardHooks(quietSession(clientOf(tenant, 'platform'))).PreToolUse![0]!.hooks[0] as any
  const call = { tool_name: 'own.get', tool_input: {}, tool_use_id: 'a' }
  await hook({ ...call, hook_event_name: 'PreToolUse' }, 'a', {})
  const answer = await hook({ ...call, hook_event_name: 'PostToolUse', tool_response: customer }, 'a', {})
  expect(answer.hookSpecificOutput.updatedToolOutput).toEqual(masked)
})
