import serialize from 'canonicalize'
import { withDigits } from '../json/exact.ts'

/**
 * RFC 8785. A number that a double cannot hold is written as the string of its digits, as appendix D advises. Throws
 * on NaN, infinities, bigint, lone surrogates, cycles and a bare `undefined`.
 */
export function canonicalize(value: unknown): string {
  let text: string | undefined
  try {
    text = serialize(value)
  } catch {
    // An exact number's mark is refused as a lone surrogate, so other values are never searched for one.
    text = serialize(withDigits(value))
  }
  if (text === undefined) throw new TypeError('The value has no JSON form.')
  return text
}
