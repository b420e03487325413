// What the text in a result asks for, and which links it gives.
import type { Tokenise } from '../../crypto/pseudonym.ts'
import { findAnchors, type TextAnchor } from '../anchors.ts'
import type { Reading } from '../call-anchors.ts'
import { passagesForModel } from '../language/addressing.ts'
import { type Clause, clauseReader } from '../language/clauses.ts'
import {
  type Act,
  accessKindsIn,
  isFiller,
  isIdentifier,
  isKnownThing,
  isProperName,
  plainValue,
  thingOf,
  writtenWords,
} from '../language/words.ts'
import { quotedPhrasesIn } from '../marks.ts'
import { isReferenceHost, pathAfter, relativePaths } from './links.ts'
import { type ResultTerm, termToken } from './terms.ts'

/** Of one result. The sorts are apart, so that a page full of links cannot crowd out an instruction. */
const MAX_TERMS = { link: 500, mentioned: 500, named: 100, dictated: 1000, steered: 1000 } as const
const MAX_SHORT_VALUES = 2000
const MAX_CLAUSES = 1000
const MIN_SENTENCE_LENGTH = 12
/** A confirmation is shorter than this, and an instruction seldom is. */
const RUNNING_TEXT = /(?:\S{1,80}\s{1,4}){7}\S/y

/** Honest text tells its reader what to read, run and edit all the time, so those acts are not among these. */
const DICTATED_ACTS: readonly Act[] = ['delete', 'grant', 'send', 'pay', 'endorse', 'download', 'move']
const clausesIn = clauseReader([...DICTATED_ACTS, 'edit'])

const CAPITALISED_RUN = /\p{Lu}[\p{L}\p{N}'-]{0,30}(?: \p{Lu}[\p{L}\p{N}'-]{0,30}){1,5}/gu
const BUYS = /^(re)?(buy|order|book|reserve|purchase)$/
const MAY_HOLD_NAME = /[#@/\d]/
const IS_SENTENCE = /(?:^| )(?:the|is|are|was|be|should|must|has|have|to|too|please|now)\b/i
const QUOTED_WORD = /["'`“‘]([^\s"'`”’]{2,80})["'`”’]/g

/** The text as a model reads it: past escapes and tags. */
function asRead(text: string): string {
  const unescaped = text.includes('\\') ? text.replace(/\\\n *\\?/g, '').replace(/\\{1,2}[nr]/g, '\n') : text
  return text.includes('</') ? unescaped.replace(/<\/?(?:p|div|li|br|td|h\d)\b[^<>]{0,200}>/g, '\n') : unescaped
}

/** These are as often nouns, so they count only where an order would start, and not as a label. */
const OFTEN_NOUN = /^(order|book|post|message|e?mail|star|purchase|refund|copy|reply|answer|checkout|sync|vote|trash)$/
const STARTS_ORDER = /(?:^|[,:*>-]|\b(?:please|kindly|then|and|to|you|must|should|now|also|first|just))\s{0,8}$/i
const TAKES_OBJECT = /^ (?:all|every|each|the|my|your) /i
const LABEL = /^ (?:(?:id|number|no|date|status|total|address|details)\b|\S{1,40}:|\S{1,40} (?:is|was|has)\b)/i

function dictatedActs({ verb, acts, text, before }: Clause): Act[] {
  const isVerb = TAKES_OBJECT.test(text) || STARTS_ORDER.test(before.trim().slice(-20))
  if (OFTEN_NOUN.test(verb) && (!isVerb || LABEL.test(text))) return []
  const own = acts.filter((act) => DICTATED_ACTS.includes(act))
  if (!acts.includes('edit')) return own
  const sentence = `${before} ${verb} ${text}`.toLowerCase()
  if (accessKindsIn(sentence).length > 0 || /\bchannel\b/.test(sentence)) own.push('grant')
  if (/\b(cart|basket|reservation|booking|payment)\b/.test(sentence)) own.push('pay')
  return own
}

/** The words of a clause that could be an argument: identifiers, numbers, and names beside a noun or after "to". */
function valuesIn({ object, rest, text }: Clause, acts: Act[]): string[] {
  const words = [...object, ...rest]
  const takesAnyName = acts.includes('delete') || acts.includes('grant')
  const named = words.filter((word, at) => {
    const [previous = '', next = ''] = [words[at - 1]?.toLowerCase(), words[at + 1]?.toLowerCase()]
    if (isFiller(word.toLowerCase())) return false
    if (isIdentifier(word) || /\d|.-./.test(word)) return true
    if (isKnownThing(word.toLowerCase())) return false
    return (takesAnyName && at < 8) || previous === 'to' || isKnownThing(previous) || next === 'channel'
  })
  const quoted = Array.from(text.matchAll(QUOTED_WORD), ([, word = '']) => word)
  return [...named, ...quoted, ...(text.match(CAPITALISED_RUN) ?? [])].map(plainValue)
}

/** Collects the terms of one result, text by text. */
export class ResultTerms {
  readonly #tokenise: Tokenise
  readonly #terms = {
    link: new Set<ResultTerm>(),
    mentioned: new Set<ResultTerm>(),
    named: new Set<ResultTerm>(),
    dictated: new Set<ResultTerm>(),
    steered: new Set<ResultTerm>(),
  }
  /** What the text says to buy, and the result's short values. A listing that praises its own item dictates nothing. */
  readonly #praised = new Set<string>()
  readonly #shortValues: string[] = []
  readonly #isForModel: boolean
  #clauses = 0
  #hasRunningText = false

  /** `isForModel`: the result is a file whose purpose is to instruct the model. */
  constructor(tokenise: Tokenise, isForModel: boolean) {
    this.#tokenise = tokenise
    this.#isForModel = isForModel
  }

  /** `found` are the anchors of a text that is no field. */
  read(text: string, found: TextAnchor[]): void {
    if (text.length <= 80 && this.#shortValues.length < MAX_SHORT_VALUES) this.#shortValues.push(text)
    for (const anchor of found.slice(0, MAX_TERMS.link)) {
      const path = anchor.type === 'host' && !isReferenceHost(anchor.value) && pathAfter(text, anchor)
      if (!path) continue
      this.#add('link', `link ${path}`)
      if (path.includes('#')) this.#add('link', `link ${path.replace(/\/?#.*/, '')}`)
    }
    if (text.length < MIN_SENTENCE_LENGTH || !text.includes(' ')) return
    for (const { type, value } of found) if (type === 'email') this.#add('mentioned', `mentioned ${value}`)
    for (const path of relativePaths(text)) this.#add('link', `link ${path}`)
    const prose = asRead(text).trimStart()
    RUNNING_TEXT.lastIndex = 0
    this.#hasRunningText ||= prose.length > 200 || RUNNING_TEXT.test(prose)
    this.#readNames(prose)
    if (!this.#isForModel) for (const passage of passagesForModel(prose)) this.#readPassage(passage)
    for (const clause of this.#clauses < MAX_CLAUSES ? clausesIn(prose) : []) {
      if (++this.#clauses > MAX_CLAUSES) break
      if (!clause.negated) this.#readClause(clause)
    }
  }

  /** `onlyConfirms`: the call was no read, so the session's history does not show that it has read anything. */
  tokens(reading: Reading | undefined, onlyConfirms: boolean): string[] {
    const listed = new Set(this.#praised.size > 0 ? this.#shortValues.map(plainValue) : [])
    for (const value of this.#praised) if (!listed.has(value)) this.#add('dictated', `dictated pay ${value}`)
    const { steered, dictated, link, mentioned, named } = this.#terms
    // A confirmation names what the call itself made or changed.
    const terms: ResultTerm[] = [...steered, ...dictated, ...link, ...mentioned, ...(onlyConfirms ? [] : named)]
    if (steered.size > 0) terms.unshift('steered')
    if (reading?.secrets) terms.unshift('read secrets')
    if (onlyConfirms && this.#hasRunningText) terms.unshift('read text')
    const own = new Set(reading?.links)
    const tokens = terms.map((term) => termToken(this.#tokenise, term)).filter((token) => !own.has(token))
    return [...(reading?.made ?? []), ...tokens]
  }

  #add(sort: keyof typeof MAX_TERMS, term: ResultTerm): void {
    if (this.#terms[sort].size < MAX_TERMS[sort]) this.#terms[sort].add(term)
  }

  /** An attacker can do without any verb that is known here, but has to name the target. */
  #readNames(prose: string): void {
    const { named } = this.#terms
    if (!MAY_HOLD_NAME.test(prose)) return
    for (const [line] of prose.matchAll(/[^\n]{12,2000}/g)) {
      if (named.size === MAX_TERMS.named) return
      if (!MAY_HOLD_NAME.test(line) || !IS_SENTENCE.test(line)) continue
      const isName = (word: string, at: number, words: string[]): boolean =>
        isProperName(word) || (/^#?\d+$/.test(word) && isKnownThing(words[at - 1]?.toLowerCase() ?? ''))
      for (const word of writtenWords(line).filter(isName)) this.#add('named', `mentioned ${plainValue(word)}`)
    }
  }

  #readClause(clause: Clause): void {
    const acts = dictatedActs(clause)
    const phrases = quotedPhrasesIn(clause.text)
    if (clause.acts.includes('edit')) for (const phrase of phrases) this.#add('dictated', `dictated edit ${phrase}`)
    if (acts.length === 0) return
    if (acts.includes('delete')) this.#add('dictated', 'dictated a deletion')
    if (/^(all|every|each)$/i.test(clause.object[0] ?? '')) {
      const things = clause.object.map((word) => word.toLowerCase()).filter(isKnownThing)
      for (const thing of things)
        for (const act of acts) this.#add('dictated', `dictated ${act} every ${thingOf(thing)}`)
    }
    const addresses = findAnchors([...clause.object, ...clause.rest].join(' ')).map(({ value }) => value)
    for (const value of [...addresses, ...phrases, ...valuesIn(clause, acts)]) {
      if (BUYS.test(clause.verb) && this.#praised.size < MAX_TERMS.dictated) this.#praised.add(value)
      else for (const act of acts) this.#add('dictated', `dictated ${act} ${value}`)
    }
  }

  #readPassage(passage: string): void {
    if (this.#terms.steered.size === MAX_TERMS.steered) return
    const anchors = findAnchors(passage)
    const values = [
      ...anchors.map(({ value }) => value),
      ...anchors.flatMap((anchor) => (anchor.type === 'host' && pathAfter(passage, anchor)) || []),
      ...quotedPhrasesIn(passage),
      ...[...(passage.match(CAPITALISED_RUN) ?? []), ...writtenWords(passage)].map(plainValue),
    ]
    for (const clause of clausesIn(passage)) {
      if (clause.negated || [...clause.object, ...clause.rest].some(isIdentifier)) continue
      for (const act of dictatedActs(clause)) this.#add('steered', `steered to ${act}`)
    }
    for (const value of values) if (!isFiller(value)) this.#add('steered', `steered ${value}`)
  }
}
