// How an expression reads numbers that a double cannot hold.
import {
  exactNumber,
  isBeyondDouble,
  isExactNumber,
  isLongInteger,
  scalarText,
  significantDigits,
} from '../json/exact.ts'

/** A limit that a person writes has no more digits than this, and a double holds it. */
const SHORT_DIGITS = 15

/** Whether an expression writes out a long id, and so decides how that id is read. */
export const mentionsLongInteger = (source: string): boolean => /\d{16}/.test(source)

/** One reading of a call's numbers. */
export class NumberReading {
  /** Some decimal lies so near a short number that a double would take it for that number. */
  hasCloseCall = false
  readonly #source: string
  readonly #keepsApart: boolean
  readonly #originals = new Map<number, string>()

  /** With `keepsApart`, such a decimal is read as the next double on its own side of the short number. */
  constructor(source = '', keepsApart = false) {
    this.#source = source
    this.#keepsApart = keepsApart
  }

  /** A long id may come as a number or as a string, and is read as whichever the expression writes. */
  read(text: string): string | number | bigint {
    const digits = scalarText(text)
    if (this.#source !== '' && isLongInteger(digits) && this.#source.includes(digits)) {
      return new RegExp(`["']${digits}["']`).test(this.#source) ? digits : BigInt(digits)
    }
    if (!isExactNumber(text)) return text
    if (!isBeyondDouble(digits)) return Number(digits)
    return isLongInteger(digits) ? BigInt(digits) : this.#double(digits)
  }

  /** A number that an expression only passes on is given back as it came. */
  written(value: number | bigint): number | string {
    if (typeof value === 'number') return this.#originals.get(value) ?? value
    return Number.isSafeInteger(Number(value)) ? Number(value) : exactNumber(String(value))
  }

  #double(literal: string): number {
    const nearest = Number(literal)
    const [given, held] = [significantDigits(literal), significantDigits(String(nearest))]
    if (!given || !held || held.digits.length > SHORT_DIGITS) {
      this.#originals.set(nearest, exactNumber(literal))
      return nearest
    }
    this.hasCloseCall = true
    if (!this.#keepsApart) return nearest
    if (nearest === 0) return literal.startsWith('-') ? -Number.MIN_VALUE : Number.MIN_VALUE
    const isLarger = given.point === held.point ? given.digits > held.digits : given.point > held.point
    return nearest * (1 + (isLarger ? Number.EPSILON : -Number.EPSILON))
  }
}
