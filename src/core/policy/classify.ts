// Places a call on the five dimensions. An engine's meaning is frozen once it is released.
import type { Lexicon } from './document.ts'
import type { CallFacts, DimensionSignals } from './inputs.ts'
import { gravest, type NameFacts } from './names.ts'
import { type Classification, DIMENSION_NAMES, type Dimension, type KnownValue, type Source } from './vocabulary.ts'

type Values = { [D in Dimension]?: KnownValue<D> | undefined }

function destinationOf({ destination, recipient_external: external }: DimensionSignals): Values['destination'] {
  // An outside recipient is a measurement, which no stated value makes internal.
  if (external) return destination === 'third_party' ? destination : 'external'
  return destination ?? (external === false ? 'internal' : undefined)
}

function magnitudeOf(facts: CallFacts, limits: Lexicon['bulk_over']): Values['magnitude'] {
  const { recipient_count: recipients, record_count: records, amount } = facts.signals
  const isOver =
    (recipients ?? 0) > limits.recipients || (records ?? 0) > limits.records || (amount ?? 0) > limits.amount
  if (isOver || facts.amount_unreadable) return 'bulk'
  if (recipients || records || amount) return 'single'
  return (recipients ?? records ?? amount) === undefined ? undefined : 'none'
}

function valuesOf(signals: DimensionSignals): Values {
  const shorthand = signals.reversible === undefined ? undefined : signals.reversible ? 'reversible' : 'terminal'
  return {
    operation: signals.op,
    data_class: signals.data_class,
    destination: destinationOf(signals),
    reversibility: signals.reversibility ?? shorthand,
  }
}

function derive(name: NameFacts, operation: Values['operation']): Values {
  const values: Values = { operation, data_class: name.data_class }
  if (operation === 'read') return { ...values, destination: 'none', reversibility: 'reversible' }
  if (operation === 'send') return { ...values, reversibility: 'terminal' }
  if (operation === 'delete') return { ...values, reversibility: name.recoverable ? 'costly' : 'terminal' }
  return values
}

/** A signal beats the catalogue, which beats the name. A model's claim fills only what all three leave unknown. */
export function classify(lexicon: Lexicon, name: NameFacts, entry: DimensionSignals, facts: CallFacts): Classification {
  const signalled = { ...valuesOf(facts.signals), magnitude: magnitudeOf(facts, lexicon.bulk_over) }
  const declared: Values = { ...signalled }
  for (const dimension of facts.inferred ?? []) declared[dimension] = undefined
  const catalogued = valuesOf(entry)
  const witnesses: [Source, Values][] = [
    ['declared', declared],
    ['catalogued', catalogued],
    ['derived', derive(name, declared.operation ?? catalogued.operation ?? name.operation)],
    ['inferred', signalled],
  ]
  const classification: Record<string, unknown> = {}
  for (const dimension of DIMENSION_NAMES) {
    const [source = 'unknown', values] = witnesses.find(([, values]) => values[dimension]) ?? []
    classification[dimension] = { value: values?.[dimension] ?? 'unknown', source }
  }
  return classification as Classification
}

/** Engine 2: the arguments can make an operation graver than the tool's own, and never milder. */
export function withArguments(own: Classification, { argument_op: chosen, dangers }: CallFacts): Classification {
  const { value } = own.operation
  const isGraver = value === 'unknown' ? chosen !== 'read' : gravest([value, chosen]) !== value
  if (!chosen || !isGraver) return own
  const isForGood = chosen === 'send' || dangers?.includes('destroy')
  const unknown = { value: 'unknown', source: 'unknown' } as const
  return {
    ...own,
    operation: { value: chosen, source: 'derived' },
    destination: own.destination.value === 'none' ? unknown : own.destination,
    reversibility:
      chosen === 'send' || chosen === 'delete'
        ? { value: isForGood ? 'terminal' : 'costly', source: 'derived' }
        : unknown,
  }
}
