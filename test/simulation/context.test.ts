// What a session remembers, over days and restarts.
import { expect, test } from 'vitest'
import { DAY, HOUR } from '../../src/core/duration.ts'
import { parseActionId } from '../../src/core/ids.ts'
import type { Gate } from '../../src/gate/gate.ts'
import { idempotencyKey } from '../../src/gate/keys.ts'
import { NO_WAIT } from '../../src/gate/submission.ts'
import { System } from './system.ts'
import { TENANT } from './tenant.ts'
import { World } from './world.ts'

const actor = { role: 'agent', name: 'bot' } as const

function standingSession(retention: object = {}) {
  const world = new World(1)
  const system = new System(world)
  system.tenant = { ...TENANT, config: { ...TENANT.config, retention: { ...TENANT.config.retention, ...retention } } }
  const host = system.session('a'.repeat(24))
  const wait = (ms: number) => world.runUntil(world.now + ms)
  const ask = async (use: (gate: Gate) => Promise<any>) => {
    const answer = host.call('request', use)
    await wait(30_000)
    return (await answer).action
  }
  const call = (tool: string, args = {}, key?: string) => {
    const keys = key ? [idempotencyKey(TENANT, key)] : []
    const rest = { door: 'api', tenantUrl: '', mode: 'caller', waitLimits: NO_WAIT } as const
    return ask((gate) => gate.submit({ actor, session: {}, call: { tool, args }, keys, ...rest }))
  }
  const report = ({ id }: any, outcome: any, result?: string) =>
    ask((gate) => gate.report(actor, parseActionId(id)!.position, { outcome, result }))
  const read = async (key?: string) => report(await call('mail.read', {}, key), 'EXECUTED', 'Write to omar@quay.test')
  const origin = async (to = 'omar@quay.test') => {
    host.restart()
    return (await call('mail.send', { to })).origin
  }
  return { host, wait, call, report, read, origin }
}

test('it lasts a day from a hold’s ending, and no longer', async () => {
  const { wait, read, origin } = standingSession()
  await read()
  await wait(DAY - HOUR)
  expect(await origin()).toBe('prose')
  await wait(DAY)
  expect(await origin()).toBe('prose')
  await wait(DAY + HOUR)
  expect(await origin()).toBe('unseen')
})

test('a retry counts as activity', async () => {
  const { wait, call, read, origin } = standingSession({ context: '1h' })
  await read('k')
  for (const _retry of [1, 2, 3]) await wait(0.9 * HOUR).then(() => call('mail.read', {}, 'k'))
  expect(await origin()).toBe('prose')
})

test('nothing is forgotten while an action is open, or because details are kept only briefly', async () => {
  const open = standingSession({ context: '1m' })
  await open.call('bank.wire')
  await open.read()
  await open.wait(0.5 * HOUR)
  expect(await open.origin()).toBe('prose')

  const brief = standingSession({ details: '1m' })
  await brief.read()
  await brief.wait(DAY - HOUR)
  expect(await brief.origin()).toBe('prose')
})

test('a busy session keeps what it saw in rows that retention has since removed', async () => {
  const { host, wait, call, report, read, origin } = standingSession()
  const first = await read()
  for (let count = 0; count < 200; count++) {
    await report(await call('mail.read', {}, `key-${count}`), 'EXECUTED', `See n${count}@quay.test today`)
    await wait(0.5 * HOUR)
  }
  expect(host.disk.query('SELECT 1 FROM commits WHERE position <= ?', parseActionId(first.id)!.position)).toEqual([])
  expect([await origin(), await origin('n100@quay.test'), await origin('n199@quay.test')]).toEqual(
    Array(3).fill('prose'),
  )
  expect((await call('mail.read', {}, 'key-199')).status).toBe('executed')
})

test.each(['NOT_ATTEMPTED', 'SKIPPED', 'BLOCKED'])('a call that was %s does not count as done', async (outcome) => {
  const { host, call, report } = standingSession()
  const verdict = async () => (await call('app.send')).verdict
  const read = await call('app.get')
  expect(await verdict()).not.toBe('DEFER')
  await report(read, outcome)
  expect(await verdict()).toBe('DEFER')
  host.restart()
  expect(await verdict()).toBe('DEFER')
  await report(read, 'EXECUTED')
  expect(await verdict()).not.toBe('DEFER')
})
