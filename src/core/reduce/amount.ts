// Reads amounts of money into minor units. What could mean two sizes is unreadable, or else taken at the larger.
import { scalarText } from '../json/exact.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { currenciesOf, exponentOf } from './currency.ts'

export type AmountUnit = 'minor' | 'major'

const MAX_AMOUNT_LENGTH = 48
const MARK = String.raw`([A-Za-z]{3}|[A-Z]{0,2}\p{Sc})?`
const WRITTEN = new RegExp(String.raw`^[-+−(]? ?${MARK} ?[-−]?([\d.][\d.,'’ ]*?) ?${MARK}\)?$`, 'u')
/** Whole digits, in threes or as India groups them, and then decimals after another separator. */
const GROUPED = /^([1-9]\d{0,2}([.,'’ ])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?$/
const SCALES = ['scale', 'exponent', 'precision', 'decimals', 'unit', 'multiplier']

export interface Money {
  /** In the unit that it was written in. NaN where it cannot be read. */
  size: number
  currency?: string | undefined
  /** Decimals, or a currency beside the digits, show major units. Separators alone only suggest them. */
  form?: 'major' | 'grouped' | undefined
}

const UNREADABLE: Money = { size: Number.NaN }

/** No currency has more than four decimals. One digit stands for any others, which a double might lose. */
function shortened(decimals: string): string {
  return decimals.slice(0, 4) + (/[1-9]/.test(decimals.slice(4)) ? '1' : '')
}

function readDigits(text: string, exponent: number): Money {
  const [, separator] = /^[1-9]\d{0,2}([.,])\d{3}$/.exec(text) ?? []
  if (separator) {
    // `1.250` and `1,250` are each a thousand times more in one country than in another.
    if (exponent === 0 || (separator === ',' && exponent === 2)) {
      return { size: Number(text.replace(separator, '')), form: 'grouped' }
    }
    return separator === '.' && exponent === 3 ? { size: Number(text), form: 'major' } : UNREADABLE
  }
  const [, plain, plainDecimals] = /^(\d*)(?:[.,](\d+))?$/.exec(text) ?? []
  const [, grouped, , groupedDecimals] = (plain === undefined && GROUPED.exec(text)) || []
  const [whole, decimals] = [plain ?? grouped, plainDecimals ?? groupedDecimals]
  if (whole === undefined || (plain !== undefined && /,\d{3}/.test(text))) return UNREADABLE
  const size = Number(`${whole.replace(/\D/g, '')}.${shortened(decimals ?? '0')}`)
  return { size, form: decimals ? 'major' : grouped ? 'grouped' : undefined }
}

function readText(text: string, stated: unknown[]): Money {
  const [, before, digits, after] = WRITTEN.exec(text.trim().replace(/\s+/g, ' ')) ?? []
  const marks = [before, after].filter((mark) => mark !== undefined)
  const { size, currency } = inCurrency({ size: 0 }, [...marks, ...stated])
  if (digits === undefined || Number.isNaN(size)) return inCurrency(UNREADABLE, digits === undefined ? stated : [])
  const money = { ...readDigits(digits, exponentOf(currency)), currency }
  return marks.length > 0 ? { ...money, form: 'major' } : money
}

/** Every mark must be able to mean the same currency. */
function inCurrency(money: Money, marks: unknown[]): Money {
  if (marks.length === 0) return money
  const [currency, another] = marks.map(currenciesOf).reduce((left, right) => left.filter((one) => right.includes(one)))
  if (currency === undefined) return UNREADABLE
  return another ? money : { ...money, currency }
}

function readObject(money: JsonObject, stated: unknown[]): Money {
  const given = (names: string[]): unknown[] => [
    ...new Set(names.map((name) => money[name]).filter((one) => one != null)),
  ]
  const [value, another] = given(['value', 'amount', 'total'])
  if (another !== undefined || isJsonObject(value) || given(SCALES).length > 0) return UNREADABLE
  const own = given(['currency', 'currency_code', 'currencyCode'])
  return readMoney(value, own.length > 0 ? own : stated)
}

/**
 * A number, a written amount, or `{value, currency}`. Its sign is dropped: size is what a limit compares.
 * `stated` is what the members around it give as its currency.
 */
export function readMoney(value: unknown, stated: unknown[] = []): Money {
  if (isJsonObject(value)) return readObject(value, stated)
  if (typeof value === 'string' && value.length <= MAX_AMOUNT_LENGTH) return readText(scalarText(value), stated)
  if (typeof value !== 'number') return inCurrency(UNREADABLE, stated)
  return inCurrency({ size: Math.abs(value), form: Number.isInteger(value) ? undefined : 'major' }, stated)
}

/** `unit` is that of a bare whole number. A part of a minor unit counts as a whole one. */
export function minorUnits({ size, currency, form }: Money, unit: AmountUnit): number {
  const exponent = exponentOf(currency)
  if (unit === 'minor' && form !== 'major') return form === 'grouped' && exponent > 0 ? Number.NaN : size
  // Fifteen digits undo the error in a product such as 19.99 * 100.
  return Math.ceil(Number((size * 10 ** exponent).toPrecision(15)))
}
