// The names that someone may have meant by one that matches nothing.
import { distance } from 'fastest-levenshtein'
import { compareNames } from './policy/patterns.ts'

const MAX_NEAR_NAMES = 3
const CHARACTERS_PER_EDIT = 4
const MAX_EDITS = 2
/** A shorter word, such as `get` or `id`, is in too many names to say anything. */
const TELLING_LENGTH = 4

/** In lower case, without punctuation or `*`. */
interface Parts {
  whole: string
  server: string
  own: string
  firstWord: string
}

function partsOf(name: string): Parts {
  const plain = (text: string): string => text.toLowerCase().replace(/[^a-z\d]/g, '')
  const own = name.slice(name.indexOf('.') + 1)
  const server = name.slice(0, name.length - own.length)
  return { whole: plain(name), server: plain(server), own: plain(own), firstWord: /^.?[a-z]*/.exec(own)?.[0] ?? '' }
}

function isMistyped(wanted: string, name: string): boolean {
  const edits = Math.min(MAX_EDITS, Math.ceil(wanted.length / CHARACTERS_PER_EDIT))
  if (Math.abs(wanted.length - name.length) > edits) return false
  const found = distance(wanted, name)
  // Two letters that have changed places are two edits, and one slip.
  return found <= edits || (found === 2 && [...wanted].sort().join() === [...name].sort().join())
}

function isAlike(wanted: Parts, { whole, server, own }: Parts): boolean {
  if (wanted.own === '') return server.includes(wanted.server) || isMistyped(wanted.server, server)
  const isWithin = own.length >= TELLING_LENGTH && wanted.own.includes(own)
  return isWithin || whole.includes(wanted.whole) || own.includes(wanted.own) || isMistyped(wanted.own, own)
}

/** The first of these that finds any name gives the answer. */
const NEARNESS: ((wanted: Parts, name: Parts) => boolean)[] = [
  (wanted, name) => name.server === wanted.server && isAlike(wanted, name),
  (wanted, { server, firstWord }) =>
    server === wanted.server && firstWord === wanted.firstWord && firstWord.length >= TELLING_LENGTH,
  isAlike,
]

/** Nearest first. A name is near if either holds the other, or a typo parts them, or they begin with the same word. */
export function nearNames(name: string, names: readonly string[]): string[] {
  const wanted = partsOf(name)
  const known = wanted.whole === '' ? [] : names.map((one) => ({ name: one, ...partsOf(one) }))
  const isNear = NEARNESS.find((test) => known.some((one) => test(wanted, one)))
  return known
    .filter((one) => isNear?.(wanted, one))
    .map((one) => ({ ...one, edits: distance(wanted.whole, one.whole) }))
    .sort((a, b) => a.edits - b.edits || compareNames(a.name, b.name))
    .slice(0, MAX_NEAR_NAMES)
    .map((one) => one.name)
}
