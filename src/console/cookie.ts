// The cookie is a person's key, sealed. Each request admits that key afresh, so revoking it ends the visit.
import { getCookie } from 'hono/cookie'
import type { DoorContext } from '../doors/context.ts'
import { type Lapsing, Sealed, type Sealer, setCookie, wasEnded } from '../doors/login/sealed.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import { MAX_UNCHECKED_MS } from '../tenancy/sign-outs.ts'

const NAME = 'egret_console'

export const keyCookies: Sealed<Lapsing & { key: string }> = new Sealed('console-cookie')

export function sealKey(tenant: Sealer, key: string, now: number): string {
  return keyCookies.seal(tenant, { v: 1, key, expiresAt: now + MAX_UNCHECKED_MS })
}

export function cookieOf(c: DoorContext): string | undefined {
  return getCookie(c, NAME)
}

/** The key in a request's cookie, and the visit's id. Undefined where the visit has lapsed or was signed out of. */
export function keyVisit(c: DoorContext, tenant: LeasedTenant): { id: string; key: string } | undefined {
  const cookie = cookieOf(c)
  const contents = keyCookies.open(tenant, cookie)
  if (!contents) return undefined
  const id = tenant.mac(`console-visit|${cookie}`).slice(0, 32)
  return wasEnded(tenant, { id, issuedAt: contents.expiresAt - MAX_UNCHECKED_MS })
    ? undefined
    : { id, key: contents.key }
}

/** An empty value clears the cookie. */
export function cookieHeader(c: DoorContext, path: string, value: string): string {
  return setCookie(c, NAME, value, path, MAX_UNCHECKED_MS)
}
