import { runDurableObjectAlarm, runInDurableObject } from 'cloudflare:test'
import { env as bindings, exports } from 'cloudflare:workers'
import { expect, it } from 'vitest'
import { parseActionId } from '../../src/core/ids.ts'
import { ledgerOf } from '../../src/objects/ledger.ts'
import { snapshotPrefix } from '../../src/tenancy/lease.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'

const env = bindings as any

async function api(method: string, path: string, body?: object, key = OPERATOR_KEY): Promise<any> {
  const init = { method, headers: { authorization: `Bearer ${key}` }, body: JSON.stringify(body) }
  return (await (exports as any).default.fetch(`http://egret.test${path}`, init)).json()
}

/** The rows in all of an object's own tables. */
function rowsIn(namespace: any, name: string): Promise<number> {
  return runInDurableObject(namespace.getByName(name), (_: unknown, { storage: { sql } }: any) =>
    sql
      .exec("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_*' AND name NOT GLOB 'sqlite*'")
      .toArray()
      .reduce((sum: number, table: any) => sum + sql.exec(`SELECT count(*) AS n FROM ${table.name}`).one().n, 0),
  )
}

async function busyTenant(slug: string) {
  const { id } = await api('PUT', `/t/${slug}/v1/config`, {
    budgets: [{ id: 'all', per: 'tenant', calls: 9, window: 'day' }],
  })
  const { key } = await api('POST', `/t/${slug}/v1/keys`, { role: 'agent', name: 'bot' })
  const action = await api('POST', `/t/${slug}/v1/actions`, { tool: 'crm.get_customer', args: {}, mode: 'caller' }, key)
  const { locator } = parseActionId(action.id)!
  const listed = async () => (await api('GET', `/t/${slug}/v1/actions`)).data.length
  await expect.poll(listed, { timeout: 20_000 }).toBe(1)
  expect((await ledgerOf(env, id).chains()).locators).toEqual([locator])
  const holdings = async () => [
    (await env.SNAPSHOTS.list({ prefix: snapshotPrefix(id) })).keys.length,
    await rowsIn(env.SESSION, `${id}/${locator}`),
    ...(await Promise.all([env.TENANT, env.LEDGER, env.ACTIVITY, env.METER].map((namespace) => rowsIn(namespace, id)))),
  ]
  return { id, key, holdings }
}

it('wipes a deleted tenant from every store, frees its slug, and leaves its neighbour alone', async () => {
  const [gone, kept] = await Promise.all([busyTenant('gone'), busyTenant('kept')])
  expect(await gone.holdings()).not.toContain(0)
  // Its record is still waiting to be sent when the tenant goes.
  await api('PUT', '/t/gone/v1/stops/tenant')
  expect(await api('DELETE', '/v1/tenants/gone')).toEqual({ id: gone.id, slug: 'gone', deleted: true })
  expect((await api('GET', '/t/gone/v1/whoami', undefined, gone.key)).error.code).toBe('tenant_not_found')

  const successor = await api('PUT', '/t/gone/v1/config', {})
  expect(successor.id).not.toBe(gone.id)
  expect((await api('GET', '/t/gone/v1/whoami', undefined, gone.key)).error.code).toBe('wrong_tenant')

  await expect.poll(async () => (await ledgerOf(env, successor.id).summary()).size, { timeout: 20_000 }).toBe(2)
  await runDurableObjectAlarm(env.TENANT.getByName(gone.id))
  await expect.poll(gone.holdings, { timeout: 20_000 }).toEqual([0, 0, 0, 0, 0, 0])
  expect(await kept.holdings()).not.toContain(0)
  expect((await api('GET', '/v1/tenants/gone')).id).toBe(successor.id)
})
