// The reader's time zone. A script leaves it in a cookie, and without one times are in UTC.
import { type Context, createContext } from 'hono/jsx'
import { parse } from 'hono/utils/cookie'
import { DAY, MINUTE } from '../../core/duration.ts'

const UTC = 'UTC'
const ZONE_COOKIE = 'egret_zone'
export const Zone: Context<string> = createContext(UTC)

/** A format is slow to make, and a page asks for one zone many times. */
let latest: { zone: string; format: Intl.DateTimeFormat } | undefined

function offsetFormat(zone: string): Intl.DateTimeFormat {
  if (latest?.zone !== zone) {
    latest = { zone, format: new Intl.DateTimeFormat('en-US', { timeZone: zone, timeZoneName: 'longOffset' }) }
  }
  return latest.format
}

export function zoneOf({ request }: { request: Request }): string {
  const zone = parse(request.headers.get('cookie') ?? '', ZONE_COOKIE)[ZONE_COOKIE]
  if (!zone) return UTC
  try {
    offsetFormat(zone)
    return zone
  } catch {
    return UTC
  }
}

function offsetAt(at: number, zone: string): number {
  if (zone === UTC) return 0
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(offsetFormat(zone).format(at)) ?? []
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE
}

/** A date whose UTC fields are what the zone's clocks show at that time. */
export function wallClock(at: number, zone: string): Date {
  return new Date(at + offsetAt(at, zone))
}

/** When the day begins that is `daysLater` after a date such as `2026-03-29`. Where clocks change, that may be 01:00. */
export function startOfDay(date: string, zone: string, daysLater = 0): number {
  const midnight = Date.parse(date) + daysLater * DAY
  const candidates = [midnight - DAY, midnight + DAY].map((near) => midnight - offsetAt(near, zone))
  return Math.min(...candidates.filter((at) => wallClock(at, zone).getTime() >= midnight))
}

export function dateOf(at: number, zone: string): string {
  return wallClock(at, zone).toISOString().slice(0, 10)
}
