// An action as Deedglass's clients read it.
import { SECOND } from '../../core/duration.ts'
import type { Status } from '../../core/evidence/record.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { withPrefix } from '../../deedglass/issuer.ts'
import {
  amendmentDeedId,
  approvalStatusOf,
  executionOf,
  type Facts,
  modeOf,
  noteOf,
  policyOf,
  readBackWitnessOf,
  requestDigestOf,
  sourceOf,
  witnessOf,
} from '../../deedglass/sections.ts'
import type { Shown } from '../../gate/calls/show.ts'
import { agentSection, mintsDeeds } from '../../objects/deeds/minting.ts'
import type { DoorContext } from '../context.ts'
import { tenantUrl } from '../reach.ts'
import { answer, answerError, type DeedglassVisit, REPLAYED, type WireError } from './wire.ts'

const STATUSES: Record<Status, string> = {
  running: 'processing',
  approved: 'processing',
  authorized: 'authorized',
  pending_approval: 'pending_approval',
  executed: 'executed',
  unknown: 'executed',
  failed: 'failed',
  denied: 'denied',
  needs_change: 'denied',
  deferred: 'denied',
  expired: 'expired',
  cancelled: 'cancelled',
  skipped: 'cancelled',
}

type Denial = Pick<WireError, 'status' | 'type' | 'code'>

const POLICY_DENIED: Denial = { status: 403, type: 'policy_error', code: 'policy_denied' }
/** Any other refusal in a remote authority's name means that it gave no answer. */
const AUTHORITY_RULING = /^authority_(deny|modify|defer)$/
const DENIALS: Record<string, Denial> = {
  tenant_stopped: { status: 403, type: 'permission_error', code: 'org_stopped' },
  agent_stopped: { status: 403, type: 'permission_error', code: 'agent_stopped' },
  budget_exceeded: { status: 429, type: 'rate_limit_error', code: 'budget_exceeded' },
  unknown_tool: { status: 404, type: 'invalid_request_error', code: 'tool_unknown' },
}

export function doorUrl({ request, tenant }: Pick<DeedglassVisit, 'request' | 'tenant'>): string {
  return `${tenantUrl(request, tenant)}/deedglass`
}

function denialOf({ status, refusal }: Facts): Denial | undefined {
  if (STATUSES[status] !== 'denied') return undefined
  const { by, code = '' } = refusal ?? {}
  if (by === 'authority' && !AUTHORITY_RULING.test(code)) return { ...POLICY_DENIED, code: 'policy_unavailable' }
  return DENIALS[code] ?? POLICY_DENIED
}

function decisionView({ tenant }: DeedglassVisit, shown: Shown): JsonObject {
  const { action } = shown
  const { decision, rule_id, id, version_id } = policyOf(tenant, shown)
  // An unknown outcome or a mismatch has a reason too, which is not the decision's.
  const reason =
    decision === 'allow' || action.status === 'unknown' || action.read_back?.verdict === 'mismatch'
      ? null
      : action.reason
  const code = denialOf(action)?.code ?? null
  const source = sourceOf(action)
  return { outcome: decision, code, source, rule_id, reason, message: reason, policy: id, policy_version: version_id }
}

/** The SDK shows `decision_reason` as a person's no, so a yes has none once something else has refused the call. */
function approvalView({ id, approval, refusal }: Facts): JsonObject | null {
  if (!approval) return null
  const hasDecided = approval.status === 'declined' || (approval.status === 'approved' && !refusal)
  return {
    id: withPrefix('apr', id),
    status: approvalStatusOf(approval),
    expires_at: approval.expires_at,
    decision_reason: hasDecided ? approval.votes.at(-1)?.reason : undefined,
  }
}

function witnessView(action: Facts, errorCode: string | null | undefined): JsonObject | null {
  const witness = readBackWitnessOf(action) ?? witnessOf(action)
  if (!witness) return null
  const { level, verdict, method } = witness
  const message = verdict === 'MISMATCH' ? action.reason : 'The call may or may not have taken effect.'
  const doubt = { code: action.read_back?.cause ?? errorCode, class: verdict.toLowerCase(), level, message }
  return { object: 'witness', level, verdict, method, reasons: verdict === 'VERIFIED' ? [] : [doubt] }
}

function nextAction(visit: DeedglassVisit, { id, status, approval, deadline }: Facts): JsonObject | null {
  const url = `${doorUrl(visit)}/v1/actions/${id}`
  if (status === 'authorized') return { type: 'execute_at_edge', report_url: `${url}/result`, deadline }
  if (status !== 'pending_approval') return null
  return { type: 'await_approval', approval: withPrefix('apr', id), expires_at: approval?.expires_at, poll_url: url }
}

export function actionView(visit: DeedglassVisit, shown: Shown): JsonObject {
  const { tenant } = visit
  const { action } = shown
  const { id, status, verdict, rule, session, approval, narrows, suggested_args, receipt } = action
  const note = noteOf(shown)
  const execution = executionOf(shown)
  const hasEnded = action.ended_at !== undefined
  const hasDeed = hasEnded && (note || mintsDeeds(tenant))
  const amendment_deed = hasDeed && readBackWitnessOf(action) ? amendmentDeedId(action) : undefined
  return {
    object: 'action',
    id,
    created_at: action.created_at,
    livemode: true,
    agent: agentSection(tenant, action.agent),
    tool: action.tool,
    connector: null,
    mode: modeOf(action),
    state: hasEnded ? 'sealed' : status === 'pending_approval' ? status : 'executing',
    status: STATUSES[status],
    on_behalf_of: note?.on_behalf_of ?? null,
    session: note?.session ?? session ?? null,
    decision: decisionView(visit, shown),
    approval: approvalView(action),
    execution: execution && {
      ...execution,
      result_digest: undefined,
      error_message: action.failure?.message ?? (status === 'failed' && action.refusal ? action.reason : null),
      result: action.result ?? null,
    },
    witness: witnessView(action, execution?.error_code),
    cost: null,
    request_digest: requestDigestOf(tenant, shown),
    result_digest: execution?.result_digest ?? null,
    deed: hasDeed ? withPrefix('deed', id) : null,
    next_action: nextAction(visit, action),
    egret: {
      status,
      verdict,
      rule,
      session,
      approval_url: approval?.url,
      connect_url: action.refusal?.connect_url,
      narrows,
      suggested_args,
      amendment_deed,
      receipt,
    },
  }
}

/** With what only a `GET` has. Arguments are not kept, so there are none to show. */
export function expandedView(visit: DeedglassVisit, shown: Shown): JsonObject {
  const { action } = shown
  const times = {
    evaluated: action.created_at,
    pending_approval: action.approval && action.created_at,
    executing: action.released_at,
    sealed: action.ended_at,
  }
  return {
    ...actionView(visit, shown),
    request: { tool: action.tool, mode: modeOf(action), args: null },
    result: action.result ?? null,
    events: Object.entries(times).flatMap(([state, at]) => (at ? [{ state, at }] : [])),
  }
}

/** On this wire a refusal is an error, which holds its action. */
export function answerSubmission(c: DoorContext, visit: DeedglassVisit, shown: Shown): Response {
  const { reason, refusal, status } = shown.action
  const action = actionView(visit, shown)
  const headers = { ...(shown.replayed && REPLAYED) }
  const denial = denialOf(shown.action)
  if (!denial)
    return answer(c, action, ['processing', 'pending_approval'].includes(STATUSES[status]) ? 202 : 200, headers)
  if (refusal?.resets_at) {
    headers['retry-after'] = String(Math.max(1, Math.ceil((Date.parse(refusal.resets_at) - Date.now()) / SECOND)))
  }
  return answerError(c, { ...denial, message: reason, action }, headers)
}
