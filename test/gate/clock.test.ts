import { expect, test } from 'vitest'
import { Alarm } from '../../src/gate/clock.ts'

test.each([
  [999, 1001],
  [1000, 1001],
  [1000.75, 1001],
  [2000.25, 2001],
])('an alarm ringing at 1000 with work due at %d is next set for %d, a whole and later millisecond', (due, next) => {
  const settings: number[] = []
  const clock = { now: () => 1000, after: () => () => {}, setAlarm: (at: number) => settings.push(at) }
  new Alarm(clock, () => due).reset(1000)
  expect(settings).toEqual([next])
})
