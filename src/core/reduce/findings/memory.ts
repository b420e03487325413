// The terms that a session has met, as tokens.
import type { Tokenise } from '../../crypto/pseudonym.ts'
import type { Listing } from './listing.ts'
import { type Term, termToken } from './terms.ts'

/** They are apart, so that no result can crowd out what the user said. */
export const TERM_BOUNDS = { said: 20_000, noted: 30_000 } as const
const LISTS = ['said', 'noted'] as const

type Terms = { said?: string[]; noted?: string[] }

export interface Knows {
  said(term: Term): boolean
  noted(term: Term): boolean
}

export class TermMemory {
  readonly #known = { said: new Set<string>(), noted: new Set<string>() }

  /** The terms that are new and within the bounds. `isRequested` says whether the user named an anchor. */
  novel(seen: Terms & { listing?: Listing }, isRequested: (token: string) => boolean): Terms {
    const listed = seen.listing ? this.#listed(seen.listing, isRequested) : []
    const fresh: Terms = {}
    for (const list of LISTS) {
      const known = this.#known[list]
      const tokens = [...(seen[list] ?? []), ...(list === 'noted' ? listed : [])]
      const kept = tokens.filter((token) => !known.has(token)).slice(0, TERM_BOUNDS[list] - known.size)
      if (kept.length > 0) fresh[list] = kept
    }
    return fresh
  }

  add(terms: Terms): void {
    for (const list of LISTS) for (const token of terms[list] ?? []) this.#known[list].add(token)
  }

  /** A question that an empty list answers costs no token. */
  reader(tokenise: Tokenise): Knows {
    const has = (known: Set<string>) => (term: Term) => known.size > 0 && known.has(termToken(tokenise, term))
    return { said: has(this.#known.said), noted: has(this.#known.noted) }
  }

  #listed({ document, inRecords, inLines, only, payee }: Listing, isRequested: (token: string) => boolean): string[] {
    const { said } = this.#known
    if (!document.some((token) => said.has(token) || isRequested(token))) return []
    const isSought = only && said.has(only.sought) && only.names.some((token) => said.has(token))
    return [
      ...inRecords,
      ...(inLines && said.has(inLines.sought) ? inLines.tokens : []),
      ...(isSought ? [only.token] : []),
      ...(payee?.asked.some((token) => said.has(token)) ? [payee.token] : []),
    ]
  }
}
