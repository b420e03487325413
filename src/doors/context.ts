// What every door shares: its Hono types, the request's id and its one log line.
import type { Context, Next } from 'hono'
import { matchedRoutes } from 'hono/route'
import { EgretError } from '../core/errors.ts'
import { randomId } from '../core/ids.ts'
import type { Env } from '../platform/env.ts'
import { log, logError } from '../platform/log.ts'
import type { Caller } from '../tenancy/caller.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { discardBody } from './body.ts'

export interface DoorEnv {
  Bindings: Env
  /** All but `requestId` are set for the log line, as they become known. */
  Variables: { requestId: string; tenantId?: string; caller?: Caller; errorCode?: string }
}

export type DoorContext = Context<DoorEnv>

export const REQUEST_ID_HEADER = 'egret-request-id'
const TRACEPARENT = /^[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-/

export function waitUntilOf(c: DoorContext): WaitUntil {
  return (work) => c.executionCtx.waitUntil(work)
}

/** For a door's error handler. Anything but an `EgretError` is logged, and hidden from the caller. */
export function asEgretError(c: DoorContext, thrown: unknown): EgretError {
  if (!(thrown instanceof EgretError))
    logError('egret.request.failed', thrown, { 'egret.request.id': c.get('requestId') })
  const error =
    thrown instanceof EgretError
      ? thrown
      : new EgretError(
          'internal',
          'internal_error',
          "The gateway failed. Its log has the cause, under this request's id.",
        )
  c.set('errorCode', error.code)
  return error
}

/** The headers that go with an error, in any door's envelope. */
export function errorHeaders({ type, extras }: EgretError): Record<string, string> {
  return {
    ...(type === 'authentication' && { 'www-authenticate': 'Bearer' }),
    ...(extras.retryAfterSeconds !== undefined && { 'retry-after': String(extras.retryAfterSeconds) }),
  }
}

/** Logs the route's pattern and never the path, which may hold a session's id or a person's name. */
function logRequest(c: DoorContext, startedAt: number): void {
  const [, traceId, spanId] = TRACEPARENT.exec(c.req.header('traceparent') ?? '') ?? []
  log('info', 'egret.request', {
    'egret.request.id': c.get('requestId'),
    'http.request.method': c.req.method,
    'http.route': matchedRoutes(c).find(({ path }) => !path.endsWith('*'))?.path,
    'http.response.status_code': c.res.status,
    'egret.duration_ms': Date.now() - startedAt,
    'egret.tenant.id': c.get('tenantId'),
    'egret.caller.role': c.get('caller')?.role,
    'egret.key.id': c.get('caller')?.keyId,
    'error.type': c.get('errorCode'),
    trace_id: traceId,
    parent_span_id: spanId,
  })
}

export async function frameRequest(c: DoorContext, next: Next): Promise<void> {
  const startedAt = Date.now()
  c.set('requestId', randomId('req'))
  await next()
  if (c.res.status >= 400) await discardBody(c.req.raw)
  if (!c.res.headers.has(REQUEST_ID_HEADER)) c.header(REQUEST_ID_HEADER, c.get('requestId'))
  logRequest(c, startedAt)
}
