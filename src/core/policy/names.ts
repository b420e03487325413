// What a tool's name says about it. Part of engine 1: the words are the policy's, and how they are read is frozen.
import type { Lexicon, Operation, WordsByOperation } from './document.ts'
import { memoize } from './patterns.ts'

export interface NameFacts {
  operation?: Operation | undefined
  data_class?: 'credential' | 'financial' | undefined
  /** The name is that of a delete which can be undone. */
  recoverable: boolean
}

const GRAVEST_FIRST: Operation[] = ['delete', 'send', 'execute', 'write', 'read']

/** The lower-case words of a name in any casing: `getHTTPStatus`, `GET_HTTP_STATUS`, `get-http-status`. */
export function wordsOf(name: string): string[] {
  return (name.match(/[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+/g) ?? []).map((word) => word.toLowerCase())
}

function tableOf(lists: WordsByOperation): Map<string, Operation> {
  return new Map(
    GRAVEST_FIRST.toReversed().flatMap((operation) =>
      (lists[operation] ?? []).map((word) => [word, operation] as const),
    ),
  )
}

export function gravest(operations: (Operation | undefined)[]): Operation | undefined {
  return GRAVEST_FIRST.find((operation) => operations.includes(operation))
}

type NameReader = (tool: string) => NameFacts

/** A reader's tables are most of a small tenant's memory, so the evaluator and the reducer share one. */
const readers = new WeakMap<Lexicon, NameReader>()

export function nameReader(lexicon: Lexicon): NameReader {
  const reader = readers.get(lexicon) ?? createReader(lexicon)
  readers.set(lexicon, reader)
  return reader
}

function createReader(lexicon: Lexicon): NameReader {
  const verbs = tableOf(lexicon.verbs)
  const leading = tableOf(lexicon.leading_verbs)
  const nouns = tableOf(lexicon.nouns)

  /** A word that is only ever a verb counts anywhere. Failing that the first verb does, and then the last word. */
  const ofClause = (words: string[]): Operation | undefined => {
    const certain = gravest(words.map((word) => verbs.get(word)))
    if (certain) return certain
    const first = words.find((word) => leading.has(word))
    const last = words.at(-1) ?? ''
    if (first === undefined) return nouns.get(last)
    // A verb of reading that is also a noun may be what the last word acts on: `list_clear`, `query_cancel`.
    const mayBeObject = nouns.get(first) === 'read' && (leading.get(last) ?? 'read') !== 'read'
    return mayBeObject ? undefined : leading.get(first)
  }

  /** Two words that make one verb are that verb, so that `check_out` is not a check. */
  const withCompounds = (words: string[]): string[] => {
    const joined: string[] = []
    for (const word of words) {
      const compound = `${joined.at(-1)}${word}`
      if (verbs.has(compound) || leading.has(compound)) joined[joined.length - 1] = compound
      else joined.push(word)
    }
    return joined
  }

  const operationOf = (words: string[]): Operation | undefined => {
    const clauses: string[][] = [[]]
    for (const word of words) {
      if (lexicon.conjunctions.includes(word)) clauses.push([])
      else clauses.at(-1)?.push(word)
    }
    const operations = clauses.map(ofClause)
    const operation = gravest(operations)
    // In `find_and_zap` the second word is a verb that the lists lack. In `get_terms_and_conditions` it is not.
    const joinsVerbs = leading.has(clauses[0]?.at(-1) ?? '') && operations.includes(undefined)
    return operation === 'read' && joinsVerbs ? undefined : operation
  }

  return memoize((tool) => {
    // What stands before the first dot names a server, so it says what the data is and not what is done to it.
    const own = withCompounds(wordsOf(tool.slice(tool.indexOf('.') + 1)))
    const text = ` ${wordsOf(tool).join(' ')} `
    const mentions = (terms: string[]): boolean => terms.some((term) => text.includes(` ${term} `))
    const removals = own.filter((word) => (verbs.get(word) ?? leading.get(word)) === 'delete')
    return {
      operation: operationOf(own),
      data_class: (['credential', 'financial'] as const).find((name) => mentions(lexicon[name])),
      recoverable:
        mentions(lexicon.recoverable_marks) ||
        (removals.length > 0 && removals.every((word) => lexicon.recoverable_verbs.includes(word))),
    }
  })
}
