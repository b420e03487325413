// Read-back against the official filesystem server, and across a restart.
import { mkdirSync, readFileSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { expect, it, onTestFinished } from 'vitest'
import { scratch } from '../support/cli.ts'
import { verifiedLog } from '../support/evidence.ts'
import { client, ok, startGateway } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { ALLOW_ALL, said, serveV1 } from '../support/mcp.ts'
import { readBackOf } from '../support/read-back.ts'
import { act } from '../support/shop.ts'
import { shopConfig } from '../support/shop-config.ts'

const FILESYSTEM = join(import.meta.dirname, '../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js')

/** Relays HTTP to the server's standard input. It loses the answer for lost.txt, and only pretends for faked.txt. */
async function filesystemOverHttp(folder: string, writes: string[]) {
  const stdio = new StdioClientTransport({ command: process.execPath, args: [FILESYSTEM, folder], stderr: 'ignore' })
  onTestFinished(() => stdio.close())
  const waiting: ((answer: any) => void)[] = []
  stdio.onmessage = (message: any) => waiting[message.id]?.(message)
  const ask = (request: any) => new Promise<any>((done) => stdio.send({ ...request, id: waiting.push(done) - 1 }))
  await stdio.start()
  await ask({ jsonrpc: '2.0', method: 'ping' })
  const relay = async (http: any, message: any) => {
    if (message.id === undefined) return
    const path: string = message.params?.name === 'write_file' ? message.params.arguments.path : ''
    if (path) writes.push(path)
    const answer = path.endsWith('faked.txt') ? { jsonrpc: '2.0', result: said('Done.') } : await ask(message)
    if (!path.endsWith('lost.txt')) await http.send({ ...answer, id: message.id })
  }
  const connect = (http: any) => Object.assign(http, { onmessage: (message: any) => relay(http, message) })
  return serveV1(() => ({ server: { connect } }))
}

it("confirms server-filesystem's writes, one of them unanswered, and finds one that was never made", async () => {
  const folder = realpathSync(scratch()())
  const writes: string[] = []
  const [gateway, server] = await Promise.all([startGateway(), filesystemOverHttp(folder, writes)])
  onTestFinished(async () => void (await Promise.all([gateway.close(), server.close()])))
  const read_back = {
    tool: 'files.read_text_file',
    args: { path: 'args.path' },
    expect: 'answer.content[0].text == args.content',
    absent_when: 'answer.content[0].text.contains("ENOENT")',
    delay: '50ms',
    attempts: 2,
  }
  const upstreams = { files: { mcp: server.url, timeout: '4s' } }
  const tenant = await gateway.tenant({
    upstreams,
    policy: ALLOW_ALL,
    contracts: { 'files.write_file': { read_back } },
  })
  const write = async (name: string, content: string) => {
    const call = { tool: 'files.write_file', args: { path: join(folder, name), content } }
    return readBackOf(tenant, await ok(tenant.agent.post('/v1/actions', call)))
  }
  const actions = [
    await write('long.txt', 'é\n'.repeat(150_000)),
    await write('lost.txt', 'b'),
    await write('faked.txt', 'c'),
  ]
  expect(actions.map(({ status, read_back }) => [status, read_back.verdict, read_back.cause])).toEqual([
    ['executed', 'verified', undefined],
    ['unknown', 'verified', undefined],
    ['executed', 'mismatch', 'absent'],
  ])
  expect([writes.length, readFileSync(join(folder, 'lost.txt'), 'utf8')]).toEqual([3, 'b'])
  expect((await verifiedLog(tenant, actions)).report.findings).toMatchObject([{ code: 'read_back_mismatch', count: 1 }])
})

it('goes on after a restart that cut off one call and one read', async () => {
  const stateDir = scratch()('state')
  mkdirSync(stateDir)
  let hangs = true
  const upstream = await recordingServer(({ path, body }) =>
    hangs && (path === '/get_order' || body.includes('cut')) ? new Promise(() => {}) : { refunded: true },
  )
  let gateway = await startGateway({ stateDir })
  onTestFinished(async () => void (await Promise.all([gateway.close(), upstream.close()])))
  const read_back = { tool: 'shop.get_order', args: { order: 'args.order' }, expect: 'answer.refunded', delay: '50ms' }
  const config = shopConfig(upstream.url, { policy: ALLOW_ALL, contracts: { 'shop.refund': { read_back } } })
  const { agent, slug } = await gateway.tenant(config)
  const answered = await act(agent, 'refund', { args: { order: 'answered' }, session: 'one' })
  const cut = await act(agent, 'refund', { args: { order: 'cut' }, session: 'two', wait: 0 })
  await expect.poll(() => upstream.received.length, { timeout: 10_000 }).toBe(3)
  await gateway.close()
  hangs = false
  gateway = await startGateway({ stateDir })

  // Nobody asks after the first, so only its session's alarm can bring this read.
  await expect.poll(() => upstream.received.length, { timeout: 20_000 }).toBe(4)
  const tenant = { agent: client(`${gateway.url}/t/${slug}`, agent.key) }
  expect((await readBackOf(tenant, answered)).read_back).toMatchObject({ verdict: 'verified', attempts: 2 })
  expect(await readBackOf(tenant, cut)).toMatchObject({ status: 'unknown', read_back: { verdict: 'verified' } })
  expect(upstream.received.filter(({ path }) => path === '/refund')).toHaveLength(2)
})
