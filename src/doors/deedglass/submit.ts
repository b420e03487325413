// `POST /v1/actions`. A key on this wire spans sessions, so it is claimed for the agent before the gate is asked.
import type { Digest } from '../../core/crypto/hash.ts'
import { SECOND } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import type { Vouched } from '../../core/intent/check.ts'
import { checkMayGoUnsigned } from '../../core/intent/required.ts'
import {
  DEEDGLASS_INTENT,
  type Refs,
  requestDigest,
  requestFingerprint,
  verifyDeedglassIntent,
} from '../../deedglass/intent.ts'
import { orgId, pseudonym } from '../../deedglass/issuer.ts'
import type { Note } from '../../deedglass/sections.ts'
import type { Shown } from '../../gate/calls/show.ts'
import { idempotencyKey, keyedId } from '../../gate/keys.ts'
import type { Submission } from '../../gate/submission.ts'
import type { Tenant } from '../../gate/tenant.ts'
import { agentOf } from '../../objects/agent.ts'
import type { KeyedRequest } from '../../platform/sql-agent.ts'
import { noteCall } from '../context.ts'
import { reachSession, tenantUrl } from '../reach.ts'
import { traceOf } from '../trace.ts'
import { idempotencyKeyOf, parseSubmit, readBody, refsOf, type SubmitBody } from './requests.ts'
import type { DeedglassVisit } from './wire.ts'

interface Admission {
  refs: Refs
  intentHash?: Digest
  /** The key that this request was the first to claim. */
  claimed?: string
}

const TAKEN_SESSION: readonly string[] = ['session_forbidden', 'principal_mismatch']
/** Leaves room in a session's id for the suffix that tells its sharers apart. */
const SHARED_STEM_LENGTH = 220

/** This wire has no claims, and tells every reader `authorized`. So the door always makes the same one. */
export function doorClaim(tenant: Tenant): string {
  return tenant.mac('deedglass-claim|')
}

export function keyedRequest(tenant: Tenant, scope: string, key: string, request: string): KeyedRequest {
  const hidden = (label: string, text: string): string => keyedId(tenant, `deedglass-${label}|${text}`)
  return { key: hidden(scope, key), fingerprint: hidden('request', request) }
}

export async function submit(visit: DeedglassVisit): Promise<Shown> {
  const { env, tenant, caller, request } = visit
  const key = idempotencyKeyOf(request)
  const body = parseSubmit(await readBody(request))
  const request_digest = requestDigest(body)
  const { refs, intentHash, claimed } = await admitCall(visit, body, (named) =>
    key === undefined ? undefined : keyedRequest(tenant, 'submit', key, requestFingerprint(request_digest, named)),
  )
  const note: Note = { v: 1, request_digest, ...refs }
  const isProxy = body.mode === 'proxy'
  try {
    return await submitInSession(visit, refs, {
      door: 'deedglass',
      tenantUrl: tenantUrl(request, tenant),
      call: { tool: body.tool, args: body.args },
      mode: isProxy ? 'caller' : 'gateway',
      claim: isProxy ? doorClaim(tenant) : undefined,
      // Apart from the API's keys, so that a replay always finds an action that has this door's note.
      keys: key === undefined ? [] : [idempotencyKey(tenant, `deedglass|${key}`)],
      callId: body.context?.call_id,
      intentHash,
      metadata: { ...note },
      waitLimits: { runningMs: body.wait * SECOND, pendingMs: 0 },
    })
  } catch (error) {
    // Only these come before the gate has stored anything. After any other, the action may exist.
    const recordedNothing = error instanceof EgretError && ['invalid_request', 'conflict'].includes(error.type)
    if (claimed && recordedNothing) await agentOf(env, tenant, caller.name).release(claimed)
    throw error
  }
}

/** A known key comes before any fault of the intent, since a retry sends the same intent, however late. */
async function admitCall(
  visit: DeedglassVisit,
  body: SubmitBody,
  keyedFor: (refs: Refs) => KeyedRequest | undefined,
): Promise<Admission> {
  const agent = agentOf(visit.env, visit.tenant, visit.caller.name)
  const sent = refsOf(visit.request)
  let intent: (Vouched & { refs: Refs }) | undefined
  try {
    intent = await intentOf(visit, body, sent)
  } catch (error) {
    const keyed = keyedFor(sent)
    const earlier = keyed && (await agent.recall(keyed))
    if (!earlier) throw error
    return { refs: sent, intentHash: earlier.intentHash }
  }
  const refs = intent?.refs ?? sent
  const vouched = intent && { hash: intent.hash, nonce: intent.nonce, keepUntil: intent.keepUntil }
  const keyed = keyedFor(refs)
  if (!keyed) {
    if (vouched) await agent.spend(vouched, null)
    return { refs, intentHash: vouched?.hash }
  }
  const { isNew, intentHash } = await agent.claim(keyed, vouched)
  return { refs, intentHash, claimed: isNew ? keyed.key : undefined }
}

/** Where the API key has no signing key, intents are off and the header is ignored. */
async function intentOf(
  { tenant, caller, request }: DeedglassVisit,
  { tool, args }: SubmitBody,
  refs: Refs,
): Promise<(Vouched & { refs: Refs }) | undefined> {
  const header = request.headers.get(DEEDGLASS_INTENT.header)
  if (header === null || !caller.signingKey) {
    checkMayGoUnsigned(tenant.config.intents, caller.name)
    return undefined
  }
  const ids = { org: orgId(tenant), agent: pseudonym(tenant, 'agt', caller.name) }
  return verifyDeedglassIntent(header, {
    ...ids,
    tool,
    args,
    refs,
    publicKey: caller.signingKey.publicKey,
    now: Date.now(),
  })
}

/**
 * On this wire a session is a label that any agent may use for any person. Ours has one owner, so those who come
 * after the first get a session of their own beside it.
 */
async function submitInSession(
  visit: DeedglassVisit,
  { session: label, on_behalf_of: ref }: Refs,
  submission: Omit<Submission, 'actor' | 'session'>,
): Promise<Shown> {
  const trace = traceOf(visit.request)
  const submitIn = async (id: string | undefined): Promise<Shown> => {
    const principal = ref === undefined ? undefined : ({ type: 'human', ref } as const)
    const { gate, actor, session } = reachSession(visit, { id, principal })
    const shown = await gate.submit({ ...submission, actor, session, channel: trace && { trace } })
    noteCall(visit.request, shown.action)
    return shown
  }
  try {
    return await submitIn(label)
  } catch (error) {
    if (label === undefined || !(error instanceof EgretError && TAKEN_SESSION.includes(error.code))) throw error
    const sharer = visit.tenant.mac(`deedglass-sharer|${JSON.stringify([label, visit.caller.name, ref])}`)
    return submitIn(`${label.slice(0, SHARED_STEM_LENGTH)}~${sharer.slice(0, 32)}`)
  }
}
