// The way in for every door: find the tenant, prove the caller, count the request.
import { durationMs, SECOND } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { BoundedMap } from '../tenancy/bounded-map.ts'
import type { Caller } from '../tenancy/caller.ts'
import { deploymentOf } from '../tenancy/deployment.ts'
import { InFlight } from '../tenancy/in-flight.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import { type Rate, RateLimiter, rateLimited } from '../tenancy/rate-limit.ts'
import { tenantBySlug } from '../tenancy/tenants.ts'
import { type Admitted, authenticate, isOperatorKey, OPERATOR, unauthenticated } from './authenticate.ts'
import { onBodyWeighed } from './body-memory.ts'
import { type DoorContext, waitUntilOf } from './context.ts'
import { accessTokens, callerOfAccessToken } from './login/access-token.ts'

const FAILED_SIGN_INS: Rate = { requests: 50, windowMs: 10 * SECOND }
/** A fifth of what one object can serve. */
const PUBLIC_READS: Rate = { requests: 2000, windowMs: 10 * SECOND }
const MAX_BUSY_TENANTS = 20_000
/** A key that is known to be revoked, expired or misplaced is no guess, and always gets its own error. */
const GUESSES: ReadonlySet<string> = new Set(['invalid_key', 'invalid_token'])

const requests = new RateLimiter()
const failures = new RateLimiter()
const publicReads = new RateLimiter()
const inFlight = new BoundedMap<InFlight>(MAX_BUSY_TENANTS)

export function clientAddress({ headers }: Request): string {
  return headers.get('cf-connecting-ip') ?? 'unknown'
}

/** A browser sends Access's cookie from any page, and Access turns it into this header. */
function accessToken(c: DoorContext): string | undefined {
  const token = c.req.header('cf-access-jwt-assertion')
  const origin = c.req.header('origin')
  if (token === undefined || origin === undefined || origin === new URL(c.req.url).origin) return token
  throw new EgretError('permission', 'cross_origin', "A page of another origin cannot use this person's sign-in.")
}

/** The bearer token, or else the JWT that Cloudflare Access adds. */
export function credentialOf(c: DoorContext): string | undefined {
  const header = c.req.header('authorization')
  return header === undefined ? accessToken(c) : /^Bearer +(.+)$/i.exec(header)?.[1]
}

function missingCredential(): EgretError {
  return unauthenticated('missing_key', 'Send a key as `Authorization: Bearer <key>`.')
}

/** Only a credential that has already failed is counted or refused here, so no stranger can lock out a valid one. */
function countFailure(c: DoorContext, scope: string, error: unknown): unknown {
  if (!(error instanceof EgretError && GUESSES.has(error.code))) return error
  const delay = failures.take(`${scope} ${clientAddress(c.req.raw)}`, FAILED_SIGN_INS)
  return delay > 0 ? rateLimited('The credential is not valid, and too many from this address were not.', delay) : error
}

export function countRequest(tenant: LeasedTenant, caller: Caller): void {
  if (caller.via === 'operator') return
  const limit = tenant.config.limits.per_key
  const holder = caller.keyId ?? `${tenant.id} ${caller.role} ${caller.name} ${caller.principal?.ref}`
  const delay = requests.take(holder, { requests: limit.requests, windowMs: durationMs(limit.window) })
  if (delay > 0)
    throw rateLimited(`This key is over its limit of ${limit.requests} requests in ${limit.window}.`, delay)
}

function tenantBusy(limit: number): EgretError {
  const message = `This tenant is at its limit of ${limit} requests under way. Retry in 1 s.`
  return new EgretError('rate_limit', 'tenant_busy', message, { retryAfterSeconds: 1 })
}

/** Only callers' new work is bounded, so that people can still answer, stop and look during a flood. */
function takePlace(c: DoorContext, { tenant, caller }: Admitted): void {
  if (c.req.method !== 'POST' || (caller.role !== 'agent' && caller.role !== 'platform')) return
  const places = inFlight.get(tenant.id) ?? new InFlight()
  inFlight.set(tenant.id, places)
  const limit = tenant.config.limits.in_flight
  const leave = places.enter(Number(c.req.header('content-length')) || 0, limit, Date.now())
  if (leave === null) throw tenantBusy(limit)
  c.set('leave', leave)
  onBodyWeighed(c.req.raw, (bytes) => {
    if (!leave.recount(bytes)) throw tenantBusy(limit)
  })
}

/** The log's public routes reach the object that appends to it, which no stranger may starve. */
export function countPublicRead(tenantId: string, request: Request): void {
  const delay = publicReads.take(`${tenantId} ${clientAddress(request)}`, PUBLIC_READS)
  if (delay > 0) throw rateLimited('This address has made too many requests without a key.', delay)
}

/** The tenant that the path's `:tenant` names, for a route that needs no credential. */
export async function findTenant(
  c: DoorContext,
  client: string | null = clientAddress(c.req.raw),
): Promise<LeasedTenant> {
  deploymentOf(c.env)
  const tenant = await tenantBySlug(c.env, c.req.param('tenant') ?? '', waitUntilOf(c), client ?? undefined)
  c.set('tenantId', tenant.id)
  return tenant
}

/** The tenant and the caller of a request under `/t/:tenant`. The door then checks the role, with `requireRole`. */
export async function admit(c: DoorContext, credential: string | undefined = credentialOf(c)): Promise<Admitted> {
  const admitted = await identify(c, credential)
  countRequest(admitted.tenant, admitted.caller)
  takePlace(c, admitted)
  return admitted
}

/** A report of what happened counts towards the limits, but none refuses it. Without room, it must be read sparingly. */
export async function admitReport(c: DoorContext): Promise<Admitted & { hasRoom: boolean }> {
  const admitted = await identify(c, credentialOf(c))
  isWithinLimit(() => countRequest(admitted.tenant, admitted.caller))
  return { ...admitted, hasRoom: isWithinLimit(() => takePlace(c, admitted)) }
}

function isWithinLimit(count: () => void): boolean {
  try {
    count()
    return true
  } catch (error) {
    if (error instanceof EgretError && error.type === 'rate_limit') return false
    throw error
  }
}

async function identify(c: DoorContext, credential: string | undefined): Promise<Admitted> {
  if (credential !== undefined && isOperatorKey(c.env, credential)) {
    c.set('caller', OPERATOR)
    return { tenant: await findTenant(c, null), caller: OPERATOR }
  }
  const tenant = await findTenant(c)
  if (credential === undefined) throw missingCredential()
  if (credential.startsWith(accessTokens.prefix)) {
    const caller = callerOfAccessToken(tenant, credential, c.req.raw)
    c.set('caller', caller)
    return { tenant, caller }
  }
  const admitted = await authenticate(c.env, tenant, credential, waitUntilOf(c)).catch((error: unknown) => {
    throw countFailure(c, tenant.id, error)
  })
  c.set('caller', admitted.caller)
  return admitted
}

export function admitOperator(c: DoorContext, credential: string | undefined = credentialOf(c)): void {
  deploymentOf(c.env)
  if (credential === undefined) throw missingCredential()
  if (!isOperatorKey(c.env, credential)) {
    throw countFailure(c, 'operator', unauthenticated('invalid_key', "This route takes only the operator's key."))
  }
  c.set('caller', OPERATOR)
}
