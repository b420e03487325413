import { expect, test } from 'vitest'
import { principalKey } from '../../src/gate/locator.ts'
import { System } from './system.ts'
import { TENANT } from './tenant.ts'
import { World } from './world.ts'

const CHAIN = 'a'.repeat(24)

test('a session that opens while its principal is being erased is found by the next erasure', async () => {
  const world = new World(1)
  const ann = principalKey(TENANT, 'ann')
  let erasure: Promise<boolean> | undefined
  // The erasure finds the link, and reaches the session before anything is stored there.
  const system: System = new System(world, (ports) => ({
    ...ports,
    index: {
      ...ports.index,
      async linkPrincipal(...link) {
        await ports.index.linkPrincipal(...link)
        erasure ??= system.session(CHAIN).call('erase', (gate) => gate.erase(ann))
        await erasure
      },
    },
  }))
  const opening = { id: 's', principal: { type: 'human', ref: 'ann' } } as const
  const found = system
    .session(CHAIN)
    .call('open', (gate) => gate.open({ role: 'agent', name: 'bot' }, opening))
    .then(() => system.index.call('find', (index) => index.sessionsOf(ann, 10)))
  await world.runUntil(world.now + 120_000)
  expect([await erasure, await found]).toEqual([false, [CHAIN]])
})
