import { afterAll, beforeAll, expect, it } from 'vitest'
import { type Gateway, ok, startGateway } from '../../support/gateway.ts'

let gateway: Gateway
beforeAll(async () => {
  gateway = await startGateway()
})
afterAll(() => gateway.close())

const inMinutes = (minutes: number) => new Date(Date.now() + minutes * 60_000).toISOString()

it('places, lists and lifts stops, and repeating either changes nothing', async () => {
  const { admin } = await gateway.tenant()
  const placed = await ok(admin.put('/v1/stops/agents/bot', { reason: 'looping' }))
  expect(await ok(admin.put('/v1/stops/agents/bot'))).toEqual(placed)
  await ok(admin.put('/v1/stops/tools/git/push.force'))
  await ok(admin.put('/v1/stops/tenant'))
  expect(await ok(admin.delete('/v1/stops/tools/bot'))).toEqual({ lifted: false })
  expect(await ok(admin.delete('/v1/stops/tenant'))).toEqual({ lifted: true })
  expect((await ok(admin.get('/v1/stops'))).data).toMatchObject([
    { scope: 'agent', name: 'bot', reason: 'looping', by: 'admin' },
    { scope: 'tool', name: 'git/push.force' },
  ])
  expect((await admin.put('/v1/stops/tools/mail.*')).body.error.param).toBe('name')
})

it('opens a window, lists it under its own kind, and ends it early', async () => {
  const { admin } = await gateway.tenant()
  const opened = await ok(admin.post('/v1/shadow', { reason: 'trial', duration: '2h', agent: 'bot' }))
  expect(Date.parse(opened.ends_at) - Date.parse(opened.starts_at)).toBe(2 * 3600_000)
  expect((await ok(admin.get('/v1/break-glass'))).data).toEqual([])
  expect((await admin.delete(`/v1/break-glass/${opened.id}`)).status).toBe(404)
  const ended = await ok(admin.delete(`/v1/shadow/${opened.id}`))
  expect(ended).toEqual({ ...opened, ended_at: expect.any(String) })
  expect((await ok(admin.get('/v1/shadow'))).data).toEqual([ended])
})

it('refuses a window that has no reason, is backdated, is over or lasts too long', async () => {
  const { admin } = await gateway.tenant()
  for (const [fields, param] of [
    [{ reason: ' ' }, 'reason'],
    [{ starts_at: inMinutes(-10) }, 'starts_at'],
    [{ ends_at: inMinutes(-1) }, 'ends_at'],
    [{ duration: '25h' }, 'duration'],
    [{ duration: '1h', ends_at: inMinutes(5) }, 'duration'],
  ] as const) {
    expect((await admin.post('/v1/break-glass', { reason: 'outage', ...fields })).body.error.param).toBe(param)
  }
  expect((await ok(admin.get('/v1/break-glass'))).data).toEqual([])
})
