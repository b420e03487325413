// Serves one route: who is asking, then what they sent, then the handler.
import type * as z from 'zod'
import { EgretError, ERROR_STATUS } from '../../core/errors.ts'
import { jsonResponse } from '../../core/json/exact.ts'
import { validate } from '../../core/validate.ts'
import { type ActionView, actionSchema } from '../../core/wire/action.ts'
import { requireRole } from '../../tenancy/caller.ts'
import { isTenantNotFound } from '../../tenancy/lease.ts'
import { admit, admitOperator, admitReport, countPublicRead, findTenant } from '../admit.ts'
import type { Admitted } from '../authenticate.ts'
import { readJson } from '../body.ts'
import { asEgretError, type DoorContext, errorHeaders, noteCall, REQUEST_ID_HEADER, waitUntilOf } from '../context.ts'
import { readReport } from '../report-body.ts'
import type { RootContext, Route, TenantRoute } from './route.ts'

function json(c: DoorContext, value: unknown, status = 200, headers?: Record<string, string>): Response {
  return jsonResponse(value, {
    status,
    headers: { [REQUEST_ID_HEADER]: c.get('requestId'), 'cache-control': 'no-store', ...headers },
  })
}

export function errorResponse(c: DoorContext, thrown: unknown, headers?: Record<string, string>): Response {
  const error = asEgretError(c, thrown)
  const { type, code, message, extras } = error
  const body = { type, code, message, param: extras.param, faults: extras.faults, request_id: c.get('requestId') }
  return json(c, { error: body }, ERROR_STATUS[type], { ...errorHeaders(error), ...headers })
}

function readParams(c: DoorContext, schema: z.ZodType): unknown {
  const { tenant: _, ...params }: Record<string, string> = c.req.param()
  return validate(schema, params)
}

function readQuery(c: DoorContext, schema: z.ZodType): unknown {
  const entries = Object.entries(c.req.queries()).map(([name, values = []]) => [
    name,
    values.length > 1 ? values : values[0],
  ])
  return validate(schema, Object.fromEntries(entries))
}

function checkBody(schema: z.ZodType, value: unknown = {}): unknown {
  return validate(schema, value)
}

async function readInput(
  c: DoorContext,
  route: Route,
  readBody: (request: Request, route: Route) => Promise<unknown> = readJson,
): Promise<RootContext<undefined, undefined, undefined>> {
  const input: RootContext = {
    env: c.env,
    request: c.req.raw,
    waitUntil: waitUntilOf(c),
    params: route.params && readParams(c, route.params),
    query: route.query && readQuery(c, route.query),
    body: route.body && checkBody(route.body, await readBody(c.req.raw, route)),
  }
  // The table forgets each route's own types. `defineRoute` has checked the handler against these same schemas.
  return input as RootContext<undefined, undefined, undefined>
}

async function runTenantRoute(c: DoorContext, route: TenantRoute): Promise<unknown> {
  if ('public' in route) {
    const tenant = await findTenant(c)
    countPublicRead(tenant.id, c.req.raw)
    return route.handle({ tenant, caller: null, ...(await readInput(c, route)) })
  }
  if (route.isReport) {
    const { hasRoom, ...admitted } = await admitReport(c)
    requireRole(admitted.caller, route.roles)
    const read = (request: Request): Promise<unknown> => readReport(request, { digestMember: 'result_hash', hasRoom })
    return route.handle({ ...admitted, ...(await readInput(c, route, read)) })
  }
  let admitted: Admitted
  try {
    admitted = await admit(c)
  } catch (error) {
    const caller = c.get('caller')
    if (!(route.handleNewTenant && caller?.role === 'operator' && isTenantNotFound(error))) throw error
    return route.handleNewTenant({ slug: c.req.param('tenant') ?? '', caller, ...(await readInput(c, route)) })
  }
  requireRole(admitted.caller, route.roles)
  if (route.sessionTokens === false && admitted.caller.session) {
    throw new EgretError('permission', 'session_token_not_allowed', 'A session token cannot be used on this route.')
  }
  return route.handle({ ...admitted, ...(await readInput(c, route)) })
}

export async function serveRoute(c: DoorContext, route: Route): Promise<Response> {
  if (route.scope === 'root' && 'roles' in route) admitOperator(c)
  const answer = await (route.scope === 'root' ? route.handle(await readInput(c, route)) : runTenantRoute(c, route))
  if (answer instanceof Response) return answer
  if (route.response === actionSchema) noteCall(c.req.raw, answer as ActionView)
  return json(c, answer)
}
