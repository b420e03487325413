import { expect, it, onTestFinished, vi } from 'vitest'
import { startServer } from '../crash/server.ts'
import { scratch } from '../support/cli.ts'
import { createTenant, ok } from '../support/gateway.ts'
import { freePort } from '../support/http-server.ts'
import { startCode } from './support.ts'
import { call } from './user.ts'

it('a kill -9 during refreshes loses only the connection that its provider had given up', async () => {
  const stateDir = scratch()()
  let server = await startServer(stateDir, String(await freePort()))
  const code = await startCode()
  onTestFinished(async () => void (await Promise.all([server.kill(), code.close()])))
  const tenant = await code.tenant({ tenant: (config) => createTenant(server.url, config) as any })
  const people = ['stored', 'unheard', 'lenient', 'strict']
  for (const principal of people) await code.handOver(tenant, principal, 0)

  // One refresh is answered. The others hang: before the provider acts, and after it has rotated the token.
  expect((await call(tenant, 'stored')).status).toBe('executed')
  const hang = () => new Promise<any>(() => undefined)
  code.onToken = hang
  for (const [at, principal] of people.slice(1).entries()) {
    Object.assign(code, { outage: principal === 'unheard' ? hang : undefined, keepsLast: principal === 'lenient' })
    call(tenant, principal).catch(() => undefined)
    await vi.waitFor(() => expect(code.sent('/token')).toHaveLength(at + 2), 5000)
  }
  await server.kill()

  Object.assign(code, { onToken: (answer: object) => answer, keepsLast: false })
  code.access.clear()
  server = await startServer(stateDir, new URL(server.url).port)
  // No call is made: the refreshes are finished unasked, while a lenient provider still honours the old token.
  const standing = async () => {
    const { data } = await ok(tenant.admin.get('/v1/connections'))
    return Object.fromEntries(data.map((one: any) => [one.principal, one.refreshed_at ? 'refreshed' : one.status]))
  }
  const expected = { stored: 'refreshed', unheard: 'refreshed', lenient: 'refreshed', strict: 'expired' }
  await vi.waitFor(async () => expect(await standing()).toEqual(expected), { timeout: 20_000, interval: 200 })
  expect(code.sent('/token')).toHaveLength(7)

  const endings = await Promise.all(people.map((principal) => call(tenant, principal)))
  expect(endings.map(({ result, refusal }) => result?.account ?? refusal.code)).toEqual([
    'stored',
    'unheard',
    'lenient',
    'not_connected',
  ])
})
