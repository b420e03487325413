// A session on paper: the gate's own functions, with nothing run and nothing stored.
import type { Template } from '../config/policy.ts'
import type { TenantConfig } from '../config/tenant-file.ts'
import { type Advice, advise } from '../policy/advice.ts'
import { buildCatalogue, type Catalogue, catalogueEntries, indexCatalogue } from '../policy/catalogue.ts'
import { type CompiledPolicy, compilePolicy } from '../policy/compile.ts'
import { type Decision, decide } from '../policy/decide.ts'
import { expandPolicy } from '../policy/expand.ts'
import { afterRelease, contextOf, EMPTY_HISTORY, type SessionHistory } from '../policy/history.ts'
import type { DecisionInputs } from '../policy/inputs.ts'
import { type Engine, NEWEST_ENGINE } from '../policy/vocabulary.ts'
import { type ExplainedAnchor, OriginMemory, scanRequest, scanResult } from '../reduce/origin.ts'
import { compileReducer, type Given, type ReducedCall, type Reducer, reduceCall } from '../reduce/reducer.ts'
import type { ToolCall } from '../reduce/unwrap.ts'

export interface Rehearsed extends Decision, Advice {
  call: ReducedCall
  inputs: DecisionInputs
  anchors: ExplainedAnchor[]
}

export class Rehearsal {
  readonly policy: CompiledPolicy
  readonly catalogue: Catalogue
  readonly reducer: Reducer
  /** The policy that the file gives a tenant of each engine. */
  readonly policyFor: (kept: Engine) => CompiledPolicy
  #memory: OriginMemory = new OriginMemory()
  #history: SessionHistory = EMPTY_HISTORY

  /** `kept` is the version of a preset that is named without one. */
  constructor(config: TenantConfig, template?: Template | Template[], kept: Engine = NEWEST_ENGINE) {
    const policies = new Map<Engine, CompiledPolicy>()
    this.policyFor = (engine) => {
      const policy = policies.get(engine) ?? compilePolicy(expandPolicy(config.policy, template, config, engine))
      policies.set(engine, policy)
      return policy
    }
    this.policy = this.policyFor(kept)
    this.catalogue = indexCatalogue(buildCatalogue(catalogueEntries(config.catalogue)))
    this.reducer = compileReducer(config, this.policy.document, crypto.randomUUID())
  }

  /** Starts a new session under the same file. */
  restart(): void {
    this.#memory = new OriginMemory()
    this.#history = EMPTY_HISTORY
  }

  hear(request: string): void {
    this.#memory.add(scanRequest(this.reducer, request))
  }

  decide(called: ToolCall, given: Given = {}): Rehearsed {
    const call = reduceCall(this.reducer, called, given)
    const inputs: DecisionInputs = {
      ...call.facts,
      ...this.#memory.factsOf(call),
      tool: call.tool,
      agent: given.agent ?? 'agent',
      context: contextOf(this.policy, this.#history),
    }
    const decision = decide(this.policy, this.catalogue, inputs)
    const anchors = this.#memory.explain(call.anchors)
    return { ...decision, ...advise(this.policy, decision, inputs), call, inputs, anchors }
  }

  /** Takes it that a call ran and gave this result, whatever its verdict. */
  ran(called: ToolCall, result: unknown, given: Given = {}): void {
    const { call, classification } = this.decide(called, given)
    this.#history = afterRelease(this.#history, call.tool, classification)
    this.#memory.add(scanResult(this.reducer, result, { ...call, operation: classification.operation.value }))
  }
}
