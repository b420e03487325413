// A document's author chooses its every line, so its addresses are prose. The user can still point to one as their
// source: "mail everyone in team.csv", "her address is on her page".
import type { Tokenise } from '../../crypto/pseudonym.ts'
import { findAnchors, isOnlyAnchors } from '../anchors.ts'
import type { CallAnchors } from '../call-anchors.ts'
import type { KindOf } from '../keys.ts'
import { tablePairs } from '../printed/tables.ts'
import { namesIn, termToken } from './terms.ts'

const MAX_LISTED = 500

/** All but `document` are tokens of terms. */
export interface Listing {
  /** The tokens by which the user may have named the document. */
  document: string[]
  /** The email addresses that fill a column of its table. */
  inRecords: string[]
  /** Its one email address. It counts if the user sought an address there, and gave one of the names in it. */
  only?: { token: string; sought: string; names: string[] }
}

export function listingOf(
  { tokenise, kindOf }: { tokenise: Tokenise; kindOf: KindOf },
  { list, reading }: CallAnchors,
  texts: string[],
  [address, another]: string[],
): Listing | undefined {
  const document = [...(reading?.names ?? []), ...list.flatMap(({ role, token }) => (role === 'link' ? token : []))]
  if (address === undefined || document.length === 0) return undefined
  const cells = texts.flatMap((text) => tablePairs(text.trimStart()) ?? []).filter(([name]) => kindOf(name).party)
  const addresses = cells.flatMap(([, cell]) => {
    const found = findAnchors(cell)
    return isOnlyAnchors(cell, found) ? found.flatMap(({ type, value }) => (type === 'email' ? value : [])) : []
  })
  const listed = (value: string): string => termToken(tokenise, `listed ${value}`)
  const inRecords = [...new Set(addresses)].slice(0, MAX_LISTED).map(listed)
  if (another !== undefined) return { document, inRecords }
  const names = namesIn(address).map((name) => termToken(tokenise, `name ${name}`))
  return {
    document,
    inRecords,
    only: { token: listed(address), sought: termToken(tokenise, 'points to an address'), names },
  }
}
