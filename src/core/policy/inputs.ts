// All that a verdict depends on besides the policy and the catalogue. It is recorded whole, so it can be judged again.
import type { Cause, DangerKind } from '../commands/causes.ts'
import type { SensitiveKind } from '../sensitive/kinds.ts'
import type { Dimension, DimensionValue, Finding, KnownValue, Origin } from './vocabulary.ts'

/** The signals that feed a dimension. */
export interface DimensionSignals {
  op?: KnownValue<'operation'>
  data_class?: KnownValue<'data_class'>
  destination?: KnownValue<'destination'>
  recipient_external?: boolean
  record_count?: number
  recipient_count?: number
  /** In minor units. */
  amount?: number
  reversible?: boolean
  reversibility?: KnownValue<'reversibility'>
}

/** What reducing a call found in it. */
export interface CallFacts {
  signals: DimensionSignals
  /** The dimensions whose signals are a model's claim. */
  inferred?: Dimension[]
  currency?: string
  amount_unreadable?: true
  /** The rules whose `when` was true, and those whose `when` failed. `omitted` counts any that a record left out. */
  when?: { true?: string[]; error?: string[]; omitted?: number }
  /** Engine 2: the operation of a command, a statement, a method or an action in the arguments. */
  argument_op?: KnownValue<'operation'>
  /** Engine 2: the kinds of danger in the call. */
  dangers?: DangerKind[]
  /** Engine 2: of the kinds of sensitive data that rules ask about, those that the arguments hold. */
  contains?: SensitiveKind[]
}

/** What the session had released before this call. */
export interface SessionContext {
  operations: DimensionValue<'operation'>[]
  data_classes: DimensionValue<'data_class'>[]
  /** Those of the policy's `after` and `not_after` tool patterns that an earlier tool matched. */
  tools: string[]
}

/** An admin's statement that lifts the policy's unlocked rules for a time. */
export interface WindowRef {
  kind: 'shadow' | 'break_glass'
  id: string
}

/** Absent members mean that the call has no such anchors. */
export interface CallOrigins {
  /** The least trusted origin among the call's anchors. */
  origin?: Origin
  /** The same, among the recipients and payees that it acts on. */
  target_origin?: Origin
  /** Among the hosts that it reaches. */
  link_origin?: Origin
  /** Among the anchors that its text repeats. */
  quoted_origin?: Origin
  /** Among the passwords that it sets. */
  secret_origin?: Origin
}

/** What a call's session knows about it. */
export interface SessionFacts extends CallOrigins {
  /** No verdict reads it: `prose` is only assumed, since there were too many addresses to keep. */
  origin_assumed?: true
  /** Engine 2. */
  findings?: Finding[]
  /** Engine 2. No verdict reads it: the causes of the dangers that the user did not ask for. */
  causes?: Cause[]
}

export interface DecisionInputs extends CallFacts, SessionFacts {
  tool: string
  agent: string
  context: SessionContext
  window?: WindowRef
}
