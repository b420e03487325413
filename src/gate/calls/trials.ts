// Judging a call again, by the tenant's candidate and with its monitored rules. Neither can change what becomes of it.
import { canonicalize } from '../../core/crypto/jcs.ts'
import { EgretError } from '../../core/errors.ts'
import type { DecisionEntry } from '../../core/evidence/record.ts'
import { MAX_RECORD_BYTES } from '../../core/limits.ts'
import type { Decision } from '../../core/policy/decide.ts'
import type { DecisionInputs } from '../../core/policy/inputs.ts'
import { recordedInputs } from '../../core/policy/recorded-inputs.ts'
import { changedInputs, isMonitored, MONITOR, type Trial, withMonitored } from '../../core/policy/trial.ts'
import { compileReducer, type Reducer } from '../../core/reduce/reducer.ts'
import type { Action } from '../action/action.ts'
import type { Judge, Tenant } from '../tenant.ts'

interface Judged {
  inputs: DecisionInputs
  decision: Decision
}

interface Enforced {
  tenant: Tenant
  /** The decision that is enforced, and its record so far. */
  decision: Decision
  entry: DecisionEntry
  judgeBy(judge: Judge): Judged
  onError(error: unknown): void
}

export interface Trials {
  recorded: Pick<DecisionEntry, 'candidate' | 'monitor'>
  indexed: Pick<Action, 'matched' | 'trials'>
}

/** Of the rules that matched besides the one that decided, the index hears of this many. */
const MAX_MATCHED = 32
/** For a record's place in its chain, and for what its trials hold besides their inputs. */
const RESERVED_BYTES = 1200

const monitorReducers = new WeakMap<Reducer, Reducer>()

/** It has a reducer of its own, since a rule can change how a call is measured. */
function monitorOf({ config, policy: inForce, catalogue, reducer: key, pseudonymSecret }: Tenant): Judge {
  const policy = withMonitored(inForce)
  const reducer = monitorReducers.get(key) ?? compileReducer(config, policy.document, pseudonymSecret, catalogue)
  monitorReducers.set(key, reducer)
  return { policy, catalogue, reducer }
}

function runTrial({ entry, judgeBy, onError }: Enforced, judge: Judge): { trial: Trial; matched: string[] } {
  try {
    const { inputs, decision } = judgeBy(judge)
    const changed = changedInputs(entry.inputs, recordedInputs(judge.policy, judge.catalogue, inputs, decision))
    // There may be two trials, and neither may make the record too large to write.
    const fits =
      !changed || canonicalize(entry).length + 2 * canonicalize(changed).length + RESERVED_BYTES <= MAX_RECORD_BYTES
    const { verdict, rule, matched } = decision
    return { trial: fits ? { verdict, rule, ...(changed && { inputs: changed }) } : { unjudged: true }, matched }
  } catch (error) {
    if (!(error instanceof EgretError)) onError(error)
    return { trial: { unjudged: true }, matched: [] }
  }
}

function compared(trial: Trial, { verdict }: Decision): NonNullable<Action['trials']>[string] {
  if ('unjudged' in trial) return 'unjudged'
  return trial.verdict === verdict ? 'same' : { verdict: trial.verdict, rule: trial.rule }
}

export function trialsOf(enforced: Enforced): Trials {
  const { tenant, decision, entry } = enforced
  const { candidate, policy, catalogue } = tenant
  const trials: Trials = { recorded: {}, indexed: {} }
  let matched = decision.matched.filter((id) => id !== decision.rule)
  if (isMonitored(policy, catalogue, entry.inputs)) {
    const tried = runTrial(enforced, monitorOf(tenant))
    trials.recorded.monitor = tried.trial
    trials.indexed.trials = { [MONITOR]: compared(tried.trial, decision) }
    matched = [...tried.matched.filter((id) => !policy.rules.has(id)), ...matched]
  }
  if (candidate) {
    const { trial } = runTrial(enforced, candidate)
    trials.recorded.candidate = { policy: candidate.policy.hash, catalogue: candidate.catalogue.hash, ...trial }
    trials.indexed.trials = { ...trials.indexed.trials, [candidate.id]: compared(trial, decision) }
  }
  if (matched.length > 0) trials.indexed.matched = matched.slice(0, MAX_MATCHED)
  return trials
}
