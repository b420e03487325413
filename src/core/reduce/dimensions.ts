// Which signals feed which dimension of a call.
import type { DimensionSignals } from '../policy/inputs.ts'
import { DIMENSION_NAMES, type Dimension } from '../policy/vocabulary.ts'

/** The signals that feed each dimension. */
export const FEEDS: Record<Dimension, readonly (keyof DimensionSignals)[]> = {
  operation: ['op'],
  data_class: ['data_class'],
  destination: ['destination', 'recipient_external'],
  magnitude: ['record_count', 'recipient_count', 'amount'],
  reversibility: ['reversibility', 'reversible'],
}

/** Reads the `inferred` signal. */
export function dimensionsIn(text: string): Dimension[] {
  const names = text.split(',').map((name) => name.trim())
  return DIMENSION_NAMES.filter((dimension) => names.includes(dimension))
}
