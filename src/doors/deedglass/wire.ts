// The frame of Deedglass's wire: who may ask, and how answers and errors are written.
import { EgretError, ERROR_STATUS, type ErrorType } from '../../core/errors.ts'
import type { Role } from '../../core/evidence/record.ts'
import { replaceExactNumbers } from '../../core/json/exact.ts'
import type { JsonObject } from '../../core/json/value.ts'
import type { Tenant } from '../../gate/tenant.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import { admit } from '../admit.ts'
import { type Admitted, unauthenticated } from '../authenticate.ts'
import { asEgretError, type DoorContext, errorHeaders, waitUntilOf } from '../context.ts'
import type { Visit } from '../reach.ts'

export type Scope = 'actions:execute' | 'actions:read' | 'deeds:read'

export interface DeedglassVisit extends Visit {
  request: Request
  waitUntil: WaitUntil
}

export interface WireError {
  status: number
  type: string
  code: string
  message: string
  param?: string
  action?: JsonObject
}

const API_VERSION = '2026-10-01'
export const REPLAYED: Record<string, string> = { 'deedglass-idempotent-replayed': 'true' }

/** For each type of ours, their type, and their code unless `CODES` has a closer one. */
const ERRORS: Record<ErrorType, [type: string, code: string]> = {
  invalid_request: ['invalid_request_error', 'validation_failed'],
  authentication: ['authentication_error', 'invalid_api_key'],
  permission: ['permission_error', 'insufficient_scope'],
  not_found: ['invalid_request_error', 'not_found'],
  method_not_allowed: ['invalid_request_error', 'method_not_allowed'],
  conflict: ['invalid_request_error', 'conflict'],
  precondition_failed: ['invalid_request_error', 'conflict'],
  too_large: ['invalid_request_error', 'request_too_large'],
  unsupported_media_type: ['invalid_request_error', 'unsupported_media_type'],
  unprocessable: ['invalid_request_error', 'validation_failed'],
  rate_limit: ['rate_limit_error', 'rate_limited'],
  internal: ['api_error', 'internal_error'],
  unavailable: ['api_error', 'service_unavailable'],
}

const CODES: Record<string, string> = {
  missing_key: 'authentication_required',
  key_revoked: 'api_key_revoked',
  key_expired: 'api_key_expired',
  tenant_stopped: 'org_stopped',
  agent_stopped: 'agent_stopped',
  intent_required: 'intent_required',
  intent_invalid: 'intent_invalid',
  intent_replay: 'intent_replay',
  invalid_json: 'invalid_json',
  invalid_idempotency_key: 'idempotency_key_invalid',
  idempotency_key_in_use: 'idempotency_key_in_use',
  idempotency_conflict: 'idempotency_conflict',
  upstream_unavailable: 'connector_unavailable',
}

export function scopesOf(role: Role): Scope[] {
  if (role === 'approver') return []
  return role === 'agent' ? ['actions:execute', 'actions:read', 'deeds:read'] : ['actions:read', 'deeds:read']
}

export async function visitOf(c: DoorContext, scope?: Scope, admitted?: Admitted): Promise<DeedglassVisit> {
  const { tenant, caller } = admitted ?? (await admit(c))
  // Tokens are bound to a session or a person, and deeds, which outlive both, could not hold them to that.
  if (caller.via === 'jwt' || caller.via === 'session_token') {
    throw unauthenticated('invalid_key', 'This door takes an API key, not a token.')
  }
  if (scope && !scopesOf(caller.role).includes(scope)) {
    const message = `This needs the scope ${scope}, which a key with the role ${caller.role} lacks.`
    throw new EgretError('permission', 'role_not_allowed', message)
  }
  return { env: c.env, tenant, caller, request: c.req.raw, waitUntil: waitUntilOf(c) }
}

export function isStopped({ stops }: Tenant, agent: string | null): boolean {
  return stops.some((stop) =>
    agent === null ? stop.scope === 'tenant' : stop.scope === 'agent' && stop.name === agent,
  )
}

/** A stop shuts an agent out. People can still look into why it was placed. */
export function checkNotStopped({ tenant, caller }: Visit): void {
  if (caller.role !== 'agent') return
  const scope = isStopped(tenant, null) ? 'tenant' : isStopped(tenant, caller.name) ? 'agent' : undefined
  if (scope) throw new EgretError('permission', `${scope}_stopped`, `An administrator has stopped this ${scope}.`)
}

export function wireHeaders(c: DoorContext, others?: Record<string, string>): Record<string, string> {
  return {
    'deedglass-version': API_VERSION,
    'deedglass-request-id': c.get('requestId'),
    'cache-control': 'no-store',
    ...others,
  }
}

export function answer(c: DoorContext, body: unknown, status = 200, headers?: Record<string, string>): Response {
  // This wire's digests are over doubles and strings, so a longer number is given as it is hashed.
  return Response.json(replaceExactNumbers(body, String), { status, headers: wireHeaders(c, headers) })
}

export function answerError(c: DoorContext, error: WireError, headers?: Record<string, string>): Response {
  const { status, type, code, message, param = null, action } = error
  const { origin, pathname } = new URL(c.req.url)
  const doc_url = `${origin}${pathname.split('/', 4).join('/')}/errors#${code}`
  const body = { type, code, message, param, request_id: c.get('requestId'), doc_url, action }
  return answer(c, { error: body }, status, headers)
}

export function refuse(c: DoorContext, thrown: unknown, headers?: Record<string, string>): Response {
  const error = asEgretError(c, thrown)
  const [type, otherwise] = ERRORS[error.type]
  const { message, extras } = error
  const wire = { status: ERROR_STATUS[error.type], type, code: CODES[error.code] ?? otherwise, message }
  return answerError(c, { ...wire, param: extras.param }, { ...errorHeaders(error), ...headers })
}
