// Who is at a browser. A page that needs to know calls `signedIn`, and answers with `startLogin` where nobody is.
import { getCookie } from 'hono/cookie'
import { MINUTE } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { randomId } from '../../core/ids.ts'
import { principalKey } from '../../gate/locator.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { type Rate, RateLimiter, rateLimited } from '../../tenancy/rate-limit.ts'
import { MAX_UNCHECKED_MS } from '../../tenancy/sign-outs.ts'
import { clientAddress } from '../admit.ts'
import type { DoorContext } from '../context.ts'
import { tenantUrl } from '../reach.ts'
import { hasLogin, loginOf, type Person, personIn, termsOf } from './person.ts'
import { type Attempt, authorizationUrl, claimsFrom, newAttempt } from './provider.ts'
import { type Lapsing, Sealed, setCookie, wasEnded } from './sealed.ts'

export interface SignedIn extends Person, Lapsing {
  /** Names this visit. Bind a form's token to it. */
  id: string
  issuedAt: number
  terms: string
}

const COOKIE = 'egret_login'
const ATTEMPT_MS = 15 * MINUTE
/** A browser drops a longer cookie in silence. */
const MAX_COOKIE_LENGTH = 4000
/** Sign-in steps are limited because each can cause an outgoing request. The limit allows for a shared IP address. */
const STEPS: Rate = { requests: 600, windowMs: MINUTE }

const visits = new Sealed<SignedIn>('login-cookie')
const attempts = new Sealed<Attempt & Lapsing & { next: string }>('login-attempt')
const steps = new RateLimiter()

const homeOf = (tenant: LeasedTenant): string => `/t/${tenant.slug}`
const callbackOf = (tenant: LeasedTenant): string => `${homeOf(tenant)}/login/callback`
/** Each attempt has a cookie of its own, so that two tabs can sign in at once. */
const attemptCookie = (state: string): string => `${COOKIE}_${state.slice(0, 12)}`

export function countLoginStep(c: DoorContext, tenant: LeasedTenant): void {
  const delay = steps.take(`${tenant.id} ${clientAddress(c.req.raw)}`, STEPS)
  if (delay > 0) throw rateLimited('This address has tried to sign in too often.', delay)
}

/** The person whose cookie came with a request under `/t/{tenant}`. It calls no storage. */
export function signedIn(c: DoorContext, tenant: LeasedTenant): SignedIn | undefined {
  const visit = hasLogin(tenant) ? visits.open(tenant, getCookie(c, COOKIE)) : undefined
  if (!visit || visit.terms !== termsOf(loginOf(tenant)).roles) return undefined
  return wasEnded(tenant, { ...visit, principal: principalKey(tenant, visit.principal.ref) }) ? undefined : visit
}

export function clearLoginCookie(c: DoorContext, tenant: LeasedTenant): string {
  return setCookie(c, COOKIE, '', homeOf(tenant), 0)
}

export function redirect(location: string, ...cookies: string[]): Response {
  const headers = new Headers({ location, 'cache-control': 'no-store' })
  for (const cookie of cookies) headers.append('set-cookie', cookie)
  return new Response(null, { status: 303, headers })
}

function fitting(cookie: string, subject: string): string {
  if (cookie.length <= MAX_COOKIE_LENGTH) return cookie
  throw new EgretError('too_large', 'cookie_too_large', `${subject} would not fit in a cookie of 4 KB.`)
}

/** Only a page of this tenant can follow a sign-in. */
function destination(c: DoorContext, tenant: LeasedTenant, next: string): string {
  const url = URL.parse(next, c.req.url)
  const isPage = url?.pathname.startsWith(`${homeOf(tenant)}/`) && !url.pathname.startsWith(`${homeOf(tenant)}/login`)
  return url && isPage ? url.pathname + url.search : `${homeOf(tenant)}/console`
}

/** Sends the browser to the tenant's provider, and afterwards to the path `next`. `again` asks who they are anew. */
export async function startLogin(c: DoorContext, tenant: LeasedTenant, next: string, again = false): Promise<Response> {
  countLoginStep(c, tenant)
  const attempt = newAttempt()
  const url = await authorizationUrl(c.env, loginOf(tenant), attempt, {
    redirect_uri: `${tenantUrl(c.req.raw, tenant)}/login/callback`,
    ...(again && { prompt: 'login' }),
  })
  const expiresAt = Date.now() + ATTEMPT_MS
  const sealed = attempts.seal(tenant, { v: 1, ...attempt, next: destination(c, tenant, next), expiresAt })
  const value = fitting(sealed, 'The address of the page to return to')
  return redirect(url, setCookie(c, attemptCookie(attempt.state), value, callbackOf(tenant), ATTEMPT_MS))
}

export async function finishLogin(c: DoorContext, tenant: LeasedTenant): Promise<Response> {
  const identity = loginOf(tenant)
  const name = attemptCookie(c.req.query('state') ?? '')
  const attempt = attempts.open(tenant, getCookie(c)[name])
  if (!attempt) {
    const message = 'This sign-in was not begun in this browser, or took over 15 minutes. Start again.'
    throw new EgretError('invalid_request', 'login_expired', message)
  }
  countLoginStep(c, tenant)
  const person = personIn(await claimsFrom(c.env, tenant, new URL(c.req.url), attempt), identity)
  const issuedAt = Date.now()
  const visit = {
    id: randomId('vis'),
    terms: termsOf(identity).roles,
    issuedAt,
    expiresAt: issuedAt + MAX_UNCHECKED_MS,
  }
  const value = fitting(visits.seal(tenant, { v: 1, ...person, ...visit }), 'Your names and labels')
  return redirect(
    attempt.next,
    setCookie(c, COOKIE, value, homeOf(tenant), MAX_UNCHECKED_MS),
    setCookie(c, name, '', callbackOf(tenant), 0),
  )
}
