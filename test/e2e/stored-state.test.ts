// Each format's stored objects, KV and R2, as `test/fixtures/make-state.ts` left them, under today's Worker.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { verifyBundle } from '../../src/core/verify/index.ts'
import { verifiedLog } from '../support/evidence.ts'
import { type Client, client, type Gateway, ok, startGateway } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'

const FIXTURES = join(import.meta.dirname, '../fixtures')
const formats = readdirSync(FIXTURES).filter((name) => /^v\d+$/.test(name))

async function startOn(folder: string) {
  const stateDir = mkdtempSync(join(tmpdir(), 'egret-'))
  execFileSync('tar', ['-xzf', join(FIXTURES, folder, 'state.tar.gz'), '-C', stateDir])
  const gateway = await startGateway({ stateDir })
  const close = () => gateway.close().then(() => rmSync(stateDir, { recursive: true }))
  return { ...gateway, close }
}

it('carries on with what release 1 left under way', async () => {
  const { keys, read, held, unreported } = JSON.parse(readFileSync(join(FIXTURES, 'v1-in-flight/state.json'), 'utf8'))
  const gateway = await startOn('v1-in-flight')
  onTestFinished(gateway.close)
  const as = (role: string) => client(`${gateway.url}/t/kept`, keys[role])
  const call = (tool: string, args = {}) =>
    ok(as('agent').post('/v1/actions', { tool, args, session: 'run', mode: 'caller' }))
  const approve = (role: string) => as(role).post(`/v1/actions/${held.id}/answer`, { decision: 'approve' })

  // Nothing has asked for the session yet, so its own alarm delivers these.
  await verifiedLog({ auditor: as('auditor') }, [read, held])
  expect((await ok(as('second').get('/v1/approvals'))).data).toMatchObject([{ id: held.id, args: { order: 7 } }])
  expect((await approve('approver')).body.error.code).toBe('already_answered')
  expect((await approve('second')).body.status).toBe('approved')
  const claimed = await ok(as('agent').post(`/v1/actions/${held.id}/claim`, { claim: 'mine', args: { order: 7 } }))
  const late = await ok(as('agent').post(`/v1/actions/${unreported.id}/result`, { outcome: 'SKIPPED' }))
  const later = [await call('db.count'), await call('db.edit'), await call('mail.send', { to: 'eve@far.example' })]
  expect([claimed, ...later].map(({ status, rule }) => `${status} ${rule}`)).toEqual([
    'authorized pair',
    'denied twice',
    expect.not.stringContaining('deferred'),
    'pending_approval default.prose-target',
  ])
  const numbered = { session_external_id: 'numbered', seq: 5, tool: { name: 'other' }, args_redacted: {} }
  const again = { ...numbered, args_hash: read.result_hash, requested_at: read.created_at }
  expect((await as('platform').post('/heron/v1/actions', again)).body.error.code).toBe('seq_used')
  await verifiedLog({ auditor: as('auditor') }, [claimed, late, ...later])
})

it('erases an approver from the answers that release 1 stored', async () => {
  const { keys, read, held } = JSON.parse(readFileSync(join(FIXTURES, 'v1-in-flight/state.json'), 'utf8'))
  const gateway = await startOn('v1-in-flight')
  onTestFinished(gateway.close)
  const [admin, auditor] = [keys.admin, keys.auditor].map((key) => client(`${gateway.url}/t/kept`, key)) as [
    Client,
    Client,
  ]
  const erase = (approver: string) => ok(admin.post('/v1/erasures', { approver }))
  const shown = async () => JSON.stringify(await ok(admin.get(`/v1/actions/${held.id}`)))
  expect(await shown()).toContain('approver-1')

  // The first erasure finds everyone's answers, for those that follow.
  expect(await erase('someone-else')).toMatchObject({ sessions: 0, complete: true })
  expect(await erase('Approver-1')).toMatchObject({ sessions: 1, keys: 1, complete: true })
  expect(await shown()).not.toContain('approver-1')
  expect((await verifiedLog({ auditor }, [read, held])).bundle).not.toContain('approver-1')
})

describe.each(formats)('state stored in format %s', (format) => {
  const saved = JSON.parse(readFileSync(join(FIXTURES, format, 'state.json'), 'utf8'))
  let gateway: Gateway
  let agent: Client
  let admin: Client
  let auditor: Client
  const call = (tool: string, args = {}) =>
    ok(agent.post('/v1/actions', { tool, args, session: 'run', mode: 'caller' }))

  beforeAll(async () => {
    gateway = await startOn(format)
    const as = (role: string) => client(`${gateway.url}/t/kept`, saved.keys[role])
    agent = as('agent')
    admin = as('admin')
    auditor = as('auditor')
  })

  afterAll(() => gateway.close())

  it('has its tenant file, its actions and their index', async () => {
    expect(await ok(admin.get('/v1/config'))).toEqual(saved.config)
    const read = await ok(agent.get(`/v1/actions/${saved.read.id}`))
    expect(read).toMatchObject({ status: 'executed', result_hash: expect.stringMatching(/^sha256:/) })
    expect(read.result_hash).toBe(saved.read.result_hash)
    const held = await ok(agent.get(`/v1/actions/${saved.held.id}`))
    const isOver = Date.parse(saved.held.approval.expires_at) <= Date.now()
    expect(held.status).toBe(isOver ? 'expired' : 'pending_approval')
    expect((await ok(auditor.get('/v1/actions?principal=usr_1'))).data).toHaveLength(3)
  })

  it('exports by date what is in its tiles', async () => {
    const { created_at } = saved.held
    const exported = (query: string): Promise<string> => ok(auditor.get(`/v1/evidence?${query}`))
    const keys = await ok(auditor.get('/.well-known/jwks.json'))
    const [before, after] = [await exported(`until=${created_at}`), await exported(`since=${created_at}`)]
    for (const bundle of [before, after]) expect(await verifyBundle(bundle, { keys })).toMatchObject({ ok: true })
    expect([before.includes(saved.read.id), after.includes(saved.held.id)]).toEqual([true, true])
    // A range also holds what the log took in between, so only its ends are certain.
    expect([before.includes(saved.held.id), after.includes('tenant.created')]).toEqual([false, false])
  })

  it("remembers a session's origins, a spent budget, a stop and a template", async () => {
    expect(await call('mail.send', { to: 'eve@far.example' })).toMatchObject({ rule: 'default.prose-target' })
    expect((await call('pay.refund')).refusal).toMatchObject({ by: 'budget', rule: 'once' })
    expect((await call('db.vacuum')).refusal).toMatchObject({ by: 'stop', code: 'tool_stopped' })
    expect(await call('db.drop')).toMatchObject({ status: 'denied', rule: 'no-drop' })
  })

  it('moves to a template that extends its own, and back', async () => {
    const operator = client(gateway.url, OPERATOR_KEY)
    const budgets = [{ id: 'none', match: { tool: 'db.count' }, calls: 0 }]
    await ok(operator.post('/v1/templates', { name: 'next', policy: { extends: 'base@1' }, budgets }))
    await ok(operator.post('/v1/tenants/kept/move', { from: 'base@1', to: 'next@1' }))
    expect([(await call('db.drop')).rule, (await call('db.count')).refusal.rule]).toEqual(['no-drop', 'none'])
    await ok(operator.post('/v1/tenants/kept/move', { from: 'next@1', to: 'base@1', back: true }))
    expect(await ok(admin.get('/v1/config'))).toEqual(saved.config)
  })

  if (format === 'v1')
    it('keeps version 1 of its preset until its file names another, and is told of the newer one', async () => {
      const wipe = { tool: 'shell.run', args: { command: 'git reset --hard' }, mode: 'caller' }
      const apply = async (policy: object) => {
        const { warnings } = await ok(admin.put('/v1/config', { ...saved.config, policy }))
        const { verdict } = await ok(agent.post('/v1/actions', wipe))
        return [verdict, warnings.some(({ message }: any) => message.includes('write extends: default@2'))]
      }
      const operator = client(`${gateway.url}/t/kept`, OPERATOR_KEY)
      await ok(operator.put('/v1/config', { ...saved.config, policy: {} }))
      expect(await apply({ extends: 'default' })).toEqual(['ALLOW', true])
      expect(await apply({ extends: 'default@2' })).toEqual(['STEP_UP', false])
      expect(await apply({})).toEqual(['STEP_UP', false])
      expect(await apply({ extends: 'default@1' })).toEqual(['ALLOW', true])
      await ok(operator.put('/v1/config', saved.config))
      expect(await ok(admin.get('/v1/config/history/1'))).toMatchObject({ by: null, engine: 1, file: saved.config })
    })

  it('unwraps its secrets', async () => {
    const upstream = await recordingServer()
    onTestFinished(upstream.close)
    const crm = { http: upstream.url, headers: { 'x-token': { secret: 'token' } }, tools: { get_note: { path: '/' } } }
    await ok(admin.put('/v1/config', { ...saved.config, upstreams: { crm } }))
    await ok(agent.post('/v1/actions', { tool: 'crm.get_note', args: {}, session: 'new' }))
    expect(upstream.received.map(({ headers }) => headers['x-token'])).toEqual(['a-kept-secret'])
  })

  it('goes on with the same log and the same chain, details included', async () => {
    const { bundle } = await verifiedLog({ auditor }, [saved.read, await call('db.drop')])
    expect(bundle).toContain('"folder":"inbox"')
    const keys = await ok(auditor.get('/.well-known/jwks.json'))
    expect(await verifyBundle(bundle, { keys, checkpoint: saved.checkpoint })).toMatchObject({
      ok: true,
      undecided: [],
    })
  })
})
