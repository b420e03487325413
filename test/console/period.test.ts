import { expect, it } from 'vitest'
import { periodOf } from '../../src/console/activity/period.ts'
import { zoneOf } from '../../src/console/ui/zone.ts'
import { DAY, isoTime } from '../../src/core/duration.ts'

const NOW = Date.parse('2026-11-03T01:10:07.500Z')
const period = (asked: Record<string, string>, zone = 'UTC') => periodOf(asked, zone, NOW, 90 * DAY)

it.each([
  ['Europe/Berlin', '2026-03-29', '2026-03-28T23:00', '2026-03-29T22:00'],
  ['America/New_York', '2026-11-01', '2026-11-01T04:00', '2026-11-02T05:00'],
  ['America/Santiago', '2026-09-06', '2026-09-06T04:00', '2026-09-07T03:00'],
  ['Asia/Kathmandu', '2026-06-01', '2026-05-31T18:15', '2026-06-01T18:15'],
])('takes a whole day in %s, even where the clocks change', (zone, day, start, end) => {
  const { since, until } = period({ from: day, to: day }, zone)
  expect([since, until!].map((at) => isoTime(at).slice(0, 16))).toEqual([start, end])
})

it('reaches back the whole of a named period, in bars that cover it', () => {
  for (const days of [7, 30, 90]) expect(period({ period: `${days}d` }).since).toBe(NOW - days * DAY)
  expect(isoTime(period({ period: 'today' }, 'America/Los_Angeles').since)).toBe('2026-11-02T08:00:00.000Z')
  const named = ['1h', 'today', '24h', '7d', '30d', '90d'].map((name) => ({ period: name }))
  for (const asked of [...named, { from: '2001-01-01' }, { to: '2026-10-01' }, { from: '2027-01-01' }]) {
    const { since, until = NOW + 1, origin, bars, barMs } = period(asked, 'Asia/Kolkata')
    expect([origin <= since, origin + bars * barMs >= until, bars > 0 && bars <= 62]).toEqual([true, true, true])
  }
})

it('names a date that is wrong, and takes an unknown zone for UTC', () => {
  expect(() => period({ from: '2026-02-30' })).toThrow('From must be a date')
  expect(() => period({ from: '2026-03-02', to: '2026-03-01' })).toThrow('To must not be before From')
  const request = new Request('http://gateway.example', { headers: { cookie: 'egret_zone=Nowhere%2FAtAll' } })
  expect(zoneOf({ request })).toBe('UTC')
})
