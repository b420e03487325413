// This file imports the source while the bundle serves the routes, so each has its own cache, as two isolates do.
import { evictDurableObject } from 'cloudflare:test'
import { env as bindings, exports } from 'cloudflare:workers'
import { afterEach, describe, expect, it, vi } from 'vitest'
import { hashText } from '../../src/core/crypto/hash.ts'
import { authenticate } from '../../src/doors/authenticate.ts'
import { SYSTEM } from '../../src/tenancy/caller.ts'
import { tenantObject } from '../../src/tenancy/clients.ts'
import { slugKey, snapshotKey } from '../../src/tenancy/lease.ts'
import { mintSessionToken } from '../../src/tenancy/session-token.ts'
import { tenantById, tenantBySlug } from '../../src/tenancy/tenants.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'

const real = bindings as any

afterEach(() => vi.restoreAllMocks())

async function setUp(config: object = {}) {
  const slug = `t-${crypto.randomUUID()}`
  const api = async (method: string, path: string, body?: object): Promise<any> => {
    const init = { method, headers: { authorization: `Bearer ${OPERATOR_KEY}` }, body: JSON.stringify(body) }
    const response = await (exports as any).default.fetch(`http://egret.test/t/${slug}${path}`, init)
    expect(response.status).toBe(200)
    return response.json()
  }
  const { id } = await api('PUT', '/v1/config', config)
  const object = tenantObject(real, id)
  const mirrored = async () => {
    const keys = Object.values((await object.lease()).documents).map((hash) => snapshotKey(id, hash))
    const stored = () => Promise.all([slugKey(slug), ...keys].map((key) => real.SNAPSHOTS.get(key)))
    await expect.poll(stored, { timeout: 10_000 }).not.toContain(null)
  }
  await mirrored()

  const calls: string[] = []
  const faults: { kv?: () => Promise<string | null>; object?: () => Promise<never> } = {}
  const watched = (namespace: any) => ({
    getByName: (name: string) => {
      const call = (method: string, args: unknown[]) => {
        calls.push(method)
        return faults.object?.() ?? namespace.getByName(name)[method](...args)
      }
      return new Proxy(
        {},
        {
          get:
            (_, method: string) =>
            (...args: unknown[]) =>
              call(method, args),
        },
      )
    },
  })
  const get = (key: string) => {
    calls.push('kv')
    return faults.kv?.() ?? real.SNAPSHOTS.get(key)
  }
  const env = { ...real, TENANT: watched(real.TENANT), DIRECTORY: watched(real.DIRECTORY), SNAPSHOTS: { get } }
  const background: Promise<unknown>[] = []
  const waitUntil = (work: Promise<unknown>) => void background.push(work)
  let now = Date.now()
  vi.spyOn(Date, 'now').mockImplementation(() => now)
  return {
    id,
    api,
    env,
    object,
    faults,
    mirrored,
    waitUntil,
    pass: (ms: number) => (now += ms),
    tenant: () => tenantBySlug(env, slug, waitUntil),
    signIn: async (credential: string) =>
      (await authenticate(env, await tenantBySlug(env, slug, waitUntil), credential, waitUntil)).caller,
    /** The storage calls since it was last asked, background ones included. */
    storageCalls: async () => {
      await Promise.all(background.splice(0))
      return calls.splice(0)
    },
  }
}

describe('the lease', () => {
  it('is loaded once for many requests, and then costs no storage call', async () => {
    const { tenant, storageCalls, pass } = await setUp()
    await Promise.all(Array.from({ length: 20 }, tenant))
    expect((await storageCalls()).filter((call) => call !== 'kv')).toEqual(['lease'])
    pass(2000)
    await tenant()
    expect(await storageCalls()).toEqual([])
  })

  it('is renewed in the background, and brings a stop without reading a document', async () => {
    const { tenant, api, storageCalls, pass } = await setUp()
    const before = await tenant()
    await storageCalls()
    await api('PUT', '/v1/stops/tenant')
    pass(3000)
    expect(await tenant()).toBe(before)
    expect(await storageCalls()).toEqual(['lease'])
    expect((await tenant()).stops).toEqual([{ scope: 'tenant' }])
  })

  it('reloads only the document that changed', async () => {
    const { tenant, api, storageCalls, pass, mirrored } = await setUp()
    const before = await tenant()
    await api('PUT', '/v1/secrets/token', { value: 'sesame' })
    await mirrored()
    await storageCalls()
    pass(5000)
    const after = await tenant()
    expect(await storageCalls()).toEqual(['lease', 'kv'])
    expect([before.secret('token'), after.secret('token'), after.secret('constructor')]).toEqual([
      undefined,
      'sesame',
      undefined,
    ])
    for (const part of ['policy', 'reducer', 'config', 'signer'] as const) expect(after[part]).toBe(before[part])
  })

  it.each([
    ['misses', async () => null],
    ['fails', () => Promise.reject(new Error('down'))],
    ['holds other text', async () => '{}'],
  ])('falls back on the object where KV %s', async (_, kv) => {
    const { id, env, waitUntil, faults } = await setUp({ retention: { details: '7d' } })
    faults.kv = kv
    expect((await tenantById(env, id, { waitUntil })).config.retention.details).toBe('7d')
  })

  it('serves through an outage until it expires, and then refuses', async () => {
    const { tenant, faults, pass, storageCalls } = await setUp()
    const before = await tenant()
    faults.object = () => Promise.reject(new Error('down'))
    pass(4999)
    expect(await tenant()).toBe(before)
    await storageCalls()
    pass(1)
    await expect(tenant()).rejects.toMatchObject({ type: 'unavailable' })
    faults.object = undefined
    expect(await tenant()).toBe(before)
  })

  it('is not held up by a renewal that never ends', async () => {
    const { tenant, faults, pass } = await setUp()
    const before = await tenant()
    faults.object = () => new Promise(() => undefined)
    pass(2500)
    await tenant()
    faults.object = undefined
    pass(3000)
    expect(await tenant()).toBe(before)
  })

  it('is not used where it ran out on its way', async () => {
    const { id, api, tenant, faults, pass } = await setUp()
    await tenant()
    pass(5000)
    faults.object = async () => {
      faults.object = undefined
      const answer = await real.TENANT.getByName(id).lease(id)
      await api('PUT', '/v1/stops/tenant')
      pass(6000)
      return answer as never
    }
    expect((await tenant()).stops).toEqual([{ scope: 'tenant' }])
  })

  it('is renewed at once for a caller who has seen a later version', async () => {
    const { id, env, waitUntil, tenant, object } = await setUp()
    const { version } = await tenant()
    await object.hintBreaker('crm', true)
    expect([...(await tenantById(env, id, { minVersion: version + 1, waitUntil })).openBreakers]).toEqual(['crm'])
  })

  it('is renewed early for a new key, but only so often', async () => {
    const { tenant, api, signIn, storageCalls } = await setUp()
    await tenant()
    const { key } = await api('POST', '/v1/keys', { role: 'agent', name: 'new' })
    expect((await signIn(key)).name).toBe('new')
    await storageCalls()
    const unknown = `${key.slice(0, 13)}${'x'.repeat(28)}`
    for (let n = 0; n < 50; n++) {
      await expect(signIn(unknown + hashText(unknown).slice(-4))).rejects.toMatchObject({ code: 'invalid_key' })
    }
    expect(await storageCalls()).toHaveLength(9)
  })
})

describe('a session token', () => {
  it('is an agent bound to one session, until its issuing key is revoked', async () => {
    const { api, tenant, signIn, pass } = await setUp()
    const { id: keyId } = await api('POST', '/v1/keys', { role: 'platform', name: 'backend' })
    const { token } = mintSessionToken(await tenant(), { sessionId: 'chat/1', agent: 'bot', keyId })
    expect(await signIn(token)).toMatchObject({ role: 'agent', name: 'bot', session: { id: 'chat/1' } })
    await api('DELETE', `/v1/keys/${keyId}`)
    pass(5000)
    await expect(signIn(token)).rejects.toMatchObject({ code: 'key_revoked' })
  })

  it('is refused when changed, at another tenant, or after seven days', async () => {
    const other = await (await setUp()).tenant()
    vi.restoreAllMocks()
    const { tenant, signIn, pass } = await setUp()
    const mint = async (sessionId: string) => mintSessionToken(await tenant(), { sessionId, agent: 'bot' }).token
    const [first, second] = [await mint('a'), await mint('b')]
    const foreign = mintSessionToken(other, { sessionId: 'a', agent: 'bot' }).token
    for (const token of [`${second.split('.')[0]}.${first.split('.')[1]}`, foreign, 'egs_']) {
      await expect(signIn(token)).rejects.toMatchObject({ code: 'invalid_token' })
    }
    pass(7 * 24 * 3600_000)
    await expect(signIn(first)).rejects.toMatchObject({ code: 'token_expired' })
  })
})

describe('the Tenant object', () => {
  it('logs each change with who made it, across an eviction, and keeps names out of the bodies', async () => {
    const { id, api, object } = await setUp()
    const key = await api('POST', '/v1/keys', { role: 'approver', name: 'ann@acme.example' })
    await evictDurableObject(real.TENANT.getByName(id))
    await api('DELETE', `/v1/keys/${key.id}`)
    await api('PUT', '/v1/stops/tools/mail.send', { reason: 'ann asked' })
    await api('DELETE', '/v1/stops/tools/mail.send')
    await api('DELETE', `/v1/shadow/${(await api('POST', '/v1/shadow', { reason: 'ann asked' })).id}`)
    const records = await object.records(0)
    const bodies = records.map(({ body }) => JSON.parse(body))
    expect(bodies.map(({ event }) => event).join(' ')).toBe(
      'tenant.created config.written key.created key.revoked stop.placed stop.lifted window.opened window.ended',
    )
    for (const { actor } of bodies) expect(actor).toEqual({ role: 'operator' })
    expect(JSON.stringify(bodies)).not.toMatch(/ann[@ ]/)
    expect(records[4]!.detail).toMatchObject({ reason: 'ann asked', by: 'operator' })
  })

  it('makes good a write and a delete that KV lost, across an eviction', async () => {
    const { id, object, pass, mirrored } = await setUp()
    const { slug, documents } = await object.lease()
    const stray = snapshotKey(id, hashText('replaced'))
    await real.SNAPSHOTS.put(stray, 'replaced')
    await Promise.all([slugKey(slug), snapshotKey(id, documents.policy!)].map((key) => real.SNAPSHOTS.delete(key)))
    await evictDurableObject(real.TENANT.getByName(id))
    pass(120_000)
    await object.lease()
    await mirrored()
    await expect.poll(() => real.SNAPSHOTS.get(stray)).toBeNull()
  })

  it('keeps every policy by hash, and gives out no other document that way', async () => {
    const { api, object } = await setUp()
    const { policy, credentials } = (await object.lease()).documents
    expect((await api('PUT', '/v1/config', { policy: { extends: 'none' } })).policy).not.toBe(policy)
    expect(hashText((await object.document(policy!))!)).toBe(policy)
    expect(await object.document(credentials!)).toBeNull()
  })

  it('adds other sources’ tools to the catalogue, beneath the file’s own', async () => {
    const { api, object, tenant } = await setUp({ catalogue: { a: { op: 'delete', aliases: ['A'] } } })
    const tools = ['a', 'A', 'b'].map((name) => ({ name, signals: { op: 'read' } }))
    const write = { documents: { 'catalogue/test': { v: 1, tools } }, expect: { 'catalogue/test': null } }
    await object.putDocuments(SYSTEM, write)
    await expect(object.putDocuments(SYSTEM, write)).rejects.toMatchObject({ code: 'document_changed' })
    await api('PUT', '/v1/config', { catalogue: { a: { op: 'write', aliases: ['A'] } } })
    const { catalogue, document } = await tenant()
    expect(tools.map(({ name }) => catalogue.lookup(name)?.signals.op)).toEqual(['write', 'write', 'read'])
    expect(document('catalogue/test')).toEqual({ v: 1, tools })
    expect(JSON.parse((await object.records(0)).at(-1)!.body).data.catalogue).toBe(catalogue.hash)
  })
})
