// The signals that the gateway would refuse when incomplete, typed so that they do not compile.
import type { DimensionSignals } from '../core/policy/inputs.ts'

type Without<Shape> = { [Key in keyof Shape]?: never }

interface Person {
  approver?: string
  /** From `shownTextHash`. */
  shown_text_hash?: string
}

/** What a person said in your own interface, before the gateway was asked. It is recorded, and lifts nothing. */
type PriorAnswer =
  | (Person & { human_authorized: true; human_decision?: never })
  | (Person & { human_decision: 'DECLINE'; human_authorized?: never })
  | (Without<Person> & { human_authorized?: never; human_decision?: never })

/** Marks dimensions as a model's word, which only fills what nothing else knows. */
interface Inference {
  /** The dimensions, joined by commas. */
  inferred: string
  inference_model: string
  inference_prompt_hash: string
  inference_slice: string
}

/**
 * What a platform knows of a call, beyond its name and arguments.
 *
 * @example
 * ```ts
 * const signals: Signals = { op: 'send', recipient_external: true, recipient_count: 3 }
 * ```
 */
export type Signals = DimensionSignals &
  PriorAnswer &
  (Inference | Without<Inference>) & {
    instructions_hash?: string
    /** A held call is answered with `resolveStepUp`. */
    resolves_action?: never
  }
