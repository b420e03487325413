// An action as the API shows it.

import * as z from 'zod'
import type { Receipt } from '../evidence/receipt.ts'
import { FINAL_STATUSES, MODES, OPEN_STATUSES, OUTCOMES, READ_BACK_VERDICTS, REFUSERS } from '../evidence/record.ts'
import { type Classification, DIMENSIONS, EFFECTS, ORIGINS, SOURCES, VERDICTS } from '../policy/vocabulary.ts'
import { SENSITIVE_KINDS } from '../sensitive/kinds.ts'

const time = z.iso.datetime()
const jsonObject = z.record(z.string(), z.unknown())

export const statusSchema = z.enum([...OPEN_STATUSES, ...FINAL_STATUSES])

const classificationSchema = z.object(
  Object.fromEntries(
    Object.entries(DIMENSIONS).map(([dimension, values]) => [
      dimension,
      z.object({ value: z.enum([...values, 'unknown']), source: z.enum(SOURCES) }),
    ]),
  ),
) as unknown as z.ZodType<Classification>

const receiptSchema: z.ZodType<Receipt> = z.object({
  v: z.literal(1),
  kid: z.string(),
  tenant: z.string(),
  locator: z.string(),
  position: z.int(),
  head: z.string(),
  signature: z.string(),
})

const approvalSchema = z.object({
  status: z.enum(['pending', 'approved', 'declined', 'expired', 'cancelled']),
  quorum: z.int().describe('The most that any one rule asks for. `requirements` has each rule’s.'),
  expires_at: time,
  url: z.string().describe('Where a person answers, after signing in.'),
  can_remember: z.boolean().optional().describe('Whether an approval of this call can be remembered.'),
  reasons: z
    .array(z.object({ rule: z.string(), reason: z.string() }))
    .optional()
    .describe('Where several rules hold the call: each, with its reason.'),
  requirements: z
    .array(
      z.object({
        approvers: z.array(z.string()).optional().describe('Where absent, any approver.'),
        quorum: z.int(),
        approvals: z.int(),
      }),
    )
    .optional()
    .describe('While the call is held: every one of these must reach its quorum. Not shown to agents.'),
  you: z
    .enum(['needed', 'approved', 'own_call', 'not_needed'])
    .optional()
    .describe('For an approver, while the call is held: whether it waits for their approval, or why it does not.'),
  votes: z.array(
    z.object({
      decision: z.enum(['approve', 'decline']),
      at: time,
      approver: z.string().optional().describe('Not shown to agents.'),
      reason: z.string().optional(),
      erased: z.literal(true).optional().describe('The approver and the reason have been erased.'),
    }),
  ),
})

const anchorsSchema = z.array(
  z.object({ path: z.string(), value: z.string(), origin: z.enum(ORIGINS), first_seen_in: z.string().optional() }),
)

const keptSchema = z.object({
  anchors: anchorsSchema.describe('Its addresses as they stood then, the least trusted first.'),
  more_anchors: z.literal(true).optional().describe('It named more than were kept.'),
  args: jsonObject.optional(),
  args_left_out: z.int().optional().describe('How many arguments, the longest, did not fit in `args`.'),
})

export const actionSchema = z.object({
  id: z.string(),
  status: statusSchema,
  verdict: z.enum(VERDICTS),
  effect: z.enum(EFFECTS),
  rule: z.string(),
  reason: z.string().describe('Why, and what would help, for a model or a person.'),
  classification: classificationSchema,
  tool: z.string(),
  called_as: z.string().optional().describe('The tool bus that was called, where `tool` was unwrapped from it.'),
  call_id: z.string().optional(),
  agent: z.string(),
  mode: z.enum(MODES),
  session: z.string().optional(),
  origin: z.enum(ORIGINS).optional(),
  created_at: time,
  released_at: time.optional(),
  ended_at: time.optional(),
  deadline: time.optional().describe('When a released call with no outcome becomes `unknown`.'),
  refusal: z
    .object({
      by: z.enum(REFUSERS),
      code: z.string(),
      rule: z.string().optional(),
      resets_at: time.optional(),
      connect_url: z.string().optional().describe('With `not_connected`: where the principal connects their account.'),
    })
    .optional()
    .describe('Who kept the call from running.'),
  transform: jsonObject.optional().describe('MODIFY: the narrowing that is asked for.'),
  suggested_args: jsonObject.optional().describe('MODIFY in caller mode: the arguments to submit instead.'),
  narrows: z
    .object({ action: z.string(), rule: z.string(), reason: z.string() })
    .optional()
    .describe('The gateway narrowed this call under that MODIFY verdict.'),
  pending: jsonObject.optional().describe('DEFER: the context that is missing.'),
  approval: approvalSchema.optional(),
  remembered: z
    .array(z.string())
    .optional()
    .describe('The call was not held, because of these earlier actions or standing approvals.'),
  outcome: z.enum(OUTCOMES).optional(),
  result: z.unknown().optional().describe('For the agent and the platform, until a day after the action ends.'),
  result_hash: z.string().optional(),
  masks: z
    .array(z.enum(SENSITIVE_KINDS))
    .optional()
    .describe(
      "While a caller runs the call: the kinds that are masked in its result. Give the model the `result` of the report's answer.",
    ),
  redacted: z
    .partialRecord(z.enum(SENSITIVE_KINDS), z.int())
    .optional()
    .describe('Beside `result` or `failure`: how many values of each kind were masked.'),
  response_headers: z
    .record(z.string(), z.string())
    .optional()
    .describe("Beside `result`: what only an HTTP tool's headers say, such as `location`, `link` or `retry-after`."),
  failure: z.object({ code: z.string(), message: z.string().optional() }).optional(),
  executed_against_verdict: z
    .literal(true)
    .optional()
    .describe('The gateway never released this call, and its caller reports that it ran it.'),
  amendments: z
    .array(
      z.object({
        outcome: z.enum(OUTCOMES),
        at: time,
        read_back: z
          .enum(READ_BACK_VERDICTS)
          .optional()
          .describe("Present where it is a read-back's, and no caller's."),
      }),
    )
    .optional(),
  read_back: z
    .object({
      verdict: z.enum(['pending', ...READ_BACK_VERDICTS]),
      tool: z.string(),
      attempts: z.int(),
      cause: z.string().optional().describe('Why it is not `verified`.'),
      contract: z.string().optional().describe("The hash of the contract's `read_back`."),
    })
    .optional()
    .describe("What the read that the tool's contract names has shown of the call's effect."),
  args: jsonObject.optional().describe('While the call is held, for those who may answer it.'),
  args_hash: z.string().optional(),
  principal: z.string().optional(),
  anchors: anchorsSchema
    .optional()
    .describe('Beside `args`: each address in them, and where the session first met it.'),
  kept: keptSchema
    .optional()
    .describe("What `retention.held_or_refused` kept of the call, for auditors, admins and the call's approvers."),
  receipt: receiptSchema,
})

/**
 * One call, with its verdict, its status and its receipt.
 *
 * @example
 * ```ts
 * const action = await egret.act('shop.get_order', { id: 'A-17' })
 * console.log(action.status === 'executed' ? action.result : action.reason)
 * ```
 */
export type ActionView = z.output<typeof actionSchema>
export type KeptCall = z.output<typeof keptSchema>
export type ApprovalView = z.output<typeof approvalSchema>

export const actionSummarySchema = actionSchema.pick({
  id: true,
  status: true,
  verdict: true,
  effect: true,
  rule: true,
  tool: true,
  agent: true,
  created_at: true,
  executed_against_verdict: true,
})

export type ActionSummary = z.output<typeof actionSummarySchema>
