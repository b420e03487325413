import { DAY, HOUR, MINUTE, SECOND } from '../../core/duration.ts'
import { wallClock } from './zone.ts'

export { money } from '../../core/money.ts'

export function number(value: number): string {
  return value.toLocaleString('en-US')
}

export function several(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`
}

/** `third_party` as "Third party". */
export function label(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replaceAll('_', ' ')
}

/** "25 Dec", with its year unless that is this one. */
export function day(at: number, zone: string): string {
  const local = wallClock(at, zone)
  const isThisYear = local.getUTCFullYear() === new Date(Date.now()).getUTCFullYear()
  return local
    .toUTCString()
    .slice(5, isThisYear ? 11 : 16)
    .replace(/^0/, '')
}

/** "19:04:05". */
export function clock(at: number, zone: string): string {
  return wallClock(at, zone).toISOString().slice(11, 19)
}

/** A length of time, in the one unit that suits it. */
export function span(ms: number): string {
  if (ms >= 2 * DAY) return `${Math.round(ms / DAY)} days`
  if (ms >= 2 * HOUR) return `${Math.round(ms / HOUR)} h`
  return ms >= MINUTE ? `${Math.round(ms / MINUTE)} min` : `${Math.max(0, Math.round(ms / SECOND))} s`
}
