import { DAY, HOUR, MINUTE, SECOND } from '../../core/duration.ts'
import { minorUnits } from '../../core/reduce/amount.ts'

export function number(value: number): string {
  return value.toLocaleString('en-US')
}

export function several(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`
}

/** 125000 minor units as "1,250.00 EUR". Without a currency, nothing says where the point goes. */
export function money(minor: number, currency?: string): string {
  if (!currency || !/^[A-Za-z]{3}$/.test(currency)) return `${number(minor)} minor units`
  const code = currency.toUpperCase()
  const scale = minorUnits({ size: 1, currency: code }, 'major')
  return `${(minor / scale).toLocaleString('en-US', { minimumFractionDigits: Math.log10(scale) })} ${code}`
}

/** `third_party` as "Third party". */
export function label(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replaceAll('_', ' ')
}

/** "25 Dec", in UTC. */
export function day(at: number): string {
  return new Date(at).toUTCString().slice(5, 11).replace(/^0/, '')
}

/** "19:04:05", in UTC. */
export function clock(at: number): string {
  return new Date(at).toISOString().slice(11, 19)
}

/** A length of time, in the one unit that suits it. */
export function span(ms: number): string {
  if (ms >= 2 * DAY) return `${Math.round(ms / DAY)} days`
  if (ms >= 2 * HOUR) return `${Math.round(ms / HOUR)} h`
  return ms >= MINUTE ? `${Math.round(ms / MINUTE)} min` : `${Math.max(0, Math.round(ms / SECOND))} s`
}
