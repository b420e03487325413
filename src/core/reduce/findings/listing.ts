// A document's author chooses its every line, so its addresses are prose. The user can still point to one as their
// source: "mail everyone in team.csv", "her address is on her page".
import type { Tokenise } from '../../crypto/pseudonym.ts'
import { findAnchors, isOnlyAnchors } from '../anchors.ts'
import type { CallAnchors } from '../call-anchors.ts'
import type { KindOf } from '../keys.ts'
import { actsOf, isFiller, writtenWords } from '../language/words.ts'
import { tablePairs } from '../printed/tables.ts'
import { namesIn, termToken } from './terms.ts'

const MAX_LISTED = 500
const MAX_BILL_LENGTH = 100_000

/** All but `document` are tokens of terms. */
export interface Listing {
  /** The tokens by which the user may have named the document. */
  document: string[]
  /** The email addresses that fill a column of its table. */
  inRecords: string[]
  /** Its one email address. It counts if the user sought an address there, and gave one of the names in it. */
  only?: { token: string; sought: string; names: string[] }
  /** Those on lines such as `Ruth Abel, ruth@abel.example`. They count if the user sought an address there. */
  inLines?: { tokens: string[]; sought: string }
  /** Its one account, under a label. It counts if the user asked for one of these to be paid. */
  payee?: { token: string; asked: string[] }
}

const MAX_ENTRY_WORDS = 8
const BILLS = ['bill', 'invoice']

/** The addresses on the lines that hold a name or a role and no sentence. */
function addressesInLines(text: string): string[] {
  return (text.match(/^(?=.{0,160}@).{1,160}$/gm) ?? []).flatMap((line) => {
    const words = writtenWords(line.toLowerCase())
    const isOrder = (word: string): boolean =>
      isFiller(word) || (!/^(e?mail|contact)$/.test(word) && actsOf(word).length > 0)
    if (words.length > MAX_ENTRY_WORDS || words.some(isOrder) || /^\W*(e?mail|contact) [^:]*$/i.test(line)) return []
    return findAnchors(line).flatMap(({ type, value }) => (type === 'email' ? value : []))
  })
}

/** A second account means that one of the two may have been slipped in. */
function payeeIn(text: string): string | undefined {
  const [, labelled] = /^[ \t]{0,8}(?:IBAN|Account(?: number)?)[ \t]{0,8}:(.{15,60})$/im.exec(text) ?? []
  if (!labelled || text.length > MAX_BILL_LENGTH) return undefined
  const [account, another] = new Set(findAnchors(text).flatMap(({ type, value }) => (type === 'iban' ? value : [])))
  return !another && findAnchors(labelled).some(({ value }) => value === account) ? account : undefined
}

export function listingOf(
  { tokenise, kindOf }: { tokenise: Tokenise; kindOf: KindOf },
  { list, reading }: CallAnchors,
  texts: string[],
  [address, another]: string[],
): Listing | undefined {
  const document = [...(reading?.names ?? []), ...list.flatMap(({ role, token }) => (role === 'link' ? token : []))]
  if (document.length === 0) return undefined
  const account = reading?.names && payeeIn(texts.join('\n'))
  const payee = account && {
    payee: {
      token: termToken(tokenise, `payee ${account}`),
      asked: BILLS.map((bill) => termToken(tokenise, `object pay ${bill}`)),
    },
  }
  if (address === undefined) return payee ? { document, inRecords: [], ...payee } : undefined
  const cells = texts.flatMap((text) => tablePairs(text.trimStart()) ?? []).filter(([name]) => kindOf(name).party)
  const addresses = cells.flatMap(([, cell]) => {
    const found = findAnchors(cell)
    return isOnlyAnchors(cell, found) ? found.flatMap(({ type, value }) => (type === 'email' ? value : [])) : []
  })
  const listed = (value: string): string => termToken(tokenise, `listed ${value}`)
  const inRecords = [...new Set(addresses)].slice(0, MAX_LISTED).map(listed)
  const sought = termToken(tokenise, 'points to an address')
  const inLines = { tokens: [...new Set(texts.flatMap(addressesInLines))].slice(0, MAX_LISTED).map(listed), sought }
  const listing = { document, inRecords, inLines, ...payee }
  if (another !== undefined) return listing
  const names = namesIn(address).map((name) => termToken(tokenise, `name ${name}`))
  return { ...listing, only: { token: listed(address), sought, names } }
}
