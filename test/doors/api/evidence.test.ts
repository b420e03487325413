import { base64 } from '@scure/base'
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest'
import { readWranglerFile } from '../../../src/cli/wrangler-file.ts'
import { leafHash, verifyConsistency } from '../../../src/core/crypto/merkle.ts'
import { parseCheckpoint } from '../../../src/core/evidence/checkpoint.ts'
import { verifyBundle, verifyProof } from '../../../src/core/verify/index.ts'
import { SETTLE_MS } from '../../../src/doors/api/settle.ts'
import { FLUSH_DELAY_MS } from '../../../src/gate/journal/journal.ts'
import { splitHashes, unpackEntries } from '../../../src/ledger/tiles.ts'
import { type Gateway, ok, startGateway, type TestTenant } from '../../support/gateway.ts'
import { recordingServer } from '../../support/http-server.ts'

let gateway: Gateway
let upstream: Awaited<ReturnType<typeof recordingServer>>
let tenant: TestTenant
let keys: any
let early: string
let answers: any[]

const config = (rules: object[] = []) => ({
  upstreams: { crm: { http: upstream.url, tools: { get_note: { method: 'POST', path: '/' } } } },
  policy: {
    rules: [
      { id: 'no-drop', match: { tool: ['db.drop'] }, verdict: 'deny' },
      { id: 'refunds', match: { tool: ['pay.refund'] }, verdict: 'step_up', approval: { quorum: 2 } },
      ...rules,
    ],
  },
})

const linesOf = (bundle: string) =>
  bundle
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))
const call = (who: TestTenant, tool: string, session: string, extra = {}) =>
  ok(who.agent.post('/v1/actions', { tool, args: { id: 1 }, session, ...extra }))
const bytesAt = async (path: string, key?: string) => {
  const response = await fetch(tenant.url + path, { headers: key ? { authorization: `Bearer ${key}` } : {} })
  return new Uint8Array(await response.arrayBuffer())
}

beforeAll(async () => {
  ;[gateway, upstream] = await Promise.all([startGateway(), recordingServer()])
  tenant = await gateway.tenant(config())
  keys = await ok(tenant.anonymous.get('/.well-known/jwks.json'))
  await ok(tenant.auditor.get('/v1/evidence?to=1'))
  early = await ok(tenant.anonymous.get('/log/checkpoint'))
  answers = await Promise.all(Array.from({ length: 90 }, (_, at) => call(tenant, 'crm.get_note', `s${at % 9}`)))
  const logOf = async () => (await ok(tenant.auditor.get('/v1/status'))).log
  await vi.waitFor(async () => expect(await logOf()).toMatchObject({ size: 286, archived: 256 }), 30_000)
})

afterAll(() => Promise.all([gateway.close(), upstream.close()]))

describe('GET /v1/evidence', () => {
  it('streams a bundle that verifies, with its details, receipts and an earlier checkpoint', async () => {
    const { body, headers } = await tenant.auditor.get('/v1/evidence?details=true')
    const report = await verifyBundle(body, { keys, checkpoint: early, receipts: answers })
    expect(report.faults).toEqual([])
    expect(new Set(Object.values(report.checks))).toEqual(new Set(['passed']))
    expect(report.counts).toMatchObject({
      actions: 90,
      statuses: { executed: 90 },
      details: { checked: 286, erased: 0 },
    })
    expect(headers.get('content-type')).toBe('application/x-ndjson')
  })

  it('exports a range that proves its place, and leaves details out unless asked', async () => {
    const size = parseCheckpoint(early)!.size
    const bundle = await ok(tenant.auditor.get(`/v1/evidence?from=100&to=270&extends=${size}`))
    expect(await verifyBundle(bundle, { keys, checkpoint: early })).toMatchObject({
      faults: [],
      scope: 'range',
      checks: { saved_checkpoint: 'passed' },
      counts: { records: 170 },
    })
    expect(bundle).not.toContain('"salt"')
  })

  it("waits for a session's flush and the queue's batch before it exports the whole log", () => {
    const consumer = readWranglerFile().queues.consumers.find(({ queue }) => queue === 'egret-evidence')!
    expect(SETTLE_MS).toBeGreaterThan(FLUSH_DELAY_MS + consumer.max_batch_timeout * 1000)
  })

  it("holds a session's call as soon as it is answered", async () => {
    const own = await gateway.tenant(config())
    const ownKeys = await ok(own.anonymous.get('/.well-known/jwks.json'))
    const answer = await call(own, 'crm.get_note', 'mine')
    for (const query of ['session=mine', `action=${answer.id}`]) {
      const report = await verifyBundle(await ok(own.auditor.get(`/v1/evidence?${query}`)), {
        keys: ownKeys,
        receipts: [answer],
      })
      expect(report).toMatchObject({
        faults: [],
        scope: 'session',
        checks: { receipts: 'passed' },
        counts: { records: 4 },
      })
    }
    expect((await verifyBundle(await ok(own.auditor.get('/v1/evidence?session=mine')), { keys })).ok).toBe(false)
  })

  it('verifies through approvals, windows, a new policy, a new key and an erasure', async () => {
    const own = await gateway.tenant(config())
    await ok(own.platform.post('/v1/sessions', { id: 's', agent: 'bot', principal: { type: 'human', ref: 'u1' } }))
    const held = await call(own, 'pay.refund', 's', { mode: 'caller' })
    for (const approver of [own.approver, await own.as('approver', 'approver-2')]) {
      await ok(approver.post(`/v1/actions/${held.id}/answer`, { decision: 'approve', shown_text: 'Refund 1' }))
    }
    await ok(own.agent.post(`/v1/actions/${held.id}/claim`, { claim: 'a-claim-of-my-own-0123', args: { id: 1 } }))
    await ok(own.agent.post(`/v1/actions/${held.id}/result`, { outcome: 'EXECUTED' }))
    const denied = await call(own, 'db.drop', 's', { mode: 'caller' })
    await ok(own.agent.post(`/v1/actions/${denied.id}/result`, { outcome: 'EXECUTED' }))
    await ok(own.admin.put('/v1/config', config([{ id: 'no-notes', match: { tool: ['crm.*'] }, verdict: 'deny' }])))
    await ok(own.admin.post('/v1/shadow', { reason: 'Trying no-notes' }))
    await call(own, 'crm.get_note', 's')
    await ok(own.admin.post('/v1/signing-keys'))
    await ok(own.admin.post('/v1/erasures', { session: 's' }))
    await ok(own.auditor.get('/v1/evidence?session=s'))

    const bundle = await ok(own.auditor.get('/v1/evidence?details=1'))
    const report = await verifyBundle(bundle, {
      keys: await ok(own.anonymous.get('/.well-known/jwks.json')),
      receipts: [held],
    })
    expect(report.faults).toEqual([])
    expect(report.counts).toMatchObject({ rehearsals: 1, approvals: { approved: 2, bound_to_text: 2 } })
    expect(report.counts!.details.erased).toBeGreaterThan(10)
    expect(report.findings).toMatchObject([{ code: 'executed_against_verdict', actions: [{ action: denied.id }] }])
    expect(linesOf(bundle).filter(({ type }) => type === 'policy')).toHaveLength(2)
  })

  it.each([
    ['from=x', 400, 'from'],
    ['from=9999', 400, 'from'],
    ['from=5&to=4', 400, 'from'],
    ['extends=9999&to=1', 400, 'extends'],
    ['session=s1&to=4', 400, 'session'],
    ['details=perhaps', 400, 'details'],
    ['session=never-opened', 404, undefined],
    ['action=act_1', 404, 'id'],
  ])('refuses ?%s', async (query, status, param) => {
    const answer = await tenant.auditor.get(`/v1/evidence?${query}`)
    expect([answer.status, answer.body.error.param]).toEqual([status, param])
  })

  it.each(['/v1/evidence', '/v1/evidence/forks', '/log/tile/entries/000', '/v1/actions/act_1/proof'])(
    'keeps %s from agents and the public',
    async (path) => {
      expect((await tenant.agent.get(path)).status).toBe(403)
      expect((await tenant.anonymous.get(path)).status).toBe(401)
    },
  )
})

describe('the C2SP routes', () => {
  it("give a proof file for an action's decision, and for no other record", async () => {
    const file = await ok(tenant.auditor.get(`/v1/actions/${answers[0].id}/proof`))
    expect(await verifyProof(file, { keys })).toMatchObject({
      ok: true,
      record: { action: answers[0].id, type: 'decision' },
    })
    expect((await tenant.auditor.get(`/v1/actions/${answers[0].id.slice(0, -2)}00/proof`)).status).toBe(404)
  })

  it('prove that the log extends an earlier checkpoint', async () => {
    const older = parseCheckpoint(early)!
    const { proof, checkpoint } = await ok(tenant.anonymous.get(`/log/consistency?from=${older.size}`))
    expect(verifyConsistency(older, proof.map(base64.decode), parseCheckpoint(checkpoint)!)).toBe(true)
    expect((await tenant.anonymous.get('/log/consistency?from=9999')).status).toBe(400)
  })

  it.each([
    ['000', 256],
    ['001.p/30', 30],
  ])('serve the hashes of entry bundle %s as its tile', async (index, width) => {
    const entries = unpackEntries(await bytesAt(`/log/tile/entries/${index}`, tenant.auditor.key))
    expect(entries).toHaveLength(width)
    expect(splitHashes(await bytesAt(`/log/tile/0/${index}`))).toEqual(entries.map(leafHash))
  })

  it.each(['0/001', '0/001.p/31', '1/000.p/2', '0/1', '%65ntries/000', '0/..%2Fentries%2F000'])(
    'give the public no tile at %s',
    async (path) => expect([400, 401, 404]).toContain((await tenant.anonymous.get(`/log/tile/${path}`)).status),
  )
})
