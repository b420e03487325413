// The bodies of the session and action routes.
import * as z from 'zod'
import { agentName, digest, identifier, toolName } from '../config/fields.ts'
import { MODES, OUTCOMES } from '../evidence/record.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { MAX_ARGS_BYTES, MAX_WAIT_SECONDS } from '../limits.ts'
import { statedSignalsSchema } from '../reduce/signals.ts'
import { grantSchema, taskSchema } from '../reduce/task-grant.ts'
import { cutAt, timestamp } from './common.ts'

const MAX_ENTRIES = 64
const DAY_IN_SECONDS = 86_400

export const reference = z.string().min(1).max(256)
export const sessionId = reference.refine((id) => !/^\.\.?$/.test(id), 'cannot be written in a URL')
export const waitSeconds = z.number().min(0).max(MAX_WAIT_SECONDS)

/** Passed on as it is. Copying it, as a record schema does, would drop a member named `__proto__`. */
const args = z.custom<JsonObject>(isJsonObject, 'must be an object').meta({ type: 'object' })
const claim = z.string().min(1).max(256).describe('A random string of the caller’s. The first claim wins.')
const errorCode = cutAt(256).min(1)
const userRequest = z
  .string()
  .max(MAX_ARGS_BYTES)
  .describe('What the user asked for. Only its digest and keyed hashes of its terms and addresses are kept.')

function smallRecord<Key extends z.ZodString>(key: Key, value: z.ZodString): z.ZodRecord<Key, z.ZodString> {
  return z.record(key, value).refine((record) => Object.keys(record).length <= MAX_ENTRIES, {
    error: `must have at most ${MAX_ENTRIES} entries`,
  })
}

/** A principal may be given as its `ref` alone. */
const principalSchema = z.preprocess(
  (given) => (typeof given === 'string' ? { ref: given } : given),
  z.strictObject({
    type: z.enum(['human', 'service']).default('human').describe('Whether it is a person or a program.'),
    ref: reference.describe('Your id for them.'),
    labels: smallRecord(reference, z.string().max(1024))
      .optional()
      .describe('What rules may read of them, as `labels`. Only a platform may state these.'),
  }),
)

export const openSessionSchema = z.strictObject({
  id: sessionId.optional().describe('Your id for the session. Without it, one is made.'),
  agent: agentName.optional().describe("The agent that a platform acts for. By default, the platform's own name."),
  principal: principalSchema.optional().describe('The person for whom the agent acts. Text alone is taken as `ref`.'),
  request: userRequest
    .optional()
    .describe(
      "What the user asked for. It needs a platform's key, or an agent's with `states_request`. Its text is not kept.",
    ),
  task: taskSchema.optional().describe('The job that the session belongs to. It is recorded, and no rule reads it.'),
  grant: grantSchema
    .optional()
    .describe(
      'The authority that the session claims. Only a platform may state it. It is recorded, and no rule reads it.',
    ),
  secrets: smallRecord(identifier, z.string().min(1).max(16_384))
    .optional()
    .describe("Upstream credentials for this session alone, in place of the tenant's secrets of those names."),
})

export const openedSessionSchema = z.object({
  id: z.string().describe("The session's id."),
  token: z.string().describe('A credential for the agent, bound to this session.'),
  expires_at: z.iso.datetime().describe('When the token ends: in 7 days, or with the credential that asked for it.'),
})

export const addRequestSchema = z.strictObject({ request: userRequest })

export const submitSchema = z
  .strictObject({
    tool: toolName.describe("The tool's name, such as `crm.get_customer`."),
    args: args.default({}).describe('Its arguments, of up to 1 MiB and 64 levels.'),
    session: sessionId
      .optional()
      .describe(
        'The session that the call joins, which it opens if need be. By default, that of its token, or else the standing session of its agent and principal.',
      ),
    agent: agentName.optional().describe('The agent that a platform acts for.'),
    principal: principalSchema.optional().describe('The person for whom the agent acts. Text alone is taken as `ref`.'),
    mode: z
      .enum(MODES)
      .default('gateway')
      .describe('Who runs the tool: the gateway, or the caller once it is told `authorized`.'),
    claim: claim.optional(),
    call_id: reference
      .optional()
      .describe('The id that your framework gave the call. It is shown, and never compared.'),
    join_held: z
      .boolean()
      .optional()
      .describe('Where this session has the same call held, approved or running after approval, answer with that one.'),
    hold_only: z
      .boolean()
      .optional()
      .describe(
        'Runs nothing: 412 unless the call needs approval. Send it again without this, under the same key, to run it.',
      ),
    signals: statedSignalsSchema.optional().describe('Facts about the call, which only a platform may state.'),
    server: reference.optional().describe('For `server:` contracts, in caller mode.'),
    provider: reference.optional().describe('For `provider:` contracts, in caller mode.'),
    wait: waitSeconds
      .optional()
      .describe('Seconds to wait for the ending. Without it, a running call is awaited and an approval is not.'),
    report_within: z
      .number()
      .positive()
      .max(DAY_IN_SECONDS)
      .optional()
      .describe('In caller mode: the seconds within which the result must be reported, by default 600.'),
    not_attempted: z
      .strictObject({
        error_code: errorCode.optional().describe('Why it was stopped. Only the first 256 characters are kept.'),
      })
      .optional()
      .describe('The caller has stopped this call itself. It is decided and recorded, and nothing runs.'),
  })
  .superRefine((body, context) => {
    for (const name of ['claim', 'join_held', 'server', 'provider', 'report_within'] as const) {
      if (body.mode === 'caller' || body[name] === undefined) continue
      context.addIssue({ code: 'custom', path: [name], message: 'is only for mode "caller"' })
    }
    if (body.signals?.resolves_action === undefined) return
    const message = 'is not read here: answer a held call with POST /v1/actions/{id}/answer'
    context.addIssue({ code: 'custom', path: ['signals', 'resolves_action'], message })
  })

export const claimSchema = z.strictObject({ claim, args: args.describe('The arguments that were approved.') })

export const reportSchema = z.strictObject({
  outcome: z
    .enum(OUTCOMES)
    .describe(
      'What became of the call. `ABANDONED` means that it may still take effect, and `ESCALATED` ends nothing.',
    ),
  result: z
    .unknown()
    .optional()
    .describe('What the tool gave back. Without it, the session cannot learn where addresses came from.'),
  result_hash: digest.optional().describe('The digest of the result’s RFC 8785 form, where the result stays with you.'),
  error_code: errorCode
    .optional()
    .describe('The cause of a failure, for a program. Only the first 256 characters are kept.'),
  error_message: cutAt(4096).optional().describe('The cause, for a person. Only the first 4,096 characters are kept.'),
  executed_at: timestamp.optional().describe('When the tool ended, by your clock. It is kept in the detail.'),
})

export const answerSchema = z.strictObject({
  decision: z.enum(['approve', 'decline']).describe('The answer. One decline ends the call.'),
  approver: reference.regex(/\S/, 'must not be blank').optional().describe('Whose answer a platform is relaying.'),
  reason: z.string().max(2000).optional().describe('Why. The agent is told the reason for a decline.'),
  shown_text: z.string().optional().describe('What the person saw. Only a keyed digest is kept.'),
  args_hash: digest.optional().describe('Where given, the vote counts only for these arguments.'),
  remember: z
    .literal('session')
    .optional()
    .describe('With `approve`: the same rule does not hold the same targets again in this session.'),
})

export const erasureSchema = z
  .strictObject({
    session: sessionId.optional().describe('Erase this session.'),
    principal: reference.optional().describe('Erase every session of the person that calls were made for.'),
    approver: reference
      .regex(/\S/, 'must not be blank')
      .optional()
      .describe(
        "Erase this person's name from their answers and from their changes as an admin, and revoke their keys.",
      ),
  })
  .refine((named) => Object.values(named).filter((name) => name !== undefined).length === 1, {
    error: 'needs exactly one of session, principal and approver',
  })
