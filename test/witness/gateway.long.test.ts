// Witnesses and the monitor against the real gateway, with its alarms.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { verifyProof } from '../../src/core/verify/index.ts'
import { chromiumPath, expectAccessible, useConsole } from '../console/browser.ts'
import { egret, egretAs, scratch } from '../support/cli.ts'
import { verifiedLog } from '../support/evidence.ts'
import { ok } from '../support/gateway.ts'
import { recordingServer } from '../support/http-server.ts'
import { TestWitness } from '../support/witness.ts'

const patiently = { timeout: 30_000, interval: 200 }

describe.skipIf(!chromiumPath)('a witnessed tenant', () => {
  const site = useConsole()

  it('is not held up by a witness that hangs, and has everything cosigned afterwards', async () => {
    const witness = new TestWitness('witness.example/w1')
    const outage = Promise.withResolvers<void>()
    const server = await recordingServer(async ({ body: request }) => {
      await outage.promise
      const { status, body } = witness.answer(request)
      return new Response(body, { status })
    })
    onTestFinished(server.close)
    const tenant = await site.gateway.tenant({
      policy: { extends: 'none' },
      witnesses: [{ url: server.url, key: witness.key }],
    })
    const auditor = egretAs(tenant.url, tenant.auditor.key)
    witness.logKey = /Log key +(\S+)/.exec((await auditor('witnesses')).out)![1]
    await vi.waitFor(() => expect(server.received).toHaveLength(1), patiently)

    const body = { tool: 'crm.get_note', args: {}, mode: 'caller', session: 'one' }
    const actions = await Promise.all([1, 2, 3].map(() => ok(tenant.agent.post('/v1/actions', body))))
    await ok(tenant.admin.post('/v1/signing-keys'))
    await verifiedLog(tenant, actions)
    expect((await tenant.anonymous.get('/log/checkpoint?quorum=1')).body.error.code).toBe('not_cosigned')
    expect(server.received.map(({ path }) => path)).toEqual(['/add-checkpoint'])

    outage.resolve()
    await vi.waitFor(
      async () => expect(await ok(tenant.anonymous.get('/log/checkpoint'))).toContain('— witness.example/w1 '),
      patiently,
    )
    const file = scratch()
    await auditor('export', file('bundle'), '--keys', file('keys'), '--quorum', '1')
    const verified = await egret(['verify', file('bundle'), '--keys', file('keys'), '--witness', witness.key])
    expect(verified).toMatchObject({ code: 0, out: expect.stringContaining('3 calls') })
    await ok(tenant.agent.post('/v1/actions', body))
    const options = { keys: await ok(tenant.anonymous.get('/.well-known/jwks.json')), witnesses: [witness.key] }
    const proof = await ok(tenant.auditor.get(`/v1/actions/${actions[0].id}/proof`))
    expect((await verifyProof(proof, options)).checks).toMatchObject({ tree: 'passed', witnesses: 'passed' })

    const page = await site.open(`${tenant.url}/console/evidence`, tenant.auditor.key)
    await page.getByText('witness.example/w1').waitFor()
    await expectAccessible(page, 'evidence-witnesses')
    await page.goto(`${tenant.url}/console/verify`)
    await page.setInputFiles('#keys', file('keys'))
    await page.setInputFiles('#bundle', file('bundle'))
    await page.setInputFiles('#witnesses', file('witnesses', `${witness.key}\n${new TestWitness('other').key}`))
    await page.getByText('quorum_not_met').waitFor()
    await page.getByLabel('Witnesses needed').fill('1')
    await page.keyboard.press('Enter')
    await page.getByRole('cell', { name: 'witness.example/w1' }).waitFor()
    await expectAccessible(page, 'verify-witnesses')
  })

  it("keeps the monitor's archive through a kill -9", async () => {
    const tenant = await site.gateway.tenant()
    const call = () =>
      ok(tenant.agent.post('/v1/actions', { tool: 'crm.get_note', args: {}, mode: 'caller', session: 'one' }))
    const folder = scratch()()
    const env = { ...process.env, EGRET_URL: tenant.url, EGRET_API_KEY: tenant.auditor.key }
    const script = join(import.meta.dirname, '../../scripts/egret.ts')
    const monitor = spawn(process.execPath, [script, 'monitor', folder, '--interval', '1s'], { env, stdio: 'ignore' })
    onTestFinished(() => void monitor.kill('SIGKILL'))
    const holds = (pattern: RegExp) =>
      vi.waitFor(() => expect(readdirSync(folder).join()).toMatch(pattern), { ...patiently, interval: 10 })
    await holds(/0\.jsonl/)
    const action = await call()
    await holds(/partial/)
    monitor.kill('SIGKILL')
    await once(monitor, 'exit')
    const { records } = await verifiedLog(tenant, [action])
    const { code, out } = await egretAs(tenant.url, tenant.auditor.key)('monitor', folder, '--once', '--json')
    expect([code, JSON.parse(out).size]).toEqual([0, records.length])
  })
})
