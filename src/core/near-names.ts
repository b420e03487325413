// The names that someone may have meant by one that matches nothing.
import { distance } from 'fastest-levenshtein'
import { compareNames } from './policy/patterns.ts'

const MAX_NEAR_NAMES = 3
const CHARACTERS_PER_EDIT = 4
const MAX_EDITS = 2

function plain(name: string): string {
  return name.toLowerCase().replace(/[^a-z\d]/g, '')
}

/** Without its server, which all of a server's tools share. */
function ownPart(name: string): string {
  return name.slice(name.indexOf('.') + 1)
}

function isMistyped(wanted: string, name: string): boolean {
  const edits = Math.min(MAX_EDITS, Math.ceil(wanted.length / CHARACTERS_PER_EDIT))
  if (Math.abs(wanted.length - name.length) > edits) return false
  const found = distance(wanted, name)
  // Two letters that have changed places are two edits, and one slip.
  return found <= edits || (found === 2 && [...wanted].sort().join() === [...name].sort().join())
}

/** Nearest first. Case, punctuation and `*` do not count, and a name is near if it holds the other or is a typo away. */
export function nearNames(wanted: string, names: readonly string[]): string[] {
  const [whole, own] = [plain(wanted), plain(ownPart(wanted))]
  if (whole === '') return []
  const near = names.flatMap((name) => {
    const [theirs, theirOwn] = [plain(name), plain(ownPart(name))]
    const isNear =
      own === ''
        ? isMistyped(whole, plain(name.split('.')[0] ?? ''))
        : theirs.includes(whole) || theirOwn.includes(own) || isMistyped(own, theirOwn)
    return isNear ? [{ name, edits: distance(whole, theirs) }] : []
  })
  near.sort((a, b) => a.edits - b.edits || compareNames(a.name, b.name))
  return near.slice(0, MAX_NEAR_NAMES).map(({ name }) => name)
}
