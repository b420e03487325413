// Names on the endpoint that serves all upstreams. Model APIs take only `[\w-]{1,64}`, and clients add a prefix of
// their own. A name depends on nothing but its upstream's and its own, so no other tool can change it.
import { hashText } from '../crypto/hash.ts'

const MAX_LENGTH = 48
const SEPARATOR = '__'
const STEM_LENGTH = 10
const UPSTREAM_DIGITS = 4
const NAME_DIGITS = 8

/** Never holds the separator, so that a shortened name is never a plain one. */
function slug(text: string, length: number): string {
  return text
    .replace(/[^A-Za-z0-9-]+/g, '_')
    .slice(0, length)
    .replace(/^_|_$/g, '')
}

function upstreamDigits(upstream: string): string {
  return hashText(upstream).slice(-UPSTREAM_DIGITS)
}

/** `crm__get_customer`; or, where that would be too long, unsafe or ambiguous, a shortened name with a hash. */
export function exposedName(upstream: string, name: string): string {
  const plain = upstream + SEPARATOR + name
  if (plain.length <= MAX_LENGTH && /^[\w-]+$/.test(name) && plain.indexOf(SEPARATOR) === upstream.length) return plain
  const stem = slug(upstream, STEM_LENGTH)
  const digits = upstreamDigits(upstream) + hashText(`${upstream}.${name}`).slice(-NAME_DIGITS)
  return [stem, slug(name, MAX_LENGTH - stem.length - digits.length - 2), digits].filter(Boolean).join('_')
}

/** Reads a plain name, or one as the API writes it: `crm.get_customer`. Null for a shortened name. */
export function readPlainName(exposed: string): [upstream: string, name: string] | null {
  const separator = exposed.includes('.') ? '.' : SEPARATOR
  const at = exposed.indexOf(separator)
  return at < 0 ? null : [exposed.slice(0, at), exposed.slice(at + separator.length)]
}

export function mayBeShortenedFrom(exposed: string, upstream: string): boolean {
  const digits = exposed.slice(-UPSTREAM_DIGITS - NAME_DIGITS, -NAME_DIGITS)
  return exposed.startsWith(`${slug(upstream, STEM_LENGTH)}_`) && digits === upstreamDigits(upstream)
}
