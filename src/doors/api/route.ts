// A route is data. One table of them is served, and is also the OpenAPI document.
import type * as z from 'zod'
import type { Role } from '../../core/evidence/record.ts'
import type { Env } from '../../platform/env.ts'
import type { Caller } from '../../tenancy/caller.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import type { BodyLimits } from '../body.ts'

type Schema = z.ZodType | undefined
type Parsed<S extends Schema> = S extends z.ZodType ? z.output<S> : undefined

interface Description<Params extends Schema, Query extends Schema, Body extends Schema> extends BodyLimits {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE'
  /** As OpenAPI writes it: `/v1/keys/{id}`. A last `{name+}` takes slashes too. */
  path: string
  summary: string
  params?: Params
  /** Values arrive as strings, and as a list where a name is repeated. */
  query?: Query
  /** An empty body is read as `{}`. */
  body?: Body
  /** Describes a body that the handler reads for itself. */
  documentedBody?: z.ZodType
  /** The request headers that the handler reads, each with its meaning. */
  headers?: Record<string, string>
  response?: z.ZodType
  /** The answer's media type, where it is not JSON. */
  produces?: string
}

interface Guarded {
  /** `admin` admits the operator too. */
  roles: readonly Role[]
  /** False keeps out session tokens, which otherwise count as `agent`. */
  sessionTokens?: false
  /** The body says what became of a call. No limit refuses it, and nothing in its result. */
  isReport?: true
}

interface Public {
  public: true
}

export interface RootContext<Params = unknown, Query = unknown, Body = unknown> {
  env: Env
  params: Params
  query: Query
  body: Body
  request: Request
  waitUntil: WaitUntil
}

export interface RouteContext<Params = unknown, Query = unknown, Body = unknown, Who = Caller>
  extends RootContext<Params, Query, Body> {
  tenant: LeasedTenant
  caller: Who
}

/** A handler returns a `Response`, or a value to send as JSON. */
interface TenantHandlers<Params extends Schema, Query extends Schema, Body extends Schema, Who> {
  handle(context: RouteContext<Parsed<Params>, Parsed<Query>, Parsed<Body>, Who>): unknown
  /** Answers the operator where no tenant has the slug. */
  handleNewTenant?(
    context: RootContext<Parsed<Params>, Parsed<Query>, Parsed<Body>> & { slug: string; caller: Caller },
  ): unknown
}

interface RootHandler<Params extends Schema, Query extends Schema, Body extends Schema> {
  handle(context: RootContext<Parsed<Params>, Parsed<Query>, Parsed<Body>>): unknown
}

type AnyRoute = Description<Schema, Schema, Schema> & (Guarded | Public)
export type TenantRoute = AnyRoute & TenantHandlers<Schema, Schema, Schema, Caller | null> & { scope: 'tenant' }
export type RootRoute = AnyRoute & RootHandler<Schema, Schema, Schema> & { scope: 'root' }
export type Route = TenantRoute | RootRoute

/** A route under `/t/{tenant}`. */
export function defineRoute<P extends Schema = undefined, Q extends Schema = undefined, B extends Schema = undefined>(
  route: Description<P, Q, B> & Guarded & TenantHandlers<P, Q, B, Caller>,
): Route
export function defineRoute<P extends Schema = undefined, Q extends Schema = undefined, B extends Schema = undefined>(
  route: Description<P, Q, B> & Public & TenantHandlers<P, Q, B, Caller | null>,
): Route
export function defineRoute(route: AnyRoute & TenantHandlers<Schema, Schema, Schema, Caller | null>): Route {
  return { ...route, scope: 'tenant' }
}

/** A route of the deployment's own: the operator's, or public. */
export function defineRootRoute<
  P extends Schema = undefined,
  Q extends Schema = undefined,
  B extends Schema = undefined,
>(route: Description<P, Q, B> & ({ roles: readonly ['operator'] } | Public) & RootHandler<P, Q, B>): Route {
  return { ...route, scope: 'root' }
}

/** The route's whole path, as OpenAPI writes it but for `{name+}`. */
export function fullPath(route: Route): string {
  return route.scope === 'tenant' ? `/t/{tenant}${route.path}` : route.path
}
