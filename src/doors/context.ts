// What every door shares: its Hono types, the request's id and its one log line.
import type { Context, Next } from 'hono'
import { matchedRoutes } from 'hono/route'
import { EgretError } from '../core/errors.ts'
import { randomId } from '../core/ids.ts'
import type { ActionSummary } from '../core/wire/action.ts'
import type { Env } from '../platform/env.ts'
import { type LogAttributes, log, logError } from '../platform/log.ts'
import type { Caller } from '../tenancy/caller.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { discardBody } from './body.ts'
import { releaseBody } from './body-memory.ts'
import { traceOf } from './trace.ts'

export interface DoorEnv {
  Bindings: Env
  Variables: {
    requestId: string
    /** These three are set for the log line, as they become known. */
    tenantId?: string
    caller?: Caller
    errorCode?: string
    /** Frees the request's place among those that its tenant has under way. */
    leave?: () => void
  }
}

export type DoorContext = Context<DoorEnv>

export const REQUEST_ID_HEADER = 'egret-request-id'

/** What a door has learnt for a request's log line. */
interface Noted {
  calls: LogAttributes[]
  work?: Promise<unknown>
}

const noted = new WeakMap<Request, Noted>()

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
    ...(extras.scope && { 'www-authenticate': `Bearer error="insufficient_scope", scope="${extras.scope}"` }),
    ...(extras.retryAfterSeconds !== undefined && { 'retry-after': String(extras.retryAfterSeconds) }),
  }
}

function notesOn(request: Request): Noted {
  const notes = noted.get(request) ?? { calls: [] }
  noted.set(request, notes)
  return notes
}

function traceIds(traceparent: string | undefined): LogAttributes | undefined {
  if (traceparent === undefined) return undefined
  const [, traceId, spanId, flags] = traceparent.split('-')
  return { trace_id: traceId, span_id: spanId, trace_flags: flags }
}

/** Puts a decided call on its request's log line. Each field is a name or an id that the evidence holds too. */
export function noteCall(
  request: Request,
  action: Omit<ActionSummary, 'created_at'>,
  via?: { traceparent?: string; mcpMethod: string },
): void {
  notesOn(request).calls.push({
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': action.tool,
    'gen_ai.agent.name': action.agent,
    'mcp.method.name': via?.mcpMethod,
    'egret.action.id': action.id,
    'egret.action.verdict': action.verdict,
    'egret.action.effect': action.effect,
    'egret.action.rule': action.rule,
    'egret.action.status': action.status,
    ...traceIds(via?.traceparent),
  })
}

/** Holds back the log line of a request whose answer may begin to stream before its call is decided. */
export function logAfter(request: Request, work: Promise<unknown>): void {
  notesOn(request).work = work
}

/** Logs the route's pattern and never the path, which may hold a session's id or a person's name. */
function logRequest(c: DoorContext, startedAt: number): void {
  const line: LogAttributes = {
    'egret.request.id': c.get('requestId'),
    'http.request.method': c.req.method,
    'http.route': matchedRoutes(c).find(({ path }) => !path.endsWith('*'))?.path,
    'http.response.status_code': c.res.status,
    'egret.duration_ms': Date.now() - startedAt,
    'egret.tenant.id': c.get('tenantId'),
    'egret.caller.role': c.get('caller')?.role,
    'egret.key.id': c.get('caller')?.keyId,
    'error.type': c.get('errorCode'),
    ...traceIds(traceOf(c.req.raw)?.traceparent),
  }
  const calls = noted.get(c.req.raw)?.calls ?? []
  if (calls.length === 0) log('info', 'egret.request', line)
  // Only an MCP batch has more than one.
  for (const call of calls) log('info', 'egret.request', { ...line, ...call })
}

export async function frameRequest(c: DoorContext, next: Next): Promise<void> {
  const startedAt = Date.now()
  c.set('requestId', randomId('req'))
  await next()
  if (c.res.status >= 400) await discardBody(c.req.raw)
  if (!c.res.headers.has(REQUEST_ID_HEADER)) c.header(REQUEST_ID_HEADER, c.get('requestId'))
  const work = noted.get(c.req.raw)?.work
  const finish = (): void => {
    c.get('leave')?.()
    releaseBody(c.req.raw)
    logRequest(c, startedAt)
  }
  if (work) c.executionCtx.waitUntil(work.finally(finish))
  else finish()
}
