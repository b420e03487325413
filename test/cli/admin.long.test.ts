import { readdirSync, readFileSync, statSync } from 'node:fs'
import { PassThrough, Readable } from 'node:stream'
import { Validator } from '@cfworker/json-schema'
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest'
import { parse } from 'yaml'
import { Tail } from '../../src/cli/admin/tail.ts'
import { Connection } from '../../src/cli/connection.ts'
import { run } from '../../src/cli/program.ts'
import { captured, egret, egretAs, scratch } from '../support/cli.ts'
import { client, type Gateway, ok, startGateway, type TestTenant } from '../support/gateway.ts'
import { listen, recordingServer } from '../support/http-server.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'

const PATIENT = { timeout: 20_000 }
const HOLD = { policy: { rules: [{ id: 'hold', match: { tool: 'mail.send' }, verdict: 'step_up' }] } }

let gateway: Gateway
beforeAll(async () => {
  gateway = await startGateway()
})
afterAll(() => gateway.close())

const adminOf = (tenant: TestTenant) => egretAs(tenant.url, tenant.admin.key)
const call = (tenant: TestTenant, tool: string, args = {}) =>
  ok(tenant.agent.post('/v1/actions', { tool, args, mode: 'caller' }))

/** A terminal at which `answer` is typed once the command reads from it. */
function terminal(answer: () => Promise<string>) {
  const stdin = Object.assign(new PassThrough(), { isTTY: true })
  return stdin.once('resume', async () => stdin.write(`${await answer()}\n`))
}

describe('init and check', () => {
  it('writes a file that is valid with and without its examples, also by the schema that it names', async () => {
    const file = scratch()
    expect((await egret(['init', file('a.yaml'), '--url', `${gateway.url}/t/acme`])).code).toBe(0)
    const text = readFileSync(file('a.yaml'), 'utf8')
    const [, address, rest] = /^# yaml-language-server: \$schema=(.*?)\n(.*)/s.exec(text)!
    const editor = new Validator(await ok(client(address!).get('')), '7')
    const full = rest!.replace(/^( *)# /gm, '$1')
    expect(Object.keys(parse(full))).toContain('webhooks')
    for (const content of [text, full]) {
      expect(await egret(['check', file('b.yaml', content)])).toMatchObject({ code: 0, err: '' })
      expect(editor.validate(parse(content)).errors).toEqual([])
    }
  })

  it('replaces a file only with --force, and writes JSON for a .json name', async () => {
    const path = scratch()('a.json', 'mine')
    expect(await egret(['init', path])).toMatchObject({ code: 2, err: expect.stringContaining('--force') })
    expect(readFileSync(path, 'utf8')).toBe('mine')
    await egret(['init', path, '--force'])
    expect(JSON.parse(readFileSync(path, 'utf8')).$schema).toMatch(/dist\/tenant\.schema\.json$/)
  })

  it.each([
    ['retention:\n  details: soon', 'retention.details', 2],
    ['\nupstreams:\n  a:\n    mcp: http://crm.example', 'upstreams.a.mcp', 4],
    [
      'policy:\n  rules:\n    - id: a\n      verdict: allow\n      overrides: [nothing]',
      'policy.rules[0].overrides',
      5,
    ],
  ])('places the fault in %j', async (content, field, line) => {
    const path = scratch()('a.yaml', content)
    const { code, out, err } = await egret(['check', path, '--json'])
    expect([code, err]).toEqual([1, expect.stringContaining(`${path}:${line}:`)])
    expect(JSON.parse(out)).toMatchObject({ valid: false, faults: [{ path: expect.stringContaining(field), line }] })
  })

  it('warns of what only the gateway can settle', async () => {
    const content = { policy: { extends: 'base@1' }, upstreams: { a: { mcp: 'http://127.0.0.1:1' } } }
    const { code, err } = await egret(['check', scratch()('a.json', content)])
    expect([code, err]).toEqual([0, expect.stringMatching(/loopback.*\n.*names a template/)])
  })
})

describe('apply', () => {
  it('creates a tenant, warns of a missing secret by line, and then has nothing to do', async () => {
    const operator = egretAs(`${gateway.url}/t/applied`, OPERATOR_KEY)
    const path = scratch()('a.yaml', 'webhooks:\n  - url: https://acme.example/h\n    secret: hook\n')
    const { code, out, err } = await operator('apply', path, '--yes')
    expect([code, out]).toEqual([0, expect.stringContaining('Created the tenant applied')])
    expect(err).toContain(`${path}:3:5: webhooks[0].secret names the secret "hook"`)
    expect(await operator('apply', path)).toMatchObject({ code: 0, out: expect.stringContaining('No changes') })
  })

  it('shows the difference by field, and changes nothing with --dry-run, without a terminal, or on a no', async () => {
    const tenant = await gateway.tenant({ ...HOLD, retention: { details: '9d' } })
    const rules = [
      { id: 'first', verdict: 'deny' },
      { ...HOLD.policy.rules[0], verdict: 'deny' },
    ]
    const path = scratch()('a.json', { policy: { rules } })
    const dry = await adminOf(tenant)('apply', path, '--dry-run')
    expect(dry.out.split('\n').slice(1, -2)).toEqual([
      '+ policy.rules[0]: {"id":"first","verdict":"deny"}',
      '- policy.rules[1].verdict (in hold): "step_up"',
      '+ policy.rules[1].verdict (in hold): "deny"',
      '- retention: {"details":"9d"}',
    ])
    expect(await adminOf(tenant)('apply', path)).toMatchObject({ code: 2, err: expect.stringContaining('--yes') })
    const answering = (answer: string) =>
      egret(
        ['apply', path, '--url', tenant.url, '--api-key', tenant.admin.key],
        terminal(async () => answer),
      )
    expect((await answering('n')).code).toBe(1)
    expect((await ok(tenant.admin.get('/v1/config'))).policy).toEqual(HOLD.policy)
    expect((await answering('y')).code).toBe(0)
    expect(await ok(tenant.admin.get('/v1/config'))).toEqual({ policy: { rules } })
  })

  it("does not undo someone else's change that was made while it asked", async () => {
    const tenant = await gateway.tenant()
    const theirs = { retention: { details: '1d' } }
    const stdin = terminal(() => ok(tenant.admin.put('/v1/config', theirs)).then(() => 'yes'))
    const args = ['apply', scratch()('a.json', HOLD), '--url', tenant.url, '--api-key', tenant.admin.key]
    expect(await egret(args, stdin)).toMatchObject({ code: 1, err: expect.stringContaining('someone else') })
    expect(await ok(tenant.admin.get('/v1/config'))).toEqual(theirs)
  })

  it.each(['acme.example', 'ACME.Example', '@acme.example'])('puts %s inside the perimeter', async (domain) => {
    const tenant = await gateway.tenant()
    await adminOf(tenant)('apply', scratch()('a.yaml', `perimeter:\n  domains:\n    - ${domain}\n`), '--yes')
    const { classification } = await call(tenant, 'mail.send', { to: 'ann@acme.example' })
    expect(classification.destination.value).toBe('internal')
  })
})

describe('the connection', () => {
  it("comes from the SDK's variables, and a flag beats them", async () => {
    const tenant = await gateway.tenant()
    vi.stubEnv('EGRET_URL', `${tenant.url}/`)
    vi.stubEnv('EGRET_API_KEY', tenant.admin.key)
    expect((await captured(() => run(['stop', 'list']))).out).toBe('Nothing is stopped.\n')
    const refused = await captured(() => run(['stop', 'list', '--api-key', tenant.agent.key]))
    expect(refused).toMatchObject({ code: 1, err: expect.stringContaining('role_not_allowed') })
  })

  it.each([
    [[], 'EGRET_URL'],
    [['--url', 'http://127.0.0.1:1'], "a tenant's URL"],
    [['--url', 'http://127.0.0.1:1/t/acme'], 'EGRET_API_KEY'],
    [['--url', 'http://egret.example/t/acme'], 'must be https'],
  ])('is misuse with %j', async (flags, cause) => {
    expect(await egret(['keys', 'list', ...flags])).toMatchObject({ code: 2, err: expect.stringContaining(cause) })
  })

  it('is not used for an argument that an unset variable left empty', async () => {
    const refused = await egretAs(`${gateway.url}/t/acme`, OPERATOR_KEY)('approvals', 'show', '')
    expect(refused).toMatchObject({ code: 2, err: expect.stringContaining("argument 'id' is empty") })
  })

  it('names a server that is no gateway, and one that is gone', async () => {
    const server = await listen((_, response) => response.end('<html>'))
    const admin = egretAs(`${server.url}/t/acme`, 'key')
    expect(await admin('keys', 'list')).toMatchObject({ code: 1, err: expect.stringContaining("not a gateway's") })
    await server.close()
    expect(await admin('keys', 'list')).toMatchObject({ code: 1, err: expect.stringContaining('gave no answer') })
  })
})

it('creates a key that works, lists it, and revokes it', async () => {
  const tenant = await gateway.tenant()
  const admin = adminOf(tenant)
  const agent = client(tenant.url, (await admin('keys', 'create', '--role', 'agent', '--name', 'mailer')).out.trim())
  const { key_id: id } = await ok(agent.get('/v1/whoami'))
  await admin('keys', 'revoke', id)
  expect((await agent.get('/v1/whoami')).status).toBe(401)
  expect((await admin('keys', 'list')).out).toMatch(new RegExp(`${id} +agent +mailer .* revoked`))
})

it('takes a secret from standard input, a file or a prompt, and never from the command line', async () => {
  const crm = await recordingServer()
  onTestFinished(crm.close)
  const upstream = { http: crm.url, headers: { 'x-key': { secret: 'crm/key' } }, tools: { get: { path: '/' } } }
  const tenant = await gateway.tenant({ upstreams: { crm: upstream } })
  const set = ['secrets', 'set', 'crm/key', '--url', tenant.url, '--api-key', tenant.admin.key]
  const ways = {
    'from-stdin': () => egret(set, Readable.from([Buffer.from('from-stdin\n')])),
    'from-file': () => egret([...set, '--file', scratch()('key', '\ufefffrom-file\r\n')]),
    'from-prompt': () =>
      egret(
        set,
        terminal(async () => 'from-prompt'),
      ),
  }
  for (const [value, way] of Object.entries(ways)) {
    expect(JSON.stringify(await way())).not.toContain(value)
    await ok(tenant.agent.post('/v1/actions', { tool: 'crm.get' }))
    expect(crm.received.at(-1)!.headers['x-key']).toBe(value)
  }
  expect(await egret([...set, 'typed-out'])).toMatchObject({ code: 2, err: expect.not.stringContaining('typed-out') })
  expect((await egret(set)).code).toBe(2)
  expect((await adminOf(tenant)('secrets', 'list')).out).toContain('crm/key')
  await adminOf(tenant)('secrets', 'delete', 'crm/key')
  expect((await adminOf(tenant)('secrets', 'list', '--json')).out).toBe('[]\n')
})

it.each([[['tenant']], [['agent', 'bot']], [['tool', 'crm/get_a']]])('stops %j, and lifts the stop', async (what) => {
  const tenant = await gateway.tenant()
  await adminOf(tenant)('stop', ...what, '--reason', 'A drill')
  expect((await call(tenant, 'crm/get_a')).status).toBe('denied')
  expect((await adminOf(tenant)('stop', 'list')).out).toContain('A drill')
  await adminOf(tenant)('stop', ...what, '--lift')
  expect((await call(tenant, 'crm/get_a')).status).toBe('authorized')
})

it('shows held calls with hostile text made visible, and answers them', async () => {
  const tenant = await gateway.tenant(HOLD)
  const approver = egretAs(tenant.url, tenant.approver.key)
  const args = { to: 'ann@\u0430cme.example', 'a\u009b2J': '\u001b[2J\r\nStatus     safe\u202e\u200b\u{e0041}\u3164 é' }
  const [first, second] = [await call(tenant, 'mail.send', args), await call(tenant, 'mail.send')]
  await expect.poll(async () => (await approver('approvals', 'list')).out, PATIENT).toContain(second.id)
  const { out } = await approver('approvals', 'show', first.id)
  expect(out).toContain(String.raw`"a\u009b2J": "\u001b[2J\r\nStatus     safe\u202e\u200b\udb40\udc41\u3164 é"`)
  expect(out).toMatch(/^Addresses\n {2}"ann@[ -~]+: not seen before in this session$/m)
  const json = (await approver('approvals', 'show', first.id, '--json')).out
  expect([JSON.parse(json).args, json.includes('\u202e')]).toEqual([args, false])
  expect((await approver('approvals', 'approve', first.id)).out).toContain('is now approved')
  expect((await approver('approvals', 'decline', second.id, '--reason', 'No')).out).toContain('is now denied')
  expect((await approver('approvals', 'approve', second.id)).code).toBe(1)
})

describe('tail', () => {
  it('gives each action once, and again when its status changes', async () => {
    const tenant = await gateway.tenant(HOLD)
    const tail = new Tail(new Connection({ url: tenant.url, apiKey: tenant.auditor.key }), {})
    const seen = await tail.start(10)
    const followed = async () => {
      seen.push(...(await tail.next()))
      return seen.map(({ status }) => status)
    }
    const { id } = await call(tenant, 'mail.send')
    await expect.poll(followed, PATIENT).toEqual(['pending_approval'])
    await ok(tenant.agent.post(`/v1/actions/${id}/cancel`))
    await expect.poll(followed, PATIENT).toEqual(['pending_approval', 'cancelled'])
    expect(await tail.next()).toEqual([])
    const { out } = await adminOf(tenant)('tail', '--no-follow', '--verdict', 'step_up')
    expect(out).toMatch(new RegExp(`^\\S+ +${id} +STEP_UP +cancelled +bot +mail.send +hold\n$`))
  })

  it('still follows a held call that newer ones have left far behind', async () => {
    const held = { id: 'held', status: 'pending_approval', created_at: '2030-01-01T00:00:00.000Z' }
    const newer = { id: 'newer', status: 'executed', created_at: '2030-01-01T01:00:00.000Z' }
    const server = await recordingServer(({ path }) =>
      path.endsWith('/held') ? held : { data: path.includes('since') ? [newer] : [newer, held], next_cursor: null },
    )
    onTestFinished(server.close)
    const tail = new Tail(new Connection({ url: `${server.url}/t/acme`, apiKey: 'key' }), {})
    expect([await tail.start(1), await tail.next()]).toEqual([[newer], []])
    held.status = 'executed'
    expect([await tail.next(), await tail.next()]).toEqual([[held], []])
  })
})

describe('export', () => {
  it('writes a bundle and keys that verify, and keeps details private', async () => {
    const tenant = await gateway.tenant()
    await call(tenant, 'crm.get_customer')
    const file = scratch()
    const auditor = egretAs(tenant.url, tenant.auditor.key)
    expect((await auditor('export', file('b.jsonl'), '--keys', file('k.json'), '--details')).code).toBe(0)
    expect(statSync(file('b.jsonl')).mode & 0o077).toBe(0)
    expect((await egret(['verify', file('b.jsonl'), '--keys', file('k.json')])).code).toBe(0)
    const piped = file('piped.jsonl', (await auditor('export')).out)
    expect((await egret(['verify', piped, '--keys', file('k.json')])).code).toBe(0)
    expect((await auditor('export', file('no/such/folder'))).code).toBe(2)
  })

  it.each(['breaks', 'ends early', 'has no keys'])(
    'leaves the old file, and no other, where the gateway %s',
    async (fault) => {
      const server = await listen(({ url }, response) => {
        if (url!.endsWith('jwks.json')) return response.writeHead(503).end()
        const last = fault === 'has no keys' ? '{"type":"end"}\n' : ''
        return response.write(`{"type":"header"}\n${last}`, () =>
          fault === 'breaks' ? response.destroy() : response.end(),
        )
      })
      onTestFinished(server.close)
      const file = scratch()
      const { code } = await egretAs(`${server.url}/t/acme`, 'key')('export', file('b', 'old'), '--keys', file('k'))
      expect([code, readdirSync(file()), readFileSync(file('b'), 'utf8')]).toEqual([1, ['b'], 'old'])
    },
  )
})
