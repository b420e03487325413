// A model's claims travel under the same keys as measurements, so they are marked, and give way to any other signal.
import type { DimensionSignals } from '../policy/inputs.ts'
import { DIMENSION_NAMES, type Dimension } from '../policy/vocabulary.ts'
import { dimensionsIn, FEEDS } from './dimensions.ts'
import type { StatedSignals } from './signals.ts'

/** Writes the `inferred` signal. */
export function formatDimensions(dimensions: readonly Dimension[]): string {
  return DIMENSION_NAMES.filter((dimension) => dimensions.includes(dimension)).join(',')
}

export function feeds(signals: DimensionSignals, dimension: Dimension): boolean {
  return FEEDS[dimension].some((key) => signals[key] !== undefined)
}

/** Those of the signals that feed the given dimensions. */
export function signalsFor(signals: DimensionSignals, dimensions: readonly Dimension[]): DimensionSignals {
  const keys = dimensions.flatMap((dimension) => FEEDS[dimension]).filter((key) => signals[key] !== undefined)
  return Object.fromEntries(keys.map((key) => [key, signals[key]]))
}

/**
 * A claim without the dimensions that `measured` feeds. Empty if none is left.
 *
 * @example
 * ```ts
 * const signals = { ...stripMeasured(intentSignals(claim, witness), measured), ...measured }
 * ```
 */
export function stripMeasured(claim: StatedSignals, measured: DimensionSignals): StatedSignals {
  const left = dimensionsIn(claim.inferred ?? '').filter((name) => feeds(claim, name) && !feeds(measured, name))
  if (left.length === 0) return {}
  const { inference_model, inference_prompt_hash, inference_slice } = claim
  const inferred = formatDimensions(left)
  return { ...signalsFor(claim, left), inferred, inference_model, inference_prompt_hash, inference_slice }
}
