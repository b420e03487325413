import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { type Client, client, ok, startGateway } from '../support/gateway.ts'
import { OPERATOR_KEY, TEST_SECRETS } from '../support/secrets.ts'

const OLD = TEST_SECRETS.EGRET_KEYRING
const NEW = `next:${Buffer.alloc(32, 7).toString('base64url')}`

it('rotates the keyring across restarts, keeping the tenant’s signing key and secrets', async () => {
  const stateDir = mkdtempSync(join(tmpdir(), 'egret-'))
  onTestFinished(() => rmSync(stateDir, { recursive: true }))
  const under = async (EGRET_KEYRING: string, work: (operator: Client) => Promise<any>) => {
    const gateway = await startGateway({ stateDir, vars: { ...TEST_SECRETS, EGRET_KEYRING } })
    return work(client(gateway.url, OPERATOR_KEY)).finally(gateway.close)
  }
  const file = { webhooks: [{ url: 'http://127.0.0.1/hooks', events: ['breaker.opened'], secret: 'hook' }] }

  const signed = await under(OLD, async (operator) => {
    await ok(operator.put('/t/acme/v1/config', {}))
    await ok(operator.put('/t/acme/v1/secrets/hook', { value: 'whsec_c2VjcmV0' }))
    return ok(operator.get('/t/acme/v1/catalogue'))
  })
  await under(NEW, async (operator) => {
    const { status, body } = await operator.get('/t/acme/v1/catalogue')
    expect([status, body.error.code]).toEqual([503, 'keyring_mismatch'])
    expect((await ok(operator.post('/v1/keyring/rewrap'))).failed).toMatchObject([{ slug: 'acme' }])
  })
  await under(`${NEW},${OLD}`, async (operator) => {
    expect(await ok(operator.post('/v1/keyring/rewrap'))).toMatchObject({ key: 'next', rewrapped: 1, failed: [] })
    expect((await ok(operator.post('/v1/keyring/rewrap'))).rewrapped).toBe(0)
  })
  await under(NEW, async (operator) => {
    expect(await ok(operator.get('/t/acme/v1/catalogue'))).toEqual(signed)
    expect((await ok(operator.put('/t/acme/v1/config', file))).warnings).toEqual([])
  })
})
