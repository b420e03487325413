// Reads amounts of money into minor units.
import { isJsonObject } from '../json/value.ts'

export type AmountUnit = 'minor' | 'major'

/** ISO 4217: the currencies whose minor unit is not a hundredth. */
const EXPONENTS = new Map(
  Object.entries({
    0: 'BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF',
    3: 'BHD IQD JOD KWD LYD OMR TND',
    4: 'CLF UYW',
  }).flatMap(([exponent, codes]) => codes.split(' ').map((code) => [code, Number(exponent)] as const)),
)

const MAX_AMOUNT_LENGTH = 48
const WRITTEN = /^[-(]?\s*(?:([A-Za-z]{3})|\p{Sc})?\s*-?(\d[\d.,' \u00a0\u202f]*?|\.\d+)\s*(?:([A-Z]{3})|\p{Sc})?\)?$/u

export interface Money {
  /** In the unit that it was written in. NaN where it cannot be read. */
  size: number
  currency?: string | undefined
}

export function currencyCode(value: unknown): string | undefined {
  return typeof value === 'string' && /^[A-Za-z]{3}$/.test(value.trim()) ? value.trim().toUpperCase() : undefined
}

/** Of two readings, as of `1,250`, the larger is taken, since an amount is compared with limits. */
function sizeOf(digits: string): number {
  const text = digits.replace(/[' \u00a0\u202f]/g, '')
  if (/^\d*\.?\d+$/.test(text)) return Number(text)
  if (/^\d{1,3}(,\d{2,3})*,\d{3}(\.\d+)?$/.test(text)) return Number(text.replaceAll(',', ''))
  if (/^(\d{1,3}(\.\d{3})+(,\d+)?|\d+,\d{1,2})$/.test(text)) return Number(text.replaceAll('.', '').replace(',', '.'))
  return Number.NaN
}

/** A number, a written amount, or `{value, currency}`. Its sign is dropped: size is what a limit compares. */
export function readMoney(value: unknown): Money {
  if (typeof value === 'number') return { size: Math.abs(value) }
  if (isJsonObject(value)) {
    const inner = value.value ?? value.amount ?? value.total
    const money = readMoney(isJsonObject(inner) ? undefined : inner)
    return {
      ...money,
      currency: currencyCode(value.currency ?? value.currency_code ?? value.currencyCode) ?? money.currency,
    }
  }
  const isShortText = typeof value === 'string' && value.length <= MAX_AMOUNT_LENGTH
  const [, before, digits = '', after] = (isShortText && WRITTEN.exec(value.trim())) || []
  return { size: sizeOf(digits), currency: currencyCode(before ?? after) }
}

/** A part of a minor unit counts as a whole one. */
export function minorUnits({ size, currency = '' }: Money, unit: AmountUnit): number {
  if (unit === 'minor') return Math.ceil(size)
  // Fifteen digits undo the error in a product such as 19.99 * 100.
  return Math.ceil(Number((size * 10 ** (EXPONENTS.get(currency) ?? 2)).toPrecision(15)))
}
