// The requests of Heron's wire. All that leaves for a remote authority is put together here.
import { type Signer, signCanonical, signText } from '../../core/crypto/ed25519.ts'
import { hashCanonical } from '../../core/crypto/hash.ts'
import type { Tokenise } from '../../core/crypto/pseudonym.ts'
import { isoTime } from '../../core/duration.ts'
import { buildCatalogue, type Catalogue } from '../../core/policy/catalogue.ts'
import { findAnchors } from '../../core/reduce/anchors.ts'
import { formatDimensions } from '../../core/reduce/claims.ts'
import type { StatedSignals } from '../../core/reduce/signals.ts'
import { serverOf } from '../../core/reduce/unwrap.ts'
import {
  type ActionBody,
  type CatalogueBody,
  type ExecutionBody,
  type OpenBody,
  statementText,
  type WireSignature,
} from '../../core/wire/heron.ts'
import type { Question, RemoteOpening, Statement } from '../../gate/authority/port.ts'

export interface WireRequest<Body = object> {
  method: 'POST' | 'PUT'
  path: string
  idempotencyKey: string
  body: Body
}

const WIRE_TOKEN = /^<(email|phone):/
const OTHER_TOKENS = /<(host|iban):[0-9a-f]{16}>/g
/** An error's code can be a caller's own text, so only what looks like a code crosses. */
const ERROR_CODE = /^[\w.:-]{1,64}$/

function signatureOf({ kid }: Signer, value: string): WireSignature {
  return { kid, alg: 'Ed25519', value }
}

/** A person's id as it is, unless it is or holds an address. */
function opaque(tokenise: Tokenise, ref: string): string {
  const [anchor] = findAnchors(ref)
  if (!anchor && !/@|\+\d/.test(ref)) return ref
  const token = anchor && anchor.end - anchor.start === ref.length ? tokenise(anchor.type, anchor.value) : ''
  return WIRE_TOKEN.test(token) ? token : `id_${tokenise('ref', ref).slice('<ref:'.length, -1)}`
}

/** The wire knows email and phone tokens. Any other leaves only its type. */
function withWireTokens<Value>(value: Value): Value {
  return value && JSON.parse(JSON.stringify(value).replace(OTHER_TOKENS, '[$1]'))
}

export async function catalogueRequest(signer: Signer, catalogue: Catalogue): Promise<WireRequest<CatalogueBody>> {
  const document = buildCatalogue(catalogue.document.tools)
  const signature = signatureOf(signer, await signCanonical(signer, document))
  const body = { ...document, signature }
  return { method: 'PUT', path: '/v1/tool-catalog', idempotencyKey: `catalog:${catalogue.hash}`, body }
}

export function openRequest(tokenise: Tokenise, opening: RemoteOpening): WireRequest<OpenBody> {
  const { session, agent, principal = { type: 'service', ref: agent }, request, task, grant, at } = opening
  const body: OpenBody = {
    external_id: session,
    agent: { external_id: agent },
    principal: { type: principal.type, ref: opaque(tokenise, principal.ref) },
    original_request: {
      hash: request?.hash ?? hashCanonical(''),
      anchors: request?.tokens.filter((token) => WIRE_TOKEN.test(token)) ?? [],
    },
    task,
    grant,
    started_at: isoTime(at),
  }
  return { method: 'POST', path: '/v1/sessions', idempotencyKey: `session:${session}`, body }
}

function approvalSignals(tokenise: Tokenise, { call: { statedDetails }, answer }: Question): StatedSignals {
  const person = (name: string | undefined): string | undefined => (name ? opaque(tokenise, name) : undefined)
  if (answer) {
    const { decision, approver, shownTextHash } = answer.vote
    const human_decision = decision === 'approve' ? 'APPROVE' : 'DENY'
    return { resolves_action: answer.to, human_decision, approver: person(approver), shown_text_hash: shownTextHash }
  }
  const { prior, approver, shown_text_hash } = statedDetails
  if (prior === undefined) return {}
  const said = prior === 'approve' ? { human_authorized: true } : { human_decision: 'DECLINE' }
  return { ...said, approver: person(approver), shown_text_hash }
}

function signalsOf(tokenise: Tokenise, question: Question): StatedSignals | undefined {
  const { facts, statedDetails } = question.call
  const { inference_model, inference_prompt_hash, inference_slice, instructions_hash } = statedDetails
  const inferred = facts.inferred && formatDimensions(facts.inferred)
  const signals: StatedSignals = {
    ...facts.signals,
    // The part of an amount that could be read would understate it.
    ...(facts.amount_unreadable && { amount: undefined }),
    ...(inferred && { inferred, inference_model, inference_prompt_hash, inference_slice }),
    ...approvalSignals(tokenise, question),
    instructions_hash,
  }
  return Object.values(signals).some((value) => value !== undefined) ? signals : undefined
}

export function actionRequest(tokenise: Tokenise, question: Question): WireRequest<ActionBody> {
  const { session, id, seq, prev, call, at } = question
  const body: ActionBody = {
    session_external_id: session,
    seq,
    tool: {
      name: call.tool,
      provider: call.provider,
      server: call.server === serverOf(call.tool) ? undefined : call.server,
    },
    args_redacted: withWireTokens(call.kept),
    args_hash: call.argsHash,
    signals: signalsOf(tokenise, question),
    resource_ref: withWireTokens(call.resource),
    requested_at: isoTime(at),
    chain: { prev_hash: prev },
  }
  return { method: 'POST', path: '/v1/actions', idempotencyKey: `action:${session}:${id}`, body }
}

export async function executionRequest(signer: Signer, statement: Statement): Promise<WireRequest<ExecutionBody>> {
  const { action, decision, outcome, resultHash, errorCode, at } = statement
  const payload = {
    action_id: action,
    decision_id: decision,
    outcome,
    result_hash: resultHash ?? null,
    error_code: errorCode === undefined ? null : ERROR_CODE.test(errorCode) ? errorCode : 'tool_error',
    executed_at: isoTime(at),
  }
  const body = { ...payload, signature: signatureOf(signer, await signText(signer, statementText(payload))) }
  // The id is the authority's, and a header takes only some characters.
  const idempotencyKey = `execution:${encodeURIComponent(action)}:${outcome}`
  return { method: 'POST', path: '/v1/executions', idempotencyKey, body }
}

export function closeRequest(session: string): WireRequest {
  const path = `/v1/sessions/${encodeURIComponent(session)}/close`
  return { method: 'POST', path, idempotencyKey: `close:${session}`, body: {} }
}
