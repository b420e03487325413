import { writeCanonical } from './jcs-writer.ts'

/**
 * RFC 8785. A number that a double cannot hold is written as the string of its digits, as appendix D advises. Throws on
 * NaN, infinities, bigint, lone surrogates, cycles and a bare `undefined`.
 *
 * @example
 * ```ts
 * canonicalize({ b: 2, a: 1 }) // '{"a":1,"b":2}'
 * ```
 */
export function canonicalize(value: unknown): string {
  let text = ''
  writeCanonical(value, (piece) => {
    // This changes no text. It makes the engine join the piece's parts, which would take many times its length.
    text += piece.toWellFormed()
  })
  return text
}
