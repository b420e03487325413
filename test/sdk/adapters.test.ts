import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { tool as langchainTool } from '@langchain/core/tools'
import { Agent, defineToolInputGuardrail, Runner, ToolGuardrailFunctionOutputFactory } from '@openai/agents'
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing'
import { tool as aiTool, generateText } from 'ai'
import { MockLanguageModelV4 } from 'ai/test'
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest'
import * as z from 'zod'
import * as ai from '../../src/sdk/adapters/ai.ts'
import { guardHooks } from '../../src/sdk/adapters/claude-agent-sdk.ts'
import * as langchain from '../../src/sdk/adapters/langchain.ts'
import * as openai from '../../src/sdk/adapters/openai-agents.ts'
import { type Gateway, startGateway, type TestTenant } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { BASE, fire } from './agents/claude-agent-sdk.ts'
import { TOOLS } from './agents/driver.ts'
import { clientOf, POLICY, tap } from './support.ts'

let gateway: Gateway
let tenant: TestTenant
let upstream: Awaited<ReturnType<typeof recordingServer>>
beforeAll(async () => {
  gateway = await startGateway()
  upstream = await recordingServer(({ path }) => ({ served: path }))
  const tools = Object.fromEntries(TOOLS.map((name) => [name, { method: 'POST', path: `/${name}` }]))
  tenant = await gateway.tenant({ policy: POLICY, upstreams: { shop: { http: upstream.url, tools } } })
})
afterAll(() => Promise.all([gateway.close(), upstream.close()]))

const callsTo = (...tools: string[]) => tools.map((tool) => ({ id: `id_${tool}`, tool, args: { amount: 5 } }))
const approve = (id: string) => clientOf(tenant, 'approver').answer(id, { approved: true })
const decline = (id: string) => clientOf(tenant, 'approver').answer(id, { approved: false, reason: 'Ask finance.' })
const APPROVER_WORDS = /The approver wrote: \W+Ask finance\./

/** A session, and the latest state of each action that the gateway has shown it, by call id. */
function watched() {
  const actions: Record<string, any> = {}
  const { fetch } = tap(async (send) => {
    const response = await send()
    const action: any = await response.clone().json()
    actions[action.call_id] = action
    return response
  })
  return { actions, session: clientOf(tenant, 'agent', { fetch }).session() }
}

async function inNewProcess(scene: object) {
  const env = { EGRET_URL: tenant.url, EGRET_API_KEY: tenant.agent.key }
  const running = promisify(execFile)(process.execPath, [join(import.meta.dirname, 'agents/main.ts')], { env })
  running.child.stdin!.end(JSON.stringify(scene))
  return JSON.parse((await running).stdout)
}

describe.each(['ai', 'langchain', 'openai-agents', 'claude-agent-sdk'])('%s', (framework) => {
  const drive = async (scene: object) => (await import(`./agents/${framework}.ts`)).drive(scene)

  it("runs an allowed call under the framework's id, and tells the model why another was denied", async () => {
    const { session, actions } = watched()
    const run = vi.fn(async () => 'three hits')
    const { told } = await drive({ session, run, calls: callsTo('search', 'drop_table') })
    expect(run.mock.calls).toMatchObject([['search', { amount: 5 }]])
    expect(told).toContain('three hits')
    expect(told).toContain('The call did not run. Tables are never dropped.')
    expect(actions).toMatchObject({ id_search: { result: 'three hits' }, id_drop_table: { status: 'denied' } })
  })

  it('records a tool that throws as failed', async () => {
    const { session, actions } = watched()
    await drive({ session, run: () => Promise.reject(new Error('disk full')), calls: callsTo('search') })
    expect(actions.id_search).toMatchObject({ status: 'failed', failure: { message: 'disk full' } })
  })

  it('runs nothing while the gateway is down', async () => {
    const fetch = () => Promise.reject(new TypeError('reset'))
    const session = clientOf(tenant, 'agent', { fetch, maxRetries: 0 }).session({ onError() {} })
    const run = vi.fn()
    expect((await drive({ session, run, calls: callsTo('search') })).told).toContain('could not be checked')
    expect(run).not.toHaveBeenCalled()
  })

  it('pauses for a held call, and runs it once in a new process after the gateway has its approval', async () => {
    const { session, actions } = watched()
    const run = vi.fn(async (tool: string) => `${tool} done`)
    const calls = callsTo('search', 'refund')
    const { saved } = await drive({ session, run, calls })
    expect(saved).toBeDefined()
    const { id } = actions.id_refund
    // The framework's own yes is not the gateway's.
    await drive({ session, run, calls, saved })
    expect(run.mock.calls.map(([tool]) => tool)).toEqual(['search'])

    await approve(id)
    const resumed = await inNewProcess({ framework, sessionId: session.id, calls, saved })
    expect(resumed).toEqual({ ran: ['refund'], told: expect.stringContaining('refund of 5 is run 1'), paused: false })
    await drive({ session, run, calls, saved })
    expect(run).toHaveBeenCalledOnce()
    expect((await clientOf(tenant, 'agent').get(id)).status).toBe('executed')
  })

  it("gives the model a decline's reason, as the approver's words", async () => {
    const { session, actions } = watched()
    const [run, calls] = [vi.fn(), callsTo('refund')]
    const { saved } = await drive({ session, run, calls })
    await decline(actions.id_refund.id)
    expect((await drive({ session, run, calls, saved })).told).toMatch(APPROVER_WORDS)
    expect(run).not.toHaveBeenCalled()
  })

  if (framework === 'claude-agent-sdk') return

  it('says the same of a declined call to a tool behind the gateway', async () => {
    const { session, actions } = watched()
    const calls = [{ id: 'c', tool: 'shop__refund', args: {} }]
    const { saved } = await drive({ session, calls, behindGateway: true })
    await decline(actions.c.id)
    const { told } = await drive({ session, calls, saved, behindGateway: true })
    expect(told).toMatch(APPROVER_WORDS)
  })

  it('offers the tools behind the gateway, and pauses for those too', async () => {
    const { session, actions } = watched()
    const before = upstream.received.length
    const calls = (await session.tools()).map(({ name, mcp_name }) => ({ id: name, tool: mcp_name, args: {} }))
    const { saved } = await drive({ session, calls, behindGateway: true })
    expect(saved).toBeDefined()
    await approve(actions['shop.refund'].id)
    const { told } = await drive({ session, calls, saved, behindGateway: true })
    expect(told).toMatch(/served\W+refund/)
    expect(upstream.received.slice(before).map(({ path }) => path)).toEqual(['/search', '/refund'])
  })
})

describe('a tool behind the gateway runs only in the execute step', () => {
  const ranDuring = async (work: () => Promise<unknown>) => {
    const before = upstream.received.length
    await work()
    return upstream.received.length - before
  }

  it.each([
    ['length', 0],
    ['tool-calls', 3],
  ])('where the AI SDK finishes with %s, %i of 3 calls run', async (unified, count) => {
    const content = ['a', 'b', 'c'].map((id) => ({
      type: 'tool-call',
      toolCallId: id,
      toolName: 'shop__search',
      input: '{}',
    }))
    const reply: any = {
      content,
      finishReason: { unified },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    }
    const model = new MockLanguageModelV4({ doGenerate: async () => reply })
    const tools = await ai.gatewayTools(watched().session)
    expect(await ranDuring(() => generateText({ model, tools, prompt: 'Go.' }))).toBe(count)
  })

  it('even once people have approved it, and asking records nothing else', async () => {
    const { session, actions } = watched()
    const { shop__search: search, shop__refund: refund }: any = await ai.gatewayTools(session)
    const ran = await ranDuring(async () => {
      expect(await search.needsApproval({}, { toolCallId: 's' })).toBe(false)
      for (const toolCallId of ['c', 'dropped']) {
        expect(await refund.needsApproval({}, { toolCallId })).toBe(true)
        expect((await approve(actions[toolCallId].id)).status).toBe('approved')
        expect(await refund.needsApproval({}, { toolCallId })).toBe(false)
      }
      expect((await clientOf(tenant, 'agent').cancel(actions.dropped.id)).status).toBe('cancelled')
    })
    expect([ran, actions.s]).toEqual([0, undefined])
    const execute = () => refund.execute({}, { toolCallId: 'c' })
    expect(await ranDuring(() => Promise.all([execute(), execute()]))).toBe(1)
  })

  it('or as soon as it is approved, where that step has come first', async () => {
    const { session, actions } = watched()
    const { shop__refund: refund }: any = await ai.gatewayTools(session)
    await refund.needsApproval({}, { toolCallId: 'c' })
    await expect(refund.execute({}, { toolCallId: 'c' })).rejects.toThrow('it runs by itself')
    await approve(actions.c.id)
    expect((await clientOf(tenant, 'agent').wait(actions.c.id)).status).toBe('executed')
  })

  it('and not once the run is aborted', async () => {
    const { shop__search: search }: any = await ai.gatewayTools(watched().session, { approvalTimeoutMs: 1000 })
    const ran = await ranDuring(async () => {
      expect(await search.needsApproval({}, { toolCallId: 'c' })).toBe(false)
      await expect(search.execute({}, { toolCallId: 'c', abortSignal: AbortSignal.abort() })).rejects.toThrow()
    })
    expect(ran).toBe(0)
  })

  it('and not where an OpenAI input guardrail rejects it', async () => {
    const [search] = await openai.gatewayTools(watched().session, { include: 'shop.search' })
    const run = async () => ToolGuardrailFunctionOutputFactory.rejectContent('Not today.')
    search!.inputGuardrails = [defineToolInputGuardrail({ name: 'no', run })]
    const model = new ScriptedModel([[functionCall('shop__search', {}, { callId: 'c' })], [assistantMessage('Done.')]])
    const agent = new Agent({ name: 'clerk', model, tools: [search!] })
    expect(await ranDuring(() => new Runner({ tracingDisabled: true }).run(agent, 'Go.'))).toBe(0)
    expect(JSON.stringify(model.lastCall!.request.input)).toContain('Not today.')
  })
})

it('authorises a guarded tool only in the execute step, even once people have approved it', async () => {
  const { session, actions } = watched()
  const own = aiTool({ inputSchema: z.object({}), execute: async () => 'done' })
  const { search, refund }: any = ai.guardTools(session, { search: own, refund: own })
  expect(await search.needsApproval({}, { toolCallId: 's' })).toBe(false)
  expect(actions.s).toBeUndefined()
  expect(await refund.needsApproval({}, { toolCallId: 'r' })).toBe(true)
  await approve(actions.r.id)
  expect(await refund.needsApproval({}, { toolCallId: 'r' })).toBe(false)
  expect(actions.r.status).toBe('approved')
  expect([await search.execute({}, { toolCallId: 's' }), await refund.execute({}, { toolCallId: 'r' })]).toEqual([
    'done',
    'done',
  ])
  expect([actions.s.status, actions.r.status]).toEqual(['executed', 'executed'])
})

it('tells a repeat under a new id that the call was declined, and asks again only after that', async () => {
  const { session, actions } = watched()
  const repeat = (id: string) => session.decide({ tool: 'refund', args: {}, id }, { joinHeld: true })
  await repeat('a')
  await decline(actions.a.id)
  expect(await repeat('b')).toMatchObject({ kind: 'blocked', reason: expect.stringMatching(APPROVER_WORDS) })
  expect((await repeat('c')).kind).toBe('step_up')
})

it('tells LangChain the same of a tool behind the gateway, where nothing pauses', async () => {
  const { session, actions } = watched()
  const [refund] = await langchain.gatewayTools(session, { include: 'shop.refund' })
  const repeat = async (id: string) =>
    (await refund!.invoke({ type: 'tool_call', id, name: refund!.name, args: {} })).content
  await repeat('a')
  await decline(actions.a.id)
  expect([await repeat('b'), await repeat('c')]).toEqual([
    expect.stringMatching(APPROVER_WORDS),
    expect.stringContaining('awaits approval'),
  ])
})

it("keeps an AI SDK tool's preliminary outputs and its own need for approval", async () => {
  const { session, actions } = watched()
  const inputSchema = z.object({})
  const execute = async function* () {
    yield* ['loading', 'ready']
  }
  const { search }: any = ai.guardTools(session, { search: aiTool({ inputSchema, execute, needsApproval: true }) })
  expect(await search.needsApproval({}, { toolCallId: 'c' })).toBe(true)
  expect(await Array.fromAsync(search.execute({}, { toolCallId: 'c' }))).toEqual(['loading', 'ready'])
  expect(await Array.fromAsync(search.execute({}, { toolCallId: 'c' }))).toEqual(['ready'])
  expect(actions.c.result).toBe('ready')
})

it('guards LangChain tools of one string and with artifacts, outside any graph', async () => {
  const { session, actions } = watched()
  const [search, refund] = langchain.guardTools(session, [
    langchainTool((text) => `found ${text}`, { name: 'search' }),
    langchainTool(() => ['', 1], { name: 'refund', schema: z.object({}), responseFormat: 'content_and_artifact' }),
  ])
  expect(await search!.invoke('egrets')).toBe('found egrets')
  expect(await search!.invoke({ input: 'herons' })).toBe('found herons')
  expect(await refund!.invoke({ type: 'tool_call', id: 'c', name: 'refund', args: {} })).toMatchObject({
    status: 'error',
    content: expect.stringContaining('awaits approval'),
  })
  await approve(actions.c.id)
  expect(await refund!.invoke({ type: 'tool_call', id: 'd', name: 'refund', args: {} })).toMatchObject({ artifact: 1 })
})

it("ends the calls that Claude's own permissions refused, or that it never reported", async () => {
  const { session, actions } = watched()
  const hooks = guardHooks(session)
  const use = (tool_use_id: string) => ({ ...BASE, tool_name: 'search', tool_input: {}, tool_use_id })
  for (const id of ['a', 'b']) await fire(hooks, { ...use(id), hook_event_name: 'PreToolUse' })
  await fire(hooks, { ...use('a'), hook_event_name: 'PermissionDenied', reason: 'No.' })
  await fire(hooks, { ...BASE, hook_event_name: 'Stop', stop_hook_active: false })
  expect([actions.a.status, actions.b.status]).toEqual(['skipped', 'unknown'])
})
