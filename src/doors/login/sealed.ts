// Cookies, codes and tokens carry their own contents, sealed under the tenant's key, so no other tenant can open one.
import { base64urlnopad } from '@scure/base'
import { generateCookie } from 'hono/cookie'
import { seal, unseal } from '../../core/crypto/seal.ts'
import { SECOND } from '../../core/duration.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { type Issued, isEnded, NO_SIGN_OUTS, SIGN_OUTS } from '../../tenancy/sign-outs.ts'
import type { DoorContext } from '../context.ts'

export interface Lapsing {
  v: 1
  expiresAt: number
}

export type Sealer = Pick<LeasedTenant, 'vaultKey'>

/** One kind of sealed text. Its `place` keeps it from being opened as another kind. */
export class Sealed<Contents extends Lapsing> {
  readonly #place: string
  readonly prefix: string

  constructor(place: string, prefix = '') {
    this.#place = place
    this.prefix = prefix
  }

  seal(tenant: Sealer, contents: Contents): string {
    return this.prefix + base64urlnopad.encode(seal(tenant.vaultKey, JSON.stringify(contents), this.#place))
  }

  /** As `read`, and also undefined where the text has lapsed. */
  open(tenant: Sealer, text: string | undefined, now: number = Date.now()): Contents | undefined {
    const contents = this.read(tenant, text)
    return contents && now < contents.expiresAt ? contents : undefined
  }

  /** Undefined where the text is damaged or is another tenant's. */
  read(tenant: Sealer, text: string | undefined): Contents | undefined {
    if (!text?.startsWith(this.prefix)) return undefined
    try {
      const bytes = base64urlnopad.decode(text.slice(this.prefix.length))
      return JSON.parse(unseal(tenant.vaultKey, bytes, this.#place))
    } catch {
      return undefined
    }
  }
}

export function wasEnded(tenant: LeasedTenant, issued: Issued): boolean {
  return isEnded(tenant.document(SIGN_OUTS) ?? NO_SIGN_OUTS, issued)
}

/** An empty value clears the cookie. It is `Lax` so that a link in a chat opens signed in. */
export function setCookie(c: DoorContext, name: string, value: string, path: string, lifetimeMs: number): string {
  return generateCookie(name, value, {
    path,
    maxAge: value === '' ? 0 : lifetimeMs / SECOND,
    httpOnly: true,
    sameSite: 'Lax',
    secure: c.req.url.startsWith('https:'),
  })
}
