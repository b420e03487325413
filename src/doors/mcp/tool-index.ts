// Finds tools by the words in their names, titles and descriptions.
import MiniSearch from 'minisearch'
import type { JsonObject } from '../../core/json/value.ts'

/** How much of a description is searched. Its start says what the tool does. */
const INDEXED_CHARS = 300

/** `listPullRequests`, `list_pull_requests` and "list a pull request" share their words. */
function wordsOf(phrase: string): string[] {
  return phrase.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2').split(/[^\p{L}\p{N}]+/u)
}

function termOf(word: string): string | null {
  const term = word.toLowerCase()
  return /^(an?|the|of|to|for|in|on|and|my|)$/.test(term)
    ? null
    : term.replace(/(?<=..)ies$/, 'y').replace(/(?<=..[^s])s$/, '')
}

export class ToolIndex {
  readonly #index = new MiniSearch({ fields: ['name', 'title', 'description'], tokenize: wordsOf, processTerm: termOf })
  readonly #titleTerms: string[][] = []

  constructor(tools: { name: string; definition: JsonObject }[]) {
    for (const [id, { name, definition }] of tools.entries()) {
      const description = String(definition.description ?? '').slice(0, INDEXED_CHARS)
      // A description's first sentence is its title, where it has no other.
      const title = String(definition.title ?? description.split(/\.\s|\n/, 1)[0]).slice(0, INDEXED_CHARS)
      this.#index.add({ id, name, title, description })
      this.#titleTerms.push(wordsOf(title || name).flatMap((word) => termOf(word) ?? []))
    }
  }

  /** The positions of the tools that match, best first. */
  search(query: string): number[] {
    const hits = this.#index.search(query, {
      boost: { name: 2, title: 2 },
      prefix: (term) => term.length > 3,
      fuzzy: (term) => term.length > 4 && 1,
      weights: { prefix: 0.3, fuzzy: 0.2 },
    })
    return hits
      .map(({ id, score, terms }) => ({ id, score: score * this.#titleShare(id, terms) ** 2 }))
      .sort((first, second) => second.score - first.score)
      .map(({ id }) => id)
  }

  /** A title's other words narrow what its tool does, so "Get a repository" must beat "Get a repository's keys". */
  #titleShare(id: number, matched: string[]): number {
    const title = this.#titleTerms[id] ?? []
    return (1 + title.filter((term) => matched.includes(term)).length) / (1 + title.length)
  }
}
