import { expect, test } from 'vitest'
import { verifiedLog } from '../support/evidence.ts'
import { client, ok } from '../support/gateway.ts'
import { act, errorOf, useShops } from '../support/shop.ts'

const openShop = useShops()
const contracts = { 'shop.*': { keep: ['note'] } }
const personal = { args: { note: 'private-note' } }

test('after an erasure nothing of the principal can be read through any route, and the bundle verifies', async () => {
  const finish = Promise.withResolvers<object>()
  const shop = await openShop({ contracts }, ({ path, body }) =>
    path === '/list_orders' ? finish.promise : JSON.parse(body),
  )
  const principal = { ref: 'private-person', labels: { team: 'private-team' } }
  await ok(
    shop.platform.post('/v1/sessions', {
      id: 'private-session',
      agent: 'bot',
      principal,
      task: { ref: 'private-task' },
    }),
  )
  const named = { ...personal, session: 'private-session' }
  const declined = await act(shop.agent, 'refund', named)
  await ok(shop.approver.post(`/v1/actions/${declined.id}/answer`, { decision: 'decline', reason: 'private-reason' }))
  const actions = [
    declined,
    await act(shop.agent, 'get_order', named),
    await act(shop.agent, 'refund', named),
    await act(shop.agent, 'list_orders', { ...named, wait: 0 }),
    await act(shop.agent, 'get_order', { ...personal, principal: 'Private-Person' }, 'k'),
  ]
  const bystander = await act(shop.agent, 'get_order', { principal: 'someone-else', args: { note: 'kept-note' } })
  await verifiedLog(shop, [...actions, bystander])
  const everything = async () => {
    const paths = [
      '/v1/approvals',
      '/v1/actions',
      '/v1/evidence?details=true',
      ...actions.map(({ id }) => `/v1/actions/${id}`),
    ]
    const answers = await Promise.all([shop.platform, shop.admin].flatMap((by) => paths.map((path) => by.get(path))))
    return JSON.stringify(answers.map(({ body }) => body))
  }
  for (const part of ['person', 'team', 'session', 'task', 'note', 'reason'])
    expect(await everything()).toContain(`private-${part}`)

  expect(await ok(shop.admin.post('/v1/erasures', { principal: 'private-person' }))).toEqual({
    sessions: 2,
    complete: true,
  })
  finish.resolve({ note: 'private-late-result' })
  const late = await ok(shop.agent.get(`/v1/actions/${actions[3].id}?wait=20`))
  expect(late.status).toBe('executed')
  const { records } = await verifiedLog(shop, [...actions, late])
  expect(await everything()).not.toMatch(/private-/i)
  expect(await everything()).toContain('kept-note')
  expect((await ok(shop.admin.get('/v1/actions?principal=private-person'))).data).toEqual([])
  expect((await ok(shop.agent.get(`/v1/actions/${actions[2].id}`))).status).toBe('cancelled')
  expect(records.find(({ event }) => event === 'erasure.requested')).toMatchObject({ actor: { role: 'admin' } })

  // The key still keeps a retry from running, and a new call starts to be kept, and erasable, again.
  const sent = shop.upstream.received.length
  expect(await act(shop.agent, 'get_order', { ...personal, principal: 'Private-Person' }, 'k')).not.toHaveProperty(
    'result',
  )
  expect(shop.upstream.received).toHaveLength(sent)
  expect((await act(shop.agent, 'get_order', { ...personal, principal: 'Private-Person' })).result).toEqual(
    personal.args,
  )
  expect((await ok(shop.admin.post('/v1/erasures', { principal: 'private-person' }))).sessions).toBe(1)
})

test('an erased session cannot be opened again', async () => {
  const shop = await openShop()
  await act(shop.agent, 'get_order', { session: 's' })
  expect((await ok(shop.admin.post('/v1/erasures', { session: 's' }))).sessions).toBe(1)
  expect((await ok(shop.admin.post('/v1/erasures', { session: 'never-opened' }))).sessions).toBe(0)
  expect(await errorOf(shop.agent.post('/v1/sessions', { id: 's' }))).toBe('409 session_closed session')
})

test('retention removes details and results by itself, and the bundle verifies', async () => {
  const shop = await openShop({ contracts, retention: { details: '1s' } })
  const action = await act(shop.agent, 'get_order', { ...personal, session: 's' })
  expect(action.result).toEqual(personal.args)
  const result = async () => (await ok(shop.agent.get(`/v1/actions/${action.id}`))).result
  await expect.poll(result, { timeout: 20_000 }).toBeUndefined()
  await verifiedLog(shop, [action])
  expect(await ok(shop.auditor.get('/v1/evidence?details=true'))).not.toContain('private-note')
})

test('a principal who comes back is not joined to the actions that were erased', async () => {
  const { agent, admin } = await openShop()
  await act(agent, 'get_order', { principal: 'ann' })
  await ok(admin.post('/v1/erasures', { principal: 'ann' }))
  const { id } = await act(agent, 'get_order', { principal: 'ann' })
  await expect.poll(async () => (await ok(admin.get('/v1/actions'))).data, { timeout: 10_000 }).toHaveLength(2)
  expect((await ok(admin.get('/v1/actions?principal=ann'))).data).toMatchObject([{ id }])
})

test('a platform key that is named for a person keeps that name out of the log', async () => {
  const shop = await openShop()
  const { key } = await ok(shop.admin.post('/v1/keys', { role: 'platform', name: 'Private Person' }))
  const platform = client(shop.url, key)
  const actions = [await act(platform, 'get_order'), await act(platform, 'get_order', { session: 's' })]
  expect(actions.map(({ agent }) => agent)).toEqual(['platform', 'platform'])
  expect(JSON.stringify((await verifiedLog(shop, actions)).records)).not.toContain('Private')
})

test('a session’s secrets are bounded over all of its openings', async () => {
  const { platform } = await openShop()
  const open = (prefix: string) => {
    const secrets = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [prefix + index, 'x'.repeat(16_000)]))
    return errorOf(platform.post('/v1/sessions', { id: 's', secrets }))
  }
  expect([await open('a'), await open('b'), await open('a')]).toEqual(['200', '413 secrets_too_large secrets', '200'])
})
