// The evaluator. The gate and the offline verifier both run it, on nothing but what a decision record holds.
import type { Catalogue } from './catalogue.ts'
import { classify, withArguments } from './classify.ts'
import { type CompiledPolicy, compareRules } from './compile.ts'
import { type Earlier, OTHERWISE, type Rule } from './document.ts'
import type { DecisionInputs, SessionContext } from './inputs.ts'
import { matchesPattern } from './patterns.ts'
import {
  type Classification,
  DIMENSION_NAMES,
  type Effect,
  type Finding,
  ORIGIN_KEYS,
  SOURCES,
  VERDICTS,
  type Verdict,
} from './vocabulary.ts'

export interface Decision {
  classification: Classification
  verdict: Verdict
  rule: string
  effect: Effect
  /** The ids of the rules that matched and were not overridden. */
  matched: string[]
}

type Classified = Record<'own' | 'whole', Classification>
type Ruling = Pick<Decision, 'verdict' | 'rule' | 'matched'>

function admits(list: readonly string[] | undefined, value: string | undefined): boolean {
  return !list || (value !== undefined && list.includes(value))
}

function happened({ operation, data_class, tool }: Earlier, context: SessionContext): boolean {
  const meets = (wanted: string[] | undefined, had: string[]): boolean =>
    !wanted || wanted.some((one) => had.includes(one))
  return meets(operation, context.operations) && meets(data_class, context.data_classes) && meets(tool, context.tools)
}

function matchesSize({ match, verdict }: Rule, { signals, currency, amount_unreadable }: DecisionInputs): boolean {
  const count = Math.max(signals.recipient_count ?? 0, signals.record_count ?? 0)
  // An amount in mixed or illegible currencies may be in any of them.
  const mayBeAnyCurrency = amount_unreadable === true && currency === undefined && verdict !== 'ALLOW'
  return (
    (mayBeAnyCurrency || admits(match.currency, currency)) &&
    (match.amount_over === undefined || amount_unreadable === true || (signals.amount ?? 0) > match.amount_over) &&
    (match.count_over === undefined || count > match.count_over)
  )
}

/** The calls whose results can bring someone else's words into a session, even where no result is reported. */
export const READING: Earlier = { operation: ['execute', 'read', 'unknown'] }

function matchesFindings({ match }: Rule, { findings, dangers, contains, context }: DecisionInputs): boolean {
  const isFound = (finding: Finding): boolean =>
    findings?.includes(finding) || (finding === 'after_reading' && happened(READING, context))
  return (
    (!match.danger || match.danger.some((kind) => dangers?.includes(kind))) &&
    (!match.contains || match.contains.some((kind) => contains?.includes(kind))) &&
    (!match.finding || match.finding.some(isFound)) &&
    !match.unless?.some(isFound)
  )
}

function matchesDimensions({ match }: Rule, classification: Classification): boolean {
  const weakest = SOURCES.indexOf(match.min_source ?? 'unknown')
  return DIMENSION_NAMES.every((dimension) => {
    const { value, source } = classification[dimension]
    return !match[dimension] || (admits(match[dimension], value) && SOURCES.indexOf(source) >= weakest)
  })
}

/** How a call is classified by its tool alone, and with its arguments. Under engine 1 they are the same. */
function classifications(policy: CompiledPolicy, catalogue: Catalogue, inputs: DecisionInputs): Classified {
  const { v, lexicon } = policy.document
  const own = classify(lexicon, policy.readName(inputs.tool), catalogue.lookup(inputs.tool)?.signals ?? {}, inputs)
  return { own, whole: v === 1 ? own : withArguments(own, inputs) }
}

/** No argument takes a call out from under a rule that restricts its tool, or wins it an `allow` that its tool lacks. */
function matchesClassification(rule: Rule, { own, whole }: Classified): boolean {
  const byTool = matchesDimensions(rule, own)
  if (own === whole) return byTool
  if (rule.verdict !== 'ALLOW') return byTool || matchesDimensions(rule, whole)
  return byTool && (own.operation.value === 'unknown' || matchesDimensions(rule, whole))
}

function matches(rule: Rule, inputs: DecisionInputs, classified: Classified): boolean {
  const { match } = rule
  return (
    matchesFindings(rule, inputs) &&
    matchesClassification(rule, classified) &&
    ORIGIN_KEYS.every((key) => admits(match[key], inputs[key])) &&
    (!match.agent || match.agent.some((pattern) => matchesPattern(pattern, inputs.agent))) &&
    matchesSize(rule, inputs) &&
    (!match.after || happened(match.after, inputs.context)) &&
    !(match.not_after && happened(match.not_after, inputs.context))
  )
}

/** The rules that could match a tool: its own, and those of the catalogue entry that it is an alias of. */
export function candidates(policy: CompiledPolicy, catalogue: Catalogue, tool: string, agent: string): Rule[] {
  const name = catalogue.lookup(tool)?.name ?? tool
  const rules = policy.rulesFor(tool, agent)
  return name === tool ? rules : [...new Set([...rules, ...policy.rulesFor(name, agent)])]
}

function strictest(rules: Rule[], failed: ReadonlySet<string>): Ruling | null {
  let ruling: Ruling | null = null
  const matched = rules.map(({ id }) => id)
  for (const { id, verdict: written } of rules) {
    const verdict = failed.has(id) ? 'DENY' : written
    if (!ruling || VERDICTS.indexOf(verdict) > VERDICTS.indexOf(ruling.verdict)) ruling = { verdict, rule: id, matched }
  }
  return ruling
}

/** The rules whose `match` admits the call and whose `when` was true or failed, before any is overridden. */
export function matchingRules(
  policy: CompiledPolicy,
  catalogue: Catalogue,
  inputs: DecisionInputs,
  classified: Classified = classifications(policy, catalogue, inputs),
): Rule[] {
  const { when } = inputs
  const met = when && new Set([...(when.true ?? []), ...(when.error ?? [])])
  return candidates(policy, catalogue, inputs.tool, inputs.agent).filter(
    (rule) => matches(rule, inputs, classified) && (rule.when === undefined || met?.has(rule.id)),
  )
}

export function decide(policy: CompiledPolicy, catalogue: Catalogue, inputs: DecisionInputs): Decision {
  const classified = classifications(policy, catalogue, inputs)
  const classification = classified.whole
  const failed = new Set(inputs.when?.error)
  const matching = matchingRules(policy, catalogue, inputs, classified)
  const overridden = new Set(matching.flatMap(({ id, overrides = [] }) => (failed.has(id) ? [] : overrides)))
  const standing = matching.filter(({ id, locked }) => locked || !overridden.has(id)).sort(compareRules)

  const ruling = strictest(standing, failed) ?? { verdict: policy.document.otherwise, rule: OTHERWISE, matched: [] }
  if (!inputs.window || ruling.verdict === 'ALLOW') return { classification, ...ruling, effect: 'enforced' }
  const locked = strictest(
    standing.filter((rule) => rule.locked),
    failed,
  )
  if (locked && locked.verdict !== 'ALLOW') return { classification, ...locked, effect: 'enforced' }
  return { classification, ...ruling, effect: 'advisory' }
}
