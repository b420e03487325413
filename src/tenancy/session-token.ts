// A session token is its claims and their MAC. Nothing is stored, so checking one costs no storage call.
import { equalBytes } from '@noble/ciphers/utils.js'
import { base64urlnopad } from '@scure/base'
import { fromUtf8, utf8 } from '../core/crypto/bytes.ts'
import { DAY, isoTime } from '../core/duration.ts'
import type { Tenant } from '../gate/tenant.ts'

export interface SessionGrant {
  sessionId: string
  agent: string
  /** The API key that asked for the token. The token dies with it. */
  keyId?: string
  /** The issuing caller's `expiresAt`, which the token does not outlive. */
  expiresAt?: number
}

export interface SessionClaims extends SessionGrant {
  v: 1
  tenant: string
  expiresAt: number
}

type TokenKey = Pick<Tenant, 'id' | 'mac'>

export const SESSION_TOKEN_PREFIX = 'egs_'
const LIFETIME_MS = 7 * DAY

const tag = (tenant: TokenKey, claims: string): string => tenant.mac(`session-token\n${claims}`)

export function mintSessionToken(tenant: TokenKey, grant: SessionGrant): { token: string; expires_at: string } {
  const { sessionId, agent, keyId } = grant
  const expiresAt = Math.min(Date.now() + LIFETIME_MS, grant.expiresAt ?? Number.POSITIVE_INFINITY)
  const claims: SessionClaims = { v: 1, tenant: tenant.id, sessionId, agent, keyId, expiresAt }
  const encoded = base64urlnopad.encode(utf8(JSON.stringify(claims)))
  return { token: `${SESSION_TOKEN_PREFIX}${encoded}.${tag(tenant, encoded)}`, expires_at: isoTime(expiresAt) }
}

/** The claims of a token that this tenant minted, whether or not they have lapsed; otherwise null. */
export function readSessionToken(tenant: TokenKey, token: string): SessionClaims | null {
  const dot = token.lastIndexOf('.')
  const encoded = token.slice(SESSION_TOKEN_PREFIX.length, dot)
  if (!equalBytes(utf8(token.slice(dot + 1)), utf8(tag(tenant, encoded)))) return null
  return JSON.parse(fromUtf8(base64urlnopad.decode(encoded)))
}
