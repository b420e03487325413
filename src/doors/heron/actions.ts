import { signText } from '../../core/crypto/ed25519.ts'
import { hashCanonical } from '../../core/crypto/hash.ts'
import { EgretError } from '../../core/errors.ts'
import { signReceipt } from '../../core/evidence/receipt.ts'
import { MAX_ARGS_BYTES } from '../../core/limits.ts'
import type { Effect, Verdict } from '../../core/policy/vocabulary.ts'
import type { ActionView } from '../../core/wire/action.ts'
import {
  type ActionAnswer,
  type ActionBody,
  actionBodySchema,
  decisionText,
  type EgretReceipt,
} from '../../core/wire/heron.ts'
import { STILL_HELD } from '../../gate/action/denials.ts'
import type { Shown } from '../../gate/calls/show.ts'
import { type CallKey, idempotencyKey } from '../../gate/keys.ts'
import { NO_WAIT, type Submission } from '../../gate/submission.ts'
import type { Tenant } from '../../gate/tenant.ts'
import { readText } from '../body.ts'
import { noteCall } from '../context.ts'
import { checkArgsSize, reachSession, tenantUrl } from '../reach.ts'
import { traceOf } from '../trace.ts'
import { approvalFor } from './answers.ts'
import { type HeronVisit, idBeside, parseBody } from './visit.ts'

export async function decideAction(visit: HeronVisit): Promise<ActionAnswer> {
  const { request, tenant } = visit
  const body = parseBody(actionBodySchema, await readText(request, 4 * MAX_ARGS_BYTES))
  const { tool, args_redacted: args, signals } = body
  checkArgsSize(args)
  const { gate, actor, session } = reachSession(visit, { id: body.session_external_id })
  const reduced = { argsHash: body.args_hash, resource: body.resource_ref }
  const trace = traceOf(request)
  const submission: Submission = {
    actor,
    session: { ...session, mustBeOpen: true },
    door: 'heron',
    tenantUrl: tenantUrl(request, tenant),
    call: { tool: tool.name, server: tool.server, provider: tool.provider, args, signals, reduced },
    mode: 'caller',
    keys: keysOf(tenant, request, body),
    recordMembers: { claimed_prev_hash: body.chain?.prev_hash },
    showsLink: true,
    waitLimits: NO_WAIT,
    channel: trace && { trace },
  }
  const approval = await approvalFor(visit, submission)
  const shown = await gate.submit({ ...submission, approval }).catch((error: unknown) => asConflict(error, body))
  noteCall(request, shown.action)
  return answerOf(tenant, body, shown)
}

/**
 * The SDK sends a person's answer under the key of the call that it answers, and with `derivedSessionStore` under its
 * `seq` too. It is a new action all the same, so an answer has a key of its own and uses up no `seq`.
 */
function keysOf(tenant: Tenant, request: Request, { seq, tool, args_hash, signals = {} }: ActionBody): CallKey[] {
  const given = request.headers.get('idempotency-key') || { seq, tool: tool.name, args_hash }
  const { resolves_action, human_decision, approver } = signals
  const answer = resolves_action && { resolves_action, human_decision, approver }
  const key = idempotencyKey(tenant, hashCanonical({ heron: given, answer }))
  return answer ? [key] : [key, { id: `seq|${seq}`, lasts: 'session', isSingleUse: true, param: 'seq' }]
}

function asConflict(error: unknown, { seq }: ActionBody): never {
  if (!(error instanceof EgretError && error.code === 'idempotency_conflict')) throw error
  if (error.extras.param !== 'seq') throw new EgretError('conflict', error.code, error.message, error.extras)
  throw new EgretError('conflict', 'seq_used', `This session has already used seq ${seq}.`, error.extras)
}

/** What the caller is to do. It depends on nothing that comes after the first answer, so a replay says the same. */
function rulingOf(action: ActionView): { verdict: Verdict; effect: Effect } {
  const { status, verdict, effect, approval, refusal } = action
  if (approval || refusal?.code === STILL_HELD) return { verdict: 'STEP_UP', effect: 'enforced' }
  if (action.released_at) return { verdict: effect === 'advisory' ? verdict : 'ALLOW', effect }
  return { verdict: status === 'needs_change' || status === 'deferred' ? verdict : 'DENY', effect: 'enforced' }
}

async function answerOf({ id, signer }: Tenant, body: ActionBody, { action, link }: Shown): Promise<ActionAnswer> {
  if (!link) throw new Error('The gate gave no place in the chain for a numbered call.')
  const ruling = rulingOf(action)
  const decision = {
    decision_id: idBeside(action.id, 'dec'),
    ...ruling,
    engine: 'egret',
    transform: ruling.verdict === 'MODIFY' ? action.transform : undefined,
    pending: ruling.verdict === 'DEFER' ? action.pending : undefined,
    rule: action.rule,
    reason: action.reason,
    approval_url: action.approval?.url,
  }
  const decided = { action_id: action.id, decision }
  const point = { tenant: id, locator: action.receipt.locator, position: link.position, head: link.head }
  const receipt: EgretReceipt = {
    id: idBeside(action.id, 'rcp'),
    alg: 'Ed25519',
    ...(await signReceipt(signer, point)),
    decision_signature: await signText(signer, decisionText(body, decided, point)),
  }
  return { ...decided, receipt, chain: { prev_hash: link.prev, record_hash: link.head } }
}
