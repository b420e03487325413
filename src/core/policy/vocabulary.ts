/** The five dimensions in their fixed order, each with its values besides `unknown`. */
export const DIMENSIONS = {
  operation: ['read', 'write', 'send', 'delete', 'execute'],
  data_class: ['none', 'operational', 'financial', 'credential', 'personal'],
  destination: ['none', 'internal', 'external', 'third_party'],
  magnitude: ['none', 'single', 'bulk'],
  reversibility: ['reversible', 'costly', 'terminal'],
} as const

export type Dimension = keyof typeof DIMENSIONS
export const DIMENSION_NAMES = Object.keys(DIMENSIONS) as readonly Dimension[]
export type KnownValue<D extends Dimension> = (typeof DIMENSIONS)[D][number]
export type DimensionValue<D extends Dimension> = KnownValue<D> | 'unknown'

/** Where a dimension's value came from, weakest first. */
export const SOURCES = ['unknown', 'derived', 'inferred', 'catalogued', 'declared'] as const
export type Source = (typeof SOURCES)[number]

export type Classification = { [D in Dimension]: { value: DimensionValue<D>; source: Source } }

/** Where a session first met an anchor, most trusted first. */
export const ORIGINS = ['request', 'perimeter', 'field', 'unseen', 'prose'] as const
export type Origin = (typeof ORIGINS)[number]

/** The origins that a call has: over all of its anchors, and over those in each role. */
export const ORIGIN_KEYS = ['origin', 'target_origin', 'link_origin', 'quoted_origin', 'secret_origin'] as const

/** An engine number names the meaning of the reducer, the classifier and the evaluator. A policy's `v` is its engine. */
export const ENGINES = [1, 2] as const
export type Engine = (typeof ENGINES)[number]
export const NEWEST_ENGINE: Engine = 2

/** What engine 2 can find about a call in its session. `docs/default-policy.md` defines each. */
export const FINDINGS = [
  'after_reading',
  'after_secrets',
  'as_given',
  'asked',
  'delegated',
  'dictated',
  'disposable',
  'leaves',
  'new_link',
  'signs_in',
  'steered',
  'unprompted',
] as const
export type Finding = (typeof FINDINGS)[number]

/** Most lenient first. */
export const VERDICTS = ['ALLOW', 'STEP_UP', 'MODIFY', 'DEFER', 'DENY'] as const
export type Verdict = (typeof VERDICTS)[number]

export const EFFECTS = ['enforced', 'advisory'] as const
export type Effect = (typeof EFFECTS)[number]
