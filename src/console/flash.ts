// What a form leaves for the next page: what it did, or what was typed into one that could not be sent.
import { base64urlnopad } from '@scure/base'
import { generateCookie, getCookie } from 'hono/cookie'
import { seal, unseal } from '../core/crypto/seal.ts'
import { MINUTE, SECOND } from '../core/duration.ts'
import type { DoorContext } from '../doors/context.ts'
import type { Tenant } from '../gate/tenant.ts'
import type { Done, Fields } from './page.ts'
import { baseOf } from './visit.ts'

export interface Flash {
  /** Only the page at this path shows it. */
  path: string
  done?: Done
  unsent?: Fields
}

type Sealer = Pick<Tenant, 'vaultKey'>

const NAME = 'egret_flash'
/** Long enough to find a key and sign in again. */
const LIFETIME_MS = 15 * MINUTE
/** A browser drops a cookie of over 4,096 bytes. */
const MAX_COOKIE_CHARS = 4000

function header(c: DoorContext, value: string): string {
  const maxAge = value === '' ? 0 : LIFETIME_MS / SECOND
  const secure = c.req.url.startsWith('https:')
  return generateCookie(NAME, value, { path: baseOf(c), maxAge, httpOnly: true, sameSite: 'Lax', secure })
}

/** A `Set-Cookie` header, or undefined where the flash is too large for one. It is sealed, so nobody can forge one. */
export function flashCookie(c: DoorContext, tenant: Sealer, flash: Flash): string | undefined {
  const value = base64urlnopad.encode(seal(tenant.vaultKey, JSON.stringify(flash), NAME))
  return value.length <= MAX_COOKIE_CHARS ? header(c, value) : undefined
}

export function clearFlash(c: DoorContext): string {
  return header(c, '')
}

/** The flash that was left for this page. A page that refreshes itself in another tab does not take it. */
export function flashOf(c: DoorContext, tenant: Sealer): Flash | undefined {
  const cookie = getCookie(c, NAME)
  if (!cookie || c.req.header('sec-fetch-dest') === 'empty') return undefined
  try {
    const flash: Flash = JSON.parse(unseal(tenant.vaultKey, base64urlnopad.decode(cookie), NAME))
    return flash.path === new URL(c.req.url).pathname ? flash : undefined
  } catch {
    return undefined
  }
}
