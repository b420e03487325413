// The official clients, through the real bundle, to official servers of both eras.

import { McpServer as V1Server } from '@modelcontextprotocol/sdk/server/mcp.js'
import { acceptedContent, inputRequired, McpServer } from '@modelcontextprotocol/server'
import { createServer as createEverything } from '@modelcontextprotocol/server-everything/dist/server/index.js'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import * as z from 'zod'
import { verifyBundle } from '../../src/core/verify/verify.ts'
import { type Gateway, ok, startGateway } from '../support/gateway.ts'
import { actionOf, CLIENTS, connect, said, serveV1, serveV2 } from '../support/mcp.ts'

const NAME = { type: 'object', properties: { name: { type: 'string' } } } as const

function createModern() {
  const server = new McpServer({ name: 'modern', version: '1' })
  const sum = { inputSchema: z.object({ a: z.number(), b: z.number() }), outputSchema: z.object({ sum: z.number() }) }
  server.registerTool('get_sum', sum, ({ a, b }) => ({ ...said(`${a + b}`), structuredContent: { sum: a + b } }))
  server.registerTool('list_primes', { outputSchema: z.array(z.number()) }, () => ({
    ...said('2 3'),
    structuredContent: [2, 3],
  }))
  const regional = { inputSchema: z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }) }) }
  server.registerTool('get_region', regional, ({ region }) => said(region))
  server.registerTool('get_name', {}, ({ mcpReq }) => {
    const given = acceptedContent(mcpReq.inputResponses, 'who')
    if (given) return said(`${given.name} ${mcpReq.requestState()}`)
    const who = inputRequired.elicit({ message: 'Name?', requestedSchema: NAME })
    return inputRequired({ inputRequests: { who }, requestState: 'kept' })
  })
  return server
}

/** Asks as most v1 servers do: on the session's own stream, not the call's. */
function createAsking() {
  const server = new V1Server({ name: 'asking', version: '1' })
  server.registerTool('get_name', {}, async () => {
    const { content } = await server.server.elicitInput({ message: 'Name?', requestedSchema: NAME })
    return said(`${content?.name}`)
  })
  return { server }
}

let gateway: Gateway
let servers: { url: string; close(): Promise<void> }[]
let upstreams: object

beforeAll(async () => {
  gateway = await startGateway()
  servers = await Promise.all([serveV1(createEverything), serveV2(createModern), serveV1(createAsking)])
  const [everything, modern, asking] = servers.map(({ url }) => ({ mcp: url }))
  upstreams = { everything, modern, asking }
})
afterAll(() => Promise.all([gateway, ...servers].map((server) => server.close())))

it('guards server-everything, and the evidence verifies', async () => {
  const rules = [{ id: 'no-env', match: { tool: ['everything.get-env'] }, verdict: 'deny' }]
  const tenant = await gateway.tenant({ upstreams, policy: { rules } })
  const { call, names } = await connect('v1', tenant)
  expect(await names()).not.toContain('everything__get-env')

  const echoed = await call('everything__echo', { message: 'marker-7f3a' })
  const refused = await call('everything__get-env')
  const summed = await ok(tenant.agent.post('/v1/actions', { tool: 'everything.get-sum', args: { a: 2, b: 3 } }))
  expect(echoed.content).toEqual(said('Echo: marker-7f3a').content)
  expect(refused).toMatchObject({ isError: true, content: [{ text: expect.stringContaining('no-env') }] })
  expect(summed).toMatchObject({ status: 'executed', result: said('The sum of 2 and 3 is 5.') })

  const bundle = async (): Promise<string> => (await tenant.auditor.get('/v1/evidence')).body
  await expect.poll(async () => (await bundle()).match(/"type":"outcome"/g), { timeout: 20_000 }).toHaveLength(3)
  const text = await bundle()
  const keys = await ok(tenant.anonymous.get('/.well-known/jwks.json'))
  const receipts = [actionOf(echoed).receipt, actionOf(refused).receipt, summed.receipt]
  expect(await verifyBundle(text, { keys, receipts })).toMatchObject({ ok: true })
  expect(text + gateway.logs.join()).not.toContain('marker-7f3a')
})

describe.each(CLIENTS)('the %s client', (kind) => {
  it('lists and calls tools of both eras', async () => {
    const { mcp, call, names } = await connect(kind, await gateway.tenant({ upstreams }))
    expect(await names()).toEqual(expect.arrayContaining(['everything__echo', 'modern__get_sum']))
    expect((await call('modern__get_sum', { a: 1, b: 2 })).structuredContent).toEqual({ sum: 3 })
    expect((await call('modern__get_region', { region: 'Zürich' })).content[0].text).toBe('Zürich')
    const primes = (await call('modern__list_primes')).structuredContent
    expect(primes).toEqual(kind === 'v2 modern' ? [2, 3] : { result: [2, 3] })
    const weather = await call('everything__get-structured-content', { location: 'Chicago' })
    expect(weather.structuredContent).toEqual(JSON.parse(weather.content[0].text))

    const progress: number[] = []
    const onprogress = (event: any) => progress.push(event.progress)
    await call('everything__trigger-long-running-operation', { duration: 0.15, steps: 3 }, { onprogress })
    // The v1 client drops an event that arrives together with the result.
    expect(progress.slice(0, 2)).toEqual([1, 2])

    const [{ uri }] = (await mcp.listResources()).resources
    expect((await mcp.readResource({ uri })).contents[0].uri).toBe(uri)
    expect((await mcp.readResource({ uri: 'demo://resource/dynamic/text/7' })).contents[0].text).toContain('7')
    const prompt = await mcp.getPrompt({ name: 'everything__args-prompt', arguments: { city: 'Oslo' } })
    expect(prompt.messages[0].content.text).toContain('Oslo')
    const ref = { type: 'ref/prompt', name: 'everything__completable-prompt' }
    const { completion } = await mcp.complete({ ref, argument: { name: 'department', value: 'Eng' } })
    expect(completion.values).toEqual(['Engineering'])
  })

  it('answers what a server of either era asks in the middle of a call, as one action', async () => {
    const tenant = await gateway.tenant({ upstreams })
    const { call } = await connect(kind, tenant, {
      answers: {
        'elicitation/create': () => ({ action: 'accept', content: { name: 'Ada' } }),
        'sampling/createMessage': () => ({ model: 'm', role: 'assistant', content: { type: 'text', text: 'sampled' } }),
      },
    })
    const named = await call('modern__get_name')
    expect(named.content[0].text).toBe('Ada kept')
    expect(actionOf(named).receipt.position).toBe(3)
    expect((await call('asking__get_name')).content[0].text).toBe('Ada')
    expect((await call('asking__get_name')).content[0].text).toBe('Ada')
    expect((await call('everything__trigger-sampling-request', { prompt: 'Hi' })).content[0].text).toContain('sampled')
  })

  it('is told at once when it cannot answer', async () => {
    const { call } = await connect(kind, await gateway.tenant({ upstreams }))
    await expect(call('modern__get_name')).rejects.toMatchObject({ code: -32021 })
    expect(await call('asking__get_name')).toMatchObject({ isError: true })
  })
})
