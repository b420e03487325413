// A record has room for only so many `when` results, and a policy may give thousands for one call.
import type { Catalogue } from './catalogue.ts'
import type { CompiledPolicy } from './compile.ts'
import { type Decision, matchingRules } from './decide.ts'
import type { Rule } from './document.ts'
import type { DecisionInputs } from './inputs.ts'

/** At the longest that a rule's id can be, these fill two fifths of a record. */
const MAX_WHEN_RESULTS = 100

const quorumOf = ({ approval }: Rule): number => approval?.quorum ?? 1

/** Past the limit, only the results are kept that give the same verdict, rule, effect and quorum again. */
export function recordedInputs(
  policy: CompiledPolicy,
  catalogue: Catalogue,
  inputs: DecisionInputs,
  decision: Decision,
): DecisionInputs {
  const { true: held = [], error: failed = [] } = inputs.when ?? {}
  if (held.length + failed.length <= MAX_WHEN_RESULTS) return inputs

  const matching = matchingRules(policy, catalogue, inputs)
  const needed = new Set([decision.rule])
  const [mostApprovers] = decision.matched
    .flatMap((id) => policy.rules.get(id) ?? [])
    .sort((a, b) => quorumOf(b) - quorumOf(a))
  if (mostApprovers) needed.add(mostApprovers.id)
  const uncancelled = new Set(matching.map(({ id }) => id))
  const hasFailed = new Set(failed)
  for (const { id, overrides = [] } of matching) {
    if (hasFailed.has(id)) continue
    for (const overridden of overrides) if (uncancelled.delete(overridden)) needed.add(id)
  }

  const kept = { true: held.filter((id) => needed.has(id)), error: failed.filter((id) => needed.has(id)) }
  const omitted = held.length + failed.length - kept.true.length - kept.error.length
  return { ...inputs, when: { ...kept, omitted } }
}
