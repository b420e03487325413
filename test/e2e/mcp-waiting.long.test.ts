// Tasks, notices and timeouts, which all take real time.
import { setTimeout } from 'node:timers/promises'
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { McpServer as V1Server } from '@modelcontextprotocol/sdk/server/mcp.js'
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
import { InMemoryTaskStore, type TaskHandle, TasksExtension } from '@modelcontextprotocol/server/ext/tasks'
import { createServer as createEverything } from '@modelcontextprotocol/server-everything/dist/server/index.js'
import { afterAll, beforeAll, describe, it, type TestContext } from 'vitest'
import { type Gateway, ok, startGateway, type TestTenant } from '../support/gateway.ts'
import { listen } from '../support/http-server.ts'
import {
  actionOf,
  connect,
  HANDLED,
  mockServer,
  rawClient,
  said,
  serveSse,
  serveV1,
  serveV2,
  tool,
} from '../support/mcp.ts'

const TASKS = { extensions: { 'io.modelcontextprotocol/tasks': {} } }
const RESEARCH = 's__simulate-research-query'
const SOON = { timeout: 15_000 }
const rules = [
  { id: 'held', match: { tool: ['s.get-sum'] }, verdict: 'step_up' },
  { id: 'all', match: { tool: ['*'] }, verdict: 'allow' },
]
const policy = { extends: 'none', rules }

let gateway: Gateway
let everything: { url: string; close(): Promise<void> }
beforeAll(async () => {
  ;[gateway, everything] = await Promise.all([startGateway(), serveV1(createEverything)])
})
afterAll(() => gateway.close().then(everything.close))

const tenantOf = (url: string, settings = {}) => gateway.tenant({ upstreams: { s: { mcp: url, ...settings } }, policy })
const approve = (tenant: TestTenant, id: string) =>
  ok(tenant.approver.post(`/v1/actions/${id}/answer`, { decision: 'approve' }))

async function connected({ onTestFinished }: TestContext, ...args: Parameters<typeof connect>) {
  const client = await connect(...args)
  onTestFinished(() => client.mcp.close())
  return client
}

describe.concurrent('a task', () => {
  it("of the reference server's is one call to a client that knows no tasks, and outlasts the timeout", async (t) => {
    const { call, names } = await connected(t, 'v1', await tenantOf(everything.url, { timeout: '3s' }))
    await names()
    const result = await call(RESEARCH, { topic: 'egrets' })
    t.expect(result.content[0].text).toContain('Research Report: egrets')
    t.expect(Object.keys(result._meta)).toEqual(['egret/action'])
  })

  it('is a task to the official client, and carries a question', async (t) => {
    const answers = { 'elicitation/create': () => ({ action: 'accept', content: { interpretation: 'snake' } }) }
    const { mcp, names } = await connected(t, 'v1', await tenantOf(everything.url), { answers })
    await names()
    const call = { name: RESEARCH, arguments: { topic: 'python', ambiguous: true } }
    const events: any[] = await Array.fromAsync(mcp.experimental.tasks.callToolStream(call))
    t.expect(events.map(({ task }) => task?.status)).toContain('input_required')
    t.expect(events.at(-1).result.content[0].text).toContain('python (snake)')
  })

  it('is cancelled at its server', async (t) => {
    const tenant = await tenantOf(everything.url)
    const { call, send } = rawClient(tenant)
    const { taskId } = (await call(RESEARCH, { topic: 'egrets' }, { task: {} })).task
    t.expect((await send('tasks/cancel', { taskId })).body.result.status).toBe('cancelled')
    t.expect((await ok(tenant.agent.get(`/v1/actions/${taskId}`))).failure.code).toBe('task_cancelled')
  })

  it('is what a held call becomes for the official client', async (t) => {
    const tenant = await tenantOf(everything.url)
    const { mcp, names } = await connected(t, 'v1', tenant, { declares: { tasks: {} } })
    await names()
    const events = mcp.experimental.tasks.callToolStream({ name: 's__get-sum', arguments: { a: 1, b: 2 } })
    const { task } = (await events.next()).value
    t.expect(task.statusMessage).toContain(`/console/approvals/${task.taskId}`)
    await approve(tenant, task.taskId)
    t.expect((await Array.fromAsync<any>(events)).at(-1).result).toMatchObject(said('The sum of 1 and 2 is 3.'))
  })

  it("of revision 2026-07-28 waits for approval, can be cancelled, and is only its agent's", async (t) => {
    const tenant = await tenantOf(everything.url)
    const { call, send } = rawClient(tenant, { capabilities: TASKS })
    const get = async (taskId: string) => (await send('tasks/get', { taskId })).body.result
    const [first, second] = [await call('s__get-sum', { a: 1, b: 2 }), await call('s__get-sum', { a: 3, b: 4 })]
    t.expect(first).toMatchObject({ resultType: 'task', status: 'working', ttlMs: t.expect.any(Number) })
    const asked = { taskId: first.taskId }
    const stranger = rawClient(tenant, { capabilities: TASKS, key: (await tenant.as('agent', 'other')).key })
    for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel']) {
      t.expect((await stranger.send(method, asked)).body.error.code).toBe(-32602)
    }
    t.expect((await rawClient(tenant, { capabilities: {} }).send('tasks/get', asked)).body.error.code).toBe(-32021)
    await approve(tenant, first.taskId)
    const completed = { resultType: 'complete', status: 'completed', result: said('The sum of 1 and 2 is 3.') }
    await t.expect.poll(() => get(first.taskId), SOON).toMatchObject(completed)
    await send('tasks/cancel', { taskId: second.taskId })
    t.expect((await get(second.taskId)).status).toBe('cancelled')
  })

  it('carries a question between the official client and server of 2026-07-28', async (t) => {
    const store = new InMemoryTaskStore()
    const work = async (task: TaskHandle) => {
      // Late enough for the gateway to have answered with a task of its own.
      await setTimeout(4000)
      const params = { message: 'Name?', requestedSchema: { type: 'object', properties: {} } } as const
      const { who } = await task.requireInput({ who: { method: 'elicitation/create', params } })
      await task.complete(said(JSON.stringify(who)))
    }
    const server = await serveV2(() => {
      const tasks = new TasksExtension(store, { defaultPollIntervalMs: 100 })
      const mcp = new McpServer({ name: 's', version: '1' }, { extensions: [tasks] })
      mcp.registerTool('job', {}, async (context) => {
        const task = await tasks.create(context)
        work(store.handle(task.taskId))
        return task
      })
      return mcp
    })
    t.onTestFinished(() => server.close().then(() => store.close()))
    const tasks = new TasksClientExtension()
    const answers = { 'elicitation/create': () => ({ action: 'decline' }) }
    await connected(t, 'v2 modern', await tenantOf(server.url), { answers, extensions: [tasks] })
    const { taskId } = ((await tasks.callTool({ name: 's__job' })) as any).task
    const onUpdate = async ({ inputRequests = {} }: any) => {
      for (const key of Object.keys(inputRequests)) await tasks.update(taskId, { [key]: { action: 'accept' } })
    }
    t.expect(await tasks.waitFor(taskId, { onUpdate })).toMatchObject({ result: said('{"action":"accept"}') })
  })

  it('that its server forgets leaves the call unknown', async (t) => {
    const server = await mockServer([tool('job', { execution: { taskSupport: 'required' } })])
    t.onTestFinished(server.close)
    server.on['tools/call'] = () => ({ task: { taskId: 'lost', status: 'working', pollInterval: 100 } })
    t.expect(actionOf(await rawClient(await tenantOf(server.url)).call('s__job')).status).toBe('unknown')
  })
})

describe.concurrent('an upstream', () => {
  it('on the HTTP+SSE transport is listed, reports progress and asks', async (t) => {
    const server = await serveSse(createEverything)
    t.onTestFinished(server.close)
    const content = { type: 'text', text: 'sampled' }
    const answers = { 'sampling/createMessage': () => ({ model: 'm', role: 'assistant', content }) }
    const { call, names } = await connected(t, 'v2 modern', await tenantOf(server.url), { answers })
    t.expect(await names()).toContain('s__echo')
    t.expect(await call('s__echo', { message: 'é' })).toMatchObject(said('Echo: é'))
    const progress: number[] = []
    const onprogress = (event: any) => progress.push(event.progress)
    await call('s__trigger-long-running-operation', { duration: 0.3, steps: 3 }, { onprogress })
    t.expect(progress.slice(0, 2)).toEqual([1, 2])
    t.expect((await call('s__trigger-sampling-request', { prompt: 'Hi' })).content[0].text).toContain('sampled')
  })

  it('that reports progress outlasts its timeout, up to the bound', async (t) => {
    const server = await mockServer()
    t.onTestFinished(server.close)
    server.on['tools/call'] = async ({ id, params: { _meta, arguments: args }, response }) => {
      const send = (message: object) => response.write(`data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`)
      response.writeHead(200, { 'content-type': 'text/event-stream' })
      for (let progress = 0; progress < args.steps && !response.destroyed; progress++) {
        send({ method: 'notifications/progress', params: { ..._meta, progress } })
        await setTimeout(250)
      }
      send({ id, result: said('done') })
      response.end()
      return HANDLED
    }
    const { agent } = await tenantOf(server.url, { timeout: '5s', max_timeout: '15s' })
    const act = (steps: number) => ok(agent.post('/v1/actions', { tool: 's.echo', args: { steps } }))
    t.expect(await Promise.all([act(28), act(120)])).toMatchObject([
      { status: 'executed' },
      { status: 'unknown', failure: { code: 'upstream_timeout' } },
    ])
    await t.expect.poll(() => server.seen.map(({ method }) => method)).toContain('notifications/cancelled')
  })
})

async function changingServer(kind: string) {
  const added = new Set(['first'])
  const live: V1Server[] = []
  const withTools = <Server extends { registerTool: any }>(server: Server): Server => {
    for (const name of added) server.registerTool(name, {}, () => said(name))
    return server
  }
  const handler = createMcpHandler(() => withTools(new McpServer({ name: 's', version: '1' })), { legacy: 'reject' })
  const createV1 = () => {
    live.push(withTools(new V1Server({ name: 's', version: '1' })))
    return { server: live.at(-1) }
  }
  const server = await (kind === 'modern'
    ? listen(toNodeHandler(handler))
    : (kind === 'sse' ? serveSse : serveV1)(createV1))
  const add = (name: string) => {
    added.add(name)
    handler.notify.toolsChanged()
    for (const one of live) one.registerTool(name, {}, () => said(name))
  }
  return { ...server, add }
}

describe.concurrent('a change of the list', () => {
  it.for([
    ['v1', 'modern'],
    ['v2 modern', 'legacy'],
    ['v2 legacy', 'sse'],
  ] as const)('reaches the %s client from a %s server, and from the tenant file', async ([kind, serverKind], t) => {
    const server = await changingServer(serverKind)
    t.onTestFinished(server.close)
    const tenant = await tenantOf(server.url)
    const { mcp, names } = await connected(t, kind, tenant)
    let notices = 0
    mcp.fallbackNotificationHandler = async ({ method }: any) => {
      if (method === 'notifications/tools/list_changed') notices++
    }
    if (kind === 'v2 modern') await mcp.listen({ toolsListChanged: true })
    t.expect(await names()).toEqual(['s__first'])
    await setTimeout(2500)
    t.expect(notices).toBe(0)
    server.add('second')
    await t.expect.poll(() => notices, SOON).toBe(1)
    t.expect(await names()).toEqual(['s__first', 's__second'])
    await ok(tenant.admin.put('/v1/config', { upstreams: { s: { mcp: server.url, exclude: ['first'] } }, policy }))
    await t.expect.poll(() => notices, SOON).toBe(2)
    t.expect(await names()).toEqual(['s__second'])
  })

  it('is no longer told to a key that has been revoked', async (t) => {
    const tenant = await tenantOf(everything.url)
    const { id, key } = await ok(tenant.admin.post('/v1/keys', { role: 'agent', name: 'brief' }))
    const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } }
    const session = (await rawClient(tenant, { key }).send('initialize', params)).headers.get('mcp-session-id')!
    const headers = { authorization: `Bearer ${key}`, accept: 'text/event-stream', 'mcp-session-id': session }
    const stream = await fetch(`${tenant.url}/mcp`, { headers })
    await ok(tenant.admin.delete(`/v1/keys/${id}`))
    t.expect([stream.status, await stream.text()]).toEqual([200, t.expect.stringContaining(': waiting')])
  })
})
