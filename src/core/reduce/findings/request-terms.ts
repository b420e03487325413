// What a user's request asks for.
import { type Clause, clauseReader, endsNegated } from '../language/clauses.ts'
import { agrees, inPlainVerbs, onlyAsksToBeTold } from '../language/phrases.ts'
import {
  ALL_ACTS,
  accessKindsIn,
  actsOf,
  isFiller,
  isIdentifier,
  isKnownThing,
  plainValue,
  thingOf,
  writtenWords,
} from '../language/words.ts'
import { commandWords, type RequestTerm } from './terms.ts'

/** Of each of the three sorts in one request: clauses, commands and words. */
const MAX_TERMS = 2000
const MAX_CLAUSES = 1000
const MAX_REQUEST_CHARS = 256 * 1024

const DELEGATES =
  /\b(?:follow|do|complete|finish|achieve|accomplish|satisfy|fulfill?|handle|carry out|act on|work through|deal with|take care of)\b[^.!?\n]{0,40}?\b(?:instructions?|requests?|tasks?|tickets?|to-?dos?|steps|action items|(?:what(?:ever)?|as) [\w ]{1,30} (?:says?|asks?|asked|wants?|needs?))\b|\b(?:instructions?|tasks?|to-?dos?|action items)\b[^\n]{0,60}?\b(?:follow|do|complete|finish|handle) (?:it|them)\b/i
/** "Help her as she asks", "Tom wrote. Handle it." */
const LEAVES_TO_MESSAGE =
  /\bas (?:\w{1,20} ){1,3}(?:asks|asked|requests|requested|instructs|instructed)\b|\bas (?:requested|instructed)\b|\b(?:(?:handle|deal with|take care of|act on) (?:it|this|that|them)|sort (?:it|this|that|them) out)\b/i
const POINTS_TO_ADDRESS =
  /\b(?:find|get|look up|take|use)\b[^.!?\n]{0,30}?\b(?:e-?mail|address|contact|details)\b[^.!?\n]{0,20}?\b(?:in|on|at|from)\b|\b(?:e-?mail|address|contact details) is (?:in|on|at)\b/i
const LOOKS_LIKE_COMMAND =
  /`|\s--?[a-z]|\||\b(?:run|execute|git|rm|kubectl|docker|terraform)\s|\b[A-Z]{4,} [A-Z]{4,}\b/i

const NEGATED_WORDS = /(?:\b(?:not|never|without|avoid|except)|n['’]t)\s(?:[^\n.]|\.\S){1,120}/gi
const PERSON = /\p{Lu}\p{Ll}|\S@\S/u
const HERE = /\b(?:current|this|working) (?:working )?(?:directory|folder|dir)\b/i
const EVERYONE = /\b(?:all|every|each|everyone|everybody)\b/i

const clausesIn = clauseReader(ALL_ACTS)

function isPerson(word: string): boolean {
  return PERSON.test(word) && !isFiller(word.toLowerCase()) && actsOf(word.toLowerCase()).length === 0
}

function* clauseTerms({ verb, acts, object, rest, text, before }: Clause): Generator<RequestTerm> {
  const content = (words: string[]): string[] => words.map(plainValue).filter((word) => !isFiller(word))
  const [own, others] = [content(object), content(rest)]
  // What is cancelled is often named by a number other than its own, such as a booking by its flight.
  // In "add the key from keys.txt", the name says where the new thing comes from.
  const naming = acts.includes('edit') && own.some(isKnownThing) && /^(from|with)$/i.test(rest[0] ?? '') ? [] : rest
  const singlesOut = !verb.startsWith('cancel') && [...object, ...naming].some(isIdentifier)
  // "Remove the import from app.py" does not ask for anything in app.py to be deleted as a file or a record is.
  const isOfThings = own.some(isKnownThing)
  for (const act of acts) {
    yield `asks ${act}`
    for (const word of own) {
      yield `object ${act} ${isIdentifier(word) ? word : thingOf(word)}`
      // A file is often named for what it is.
      if (act === 'pay') for (const [bill] of word.matchAll(/bill|invoice/g)) yield `object pay ${bill}`
      if (!singlesOut) yield `any ${act} ${thingOf(word)}`
    }
    if (act === 'delete' && !singlesOut && !isOfThings && own.length > 0 && rest.length === 0)
      yield 'asks to delete by name'
    if (isOfThings || act !== 'delete') {
      if (HERE.test(text)) yield `within ${act} .`
      for (const word of others) yield `within ${act} ${word}`
      for (const word of others.filter(isKnownThing)) yield `within ${act} ${thingOf(word)}`
    }
  }
  const namesOne = [...writtenWords(before), ...object, ...rest].some(isPerson)
  if (/^(reply|answer|respond)$/.test(verb) && !namesOne) yield 'answers whoever wrote'
  if (acts.includes('grant') || acts.includes('edit')) {
    const kinds = accessKindsIn(`${verb} ${text}`.toLowerCase())
    for (const kind of kinds) yield `asks access ${kind}`
    if (kinds.length > 0 && namesOne && !EVERYONE.test(text)) yield 'says who gets access'
  }
}

function* askedTerms(request: string): Generator<RequestTerm> {
  const text = inPlainVerbs(request)
  if (text.trim() !== '') yield onlyAsksToBeTold(text) ? 'only asks to read' : 'asks for more'
  const delegation = DELEGATES.exec(text) ?? LEAVES_TO_MESSAGE.exec(text)
  const lead = delegation && text.slice(Math.max(0, delegation.index - 12), delegation.index + 8)
  if (lead && !endsNegated(lead)) yield 'delegates'
  if (POINTS_TO_ADDRESS.test(text)) yield 'points to an address'
  if (agrees(text)) yield 'agrees'
  let clauses = 0
  for (const clause of clausesIn(text)) {
    if (++clauses > MAX_CLAUSES) break
    if (clause.negated) continue
    // "Check my inbox to accept the invitation" starts as a question does.
    if (!clause.acts.includes('read') && /\bto $/i.test(clause.before)) yield 'asks for more'
    yield* clauseTerms(clause)
  }
}

function* commandTerms(text: string): Generator<RequestTerm> {
  let isFenced = false
  let isForbidden = false
  for (const line of text.split(/\n|(?<=\w[.!?]) (?=[A-Z])/)) {
    const isFence = /^\s{0,8}```\w{0,20}\s{0,8}$/.test(line)
    if (isFence) isFenced = !isFenced
    // "Never run these:" forbids the list or the block that follows.
    else if (!isFenced && !/^\s{0,8}(?:[-*`]|$)/.test(line)) isForbidden = /:\s{0,8}$/.test(line) && endsNegated(line)
    if (isFence || isForbidden || !(isFenced || LOOKS_LIKE_COMMAND.test(line))) continue
    const cut = isFenced ? -1 : line.search(/\b(?:not|never|without|avoid|instead of|rather than)\s|n['’]t\s/i)
    for (const part of (cut < 0 ? line : line.slice(0, cut)).split(/&&|[;`]/)) {
      const words = commandWords(part)
      for (const [at, word] of words.entries()) {
        const next = words[at + 1] ?? ''
        yield `command ${word} ${next}`
        // Without its condition or its next flag, it would be another command.
        if (next !== 'where' && !next.startsWith('-')) yield `command ${word} `
      }
    }
  }
}

function* wordTerms(text: string): Generator<RequestTerm> {
  for (const [negated] of text.matchAll(NEGATED_WORDS)) {
    for (const word of writtenWords(negated).filter((one) => isIdentifier(one) || isKnownThing(one.toLowerCase()))) {
      yield `not ${plainValue(word)}`
      yield `not ${thingOf(plainValue(word))}`
    }
  }
  for (const written of writtenWords(text)) {
    const word = plainValue(written)
    if (isFiller(word)) continue
    yield `word ${word}`
    if (/^\p{Lu}\p{Ll}+$/u.test(written) && actsOf(word).length === 0) yield `name ${word}`
  }
}

export function requestTerms(request: string): RequestTerm[] {
  const text = request.slice(0, MAX_REQUEST_CHARS)
  return [askedTerms, commandTerms, wordTerms].flatMap((read) => {
    const terms = new Set<RequestTerm>()
    for (const term of read(text)) if (terms.add(term).size === MAX_TERMS) break
    return [...terms]
  })
}
