// Decides a recorded call under another policy. A record holds no arguments, so some questions cannot be answered.
import type { Catalogue } from '../../core/policy/catalogue.ts'
import type { CompiledPolicy } from '../../core/policy/compile.ts'
import { candidates, type Decision, decide } from '../../core/policy/decide.ts'
import type { Rule } from '../../core/policy/document.ts'
import type { DecisionInputs } from '../../core/policy/inputs.ts'
import { valuesRead } from '../../core/policy/values-read.ts'
import { kindsSought } from '../../core/reduce/findings/contains.ts'

export interface Judge {
  policy: CompiledPolicy
  catalogue: Catalogue
}

export interface RecordedCall {
  inputs: DecisionInputs
  /** The policy that decided it. */
  policy: CompiledPolicy
  /** The tools that its session had released, where the bundle shows them all. */
  earlierTools: string[] | null
  /** Whether an amount in its arguments would have been recorded. */
  measuredAmounts: boolean
}

/** Something that the record does not say, and the inputs as they would be if it were so. */
interface OpenQuestion {
  cause: string
  assume(inputs: DecisionInputs): DecisionInputs
}

/** Every combination of answers is tried, so their number is bounded. */
const MAX_OPEN_QUESTIONS = 8

function earlierPatternsOf(rules: Rule[]): Set<string> {
  return new Set(rules.flatMap(({ match }) => [...(match.after?.tool ?? []), ...(match.not_after?.tool ?? [])]))
}

function withWhen(inputs: DecisionInputs, list: 'true' | 'error', id: string): DecisionInputs {
  return { ...inputs, when: { ...inputs.when, [list]: [...(inputs.when?.[list] ?? []), id] } }
}

function withEarlier(inputs: DecisionInputs, pattern: string): DecisionInputs {
  return { ...inputs, context: { ...inputs.context, tools: [...inputs.context.tools, pattern] } }
}

/** The recorded inputs in the new policy's terms, and what is missing from them. */
function restate({ policy, catalogue }: Judge, call: RecordedCall): { inputs: DecisionInputs; open: OpenQuestion[] } {
  const { tool, agent, when, signals, context } = call.inputs
  const rules = candidates(policy, catalogue, tool, agent)
  const recordedRules = call.policy.rulesFor(tool, agent)
  const [was = {}, is = {}] = [call.policy.document.values, policy.document.values]
  const open: OpenQuestion[] = []
  let inputs: DecisionInputs = { ...call.inputs, when: {} }

  for (const rule of rules.filter((one) => one.when !== undefined)) {
    const readsSame = [...valuesRead({ rules: [rule] }, Object.keys({ ...was, ...is }))].every(
      (name) => JSON.stringify(was[name]) === JSON.stringify(is[name]),
    )
    const twin = recordedRules.find((one) => readsSame && one.when === rule.when)
    const list = (['true', 'error'] as const).find((name) => twin && when?.[name]?.includes(twin.id))
    const cause = `the \`when\` of ${rule.id} needs the arguments`
    if (!twin) open.push({ cause, assume: (so) => withWhen(so, 'true', rule.id) })
    else if (list) inputs = withWhen(inputs, list, rule.id)
  }

  const answered = earlierPatternsOf(recordedRules)
  for (const pattern of earlierPatternsOf(rules)) {
    if (answered.has(pattern) || context.operations.length === 0) continue
    const cause = `the bundle does not show whether ${pattern} ran earlier`
    if (!call.earlierTools) open.push({ cause, assume: (so) => withEarlier(so, pattern) })
    else if (call.earlierTools.some((name) => policy.earlierPatterns(name).includes(pattern))) {
      inputs = withEarlier(inputs, pattern)
    }
  }

  // A search is made only for the kinds that a rule asks about, and the preset's only in a call that leaves.
  const searched = kindsSought(recordedRules, inputs.findings?.includes('leaves') === true)
  for (const kind of new Set(rules.flatMap(({ match }) => match.contains ?? []))) {
    if (searched.includes(kind)) continue
    const assume = (so: DecisionInputs): DecisionInputs => ({ ...so, contains: [...(so.contains ?? []), kind] })
    open.push({ cause: `the arguments were not searched for the kind ${kind}`, assume })
  }

  const limit = Math.max(...rules.map(({ match }) => match.amount_over ?? -1))
  if (limit >= 0 && !call.measuredAmounts && signals.amount === undefined) {
    const assume = (so: DecisionInputs): DecisionInputs => ({ ...so, signals: { ...signals, amount: limit + 1 } })
    open.push({ cause: 'amounts were not measured', assume })
  }
  return { inputs, open }
}

/** The new decision, or why there can be none: the verdict turns on something that was not recorded. */
export function rejudge(judge: Judge, call: RecordedCall): Decision | { cause: string } {
  const { inputs, open } = restate(judge, call)
  const decision = decide(judge.policy, judge.catalogue, inputs)
  const cases = [inputs]
  for (const [asked, { cause, assume }] of open.entries()) {
    const assumed = cases.map(assume)
    const matters = assumed.some((one) => decide(judge.policy, judge.catalogue, one).verdict !== decision.verdict)
    if (matters || asked === MAX_OPEN_QUESTIONS) return { cause }
    cases.push(...assumed)
  }
  return decision
}
