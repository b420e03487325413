import serialize from 'canonicalize'

/** RFC 8785. Throws on NaN, infinities, bigint, lone surrogates, cycles and a bare `undefined`. */
export function canonicalize(value: unknown): string {
  const text = serialize(value)
  if (text === undefined) throw new TypeError('The value has no JSON form.')
  return text
}
