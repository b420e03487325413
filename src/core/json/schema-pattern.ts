// A schema's `pattern`, read as the servers that enforce it would read it.
import { RE2JS } from 're2js'
import { compileRegex, type Regex, regexSize } from '../cost/regex.ts'
import type { Steps } from '../cost/steps.ts'

/** Null where servers differ, or where the pattern cannot be run in linear time. */
export type Pattern = (text: string, steps: Steps) => boolean | null

const MAX_PATTERN_LENGTH = 4096
const MAX_REPEAT = 1000
const MAX_CACHED_SIZE = 100_000
const STEPS_TO_COMPILE = 20
const TOKEN = /\\.|\[\^?(?:\\.|[^\]\\])*\]?|\(\?[=!]|\{\d+(?:,\d*)?\}|./gsu
const SPACE = String.raw`\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}`

/** What `\w`, `\d` and `\s` hold in JavaScript, and in Python, Rust and .NET. */
type Classes = Record<string, string>
const NARROW: Classes = { s: SPACE }
const WIDE: Classes = { w: String.raw`\pL\pN\pM_`, d: String.raw`\p{Nd}`, s: String.raw`${SPACE}\x85` }

function withClasses(token: string, classes: Classes): string {
  if (token.startsWith('[')) return token.replace(/\\(.)/gs, (written, name: string) => classes[name] ?? written)
  const name = token.startsWith('\\') ? token.slice(1) : ''
  const members = classes[name.toLowerCase()]
  return members ? `[${name === name.toLowerCase() ? '' : '^'}${members}]` : token
}

/** RE2 repeats at most 1,000 times, so a longer repeat loses its upper limit. */
function withinRepeatLimit(token: string): string {
  const [, least, most] = /^\{(\d+),?(\d*)\}$/.exec(token) ?? []
  return Number(most || least) > MAX_REPEAT ? `{${Math.min(Number(least), MAX_REPEAT)},}` : token
}

/** RE2 has no lookahead, but `^(?=a)(?!b)c` is three patterns that each start at the text's start. */
function conditionsOf(tokens: string[]): [tokens: string[], mustMatch: boolean][] {
  const conditions: [string[], boolean][] = []
  let depth = 0
  let start = 1
  for (const [at, token] of tokens.entries()) {
    if (token === '|' && depth === 0) return [[tokens, true]]
    if (token.startsWith('(')) depth++
    if (token !== ')' || --depth > 0 || tokens[0] !== '^' || !tokens[start]?.startsWith('(?')) continue
    conditions.push([['^(?:', ...tokens.slice(start + 1, at + 1)], tokens[start] === '(?='])
    start = at + 1
  }
  return [...conditions, [[...tokens.slice(0, 1), ...tokens.slice(start)], true]]
}

function reading(tokens: string[], classes: Classes): Pattern {
  const conditions = conditionsOf(tokens).map(([written, mustMatch]): Pattern => {
    const limited = written.map(withinRepeatLimit)
    const isExact = limited.every((token, at) => token === written[at])
    let regex: Regex | null | undefined
    return (text, steps) => {
      if (regex === undefined) regex = compiled(limited, classes)
      const matches = regex?.(text, steps)
      return matches === undefined || (matches && !isExact && text.length > MAX_REPEAT) ? null : matches === mustMatch
    }
  })
  return (text, steps) => {
    const results = conditions.map((condition) => condition(text, steps))
    return results.includes(false) ? false : results.includes(null) ? null : true
  }
}

function compiled(tokens: string[], classes: Classes): Regex | null {
  try {
    const translated = RE2JS.translateRegExp(tokens.map((token) => (token === '[^]' ? '[\\s\\S]' : token)).join(''))
    return compileRegex(translated.replace(TOKEN, (token) => withClasses(token, classes)))
  } catch {
    return null
  }
}

function compilePattern(source: string): Pattern {
  const tokens = source.match(TOKEN) ?? []
  const [narrow, wide] = [reading(tokens, NARROW), reading(tokens, WIDE)]
  const hasClasses = /\\[wdsb]/i.test(source)
  const hasWideReading = !tokens.some((token) => /^\\[bB]$/.test(token) || (token[0] === '[' && /\\[WDS]/.test(token)))
  return (text, steps) => {
    const result = narrow(text, steps)
    if (!hasClasses || !/\P{ASCII}/u.test(text)) return result
    return hasWideReading && wide(text, steps) === result ? result : null
  }
}

const cache = new Map<string, Pattern>()
let cachedSize = 0

/** Charges for compiling whether or not the pattern is cached, so that one call always gets one answer. */
export function patternOf(source: string, steps: Steps): Pattern {
  if (source.length > MAX_PATTERN_LENGTH) return () => null
  const written = (source.match(TOKEN) ?? []).map(withinRepeatLimit).join('')
  const size =
    Math.min(regexSize(written) || 0, MAX_CACHED_SIZE / 4) + source.length * (/\\[wd]/i.test(source) ? 10 : 1)
  steps.spend(size * STEPS_TO_COMPILE)
  let pattern = cache.get(source)
  if (pattern) return pattern
  if (cachedSize + size > MAX_CACHED_SIZE) {
    cache.clear()
    cachedSize = 0
  }
  pattern = compilePattern(source)
  cache.set(source, pattern)
  cachedSize += size + 100
  return pattern
}
