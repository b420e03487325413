// What a Session object does for its upstreams because of how Cloudflare runs it.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest'
import { hashText } from '../../src/core/crypto/hash.ts'
import { client, type Gateway, ok, startGateway } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { ALLOW_ALL, mockServer, said } from '../support/mcp.ts'

const stateDir = mkdtempSync(join(tmpdir(), 'egret-'))
process.env.MINIFLARE_WORKERD_V8_FLAGS = '--max-old-space-size=128'
let gateway: Gateway
beforeAll(async () => {
  gateway = await startGateway({ stateDir })
})
afterAll(async () => {
  await gateway.close()
  rmSync(stateDir, { recursive: true })
})

it("has at most six of a session's calls waiting for an answer, and runs them all", async () => {
  let [open, most] = [0, 0]
  const slowly = async () => {
    most = Math.max(most, ++open)
    await sleep(200)
    open--
    return said('done')
  }
  const [api, mcp] = [await recordingServer(slowly), await mockServer()]
  onTestFinished(() => Promise.all([api.close(), mcp.close()]).then(() => undefined))
  mcp.on['tools/call'] = slowly
  const upstreams = { api: { http: api.url, tools: { get: { path: '/' } } }, s: { mcp: mcp.url } }
  const { agent } = await gateway.tenant({ upstreams, policy: ALLOW_ALL })
  const calls = Array.from({ length: 14 }, (_, n) =>
    ok(agent.post('/v1/actions', { tool: n % 2 ? 'api.get' : 's.echo', args: { n }, session: 'one' })),
  )
  expect((await Promise.all(calls)).map(({ status }) => status)).toEqual(Array(14).fill('executed'))
  expect(most).toBeLessThanOrEqual(6)
  expect(api.received[0]!.headers['cache-control']).toBe('no-cache')
})

it('records a result of millions of values within a heap of 128 MB', async () => {
  const mask = `{"mask":[${'0,1,'.repeat(1_500_000)}0]}`
  const objects = `[${'{},'.repeat(2_500_000)}{}]`
  const api = await recordingServer(() => new Response(mask, { headers: { 'content-type': 'application/json' } }))
  onTestFinished(api.close)
  const upstreams = { api: { http: api.url, tools: { get: { path: '/' } } } }
  const { agent } = await gateway.tenant({ upstreams, policy: ALLOW_ALL })
  const ran = await ok(agent.post('/v1/actions', { tool: 'api.get', args: {} }))
  expect([ran.status, ran.result.mask.length, ran.result_hash]).toEqual(['executed', 3_000_001, hashText(mask)])

  const { id } = await ok(agent.post('/v1/actions', { tool: 'local.get', args: {}, mode: 'caller' }))
  const reported = await ok(agent.post(`/v1/actions/${id}/result`, `{"outcome":"EXECUTED","result":${objects}}`))
  expect([reported.status, reported.result === objects]).toEqual(['executed', true])
  const refused = await agent.post('/v1/actions', `{"tool":"api.get","args":{"a":[${'{},'.repeat(1_000_000)}{}]}}`)
  expect(refused.body.error).toMatchObject({ code: 'body_too_large' })
})

it("keeps an upstream's session when the object loses its memory, and forgets it on erasure", async () => {
  const server = await mockServer()
  onTestFinished(server.close)
  const { slug, platform, admin } = await gateway.tenant({ upstreams: { s: { mcp: server.url } }, policy: ALLOW_ALL })
  const as = ({ key }: { key: string }) => client(`${gateway.url}/t/${slug}`, key)
  const upstreamSession = async (ref: string) => {
    await ok(as(platform).post('/v1/actions', { tool: 's.echo', args: {}, agent: 'bot', principal: { ref } }))
    return server.calls().at(-1)!.headers['mcp-session-id']
  }
  const [ann, bob] = [await upstreamSession('ann'), await upstreamSession('bob')]
  expect(ann).not.toBe(bob)
  await gateway.close()
  gateway = await startGateway({ stateDir })
  expect(await upstreamSession('ann')).toBe(ann)
  await ok(as(admin).post('/v1/erasures', { principal: 'ann' }))
  expect(await upstreamSession('ann')).not.toBe(ann)
  expect(await upstreamSession('bob')).toBe(bob)
})
