// What a trusted caller may state about a call: Heron's 17 signals and its two commitments.
import * as z from 'zod'
import { digest } from '../config/fields.ts'
import { DIMENSIONS } from '../policy/vocabulary.ts'
import { dimensionsIn, FEEDS } from './dimensions.ts'

const count = z.number().min(0).max(Number.MAX_SAFE_INTEGER)
const label = z.string().min(1).max(256)

export const dimensionSignalsSchema = z
  .strictObject({
    op: z.enum(DIMENSIONS.operation).describe('What the call does.'),
    data_class: z.enum(DIMENSIONS.data_class).describe('The kind of data that it touches.'),
    destination: z.enum(DIMENSIONS.destination).describe('Where its effect goes.'),
    recipient_external: z.boolean().describe('Whether a recipient is outside the perimeter.'),
    record_count: count.describe('How many records it acts on.'),
    recipient_count: count.describe('How many recipients it has.'),
    amount: z.number().describe('The money that it moves, in minor units such as cents.'),
    reversible: z.boolean().describe('Whether it can be undone.'),
    reversibility: z.enum(DIMENSIONS.reversibility).describe('The same, in three grades. `terminal` cannot be undone.'),
  })
  .partial()

const signalsShape = z.strictObject({
  ...dimensionSignalsSchema.shape,
  resolves_action: label.optional().describe("On Heron's wire only: the held action that this call answers."),
  human_decision: label.optional().describe("`APPROVE`, with `resolves_action`. Any other value is a person's no."),
  approver: label.optional().describe('The person who decided.'),
  human_authorized: z
    .boolean()
    .optional()
    .describe('A person allowed the call beforehand. It is recorded, and changes no verdict.'),
  inferred: label
    .optional()
    .describe('The dimensions that only a model claims, with commas between. It needs the three `inference_` signals.'),
  inference_model: label.optional().describe('The model that made the claim.'),
  inference_prompt_hash: digest.optional().describe('The digest of the prompt that it was given.'),
  inference_slice: label.optional().describe('A name for the part of the conversation that it saw.'),
  instructions_hash: digest.optional().describe("The digest of the agent's system prompt and plan."),
  shown_text_hash: digest.optional().describe('A keyed digest of what the person saw.'),
})

export type StatedSignals = z.infer<typeof signalsShape>

type SignalFault = [key: keyof StatedSignals, message: string]

const INFERENCE_KEYS = ['inferred', 'inference_model', 'inference_prompt_hash', 'inference_slice'] as const

function inferenceFault(signals: StatedSignals): SignalFault | null {
  const missing = INFERENCE_KEYS.filter((key) => signals[key] === undefined)
  if (missing.length === INFERENCE_KEYS.length) return null
  if (missing[0]) return [missing[0], `is missing: ${INFERENCE_KEYS.join(', ')} are sent together or not at all`]
  const stranger = signals.inferred?.split(',').find((name) => dimensionsIn(name).length === 0)
  return stranger === undefined ? null : ['inferred', `may name only ${Object.keys(FEEDS).join(', ')}`]
}

function approvalFault(signals: StatedSignals): SignalFault | null {
  const { resolves_action: resolves, human_decision: decision, human_authorized: authorized } = signals
  if (authorized && resolves)
    return ['human_authorized', 'answers no held action, so it cannot go with resolves_action']
  if (resolves && !decision) return ['human_decision', 'is needed with resolves_action']
  if (decision === 'APPROVE' && !resolves) return ['resolves_action', 'is needed, to say which action was approved']
  if (authorized && decision) return ['human_authorized', 'cannot go with a decline']
  if (signals.approver && !decision && authorized === undefined) {
    return ['approver', 'needs human_decision or human_authorized']
  }
  return null
}

/** On Heron's wire a signal may be null, and a dimension `unknown`. Both say nothing. */
function withoutSilence(given: unknown): unknown {
  if (typeof given !== 'object' || given === null || Array.isArray(given)) return given
  const isSilent = (key: string, value: unknown): boolean =>
    value === null || (value === 'unknown' && Object.hasOwn(dimensionSignalsSchema.shape, key))
  return Object.fromEntries(Object.entries(given).filter(([key, value]) => !isSilent(key, value)))
}

export const statedSignalsSchema = z.preprocess(
  withoutSilence,
  signalsShape.superRefine((signals, context) => {
    for (const fault of [inferenceFault(signals), approvalFault(signals)]) {
      if (fault) context.addIssue({ code: 'custom', path: [fault[0]], message: fault[1] })
    }
  }),
)
