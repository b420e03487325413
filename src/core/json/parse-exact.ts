// Parses JSON that holds arguments or a result, and keeps the numbers that a double would change.
import { exactNumber, isBeyondDouble, isKeptInArguments } from './exact.ts'
import { closingQuote, parseJson } from './parse.ts'

type Span = [start: number, end: number]

const MAY_HOLD_EXACT_NUMBER = /(?:^|[:,[\s])-?[\d.]{16}|\.00/

function parseWithExact(text: string, exact: Span[]): unknown {
  let copied = 0
  let marked = ''
  for (const [start, end] of exact) {
    marked += `${text.slice(copied, start)}"${exactNumber(text.slice(start, end))}"`
    copied = end
  }
  return JSON.parse(marked + text.slice(copied))
}

/** `parseJson` with exact numbers. `argumentsIn` names the members that hold arguments, or is true for the whole. */
export function parseJsonExactly(text: string, maxDepth: number, argumentsIn?: readonly string[] | true): unknown {
  const isKept = argumentsIn ? isKeptInArguments : isBeyondDouble
  const within = argumentsIn === true ? undefined : argumentsIn
  const exact: Span[] = []
  const value = parseJson(text, maxDepth, (literal, end, open) => {
    const isWithin = !within || open.some(({ step }) => within.includes(step as string))
    if (!isWithin || !Number.isFinite(Number(literal))) return false
    if (isKept(literal)) exact.push([end - literal.length, end])
    return true
  })
  return exact.length === 0 ? value : parseWithExact(text, exact)
}

/** `JSON.parse` with exact numbers, for text that the gateway wrote. */
export function parseExactly(text: string, isKept: (literal: string) => boolean = isBeyondDouble): unknown {
  const exact: Span[] = []
  const tokens = /"|-?\d[\d.eE+-]*/g
  for (let token = MAY_HOLD_EXACT_NUMBER.test(text) && tokens.exec(text); token; token = tokens.exec(text)) {
    if (token[0] === '"') tokens.lastIndex = closingQuote(text, token.index) + 1 || text.length
    else if (isKept(token[0])) exact.push([token.index, tokens.lastIndex])
  }
  return parseWithExact(text, exact)
}
