// A policy as it is hashed, stored and put in bundles. It stands alone: presets, word lists and thresholds are inside.
import type { DangerKind } from '../commands/causes.ts'
import type { JsonObject } from '../json/value.ts'
import type { SensitiveKind } from '../sensitive/kinds.ts'
import type { CallOrigins } from './inputs.ts'
import type { Dimension, DimensionValue, Engine, Finding, KnownValue, Origin, Source, Verdict } from './vocabulary.ts'

/** What a decision names as its rule when none matched. */
export const OTHERWISE = 'otherwise'

/** Something that the session did before. Each list that is given needs one of its members. */
export interface Earlier {
  operation?: DimensionValue<'operation'>[]
  data_class?: DimensionValue<'data_class'>[]
  tool?: string[]
}

export type Match = { [D in Dimension]?: DimensionValue<D>[] } & { [K in keyof CallOrigins]?: Origin[] } & {
  tool?: string[]
  agent?: string[]
  min_source?: Source
  currency?: string[]
  amount_over?: number
  count_over?: number
  after?: Earlier
  not_after?: Earlier
  danger?: DangerKind[]
  contains?: SensitiveKind[]
  finding?: Finding[]
  unless?: Finding[]
}

/** The conditions that engine 1 does not have. */
export const ENGINE_2_CONDITIONS = ['danger', 'contains', 'finding', 'unless'] as const

export interface Approval {
  approvers?: string[] | undefined
  quorum?: number | undefined
  expires?: string | undefined
  allow_principal?: boolean | undefined
}

/** How a MODIFY verdict asks for a call to be narrowed. */
export interface Transform {
  note: string
  narrow_destination_to?: KnownValue<'destination'>
  reduce_magnitude_to?: KnownValue<'magnitude'>
}

/** Who wrote a rule, nearest to the tenant first. */
export const LAYERS = ['tenant', 'template', 'preset'] as const
export type Layer = (typeof LAYERS)[number]

export interface Rule {
  id: string
  layer: Layer
  match: Match
  when?: string
  verdict: Verdict
  reason?: string
  overrides?: string[]
  locked?: true
  approval?: Approval
  transform?: Partial<Transform>
  set?: JsonObject
  redact?: SensitiveKind[]
}

export type Operation = KnownValue<'operation'>
export type WordsByOperation = Partial<Record<Operation, string[]>>

/** What the classifier knows. `names.ts` says how each list is read. */
export interface Lexicon {
  verbs: WordsByOperation
  leading_verbs: WordsByOperation
  nouns: WordsByOperation
  conjunctions: string[]
  recoverable_verbs: string[]
  recoverable_marks: string[]
  credential: string[]
  financial: string[]
  bulk_over: { recipients: number; records: number; amount: number }
}

export interface Policy {
  /** The engine that decides under it. */
  v: Engine
  lexicon: Lexicon
  rules: Rule[]
  /** The rules in `mode: monitor`, where there are any. They stand apart, so that nothing enforces one by mistake. */
  monitored?: Rule[]
  otherwise: 'STEP_UP' | 'DENY'
  /** Those of the tenant's values that CEL reads, where there are any. */
  values?: JsonObject
}
