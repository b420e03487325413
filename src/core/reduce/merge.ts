// Puts together what the reducer measured, what the contract says and what the caller states.
import type { Contract } from '../config/reduction.ts'
import { OutOfSteps } from '../cost/steps.ts'
import { EgretError } from '../errors.ts'
import type { CallFacts, DimensionSignals } from '../policy/inputs.ts'
import { DIMENSION_NAMES } from '../policy/vocabulary.ts'
import { type Evaluate, expressionIn } from './cel.ts'
import { feeds, signalsFor } from './claims.ts'
import { dimensionsIn } from './dimensions.ts'
import type { Measurement } from './measure.ts'
import { dimensionSignalsSchema, type StatedSignals } from './signals.ts'

/** A constant as it stands, or the value of an expression. Undefined where that fails. */
export function computedValue(written: unknown, evaluate: Evaluate): unknown {
  const source = expressionIn(written)
  try {
    return source === null ? written : evaluate(source)
  } catch {
    return undefined
  }
}

/** Padded arguments must not rid a call of a signal, so one that runs out of steps refuses the call. */
function signalValue(key: string, written: unknown, evaluate: Evaluate): unknown {
  const source = expressionIn(written)
  try {
    return source === null ? written : evaluate(source)
  } catch (error) {
    if (!(error instanceof OutOfSteps)) return undefined
    const message = `args: the signal ${key} of the tool's contract cannot be computed. ${error.message}`
    throw new EgretError('invalid_request', 'invalid_arguments', message, { param: 'args' })
  }
}

/** A signal that fails says nothing, but for an amount, which is then unreadable. */
export function contractSignals({ signals: written = {} }: Contract, evaluate: Evaluate): Measurement {
  const signals: Record<string, unknown> = {}
  for (const [key, schema] of Object.entries(dimensionSignalsSchema.shape)) {
    const value =
      written[key] === undefined ? undefined : schema.safeParse(signalValue(key, written[key], evaluate)).data
    if (value !== undefined) signals[key] = value
  }
  const failed = written.amount !== undefined && signals.amount === undefined
  return { signals, ...(failed && { amount_unreadable: true }) }
}

/** The later signal wins, except that no count, amount or outside recipient is ever taken back. */
function overlay(earlier: DimensionSignals, later: DimensionSignals): DimensionSignals {
  const merged = { ...earlier, ...later }
  for (const key of ['recipient_count', 'record_count', 'amount'] as const) {
    if (merged[key] !== undefined) merged[key] = Math.max(Math.abs(earlier[key] ?? 0), Math.abs(later[key] ?? 0))
  }
  if (earlier.recipient_external) merged.recipient_external = true
  if (later.reversible !== undefined && later.reversibility === undefined) delete merged.reversibility
  return merged
}

export function mergeFacts(measured: Measurement, contract: Measurement, stated: StatedSignals[]): CallFacts {
  let signals = overlay(measured.signals, contract.signals)
  const claims: DimensionSignals = {}
  for (const statement of stated) {
    const claimed = dimensionsIn(statement.inferred ?? '')
    const declared = DIMENSION_NAMES.filter((dimension) => !claimed.includes(dimension))
    signals = overlay(signals, signalsFor(statement, declared))
    Object.assign(claims, signalsFor(statement, claimed))
  }
  const unreadable = measured.amount_unreadable ?? contract.amount_unreadable
  const inferred = DIMENSION_NAMES.filter(
    (dimension) => feeds(claims, dimension) && !feeds(signals, dimension) && !(unreadable && dimension === 'magnitude'),
  )
  return {
    signals: overlay(signals, signalsFor(claims, inferred)),
    ...(inferred.length > 0 && { inferred }),
    ...(measured.currency && { currency: measured.currency }),
    ...(unreadable && { amount_unreadable: unreadable }),
  }
}
