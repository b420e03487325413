// Finds where a text asks for something: a verb, and the words that it governs. Each look is bounded, so time is linear.
import { type Act, actsOf, isFiller, PARTICIPLES, PREPOSITIONS, PRONOUNS, verbsFor, writtenWords } from './words.ts'

export interface Clause {
  verb: string
  acts: readonly Act[]
  /** The verb's own object, as written. For a pronoun, the words that came before. */
  object: string[]
  /** What follows the object. */
  rest: string[]
  /** The object and all that follows it in the sentence. */
  text: string
  /** The sentence up to the verb. */
  before: string
  negated: boolean
}

const REACH = 240
/** A single line break ends a sentence only before a capital, a list mark or a member, since long lines are often wrapped. */
const SENTENCE_END = /[.!?;](?=\s|$)|\n\s{0,40}\n|(?<!:\s{0,2})\n(?=\s{0,40}[\p{Lu}*-])|\n(?= {0,40}[a-z_]{1,40}: )/u
/** After one of these the word is a noun, as in "the order", or reports something, as in "they delete". */
const NOT_A_REQUEST = /\b(?:an?|the|my|your|our|his|their|its|each|every|no|they|who|which|did|why|def|function) $/i
const ASKS_PASSIVELY = /\b(?:be|want|wants|need|needs|like|get|have (?:it|them|my|the))\b/i
const NEGATION = /\b(?:not|never|without|avoid|nothing|instead of|rather than|dont)\b|n['’]t\b/i
const CLAUSE_START = /, (?!or\b)|\bbut\b|\bso\b|\bthen\b|\bplease (?!do|never)/i

/** Whether the clause that ends this text is negated. */
export function endsNegated(before: string): boolean {
  return NEGATION.test(before.split(CLAUSE_START).at(-1) ?? '')
}

function objectLength(words: string[]): number {
  let isStarted = false
  for (const [at, written] of words.entries()) {
    const word = written.toLowerCase()
    if (isStarted && PREPOSITIONS.has(word)) return at
    isStarted ||= !isFiller(word) || PRONOUNS.has(word)
  }
  return words.length
}

/** "Delete the draft and send the report" asks for nothing to be done to the report but sending it. */
function untilNextVerb(words: string[]): string[] {
  const next = words.findIndex(
    (word, at) => at > 0 && /^(and|then)$/i.test(word) && actsOf(words[at + 1]?.toLowerCase() ?? '').length > 0,
  )
  return next < 0 ? words : words.slice(0, next)
}

function clauseAt(text: string, start: number, written: string): Clause | null {
  if (NOT_A_REQUEST.test(text.slice(Math.max(0, start - 10), start)) && !/(ion|al)$/.test(written)) return null
  const sentences = text.slice(Math.max(0, start - REACH), start).split(SENTENCE_END)
  const before = sentences.at(-1) ?? ''
  const passive = PARTICIPLES.get(written)
  if (passive && !ASKS_PASSIVELY.test(before)) return null
  const end = start + written.length
  const [after = ''] = text.slice(end, end + REACH).split(SENTENCE_END, 1)
  const words = untilNextVerb(writtenWords(after))
  const length = objectLength(words)
  const own = words.slice(0, length)
  const pointsBack = passive || own.every((word) => isFiller(word.toLowerCase()))
  const earlier = pointsBack
    ? writtenWords(sentences.slice(passive && !/\b(it|them)\b/.test(before) ? -1 : -2).join(' ')).slice(-16)
    : []
  const verb = passive ?? written
  const [object, rest] = [[...earlier, ...own], words.slice(length)]
  return { verb, acts: actsOf(verb), object, rest, text: after, before, negated: endsNegated(before) }
}

export type ClauseReader = (text: string) => Generator<Clause>

/** Reads the clauses whose verbs ask for one of these acts. */
export function clauseReader(acts: readonly Act[]): ClauseReader {
  const verbs = [...verbsFor(acts), ...PARTICIPLES.keys()]
  const pattern = new RegExp(String.raw`(?<![\w./@-])(?:${verbs.join('|')})(?=[\s,!?]|\.(?!\w)|-push|$)`, 'gi')
  return function* (text) {
    for (const match of text.matchAll(pattern)) {
      const clause = clauseAt(text, match.index, match[0].toLowerCase())
      if (clause) yield clause
    }
  }
}
