// A trial judges a call a second time and enforces nothing: by a candidate file, or with the `mode: monitor` rules.
import { canonicalize } from '../crypto/jcs.ts'
import type { Catalogue } from './catalogue.ts'
import { type CompiledPolicy, compareRules, compilePolicy } from './compile.ts'
import { candidates } from './decide.ts'
import type { DecisionInputs } from './inputs.ts'
import type { Verdict } from './vocabulary.ts'

/** Stands where a candidate's id does, for the trial of the monitored rules. */
export const MONITOR = 'monitor'

/** The inputs that differ from the enforced decision's. Null stands for one that is absent. */
export type ChangedInputs = { [Name in keyof DecisionInputs]?: DecisionInputs[Name] | null }

/** `unjudged` where the call could not be reduced, or the record had no room for its inputs. */
export type Trial = { verdict: Verdict; rule: string; inputs?: ChangedInputs } | { unjudged: true }

const monitoring = new WeakMap<CompiledPolicy, CompiledPolicy>()

/** The policy as it would be if its monitored rules were enforced. */
export function withMonitored(policy: CompiledPolicy): CompiledPolicy {
  const { monitored = [], ...document } = policy.document
  const whole =
    monitoring.get(policy) ??
    compilePolicy({ ...document, rules: [...document.rules, ...monitored].sort(compareRules) })
  monitoring.set(policy, whole)
  return whole
}

/** Whether a monitored rule could match this tool and agent. Other calls get no such trial. */
export function isMonitored(policy: CompiledPolicy, catalogue: Catalogue, { tool, agent }: DecisionInputs): boolean {
  if (!policy.document.monitored) return false
  return candidates(withMonitored(policy), catalogue, tool, agent).some(({ id }) => !policy.rules.has(id))
}

export function changedInputs(enforced: DecisionInputs, tried: DecisionInputs): ChangedInputs | undefined {
  const names = Object.keys({ ...enforced, ...tried }) as (keyof DecisionInputs)[]
  const changed = names.filter((name) => canonicalize(enforced[name] ?? null) !== canonicalize(tried[name] ?? null))
  return changed.length > 0 ? Object.fromEntries(changed.map((name) => [name, tried[name] ?? null])) : undefined
}

export function trialInputs(enforced: DecisionInputs, changed: ChangedInputs = {}): DecisionInputs {
  const members = Object.entries({ ...enforced, ...changed }).filter(([, value]) => value !== null)
  return Object.fromEntries(members) as unknown as DecisionInputs
}
