import { expect, test } from 'vitest'
import type { Gate } from '../../src/gate/gate.ts'
import { approverKey, principalKey } from '../../src/gate/locator.ts'
import { NO_WAIT } from '../../src/gate/submission.ts'
import { System } from './system.ts'
import { TENANT } from './tenant.ts'
import { Injected, World } from './world.ts'

const CHAIN = 'a'.repeat(24)
const ann = principalKey(TENANT, 'ann')
const submit = (tool: string) => (gate: Gate) =>
  gate.submit({
    ...{ actor: { role: 'agent', name: 'bot' }, session: { id: 's', principal: { type: 'human', ref: 'ann' } } },
    ...{ door: 'api', tenantUrl: '', call: { tool, args: {} }, mode: 'caller', keys: [], waitLimits: NO_WAIT },
  })

test('calls are answered while the index hangs', async () => {
  const world = new World(1)
  const never = () => new Promise<never>(() => undefined)
  const index = {
    linkPrincipal: never,
    unlinkPrincipal: never,
    linkApprover: never,
    unlinkApprover: never,
    note: never,
  }
  const session = new System(world, (ports) => ({ ...ports, index })).session(CHAIN)
  const statuses: string[] = []
  for (const tool of ['app.get', 'app.pay']) {
    session.call('request', submit(tool)).then(({ action }) => statuses.push(action.status))
  }
  await world.runUntil(world.now + 20_000)
  expect(statuses.sort()).toEqual(['authorized', 'pending_approval'])
})

test('a session that could not link before its principal was erased erases itself, after a restart too', async () => {
  const world = new World(1)
  let isDown = true
  const system = new System(world, ({ index, ...ports }) => ({
    ...ports,
    index: {
      ...index,
      linkPrincipal: (...link) => (isDown ? Promise.reject(new Injected()) : index.linkPrincipal(...link)),
    },
  }))
  const session = system.session(CHAIN)
  session.call('request', submit('app.get'))
  await world.runUntil(world.now + 60_000)
  system.index.call('index', (index) => index.beginErasure(ann, world.now, 10))
  await world.runUntil(world.now + 60_000)
  expect(session.disk.get('session').personal.sealedNames).toBeDefined()

  session.restart()
  isDown = false
  await world.runUntil(world.now + 60_000)
  expect(session.disk.get('session').personal).toBeUndefined()
  const found = system.index.call('index', (index) => index.sessionsOf(ann, 10))
  await world.runUntil(world.now + 60_000)
  expect(await found).toEqual([])
})

test('an answer that could not be linked before its approver was erased is erased afterwards', async () => {
  const world = new World(1)
  let isDown = true
  const system = new System(world, ({ index, ...ports }) => ({
    ...ports,
    index: {
      ...index,
      linkApprover: (...link) => (isDown ? Promise.reject(new Injected()) : index.linkApprover(...link)),
    },
  }))
  const session = system.session(CHAIN)
  const settled = <T>(call: Promise<T>) => world.runUntil(world.now + 1000).then(() => call)
  const actor = { role: 'admin', name: 'root' } as const
  const votes = async () =>
    (await settled(session.call('request', (gate) => gate.get(actor, 1, NO_WAIT)))).action.approval?.votes
  await settled(session.call('request', submit('app.pay')))
  const answer = { decision: 'decline', approver: 'kim', via: 'relay' } as const
  await settled(session.call('request', (gate) => gate.answer(actor, 1, answer, 0)))
  const kim = approverKey(TENANT, 'kim')
  expect(await settled(system.index.call('index', (index) => index.beginApproverErasure(kim, world.now, 9)))).toEqual(
    [],
  )
  expect(await votes()).toMatchObject([{ approver: 'kim' }])

  session.restart()
  isDown = false
  await world.runUntil(world.now + 20_000)
  expect(await votes()).toMatchObject([{ approver: undefined, erased: true }])
  expect(await settled(system.index.call('index', (index) => index.sessionsAnsweredBy(kim, 9)))).toEqual([])
})
