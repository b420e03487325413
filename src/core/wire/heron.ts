// Heron's wire, for the door that serves it and the client that speaks it. Members that are not named here are
// ignored, so that a newer client or server still works.
import * as z from 'zod'
import { digest } from '../config/fields.ts'
import { DIGEST, hashText } from '../crypto/hash.ts'
import { canonicalize } from '../crypto/jcs.ts'
import type { Receipt } from '../evidence/receipt.ts'
import { OUTCOMES } from '../evidence/record.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { statedSignalsSchema } from '../reduce/signals.ts'
import { grantSchema, opaqueRef, taskSchema } from '../reduce/task-grant.ts'
import { cutAt, timestamp } from './common.ts'
import { loggedAgentName, loggedToolName } from './heron-names.ts'
import { reference, sessionId } from './requests.ts'

const MAX_TOOLS = 10_000
const MAX_ALIASES = 100
const MAX_REQUEST_ANCHORS = 10_000
const DECISION_TAG = 'egret/heron-decision/v1\n'

const object = z.custom<JsonObject>(isJsonObject, 'must be an object')
const optionalName = cutAt(256).optional()
const toolName = z.string().overwrite(loggedToolName)
const agentName = z.string().overwrite(loggedAgentName)
const token = z.string().regex(/^<[a-z]{1,16}:[0-9a-f]{16}>$/, 'must be a pseudonym, such as <email:0b33d3ef4694de01>')

/** Where the vendor's own code makes a hash, the SDK sends it in whatever form it has. */
function asDigest(given: string): string {
  const tagged = `sha256:${given.toLowerCase().replace(/^sha256:/, '')}`
  return DIGEST.test(tagged) ? tagged : hashText(given)
}

function withPromptDigest(signals: unknown): unknown {
  if (!isJsonObject(signals) || typeof signals.inference_prompt_hash !== 'string') return signals
  return { ...signals, inference_prompt_hash: asDigest(signals.inference_prompt_hash) }
}

/** Only its size is checked: a signature that is wrong in any other way is stored and reported. */
const signatureSchema = z.object({ kid: z.string().max(256), alg: z.string().max(64), value: z.string().max(1024) })

/** Its names stay as they were sent, since the signature covers them. */
export const catalogueBodySchema = z.object({
  v: z.literal(1),
  tools: z
    .array(
      z.object({
        name: z.string(),
        aliases: z.array(z.string()).max(MAX_ALIASES).optional(),
        signals: object.default({}),
        provider: optionalName,
        server: optionalName,
      }),
    )
    .max(MAX_TOOLS),
  signature: signatureSchema,
})

export const openBodySchema = z.object({
  external_id: sessionId,
  agent: z.object({ external_id: agentName, name: optionalName, version: optionalName }),
  principal: z.object({ type: z.enum(['human', 'service']), ref: opaqueRef.min(1) }),
  original_request: z.object({ hash: digest, anchors: z.array(token).max(MAX_REQUEST_ANCHORS).default([]) }),
  task: taskSchema.optional(),
  grant: grantSchema.optional(),
  started_at: timestamp,
})

export const openAnswerSchema = z.object({ session_id: z.string().optional(), head_hash: reference })

export const actionBodySchema = z.object({
  session_external_id: sessionId,
  seq: z.int32(),
  tool: z.object({ name: toolName, provider: optionalName, server: optionalName }),
  args_redacted: object,
  args_hash: digest,
  signals: z.preprocess(withPromptDigest, statedSignalsSchema).optional(),
  resource_ref: z.string().optional(),
  requested_at: timestamp,
  chain: z.object({ prev_hash: digest }).optional(),
})

export const actionAnswerSchema = z.object({
  action_id: reference,
  // Loose, because an Egret signs the whole of it.
  decision: z.looseObject({
    decision_id: reference,
    verdict: z.string(),
    effect: z.string().nullish(),
    transform: object.nullish(),
    pending: object.nullish(),
    reason: z.unknown().optional(),
  }),
  receipt: z.unknown().optional(),
  chain: z.object({ prev_hash: z.string().nullish(), record_hash: reference }),
})

/** What an Egret puts in `receipt`: one of its own receipts, and a signature that ties the verdict to the call. */
export const egretReceiptSchema = z.object({
  id: z.string(),
  alg: z.literal('Ed25519'),
  v: z.literal(1),
  kid: z.string(),
  tenant: z.string(),
  locator: z.string(),
  position: z.int(),
  head: digest,
  signature: z.string(),
  decision_signature: z.string(),
})

export const executionBodySchema = z.object({
  action_id: reference,
  decision_id: reference,
  outcome: z.enum(OUTCOMES),
  result_hash: z.string().overwrite(asDigest).nullable().default(null),
  error_code: z.preprocess(
    (code) => (typeof code === 'number' ? `${code}` : code),
    cutAt(1024).nullable().default(null),
  ),
  executed_at: timestamp,
  signature: signatureSchema,
})

export type WireSignature = z.output<typeof signatureSchema>
export type CatalogueBody = z.output<typeof catalogueBodySchema>
export type OpenBody = z.output<typeof openBodySchema>
export type OpenAnswer = z.output<typeof openAnswerSchema>
export type ActionBody = z.output<typeof actionBodySchema>
export type ActionAnswer = z.output<typeof actionAnswerSchema>
export type EgretReceipt = z.output<typeof egretReceiptSchema>
export type ExecutionBody = z.output<typeof executionBodySchema>

/** The text that a statement's signature covers: RFC 8785, but with a lone surrogate escaped, as Heron's SDK has it. */
export function statementText(statement: Omit<ExecutionBody, 'signature'>): string {
  const { action_id, decision_id, error_code, executed_at, outcome, result_hash } = statement
  return JSON.stringify({ action_id, decision_id, error_code, executed_at, outcome, result_hash })
}

/** The text that `decision_signature` covers. */
export function decisionText(
  { session_external_id, seq, tool, args_hash }: ActionBody,
  { action_id, decision }: Pick<ActionAnswer, 'action_id' | 'decision'>,
  { tenant, head }: Pick<Receipt, 'tenant' | 'head'>,
): string {
  const call = { session: session_external_id, seq, tool: tool.name, args_hash }
  return DECISION_TAG + canonicalize({ ...call, action_id, decision, tenant, head })
}
