import { expect, it } from 'vitest'
import { Breaker, type BreakerState } from '../../src/outbound/breaker.ts'

function setUp() {
  const world = { now: 0, hinted: false, state: undefined as BreakerState | undefined }
  const breaker = new Breaker({
    load: () => world.state,
    save: (state) => Object.assign(world, { state }),
    now: () => world.now,
    hint: async (hinted) => void Object.assign(world, { hinted }),
  })
  const fail = async (times: number) => {
    for (let n = 0; n < times; n++) await breaker.unanswered()
  }
  const admittedAt = (now: number) => {
    world.now = now
    return Array.from({ length: 10 }, () => breaker.allow(5000)).filter(Boolean).length
  }
  return { world, breaker, fail, admittedAt }
}

it('cools for 30 s, lets one probe through, and closes on its answer', async () => {
  const { world, breaker, fail, admittedAt } = setUp()
  await fail(5)
  expect(world.hinted).toBe(true)
  world.now = 20_000
  await fail(1)
  expect([admittedAt(29_999), admittedAt(30_000)]).toEqual([0, 1])
  expect(breaker.status().state).toBe('half_open')
  await breaker.answered(false)
  expect(world).toMatchObject({ hinted: false, state: undefined })
  expect(admittedAt(30_001)).toBe(10)
})

it('cools again after a failed probe, and replaces one that never reports', async () => {
  const { fail, admittedAt } = setUp()
  await fail(5)
  admittedAt(30_000)
  await fail(1)
  expect([59_999, 60_000, 64_999, 65_000].map(admittedAt)).toEqual([0, 1, 0, 1])
})

it('does not add up failures that are far apart', async () => {
  const { world, breaker, fail } = setUp()
  await fail(4)
  world.now = 300_000
  await fail(1)
  expect(breaker.status()).toEqual({ state: 'closed', failures: 1 })
})
