// The evaluator. The gate and the offline verifier both run it, on nothing but what a decision record holds.
import type { Catalogue } from './catalogue.ts'
import { classify } from './classify.ts'
import { type CompiledPolicy, compareRules } from './compile.ts'
import { type Earlier, OTHERWISE, type Rule } from './document.ts'
import type { DecisionInputs, SessionContext } from './inputs.ts'
import { matchesPattern } from './patterns.ts'
import {
  type Classification,
  DIMENSION_NAMES,
  type Effect,
  ORIGIN_KEYS,
  SOURCES,
  VERDICTS,
  type Verdict,
} from './vocabulary.ts'

/** Names the meaning of the classifier and the evaluator. Any change to a verdict needs a new number. */
export const ENGINE = 1

export interface Decision {
  classification: Classification
  verdict: Verdict
  rule: string
  effect: Effect
  /** The ids of the rules that matched and were not overridden. */
  matched: string[]
}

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

function matches(rule: Rule, inputs: DecisionInputs, classification: Classification): boolean {
  const { match } = rule
  const weakest = SOURCES.indexOf(match.min_source ?? 'unknown')
  return (
    DIMENSION_NAMES.every((dimension) => {
      const { value, source } = classification[dimension]
      return !match[dimension] || (admits(match[dimension], value) && SOURCES.indexOf(source) >= weakest)
    }) &&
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
  classification: Classification,
): Rule[] {
  const { when } = inputs
  const met = when && new Set([...(when.true ?? []), ...(when.error ?? [])])
  return candidates(policy, catalogue, inputs.tool, inputs.agent).filter(
    (rule) => matches(rule, inputs, classification) && (rule.when === undefined || met?.has(rule.id)),
  )
}

export function decide(policy: CompiledPolicy, catalogue: Catalogue, inputs: DecisionInputs): Decision {
  const entry = catalogue.lookup(inputs.tool)
  const classification = classify(policy.document.lexicon, policy.readName(inputs.tool), entry?.signals ?? {}, inputs)
  const failed = new Set(inputs.when?.error)
  const matching = matchingRules(policy, catalogue, inputs, classification)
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
