// The reducer sees a call's raw arguments, and gives back only what may be decided on and recorded.

import type {
  CatalogueSection,
  Contract,
  ContractsSection,
  PerimeterSection,
  UnwrapSection,
} from '../config/reduction.ts'
import { Steps } from '../cost/steps.ts'
import { createTokeniser, type Tokenise } from '../crypto/pseudonym.ts'
import { scalarText } from '../json/exact.ts'
import type { JsonObject } from '../json/value.ts'
import type { Advice } from '../policy/advice.ts'
import { type Catalogue, catalogueEntries, indexCatalogue } from '../policy/catalogue.ts'
import { indexRules, type RuleIndex } from '../policy/compile.ts'
import type { Lexicon, Policy } from '../policy/document.ts'
import type { CallFacts } from '../policy/inputs.ts'
import { type NameFacts, nameReader } from '../policy/names.ts'
import type { Engine } from '../policy/vocabulary.ts'
import { maskSensitive } from '../sensitive/index.ts'
import type { AmountUnit } from './amount.ts'
import { anchorsOf, type CallAnchor, type CallAnchors, MAX_CALL_ANCHORS, marksOf, placeOf } from './call-anchors.ts'
import { createPrograms, type Evaluate, evaluator, type Programs } from './cel.ts'
import { contractResolver, type ToolRef } from './contracts.ts'
import { type CallProfile, profileCall } from './findings/profile.ts'
import { type KindOf, keyReader } from './keys.ts'
import { type Measurement, measure } from './measure.ts'
import { computedValue, contractSignals, mergeFacts } from './merge.ts'
import { type Perimeter, perimeterFinder } from './perimeter.ts'
import { redact, replaceAnchors, scrub } from './redact.ts'
import type { StatedSignals } from './signals.ts'
import { serverOf, type ToolCall, type Unwrapped, unwrapper } from './unwrap.ts'
import { withValueAt } from './walk.ts'

export type { CallAnchors } from './call-anchors.ts'

const MAX_RESOURCE_LENGTH = 512
const TOKEN = /<(email|phone|host|iban):[0-9a-f]{16}>/g

/** The sections of a tenant file that the reducer reads. */
export interface ReducerConfig {
  perimeter?: PerimeterSection | undefined
  unwrap?: UnwrapSection | undefined
  contracts?: ContractsSection | undefined
  catalogue?: CatalogueSection | undefined
  budgets?: readonly { amount?: number | undefined }[] | undefined
}

export interface Reducer {
  engine: Engine
  lexicon: Lexicon
  tokenise: Tokenise
  kindOf: KindOf
  unit: AmountUnit | undefined
  programs: Programs
  values: Policy['values']
  /** The rules that have a `when`. */
  conditions: RuleIndex
  /** The rules that have a `contains`. */
  searches: RuleIndex
  lookup: Catalogue['lookup']
  readName(tool: string): NameFacts
  unwrap(call: ToolCall): Unwrapped
  contractFor(call: ToolRef): Contract
  perimeterFor(labels?: JsonObject): Perimeter
}

/** What is known of a call besides its arguments. */
export interface Given {
  labels?: JsonObject | undefined
  signals?: StatedSignals | undefined
  /** Spares the `when` of other agents' rules. */
  agent?: string | undefined
}

export interface ReducedCall extends ToolCall {
  facts: CallFacts
  /** What the contract lets through. */
  kept: JsonObject
  anchors: CallAnchors
  /** Under engine 2. It holds raw values, so it is never stored. */
  profile?: CallProfile
  resource?: string
}

/** A call as Heron's wire carries it. */
export interface WireCall extends ToolRef {
  args_redacted: JsonObject
  signals?: StatedSignals | undefined
  resource_ref?: string | undefined
}

/** `catalogue` must be the one that decisions use: a rule that an alias reaches has to have its `when` evaluated. */
export function compileReducer(
  config: ReducerConfig,
  policy: Policy,
  pseudonymSecret: string,
  catalogue: Catalogue = indexCatalogue({ v: 1, tools: catalogueEntries(config.catalogue) }),
): Reducer {
  const { perimeter = {}, unwrap = [], contracts = {}, budgets = [] } = config
  // A limit on amounts must not lie idle for want of a unit, so it is then compared with the number as written.
  const limitsAmounts =
    budgets.some(({ amount }) => amount !== undefined) ||
    policy.rules.some(({ match }) => match.amount_over !== undefined)
  return {
    engine: policy.v,
    lexicon: policy.lexicon,
    tokenise: createTokeniser(pseudonymSecret),
    kindOf: keyReader(perimeter.fields, policy.v),
    unit: perimeter.amounts ?? (limitsAmounts ? 'minor' : undefined),
    programs: createPrograms(),
    values: policy.values,
    conditions: indexRules(policy.rules.filter(({ when }) => when !== undefined)),
    searches: indexRules(policy.rules.filter(({ match }) => match.contains)),
    lookup: catalogue.lookup,
    readName: nameReader(policy.lexicon),
    unwrap: unwrapper(unwrap),
    contractFor: contractResolver(contracts),
    perimeterFor: perimeterFinder(perimeter),
  }
}

function namesOf({ tool, server, provider }: ToolRef): ToolRef {
  return { tool, ...(server && { server }), ...(provider && { provider }) }
}

function conditionResults(
  reducer: Reducer,
  tool: string,
  agent: string | undefined,
  evaluate: Evaluate,
): Pick<CallFacts, 'when'> {
  const names = new Set([tool, reducer.lookup(tool)?.name ?? tool])
  const when: NonNullable<CallFacts['when']> = {}
  for (const rule of new Set([...names].flatMap((name) => reducer.conditions(name, agent)))) {
    const result = computedValue({ cel: rule.when }, evaluate)
    if (result === false) continue
    const list = result === true ? 'true' : 'error'
    if (!when[list]?.push(rule.id)) when[list] = [rule.id]
  }
  return when.true || when.error ? { when } : {}
}

function resourceOf(reducer: Reducer, value: unknown): Pick<ReducedCall, 'resource'> {
  if (typeof value !== 'string' && typeof value !== 'number') return {}
  return { resource: replaceAnchors(reducer.tokenise, scalarText(value)).slice(0, MAX_RESOURCE_LENGTH).toWellFormed() }
}

/** Throws `invalid_wrapped_call` where a tool bus's arguments name no tool. */
export function reduceCall(reducer: Reducer, called: ToolCall, given: Given = {}): ReducedCall {
  const call = reducer.unwrap(called)
  const { tool, args } = call
  const contract = reducer.contractFor(call)
  const perimeter = reducer.perimeterFor(given.labels)
  const evaluate = evaluator(reducer.programs, { ...given, tool, args, values: reducer.values })
  const measured = measure(args, { kindOf: reducer.kindOf, perimeter, unit: contract.amounts ?? reducer.unit })
  const facts = mergeFacts(measured, contractSignals(contract, evaluate), [given.signals ?? {}])
  const { operation } = reducer.readName(tool)
  const place = (operation === 'read' || operation === 'write') && placeOf(args, reducer, call.server)
  const marks = marksOf(args, reducer.kindOf, contract)
  const read = reducer.engine > 1 ? profileCall(reducer, { tool, args, facts, marks, perimeter }) : undefined
  const anchors = anchorsOf(read?.profile.marks ?? marks, reducer.tokenise, perimeter)
  return {
    ...namesOf(call),
    args,
    facts: { ...facts, ...read?.facts, ...conditionResults(reducer, tool, given.agent, evaluate) },
    ...(read && { profile: read.profile }),
    kept: redact(reducer.tokenise, args, contract),
    anchors: { ...anchors, ...(place && { place }), ...(read?.reading && { reading: read.reading }) },
    ...resourceOf(reducer, computedValue(contract.resource, evaluate)),
  }
}

/** Takes a call that its sender has reduced. Its anchors are the tokens in it, and all count as targets. */
export function adoptReduced(reducer: Reducer, call: WireCall, given: Given = {}): ReducedCall {
  const { tool, args_redacted: args } = call
  const names = namesOf({ ...call, server: call.server ?? serverOf(tool) })
  const contract = reducer.contractFor(names)
  const evaluate = evaluator(reducer.programs, { ...given, tool, args, values: reducer.values })
  const { currency } = measure(args, { kindOf: reducer.kindOf, perimeter: [], unit: undefined })
  const measured: Measurement = { signals: {}, ...(currency && { currency }) }
  // The contract's expressions were written for arguments that are no longer here, so their failure means nothing.
  const { signals } = contractSignals(contract, evaluate)
  const facts = mergeFacts(measured, { signals }, [call.signals ?? {}, given.signals ?? {}])
  const types = new Map(Array.from(JSON.stringify(args).matchAll(TOKEN), ([token, type]) => [token, type]))
  const list = Array.from(
    types,
    ([token, type]) => ({ token, type, role: type === 'host' ? 'link' : 'target' }) as CallAnchor,
  )
  const read = reducer.engine > 1 ? profileCall(reducer, { tool, args, facts, marks: [], perimeter: [] }) : undefined
  return {
    ...names,
    args,
    ...(read && { profile: read.profile }),
    facts: { ...facts, ...read?.facts, ...conditionResults(reducer, tool, given.agent, evaluate) },
    kept: scrub(reducer.tokenise, args) as JsonObject,
    anchors: { list: list.slice(0, MAX_CALL_ANCHORS), ...(list.length > MAX_CALL_ANCHORS && { overflowed: true }) },
    ...resourceOf(reducer, call.resource_ref),
  }
}

/** The arguments of the tool as it was called, after a MODIFY's `set` and `redact`. Null without them, or on failure. */
export function narrow(
  reducer: Reducer,
  advice: Pick<Advice, 'set' | 'redact'>,
  called: ToolCall,
  given: Given = {},
): JsonObject | null {
  if (!advice.set && !advice.redact) return null
  const { tool, args: original, wrap } = reducer.unwrap(called)
  let args = original
  const steps = new Steps(original)
  for (const set of advice.set ?? []) {
    const evaluate = evaluator(reducer.programs, { ...given, tool, args, values: reducer.values }, steps)
    for (const [path, written] of Object.entries(set)) {
      const value = computedValue(written, evaluate)
      if (value === undefined) return null
      args = withValueAt(args, path, value)
    }
  }
  return wrap(maskSensitive(args, advice.redact ?? []).value)
}
