import { canonicalize } from '../crypto/jcs.ts'
import type { DocumentLine } from '../evidence/bundle.ts'
import type { DecisionEntry } from '../evidence/record.ts'
import { isJsonObject } from '../json/value.ts'
import { type Catalogue, type CatalogueDocument, indexCatalogue } from '../policy/catalogue.ts'
import { type CompiledPolicy, compilePolicy } from '../policy/compile.ts'
import { decide } from '../policy/decide.ts'
import type { Policy } from '../policy/document.ts'
import { contextOf, type SessionHistory } from '../policy/history.ts'
import { rememberableRules } from '../policy/remember.ts'
import { isMonitored, trialInputs, withMonitored } from '../policy/trial.ts'
import { ENGINES } from '../policy/vocabulary.ts'
import { type Counts, countDecision } from './counts.ts'
import { type Audit, UNKNOWN_VERSION } from './report.ts'

/** What the policy asks of people for one call. */
export interface Needs {
  quorum: number
  /** The rules that hold it, where a remembered approval may lift them. */
  rememberable: string[] | null
}

/** Judges each decision again, with the evaluator that the gateway runs. */
export class Verdicts {
  readonly #audit: Audit
  readonly #counts: Counts
  /** Null for a document that has been reported as unusable. */
  readonly #policies = new Map<string, CompiledPolicy | null>()
  readonly #catalogues = new Map<string, Catalogue | null>()

  constructor(audit: Audit, counts: Counts) {
    this.#audit = audit
    this.#counts = counts
  }

  add({ type, hash, document }: DocumentLine): void {
    const documents = type === 'policy' ? this.#policies : this.#catalogues
    const fault = (code: string, message: string): void => this.#audit.fault('verdicts', code, 'document', message)
    documents.set(hash, null)
    try {
      const compiled =
        type === 'policy' ? compilePolicy(document as Policy) : indexCatalogue(document as CatalogueDocument)
      if (compiled.hash !== hash) fault('document_changed', `The ${type} does not fit its hash.`)
      else if (!(type === 'policy' ? ENGINES : [1]).some((v) => v === compiled.document.v))
        fault(UNKNOWN_VERSION, `The ${type} needs a newer verifier.`)
      else documents.set(hash, compiled as CompiledPolicy & Catalogue)
    } catch {
      fault('document_malformed', `The ${type} cannot be read.`)
    }
  }

  /** `history` is null where the session's start is out of scope. */
  judge(decision: DecisionEntry, history: SessionHistory | null): Needs {
    const audit = this.#audit
    const policy = this.#policies.get(decision.policy)
    const catalogue = this.#catalogues.get(decision.catalogue)
    if (policy === undefined || catalogue === undefined) {
      const field = policy === undefined ? 'policy' : 'catalogue'
      audit.fault('verdicts', 'document_missing', `body.${field}`, `No earlier line holds this ${field}.`)
    } else if (!ENGINES.some((engine) => engine === decision.engine)) {
      audit.fault('verdicts', UNKNOWN_VERSION, 'body.engine', `Engine ${decision.engine} needs a newer verifier.`)
    } else if (policy && policy.document.v !== decision.engine) {
      audit.fault('verdicts', 'engine_mismatch', 'body.engine', `Its policy is one of engine ${policy.document.v}.`)
    } else if (policy && catalogue) {
      try {
        return this.#recompute(decision, policy, catalogue, history)
      } catch {
        audit.fault('verdicts', 'inputs_malformed', 'body.inputs', 'The policy cannot be run on these inputs.')
      }
    }
    return { quorum: 1, rememberable: null }
  }

  #recompute(
    decision: DecisionEntry,
    policy: CompiledPolicy,
    catalogue: Catalogue,
    history: SessionHistory | null,
  ): Needs {
    const audit = this.#audit
    const { inputs } = decision
    if (history === null) this.#counts.contexts_unchecked++
    else {
      audit.ran('context')
      if (!isSame(inputs.context, contextOf(policy, history))) {
        audit.fault('context', 'context_mismatch', 'body.inputs.context', 'It is not what the session had released.')
      }
    }
    const again = decide(policy, catalogue, inputs)
    audit.ran('verdicts')
    for (const field of ['classification', 'verdict', 'rule', 'effect'] as const) {
      if (isSame(decision[field], again[field])) continue
      const message = `The recorded policy and inputs give ${canonicalize(again[field])}.`
      audit.fault('verdicts', `${field}_mismatch`, `body.${field}`, message)
    }
    this.#checkTrials(decision, policy, catalogue, history)
    countDecision(this.#counts, decision, again.classification, catalogue.lookup(inputs.tool))
    const quorum = again.matched.reduce((most, id) => Math.max(most, policy.rules.get(id)?.approval?.quorum ?? 1), 1)
    return { quorum, rememberable: again.verdict === 'STEP_UP' ? rememberableRules(policy, again) : null }
  }

  #checkTrials(
    decision: DecisionEntry,
    policy: CompiledPolicy,
    catalogue: Catalogue,
    history: SessionHistory | null,
  ): void {
    const audit = this.#audit
    if (isMonitored(policy, catalogue, decision.inputs) !== (decision.monitor !== undefined)) {
      audit.fault(
        'verdicts',
        'monitor_mismatch',
        'body.monitor',
        'It is there just where a monitored rule covers the call.',
      )
    } else if (decision.monitor) this.#retry('monitor', decision, withMonitored(policy), catalogue, history)
    if (decision.candidate) {
      const tried = this.#policies.get(decision.candidate.policy)
      const itsCatalogue = this.#catalogues.get(decision.candidate.catalogue)
      if (tried === undefined || itsCatalogue === undefined) {
        audit.fault('verdicts', 'document_missing', 'body.candidate', 'No earlier line holds its policy and catalogue.')
      } else if (tried && itsCatalogue) this.#retry('candidate', decision, tried, itsCatalogue, history)
    }
  }

  #retry(
    name: 'candidate' | 'monitor',
    decision: DecisionEntry,
    policy: CompiledPolicy,
    catalogue: Catalogue,
    history: SessionHistory | null,
  ): void {
    const trial = decision[name]
    if (!trial || 'unjudged' in trial) return
    const inputs = trialInputs(decision.inputs, trial.inputs)
    if (history && !isSame(inputs.context, contextOf(policy, history))) {
      this.#audit.fault(
        'context',
        'context_mismatch',
        `body.${name}.inputs`,
        'It is not what the session had released.',
      )
    }
    const { verdict, rule } = decide(policy, catalogue, inputs)
    if (verdict === trial.verdict && rule === trial.rule) return
    const message = `Its policy and inputs give ${verdict} by the rule ${rule}.`
    this.#audit.fault('verdicts', `${name}_mismatch`, `body.${name}`, message)
  }
}

function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, at) => isSame(item, b[at]))
  if (!isJsonObject(a) || !isJsonObject(b)) return false
  const names = Object.keys(b)
  return names.length === Object.keys(a).length && names.every((name) => isSame(a[name], b[name]))
}
