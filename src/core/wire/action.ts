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
      z
        .object({
          value: z.enum([...values, 'unknown']).describe('Its value.'),
          source: z.enum(SOURCES).describe('How that is known.'),
        })
        .describe(`The call's ${dimension.replace('_', ' ')}.`),
    ]),
  ),
) as unknown as z.ZodType<Classification>

const receiptSchema: z.ZodType<Receipt> = z.object({
  v: z.literal(1).describe('The version of its format.'),
  kid: z.string().describe('The key that signed it.'),
  tenant: z.string().describe("The tenant's id."),
  locator: z.string().describe("Names the session's chain of records."),
  position: z.int().describe('The last record that it covers.'),
  head: z.string().describe("The chain's hash after that record."),
  signature: z
    .string()
    .describe('Ed25519 over `egret/receipt/v1`, a newline, and the RFC 8785 form of the other members.'),
})

const approvalSchema = z.object({
  status: z.enum(['pending', 'approved', 'declined', 'expired', 'cancelled']).describe('How the approval stands.'),
  quorum: z.int().describe('How many people must approve, at the least. `requirements` has each rule’s own number.'),
  expires_at: time.describe('When the call stops waiting.'),
  url: z.string().describe('Where a person answers, after signing in.'),
  can_remember: z.boolean().optional().describe('Whether an approval of this call can be remembered.'),
  reasons: z
    .array(
      z.object({ rule: z.string().describe("The rule's id."), reason: z.string().describe('Why it holds the call.') }),
    )
    .optional()
    .describe('Where several rules hold the call: each, with its reason.'),
  requirements: z
    .array(
      z.object({
        approvers: z.array(z.string()).optional().describe('Who may approve. Where absent, any approver.'),
        quorum: z.int().describe('How many must.'),
        approvals: z.int().describe('How many have.'),
      }),
    )
    .optional()
    .describe('While the call is held: every one of these must reach its quorum. Not shown to agents.'),
  you: z
    .enum(['needed', 'approved', 'own_call', 'not_needed'])
    .optional()
    .describe('For an approver, while the call is held: whether it waits for their approval, or why it does not.'),
  votes: z
    .array(
      z.object({
        decision: z.enum(['approve', 'decline']).describe('The answer.'),
        at: time.describe('When it was given.'),
        approver: z.string().optional().describe('Who gave it. Not shown to agents.'),
        reason: z.string().optional().describe('What they wrote.'),
        erased: z.literal(true).optional().describe('The approver and the reason have been erased.'),
      }),
    )
    .describe('The answers so far.'),
})

const anchorsSchema = z.array(
  z.object({
    path: z.string().describe('The argument that holds it.'),
    value: z.string().describe('The address.'),
    origin: z.enum(ORIGINS).describe('Where the session first met it.'),
    first_seen_in: z.string().optional().describe('The tool whose result first held it.'),
  }),
)

const keptSchema = z.object({
  anchors: anchorsSchema.describe('Its addresses as they stood then, the least trusted first.'),
  more_anchors: z.literal(true).optional().describe('It named more than were kept.'),
  args: jsonObject.optional().describe('Its arguments.'),
  args_left_out: z.int().optional().describe('How many arguments, the longest, did not fit in `args`.'),
})

export const actionSchema = z.object({
  id: z.string().describe("The action's id. An action is a call that has been decided."),
  status: statusSchema.describe(
    'Where the call stands. Only `executed` says that it ran and succeeded, and `unknown` that it may have run.',
  ),
  verdict: z.enum(VERDICTS).describe('What the policy decided.'),
  effect: z.enum(EFFECTS).describe('`advisory` where a window kept the verdict from being enforced.'),
  rule: z.string().describe('The rule that gave the verdict.'),
  reason: z.string().describe('Why, and what would help, for a model or a person.'),
  classification: classificationSchema.describe('The call in five dimensions.'),
  tool: z.string().describe("The tool's name."),
  called_as: z.string().optional().describe('The tool bus that was called, where `tool` was unwrapped from it.'),
  call_id: z.string().optional().describe("The id that the caller's framework gave the call."),
  agent: z.string().describe('The agent that made it.'),
  mode: z.enum(MODES).describe('Who runs the tool.'),
  session: z.string().optional().describe('The session that it belongs to.'),
  origin: z.enum(ORIGINS).optional().describe('Where the session first met the least trusted address in it.'),
  created_at: time.describe('When it was decided.'),
  released_at: time.optional().describe('When it was let run.'),
  ended_at: time.optional().describe('When it ended.'),
  deadline: time.optional().describe('When a released call with no outcome becomes `unknown`.'),
  refusal: z
    .object({
      by: z.enum(REFUSERS).describe('Who refused.'),
      code: z.string().describe('The cause, for a program.'),
      rule: z.string().optional().describe('The rule or the budget that refused it.'),
      resets_at: time.optional().describe('When a budget allows it again.'),
      connect_url: z.string().optional().describe('With `not_connected`: where the principal connects their account.'),
    })
    .optional()
    .describe('Who kept the call from running.'),
  transform: jsonObject.optional().describe('MODIFY: the narrowing that is asked for.'),
  suggested_args: jsonObject.optional().describe('MODIFY in caller mode: the arguments to submit instead.'),
  narrows: z
    .object({
      action: z.string().describe('The action that got that verdict.'),
      rule: z.string().describe('Its rule.'),
      reason: z.string().describe('Its reason.'),
    })
    .optional()
    .describe('The gateway narrowed this call under that MODIFY verdict.'),
  pending: jsonObject.optional().describe('DEFER: the context that is missing.'),
  approval: approvalSchema.optional().describe('For a call that was held: who must answer, and who has.'),
  remembered: z
    .array(z.string())
    .optional()
    .describe('The call was not held, because of these earlier actions or standing approvals.'),
  outcome: z.enum(OUTCOMES).optional().describe('What the gateway saw of the tool, or its caller reported.'),
  result: z
    .unknown()
    .optional()
    .describe('What the tool gave back. For the agent and the platform, until a day after the action ends.'),
  result_hash: z.string().optional().describe("The digest of the result's RFC 8785 form."),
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
  failure: z
    .object({
      code: z.string().describe('The cause, for a program.'),
      message: z.string().optional().describe('The cause, for a person.'),
    })
    .optional()
    .describe('What went wrong in the tool.'),
  executed_against_verdict: z
    .literal(true)
    .optional()
    .describe('The gateway never released this call, and its caller reports that it ran it.'),
  amendments: z
    .array(
      z.object({
        outcome: z.enum(OUTCOMES).describe('What was reported.'),
        at: time.describe('When.'),
        read_back: z
          .enum(READ_BACK_VERDICTS)
          .optional()
          .describe("Present where it is a read-back's, and no caller's."),
      }),
    )
    .optional()
    .describe('Reports that came after the ending, which is never rewritten.'),
  read_back: z
    .object({
      verdict: z.enum(['pending', ...READ_BACK_VERDICTS]).describe('Whether the effect was found.'),
      tool: z.string().describe('The tool that reads.'),
      attempts: z.int().describe('How many reads have been made.'),
      cause: z.string().optional().describe('Why it is not `verified`.'),
      contract: z.string().optional().describe("The hash of the contract's `read_back`."),
    })
    .optional()
    .describe("What the read that the tool's contract names has shown of the call's effect."),
  args: jsonObject.optional().describe('The arguments: while the call is held, for those who may answer it.'),
  args_hash: z.string().optional().describe("The digest of the arguments' RFC 8785 form."),
  principal: z.string().optional().describe('The person for whom the call is made.'),
  anchors: anchorsSchema
    .optional()
    .describe('Beside `args`: each address in them, and where the session first met it.'),
  kept: keptSchema
    .optional()
    .describe("What `retention.held_or_refused` kept of the call, for auditors, admins and the call's approvers."),
  receipt: receiptSchema.describe(
    "The tenant's signature over the session's records so far. `egret verify --receipt` checks it.",
  ),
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
