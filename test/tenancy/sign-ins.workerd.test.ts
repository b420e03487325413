import { runInDurableObject } from 'cloudflare:test'
import { env as bindings, exports } from 'cloudflare:workers'
import { afterEach, expect, it, vi } from 'vitest'
import { DAY, HOUR } from '../../src/core/duration.ts'
import { tenantObject } from '../../src/tenancy/clients.ts'
import { isEnded, NO_SIGN_OUTS, withEnded } from '../../src/tenancy/sign-outs.ts'
import { OPERATOR_KEY } from '../support/secrets.ts'

const env = bindings as any
afterEach(() => vi.useRealTimers())

async function tenantWith(slug: string) {
  const init = { method: 'PUT', headers: { authorization: `Bearer ${OPERATOR_KEY}` }, body: '{}' }
  const { id } = await (await (exports as any).default.fetch(`http://egret.test/t/${slug}/v1/config`, init)).json()
  const object = tenantObject(env, id)
  const open = (name: string) =>
    object.openSignIn({ id: name, principal: 'ab', agent: 'a', issuedAt: Date.now(), expiresAt: Date.now() + DAY })
  const stored = () =>
    runInDurableObject(env.TENANT.getByName(id), (_: unknown, { storage }: any) => {
      return [...storage.kv.list({ prefix: 'sign-in/' })].length
    })
  return { object, open, stored }
}

it('takes the last refresh token again for 30 s, and ends the sign-in after that', async () => {
  const { object, open } = await tenantWith('repeat')
  const ref = (await open('one'))!
  const refresh = async (generation: number) => (await object.refreshSignIn(ref, generation))?.generation
  expect([await refresh(0), await refresh(0)]).toEqual([1, 1])
  vi.setSystemTime(Date.now() + 31_000)
  expect([await refresh(0), await refresh(1)]).toEqual([undefined, undefined])
})

it("keeps 100 of a person's sign-ins, drops those that lapse, and loses all with the tenant", async () => {
  const { object, open, stored } = await tenantWith('many')
  await open('oldest')
  vi.setSystemTime(Date.now() + 1000)
  for (let count = 0; count < 100; count++) await open(`s${count}`)
  expect((await object.signIns('ab')).map(({ id }) => id)).not.toContain('oldest')
  expect(await stored()).toBe(100)
  vi.setSystemTime(Date.now() + DAY)
  await open('late')
  expect(await stored()).toBe(1)
  await object.delete('many')
  expect(await stored()).toBe(0)
})

it('revives nothing when the list of sign-outs overflows, and forgets what has lapsed anyway', () => {
  const crowd = Array.from({ length: 2000 }, (_, index) => `v${index}`)
  const full = withEnded(withEnded(NO_SIGN_OUTS, ['first'], 100), crowd, 200)
  expect(Object.keys(full.ended)).toEqual(crowd)
  expect([isEnded(full, { id: 'first', issuedAt: 50 }), isEnded(full, { id: 'new', issuedAt: 150 })]).toEqual([
    true,
    false,
  ])
  expect(Object.keys(withEnded(full, ['last'], 2 * HOUR).ended)).toEqual(['last'])
})
