// The console holds no rules. It calls the API's own routes in process, with their roles and their schemas.
import { validate } from '../core/validate.ts'
import type { RouteContext, TenantRoute } from '../doors/api/route.ts'
import { routes } from '../doors/api/routes.ts'
import { type Caller, hasRole, requireRole } from '../tenancy/caller.ts'

/** A method and a path, as the API's table writes them. */
export type Endpoint = `${TenantRoute['method']} /${string}`

export type ApiVisit = Omit<RouteContext, 'params' | 'query' | 'body'>

type Input = Partial<Record<'params' | 'query' | 'body', object>>

type GuardedRoute = Extract<TenantRoute, { roles: unknown }>

function routeOf(endpoint: Endpoint): GuardedRoute {
  const route = routes.find(({ scope, method, path }) => scope === 'tenant' && `${method} ${path}` === endpoint)
  if (route?.scope !== 'tenant' || !('roles' in route)) throw new Error(`The API has no route ${endpoint}.`)
  return route
}

export function mayCall(caller: Caller, endpoint: Endpoint): boolean {
  return hasRole(caller, routeOf(endpoint).roles)
}

export function requireAccess(caller: Caller, endpoint: Endpoint): void {
  requireRole(caller, routeOf(endpoint).roles)
}

export async function callApi<Answer>(visit: ApiVisit, endpoint: Endpoint, input: Input = {}): Promise<Answer> {
  const route = routeOf(endpoint)
  requireRole(visit.caller, route.roles)
  const read = (part: keyof Input): never => (route[part] && validate(route[part], input[part] ?? {})) as never
  const { env, tenant, caller, request, waitUntil } = visit
  const parts = { params: read('params'), query: read('query'), body: read('body') }
  return (await route.handle({ env, tenant, caller, request, waitUntil, ...parts })) as Answer
}
