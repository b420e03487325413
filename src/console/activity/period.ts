// The stretch of time that the activity page covers, and the bars that its chart divides it into.
import * as z from 'zod'
import { DAY, HOUR, MINUTE } from '../../core/duration.ts'
import { validate } from '../../core/validate.ts'
import type { Fields } from '../page.ts'
import { dateOf, startOfDay } from '../ui/zone.ts'

/** Each reaches back `ms` from now. Today begins at the reader's midnight. */
export const PERIODS: Record<string, { name: string; ms?: number }> = {
  '1h': { name: '1 hour', ms: HOUR },
  today: { name: 'Today' },
  '24h': { name: '24 hours', ms: DAY },
  '7d': { name: '7 days', ms: 7 * DAY },
  '30d': { name: '30 days', ms: 30 * DAY },
  '90d': { name: '90 days', ms: 90 * DAY },
}
export const DEFAULT_PERIOD = '24h'

export interface Period {
  since: number
  /** Absent where it runs to now. */
  until?: number
  /** When the first bar begins. It may cover only the end of its time. */
  origin: number
  barMs: number
  bars: number
  /** The start of the first day. Times that are a multiple of `tickMs` after it are written under the chart. */
  midnight: number
  tickMs: number
}

const MAX_BARS = 60
const MAX_TICKS = 5
const SHORT_BARS = [MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 12 * HOUR]
const SHORT_TICKS = [15 * MINUTE, 6 * HOUR, 12 * HOUR]

const date = z.iso
  .date('must be a date, such as 2026-03-31')
  .refine((text) => text >= '2000' && text < '3000', 'must have a year such as 2026')
  .optional()

const periodQuery = z
  .object({ period: z.enum(Object.keys(PERIODS)).default(DEFAULT_PERIOD), From: date, To: date })
  .refine(({ From = '', To = '~' }) => From <= To, { path: ['To'], error: 'must not be before From' })

/** Dates stand in for the named period, and both days count whole. With `to` alone it begins `keptMs` earlier. */
export function periodOf({ period: name, from, to }: Fields, zone: string, now: number, keptMs: number): Period {
  const { period } = validate(periodQuery, { period: name, From: from, To: to })
  const until = to === undefined ? undefined : startOfDay(to, zone, 1)
  const { ms } = PERIODS[period] ?? {}
  const dayOf = (at: number): number => startOfDay(dateOf(at, zone), zone)
  let since = ms === undefined ? dayOf(now) : now - ms
  if (from !== undefined) since = startOfDay(from, zone)
  else if (until !== undefined) since = dayOf(Math.max(0, Math.min(until, now) - keptMs))

  const end = until ?? Math.max(now, since) + 1
  const length = Math.max(end - since - 1, HOUR)
  const barMs = roundUp(length / MAX_BARS, SHORT_BARS)
  const midnight = dayOf(since)
  const origin = midnight + Math.floor((since - midnight) / barMs) * barMs
  const tickMs = Math.ceil(roundUp(length / MAX_TICKS, SHORT_TICKS) / barMs) * barMs
  return { since, until, origin, barMs, bars: Math.ceil(Math.max(end - origin, HOUR) / barMs), midnight, tickMs }
}

/** The least of `steps` that reaches `ms`, or else whole days. */
function roundUp(ms: number, steps: number[]): number {
  return steps.find((step) => step >= ms) ?? Math.ceil(ms / DAY) * DAY
}
