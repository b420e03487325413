import * as z from 'zod'
import { MINUTE, SECOND } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { jsonResponse } from '../../core/json/exact.ts'
import { MAX_ARGS_BYTES, MAX_ARGS_DEPTH, MAX_WAIT_SECONDS } from '../../core/limits.ts'
import { actionSchema } from '../../core/wire/action.ts'
import { claimSchema, reportSchema, submitSchema } from '../../core/wire/requests.ts'
import { idempotencyKey, SAME_HELD_CALL } from '../../gate/keys.ts'
import type { WaitLimits } from '../../gate/submission.ts'
import { noteCall } from '../context.ts'
import { acceptIntent } from '../intents.ts'
import { checkArgsSize, reachAction, reachSession, requirePlatformFor, tenantUrl } from '../reach.ts'
import { traceOf } from '../trace.ts'
import { defineRoute, type Route } from './route.ts'

export const actionParams = z.object({ id: z.string().describe("The action's id.") })

/** A client may write each non-ASCII character as an escape, which can triple the size of the arguments. */
const withArgs = { maxBodyBytes: 4 * MAX_ARGS_BYTES, maxDepth: MAX_ARGS_DEPTH + 1, exactIn: ['args'] }
/** The upstream's own timeout always ends the wait sooner. */
const UNTIL_THE_TOOL_ENDS: WaitLimits = { runningMs: 30 * MINUTE, pendingMs: 0 }

function waitLimitsOf(seconds: number): WaitLimits {
  return { runningMs: seconds * SECOND, pendingMs: seconds * SECOND }
}

function idempotencyHeader(request: Request): string | undefined {
  const key = request.headers.get('idempotency-key')
  if (key === null || (key.length > 0 && key.length <= 512)) return key ?? undefined
  const message = 'Idempotency-Key must be 1 to 512 characters.'
  throw new EgretError('invalid_request', 'invalid_idempotency_key', message, { param: 'Idempotency-Key' })
}

export const actionRoutes: Route[] = [
  defineRoute({
    method: 'POST',
    path: '/v1/actions',
    summary: 'Decide a tool call, and run it or authorise the caller to',
    roles: ['agent', 'platform'],
    headers: {
      'Idempotency-Key': 'One key runs a tool once, however often it is sent.',
      'Egret-Intent': 'A signed intent for this call. Some agents may be required to send one.',
      traceparent: 'W3C trace context. A valid one is logged, and sent to the upstream with `tracestate`.',
    },
    body: submitSchema,
    ...withArgs,
    response: actionSchema,
    async handle(context) {
      const { tenant, caller, request, body } = context
      const { tool, args, server, provider, signals, mode, claim, wait, report_within, not_attempted } = body
      requirePlatformFor(caller, { signals, server, provider })
      checkArgsSize(args)
      const { gate, actor, session } = reachSession(context, {
        id: body.session,
        agent: body.agent,
        principal: body.principal,
      })
      const call = { tool, args, server, provider, signals }
      const key = idempotencyHeader(request)
      const trace = traceOf(request)
      const { action, replayed } = await gate.submit({
        session,
        call,
        keys: [
          ...(key === undefined ? [] : [idempotencyKey(tenant, key)]),
          ...(body.join_held ? [SAME_HELD_CALL] : []),
        ],
        intentHash: await acceptIntent(context, { session, call }, key),
        actor,
        door: 'api',
        tenantUrl: tenantUrl(request, tenant),
        mode,
        claim,
        callId: body.call_id,
        holdOnly: body.hold_only,
        reportWithinMs: report_within && Math.ceil(report_within * SECOND),
        notAttempted: not_attempted && { errorCode: not_attempted.error_code },
        waitLimits: wait === undefined ? UNTIL_THE_TOOL_ENDS : waitLimitsOf(wait),
        channel: trace && { trace },
      })
      if (!replayed) return action
      noteCall(request, action)
      return jsonResponse(action, { headers: { 'idempotent-replayed': 'true' } })
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/actions/{id}',
    summary: 'Read an action, waiting while it is pending or running',
    roles: ['agent', 'platform', 'approver', 'admin', 'auditor'],
    params: actionParams,
    query: z.strictObject({
      wait: z.coerce
        .number()
        .min(0)
        .max(MAX_WAIT_SECONDS)
        .default(0)
        .describe('Seconds to wait for the status to change.'),
    }),
    response: actionSchema,
    async handle(context) {
      const { gate, actor, position } = reachAction(context, context.params.id)
      return (await gate.get(actor, position, waitLimitsOf(context.query.wait))).action
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/actions/{id}/cancel',
    summary: 'Cancel a call that is waiting for approval or for its claim',
    roles: ['agent', 'platform', 'admin'],
    params: actionParams,
    response: actionSchema,
    async handle(context) {
      const { gate, actor, position } = reachAction(context, context.params.id)
      return (await gate.cancel(actor, position)).action
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/actions/{id}/claim',
    summary: 'Claim an approved caller-mode call. Only the first claim is told `authorized`',
    roles: ['agent', 'platform'],
    params: actionParams,
    body: claimSchema,
    ...withArgs,
    response: actionSchema,
    async handle(context) {
      const { gate, actor, position } = reachAction(context, context.params.id)
      checkArgsSize(context.body.args)
      return (await gate.claim(actor, position, context.body.claim, context.body.args)).action
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/actions/{id}/result',
    summary: 'Report what became of a caller-mode call, or reconcile one that ended `unknown`',
    roles: ['agent', 'platform'],
    params: actionParams,
    body: reportSchema,
    isReport: true,
    response: actionSchema,
    async handle(context) {
      const { gate, actor, position } = reachAction(context, context.params.id)
      const { outcome, result, result_hash, error_code, error_message, executed_at } = context.body
      const report = { outcome, result, resultHash: result_hash, errorCode: error_code, errorMessage: error_message }
      return (await gate.report(actor, position, { ...report, executedAt: executed_at })).action
    },
  }),
]
