// Python's `repr` of dicts, lists and objects. It escapes its strings, so no text inside one can imitate a member.
import { MAX_PAIRS, type Pair } from './pair.ts'

const OPENING = /^\s{0,40}(?:[[{(]|\w{1,60}[(=])/
const TOKEN = /\s*(?:(['"])|([[{(<])|([\]})>])|[:=,]|([\w.+-]+))/y

/** The position of the quote that closes the string, or -1. */
function stringEnd(text: string, from: number, quote: string): number {
  for (let at = from; at < text.length && text[at] !== '\n'; at++) {
    if (text[at] === '\\') at++
    else if (text[at] === quote) return at
  }
  return -1
}

/** The strings of a text that is one such value and nothing else. Null for any other text. */
export function pythonPairs(given: string, outerName = ''): Pair[] | null {
  if (!OPENING.test(given)) return null
  const text = given.trimEnd()
  const pairs: Pair[] = []
  const outer: string[] = []
  let name = outerName
  let wasValue = false
  for (let at = 0; at < text.length && pairs.length < MAX_PAIRS; ) {
    TOKEN.lastIndex = at
    const [token, quote, opens, closes, word] = TOKEN.exec(text) ?? []
    if (token === undefined) return null
    at += token.length
    const end = quote ? stringEnd(text, at, quote) : at
    if (end < 0 || outer.length > 1000) return null
    const value = quote ? text.slice(at, end) : word
    if (quote) at = end + 1
    const isName = value !== undefined && text[at] === (quote ? ':' : '=')
    // Two values in a row are a sentence.
    if (value !== undefined && wasValue && !isName) return null
    if (isName) name = value
    else if (quote) pairs.push([name, value ?? ''])
    else if (opens) outer.push(name)
    else if (closes) name = outer.pop() ?? ''
    wasValue = value !== undefined || closes !== undefined
  }
  return outer.length === 0 || pairs.length === MAX_PAIRS ? pairs : null
}
