// What can be wrong with a rule that has the right shape.
import type { RuleSection } from '../config/rule.ts'
import { Steps } from '../cost/steps.ts'
import { isJsonObject } from '../json/value.ts'
import { createPrograms, evaluator, expressionFault, expressionIn } from '../reduce/cel.ts'
import type { Earlier, Match } from './document.ts'
import { matchesPattern } from './patterns.ts'
import { DIMENSION_NAMES, ORIGIN_KEYS, ORIGINS, type Origin, type Verdict } from './vocabulary.ts'
import { matchOf, verdictOf } from './written.ts'

interface RuleFault {
  path: string[]
  message: string
}

const NEVER = 'so the rule can never match'
const VERDICT_OF_MEMBER = { approval: 'STEP_UP', set: 'MODIFY', redact: 'MODIFY', transform: 'MODIFY' } as const

export function* ruleFaults(rule: RuleSection): Generator<RuleFault> {
  for (const [member, verdict] of Object.entries(VERDICT_OF_MEMBER)) {
    if (member in rule && verdictOf<Verdict>(rule.verdict) !== verdict) {
      yield { path: [member], message: `applies only to the verdict ${verdict.toLowerCase()}` }
    }
  }
  if (rule.locked && rule.mode === 'monitor') yield { path: ['locked'], message: 'cannot go with mode: monitor' }
  const whenFault = rule.when === undefined ? null : (expressionFault(rule.when, 'bool') ?? constantFault(rule.when))
  if (whenFault) yield { path: ['when'], message: whenFault }
  for (const [path, value] of Object.entries(rule.set ?? {})) {
    const source = expressionIn(value)
    const message = source === null ? null : expressionFault(source)
    if (message) yield { path: ['set', path], message }
  }
  if (rule.match?.upstream && rule.match.tool !== undefined) {
    yield { path: ['match', 'tool'], message: 'and upstream exclude each other: write upstream.tool' }
  }
  if (rule.match?.upstream && verdictOf<Verdict>(rule.verdict) === 'ALLOW') {
    yield { path: ['match', 'upstream'], message: 'takes in every tool that may fit, so it cannot be used to allow' }
  }
  const match = matchOf(rule.match)
  for (const key of ['after', 'not_after'] as const) {
    if (!isJsonObject(rule.match?.[key]) && Object.keys(match[key] ?? {}).length > 1) {
      const message = 'mixes operations, data classes and tools: write {operation, data_class, tool}'
      yield { path: ['match', key], message }
    }
  }
  for (const [key, message] of contradictions(match)) yield { path: ['match', key], message }
}

function constantFault(source: string): string | null {
  if (/\b(args|labels|principal|tool|values)\b/.test(source)) return null
  // A file may hold thousands of these, so one that takes long is left unjudged.
  const steps = new Steps(undefined, 4 * source.length + 1000)
  try {
    return evaluator(createPrograms(), { tool: '', args: {} }, steps)(source) === true
      ? null
      : `is never true, ${NEVER}`
  } catch {
    return steps.areSpent ? null : 'fails for every call'
  }
}

function* contradictions(match: Match): Generator<[key: string, message: string]> {
  const read = DIMENSION_NAMES.filter((dimension) => match[dimension])
  if (match.min_source && read.length === 0) {
    yield ['min_source', 'speaks of the dimensions that the rule matches, and it matches none']
  }
  const unknown = read.find((dimension) => match[dimension]?.every((value) => value === 'unknown'))
  if (unknown && (match.min_source ?? 'unknown') !== 'unknown') {
    yield ['min_source', `asks for a source, which an unknown ${unknown} never has, ${NEVER}`]
  }
  const isMeasured = match.amount_over !== undefined || match.count_over !== undefined
  if (isMeasured && match.magnitude?.every((value) => value === 'none' || value === 'unknown')) {
    yield ['magnitude', `is single or bulk wherever an amount or a count is over a limit, ${NEVER}`]
  }
  if (match.after && match.not_after && implies(match.after, match.not_after)) {
    yield ['not_after', `rules out all that \`after\` asks for, ${NEVER}`]
  }
  const ranks = (origins: readonly Origin[]): number[] => origins.map((origin) => ORIGINS.indexOf(origin))
  for (const key of ORIGIN_KEYS) {
    if (Math.min(...ranks(match[key] ?? ORIGINS)) > Math.max(...ranks(match.origin ?? ORIGINS))) {
      yield [key, `is less trusted than \`origin\`, which is the least trusted of all, ${NEVER}`]
    }
  }
}

function implies(after: Earlier, other: Earlier): boolean {
  return (Object.keys(other) as (keyof Earlier)[]).every((key) =>
    after[key]?.every((value) => other[key]?.some((pattern) => matchesPattern(pattern, value))),
  )
}
