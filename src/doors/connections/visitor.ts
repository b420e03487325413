// Who has opened a link to connect an account. A link proves nothing, so either the tenant's OpenID provider says
// who is at the browser, or the tenant's own application does.
import { getCookie } from 'hono/cookie'
import { MINUTE } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { randomId } from '../../core/ids.ts'
import { connectBase } from '../../outbound/user-oauth/names.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { DoorContext } from '../context.ts'
import { redirect, signedIn, startLogin } from '../login/browser.ts'
import { hasLogin } from '../login/person.ts'
import { type Lapsing, Sealed, setCookie } from '../login/sealed.ts'

export interface Visitor {
  /** Names the visit, for its forms. */
  id: string
  principal: string
  /** Every principal that they are proved to be, `principal` first. A name counts only as it is spelled. */
  principals: string[]
  returnUrl?: string
}

/** `browser` is a random value that only the browser which was sent to the application has in a cookie. */
interface Ticket extends Lapsing {
  browser: string
  next: string
}

const BROWSER_COOKIE = 'egret_browser'
const VISIT_COOKIE = 'egret_connections'
const TICKET_MS = 15 * MINUTE
const PROOF_MS = 2 * MINUTE
const VISIT_MS = 20 * MINUTE

const tickets = new Sealed<Ticket>('connections-ticket')
const proofs = new Sealed<Ticket & { principal: string; returnUrl?: string }>('connections-proof')
const visits = new Sealed<Visitor & Lapsing>('connections-visit')

export function visitorOf(c: DoorContext, tenant: LeasedTenant): Visitor | undefined {
  const confirmed = tenant.config.connections && visits.open(tenant, getCookie(c, VISIT_COOKIE))
  const person = confirmed ? undefined : signedIn(c, tenant)
  return person ? { id: person.id, principal: person.principal.ref, principals: person.ids } : confirmed
}

/** Sends the browser to be identified, and afterwards to the path `next`. `again` asks anew. */
export async function identify(c: DoorContext, tenant: LeasedTenant, next: string, again: boolean): Promise<Response> {
  const { connections } = tenant.config
  if (!connections) {
    if (hasLogin(tenant)) return startLogin(c, tenant, next, again)
    const message =
      'The gateway cannot tell who you are. An admin must set `identity.login` or `connections.confirm_url`.'
    throw new EgretError('not_found', 'login_not_configured', message)
  }
  const browser = /^browser_\w{26}$/.exec(getCookie(c, BROWSER_COOKIE) ?? '')?.[0] ?? randomId('browser')
  const url = new URL(connections.confirm_url)
  url.searchParams.set('ticket', tickets.seal(tenant, { v: 1, browser, next, expiresAt: Date.now() + TICKET_MS }))
  return redirect(url.href, setCookie(c, BROWSER_COOKIE, browser, connectBase(tenant), TICKET_MS))
}

/** Seals the backend's statement of who holds a ticket, and gives the path that it should redirect that browser to. */
export function confirmedPath(tenant: LeasedTenant, ticket: string, principal: string, returnUrl?: string): string {
  const opened = tickets.open(tenant, ticket)
  if (!opened) {
    const message = 'This ticket is damaged or over 15 minutes old. Have the user open their link again.'
    throw new EgretError('invalid_request', 'invalid_ticket', message, { param: 'ticket' })
  }
  const proof = proofs.seal(tenant, { ...opened, principal, returnUrl, expiresAt: Date.now() + PROOF_MS })
  return `${connectBase(tenant)}/confirmed?proof=${proof}`
}

/** The proof and the cookie must come from one browser, so a ticket that is forwarded to someone else is useless. */
export function takeProof(c: DoorContext, tenant: LeasedTenant): Response {
  const proof = proofs.open(tenant, c.req.query('proof'))
  if (!proof || proof.browser !== getCookie(c, BROWSER_COOKIE)) {
    const message = 'This was not begun in this browser, or took too long. Open your link again.'
    throw new EgretError('permission', 'invalid_proof', message)
  }
  const { principal, returnUrl, next } = proof
  const visitor = { id: randomId('vis'), principal, principals: [principal], returnUrl }
  const sealed = visits.seal(tenant, { v: 1, ...visitor, expiresAt: Date.now() + VISIT_MS })
  const base = connectBase(tenant)
  return redirect(next, setCookie(c, VISIT_COOKIE, sealed, base, VISIT_MS), setCookie(c, BROWSER_COOKIE, '', base, 0))
}
