import { evictDurableObject, runDurableObjectAlarm, runInDurableObject } from 'cloudflare:test'
import { env as bindings, exports } from 'cloudflare:workers'
import { expect, it } from 'vitest'
import { DAY, SECOND } from '../../../src/core/duration.ts'
import { deedsOf } from '../../../src/objects/deeds/object.ts'
import { SqlAgent } from '../../../src/platform/sql-agent.ts'
import { OPERATOR_KEY } from '../../support/secrets.ts'

const env = bindings as any

async function api(method: string, path: string, body?: object, key = OPERATOR_KEY): Promise<any> {
  const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json' }
  const init = { method, headers, body: JSON.stringify(body) }
  return (await (exports as any).default.fetch(`http://egret.test${path}`, init)).json()
}

function withAgent(name: string, work: (agent: SqlAgent, clock: { now: number }) => void) {
  const clock = { now: 0 }
  return runInDurableObject(env.AGENT.getByName(name), (_: unknown, { storage }: any) =>
    work(new SqlAgent(storage, () => clock.now), clock),
  )
}

const request = { key: 'k', fingerprint: 'f' }
const intent = { hash: 'sha256:h', nonce: 'n', keepUntil: 1000 }

it('keeps a nonce until its intent is stale and a key for a day, and a replayed nonce claims no key', () =>
  withAgent('expiry', (agent, clock) => {
    expect(agent.claim(request, intent)).toEqual({ isNew: true, intentHash: intent.hash })
    clock.now = 1000
    expect(agent.trim()).toBe(true)
    expect(() => agent.claim({ ...request, key: 'other' }, intent)).toThrow(/has been used/)
    expect(agent.recall({ ...request, key: 'other' })).toBeUndefined()
    clock.now = DAY
    expect(agent.claim(request)).toEqual({ isNew: false, intentHash: intent.hash })
    clock.now = DAY + 1
    expect(agent.trim()).toBe(false)
    expect(agent.claim({ ...request, fingerprint: 'new' }).isNew).toBe(true)
  }))

it('frees a key and a wait that were never given back', () =>
  withAgent('abandoned', (agent, clock) => {
    expect(agent.begin(request)).toBe(false)
    expect(() => agent.begin(request)).toThrow(expect.objectContaining({ code: 'idempotency_key_in_use' }))
    for (let n = 0; n < 20; n++) agent.openWait(`w${n}`)
    expect(() => agent.openWait('more')).toThrow(/20 requests waiting/)
    clock.now = 30 * SECOND
    expect(() => agent.openWait('more')).not.toThrow()
    expect(agent.begin(request)).toBe(false)
    agent.finish(request, true)
    expect(agent.begin(request)).toBe(true)
  }))

it("carries a tenant's chain of deeds over a restart, and wipes it with the tenant", async () => {
  const { id } = await api('PUT', '/t/brief/v1/config', {})
  const { key } = await api('POST', '/t/brief/v1/keys', { role: 'agent', name: 'bot', format: 'deedglass' })
  const refusedDeed = async () => {
    const { error } = await api('POST', '/t/brief/deedglass/v1/actions', { tool: 'no.such' }, key)
    return api('GET', `/t/brief/deedglass/v1/deeds/${error.action.deed}`, undefined, key)
  }
  const listed = async () => (await api('GET', '/t/brief/v1/actions')).data.length
  const first = await refusedDeed()
  await expect.poll(listed, { timeout: 20_000 }).toBe(1)
  await evictDurableObject(env.DEEDS.getByName(id))
  expect((await refusedDeed()).body).toMatchObject({ seq: 2, prev_hash: first.body_hash })
  await expect.poll(listed, { timeout: 20_000 }).toBe(2)

  await api('DELETE', '/v1/tenants/brief')
  await runDurableObjectAlarm(env.TENANT.getByName(id))
  await expect.poll(() => deedsOf(env, { id }).after(0), { timeout: 20_000 }).toEqual([])
})
