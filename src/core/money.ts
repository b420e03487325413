// Amounts as people read them: never without a unit.
import type { DecisionInputs } from './policy/inputs.ts'
import { exponentOf } from './reduce/currency.ts'

export type Amount = { minor: number; currency?: string } | 'unreadable'

/** The sum of money that the gateway read in a call's arguments, if it found one. */
export function amountOf(
  inputs: Pick<DecisionInputs, 'signals' | 'currency' | 'amount_unreadable'>,
): Amount | undefined {
  const { signals, currency, amount_unreadable } = inputs
  if (amount_unreadable) return 'unreadable'
  return signals.amount === undefined ? undefined : { minor: signals.amount, currency }
}

/** `XXX` is ISO 4217's code for no currency. */
function isCurrency(code: string | undefined): code is string {
  return code !== undefined && /^(?!XXX)[A-Z]{3}$/i.test(code)
}

/** Without a currency, nothing says where the point goes, so the amount stays in minor units. */
export function majorUnits(minor: number, currency?: string): number {
  return isCurrency(currency) ? minor / 10 ** exponentOf(currency.toUpperCase()) : minor
}

/** 125000 minor units as "1,250.00 EUR". */
export function money(minor: number, currency?: string): string {
  if (!isCurrency(currency)) return `${minor.toLocaleString('en-US')} minor units`
  const code = currency.toUpperCase()
  return `${majorUnits(minor, code).toLocaleString('en-US', { minimumFractionDigits: exponentOf(code) })} ${code}`
}
