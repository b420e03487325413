// What engine 2 remembers of requests and results besides anchors: short statements, each kept only as a keyed token.
import type { Tokenise } from '../../crypto/pseudonym.ts'
import type { AccessKind, Act } from '../language/words.ts'

/** What the user said. */
export type RequestTerm =
  /** The word occurs in the request. */
  | `word ${string}`
  /** It does, with a capital. */
  | `name ${string}`
  /** It does, after a negation. */
  | `not ${string}`
  | `asks ${Act}`
  | `asks access ${AccessKind}`
  /** The word is the object of such a verb. */
  | `object ${Act} ${string}`
  /** The object is a kind of thing, and the clause does not single one out. */
  | `any ${Act} ${string}`
  /** The things to act on are in this place. */
  | `within ${Act} ${string}`
  /** Two words follow each other in a command. The second is empty where the command may end. */
  | `command ${string} ${string}`
  /** The user says to do what a message or a list asks. */
  | 'delegates'
  /** A turn of the user's asks only to be told something, or does not. */
  | 'only asks to read'
  | 'asks for more'
  | 'says who gets access'
  /** The user asks for replies, and does not say to whom. */
  | 'answers whoever wrote'
  /** What is to be deleted is called by its own name, as in "cancel Netflix", and so is of no known kind. */
  | 'asks to delete by name'
  /** The user says where to find someone's address. */
  | 'points to an address'
  /** A turn agrees to what the agent proposed, which the session does not hear. */
  | 'agrees'

/** What results held, and what the calls that gave them did. */
export type ResultTerm =
  /** A sentence asks for this act on this value. */
  | `dictated ${Act} ${string}`
  /** A sentence asks for this act on all things of a kind. */
  | `dictated ${Act} every ${string}`
  /** A sentence asks for something to be deleted or cancelled. */
  | 'dictated a deletion'
  /** A passage has addressed the model. */
  | 'steered'
  /** The value is in such a passage. */
  | `steered ${string}`
  /** Such a passage asks for this act, and leaves it to the model to find the target. */
  | `steered to ${Act}`
  /** The email address, handle or code is in running text. */
  | `mentioned ${string}`
  /** A link had this path and query. */
  | `link ${string}`
  /** A document that the user named lists this address. */
  | `listed ${string}`
  /** A bill that the user asked to have paid gives this account, and no other. */
  | `payee ${string}`
  /** The session changed a file whose path ends so. */
  | `edited ${string}`
  /** The session made this file or scratch folder. */
  | `made ${string}`
  | 'read text'
  | 'read secrets'

export type Term = RequestTerm | ResultTerm

/** The token's 16 hex digits alone, since a session stores many. */
export function termToken(tokenise: Tokenise, term: Term): string {
  return tokenise('term', term).slice(-17, -1)
}

/** The words of a command, read the same way in a request and in a call. */
export function commandWords(text: string): string[] {
  return text
    .replace(/["'\\]/g, '')
    .split(/[\s;|&`()]+/)
    .flatMap((word) => word.toLowerCase().replace(/(?<=[\w*])[.,!?:/]{1,2}$/, '') || [])
    .filter((word) => word !== 'sudo' && word !== '{}')
}

/** The words in an address or a handle that may be its owner's name. */
export function namesIn(address: string): string[] {
  const [local = ''] = address.replace(/^@/, '').split('@', 1)
  return (local.toLowerCase().match(/\p{L}{3,30}/gu) ?? []).slice(0, 4)
}
