import { expect, test } from 'vitest'
import { DOORS } from '../../../src/core/evidence/record.ts'
import { newIsolates } from './isolate.ts'
import { simulateDoors } from './simulate.ts'

test('60 seeds of the whole Worker break no promise, at any door', async () => {
  const isolates = newIsolates()
  const seen = new Set<string>()
  for (let seed = 1; seed <= 60; seed++) {
    const { doors, outcomes, faults } = await simulateDoors(seed, isolates)
    for (const name of [...doors, ...outcomes.map(({ status }) => status), ...faults.keys()]) seen.add(name)
  }
  const expected = [...DOORS, 'executed', 'denied', 'unknown', 'expired', 'Tenant lease lost', 'kv stale', 'restart']
  expect([...seen]).toEqual(expect.arrayContaining(expected))
})

test('a seed replays the same run', async () => {
  const [first, second] = [await simulateDoors(3, newIsolates()), await simulateDoors(3, newIsolates())]
  expect(second).toEqual(first)
})

test.each([
  ['a lease lasts a minute', /under a stop|replaced policy|revoked key/, '&&age<5e3&&', '&&age<6e4&&'],
  ['a door drops the idempotency key', /ran twice|two actions/, '("idempotency-key")', '("other-key")'],
])('it notices when %s', async (_bug, caughtAs, right, wrong) => {
  const isolates = newIsolates((bundle) => {
    expect(bundle.includes(right), `The bundle no longer has ${right}`).toBe(true)
    return bundle.replaceAll(right, wrong)
  })
  for (let seed = 1; seed <= 100; seed++) {
    if (caughtAs.test(await simulateDoors(seed, isolates).then(() => '', String))) return
  }
  expect.unreachable('100 seeds passed with the bug in place')
})
