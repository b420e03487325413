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
const userRequest = z.string().max(MAX_ARGS_BYTES)

function smallRecord<Key extends z.ZodString>(key: Key, value: z.ZodString): z.ZodRecord<Key, z.ZodString> {
  return z.record(key, value).refine((record) => Object.keys(record).length <= MAX_ENTRIES, {
    error: `must have at most ${MAX_ENTRIES} entries`,
  })
}

/** A principal may be given as its `ref` alone. */
const principalSchema = z.preprocess(
  (given) => (typeof given === 'string' ? { ref: given } : given),
  z.strictObject({
    type: z.enum(['human', 'service']).default('human'),
    ref: reference,
    labels: smallRecord(reference, z.string().max(1024)).optional(),
  }),
)

export const openSessionSchema = z.strictObject({
  id: sessionId.optional(),
  agent: agentName.optional(),
  principal: principalSchema.optional(),
  request: userRequest.optional().describe('What the user asked for. Only its digest and anchor tokens are kept.'),
  task: taskSchema.optional(),
  grant: grantSchema.optional(),
  secrets: smallRecord(identifier, z.string().min(1).max(16_384)).optional(),
})

export const openedSessionSchema = z.object({ id: z.string(), token: z.string(), expires_at: z.iso.datetime() })

export const addRequestSchema = z.strictObject({ request: userRequest })

export const submitSchema = z
  .strictObject({
    tool: toolName,
    args: args.default({}),
    session: sessionId.optional(),
    agent: agentName.optional(),
    principal: principalSchema.optional(),
    mode: z.enum(MODES).default('gateway'),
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
    signals: statedSignalsSchema.optional(),
    server: reference.optional().describe('For `server:` contracts, in caller mode.'),
    provider: reference.optional().describe('For `provider:` contracts, in caller mode.'),
    wait: waitSeconds.optional().describe('Without it, a running call is awaited and an approval is not.'),
    report_within: z.number().positive().max(DAY_IN_SECONDS).optional().describe('Seconds. 600 unless given.'),
    not_attempted: z
      .strictObject({ error_code: errorCode.optional() })
      .optional()
      .describe('The caller has stopped this call itself. It is decided and recorded, and nothing runs.'),
  })
  .superRefine((body, context) => {
    for (const name of ['claim', 'join_held', 'server', 'provider', 'report_within'] as const) {
      if (body.mode === 'caller' || body[name] === undefined) continue
      context.addIssue({ code: 'custom', path: [name], message: 'is only for mode "caller"' })
    }
    if (body.hold_only && body.mode === 'caller') {
      context.addIssue({ code: 'custom', path: ['hold_only'], message: 'is only for mode "gateway"' })
    }
    if (body.signals?.resolves_action === undefined) return
    const message = 'is not read here: answer a held call with POST /v1/actions/{id}/answer'
    context.addIssue({ code: 'custom', path: ['signals', 'resolves_action'], message })
  })

export const claimSchema = z.strictObject({ claim, args })

export const reportSchema = z.strictObject({
  outcome: z.enum(OUTCOMES),
  result: z.unknown().optional(),
  result_hash: digest.optional().describe('The digest of the result’s RFC 8785 form, where the result stays with you.'),
  error_code: errorCode.optional(),
  error_message: cutAt(4096).optional(),
  executed_at: timestamp.optional().describe('When the tool ended, by your clock. It is kept in the detail.'),
})

export const answerSchema = z.strictObject({
  decision: z.enum(['approve', 'decline']),
  approver: reference.regex(/\S/, 'must not be blank').optional().describe('Whose answer a platform is relaying.'),
  reason: z.string().max(2000).optional(),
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
