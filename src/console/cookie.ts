// The cookie is a person's key, sealed. Each request admits that key afresh, so revoking it ends the visit.
import { base64urlnopad } from '@scure/base'
import { generateCookie, getCookie } from 'hono/cookie'
import { seal, unseal } from '../core/crypto/seal.ts'
import { HOUR, SECOND } from '../core/duration.ts'
import type { DoorContext } from '../doors/context.ts'
import type { Tenant } from '../gate/tenant.ts'

interface Contents {
  v: 1
  key: string
  expiresAt: number
}

type Sealer = Pick<Tenant, 'vaultKey'>

const NAME = 'egret_console'
const PLACE = 'console-cookie'
const LIFETIME_MS = HOUR

export function sealKey(tenant: Sealer, key: string, now: number): string {
  const contents: Contents = { v: 1, key, expiresAt: now + LIFETIME_MS }
  return base64urlnopad.encode(seal(tenant.vaultKey, JSON.stringify(contents), PLACE))
}

/** Undefined where the cookie has lapsed, is damaged or is another tenant's. */
export function unsealKey(tenant: Sealer, cookie: string, now: number): string | undefined {
  try {
    const { key, expiresAt }: Contents = JSON.parse(unseal(tenant.vaultKey, base64urlnopad.decode(cookie), PLACE))
    return now < expiresAt ? key : undefined
  } catch {
    return undefined
  }
}

export function cookieOf(c: DoorContext): string | undefined {
  return getCookie(c, NAME)
}

/** An empty value clears the cookie. It is `Lax` so that an approval link in a chat opens signed in. */
export function cookieHeader(c: DoorContext, path: string, value: string): string {
  const maxAge = value === '' ? 0 : LIFETIME_MS / SECOND
  return generateCookie(NAME, value, {
    path,
    maxAge,
    httpOnly: true,
    sameSite: 'Lax',
    secure: c.req.url.startsWith('https:'),
  })
}
