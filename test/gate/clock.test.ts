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

test('an alarm that its own work has already set rightly is not written again, and one set too early is', () => {
  const settings: number[] = []
  const clock = { now: () => 1000, after: () => () => {}, setAlarm: (at: number) => settings.push(at) }
  let due = 5000
  const alarm = new Alarm(clock, () => due)
  alarm.ringBy(5000)
  alarm.reset(1000)
  expect(settings).toEqual([5000])
  due = 9000
  alarm.reset(1000)
  expect(settings).toEqual([5000, 9000])
})
