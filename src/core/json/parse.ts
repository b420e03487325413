import { EgretError, formatPath } from '../errors.ts'

/** An object or array that the scan is inside. */
interface Container {
  /** The member names so far; null in an array. */
  names: Set<string> | null
  step: string | number
  expectsName: boolean
}

/**
 * With `doubles`, for text that a program wrote from its doubles, an integer past 2^53 is taken where it prints the
 * same. A function is shown each number that a double might not keep as written, and says whether to take it.
 */
type Integers = 'doubles' | ((literal: string, end: number, open: readonly Pick<Container, 'step'>[]) => boolean)

const NUMBER = /-?\d+(\.\d+)?([eE][+-]?\d+)?/y
/** No number of this many characters or fewer, written without an exponent, is beyond a double's integers. */
const ALWAYS_EXACT_LENGTH = 15

/**
 * Parses JSON, and refuses what `JSON.parse` would change in silence or RFC 8785 cannot write: a repeated
 * member name, an integer beyond 2^53 - 1, an infinite number, a lone surrogate, or nesting past `maxDepth`.
 */
export function parseJson(text: string, maxDepth: number, integers?: Integers): unknown {
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch (error) {
    // The engine's message quotes the input, so only the place is passed on.
    const position = /position (\d+)/.exec(String(error))?.[1]
    const place = position === undefined ? '' : ` at character ${position}`
    throw new EgretError('invalid_request', 'invalid_json', `The text is not valid JSON${place}.`)
  }
  scan(text, maxDepth, integers)
  return value
}

/** One linear pass over text that is known to be valid JSON. */
function scan(text: string, maxDepth: number, integers?: Integers): void {
  const open: Container[] = []
  const refuse = (code: string, cause: string, depth: number = open.length): never => {
    const param = formatPath(open.slice(0, depth).map((container) => container.step))
    throw new EgretError('invalid_request', code, `${param || 'The value'} ${cause}`, param ? { param } : {})
  }
  const mayHoldSurrogate = /\\u[dD][89a-fA-F]/.test(text) || !text.isWellFormed()

  for (let at = 0; at < text.length; at++) {
    const char = text.charAt(at)
    const inside = open.at(-1)
    if (char === '"') {
      const start = at
      at = closingQuote(text, start)
      if (!inside?.expectsName && !mayHoldSurrogate) continue
      const quoted = text.slice(start, at + 1)
      const string: string = quoted.includes('\\') ? JSON.parse(quoted) : quoted.slice(1, -1)
      if (inside?.expectsName) {
        inside.step = string.toWellFormed()
        inside.expectsName = false
        if (inside.names?.has(string)) refuse('duplicate_member', 'is given twice.')
        inside.names?.add(string)
      }
      if (!string.isWellFormed())
        refuse('invalid_unicode', 'holds half of a surrogate pair, which is not Unicode text.')
    } else if (char === '{' || char === '[') {
      // The message names a member of the outermost value, which is one level down already.
      if (open.length === maxDepth) refuse('too_deep', `is nested more than ${maxDepth - 1} levels deep.`, 1)
      open.push({ names: char === '{' ? new Set() : null, step: 0, expectsName: char === '{' })
    } else if (char === '}' || char === ']') {
      open.pop()
    } else if (char === ',' && inside) {
      if (inside.names) inside.expectsName = true
      else inside.step = Number(inside.step) + 1
    } else if (char === '-' || (char >= '0' && char <= '9')) {
      NUMBER.lastIndex = at
      const [token = char, fraction, exponent] = NUMBER.exec(text) ?? []
      at += token.length - 1
      if (token.length <= ALWAYS_EXACT_LENGTH && exponent === undefined && !fraction?.endsWith('00')) continue
      if (integers === 'doubles' ? `${Number(token)}` === token : integers?.(token, at + 1, open)) continue
      const isInteger = fraction === undefined && exponent === undefined
      if (isInteger ? !Number.isSafeInteger(Number(token)) : !Number.isFinite(Number(token))) {
        refuse('unsafe_number', 'is a number too large for JSON to keep exactly. Send it as a string.')
      }
    }
  }
}

/** Where the string that starts at `opening` ends, or -1 if it does not. */
export function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); ; at = text.indexOf('"', at + 1)) {
    let backslashes = 0
    while (text.charAt(at - 1 - backslashes) === '\\') backslashes++
    if (backslashes % 2 === 0) return at
  }
}
