// An API key is `<shape>_<8 public characters>_<28 random, 4 of checksum>`. Only its hash is kept.

import { randomBytes } from '@noble/hashes/utils.js'
import { base58 } from '@scure/base'
import { fromBase64Url } from '../core/crypto/base64.ts'
import { type Digest, hashBytes, hashText } from '../core/crypto/hash.ts'
import { durationMs, isoTime } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import { randomId } from '../core/ids.ts'
import type { KeyRequest, KeyView } from '../core/wire/keys.ts'

export interface StoredKey extends KeyView {
  hash: Digest
}

export interface ApiKeys {
  v: 1
  keys: StoredKey[]
}

export const NO_KEYS: ApiKeys = { v: 1, keys: [] }

const MAX_LIVE_KEYS = 5000
/** Beyond these, the oldest dead key is refused as unknown and no longer as revoked or expired. */
const MAX_DEAD_KEYS = 1000
const SHAPES = { egret: 'egk', deedglass: 'dg_live' } as const
const KEY = /^((?:egk|dg_live)_([0-9a-z]{5})[0-9A-Za-z]{3}_[0-9A-Za-z]{28})([0-9a-f]{4})$/

const randomText = (length: number): string => base58.encode(randomBytes(32)).slice(-length)
const checksum = (text: string): string => hashText(text).slice(-4)
const tenantTag = (tenant: string): string => tenant.slice(-5)

/** Tells a mistyped key from another tenant's without looking at any other tenant. It proves nothing. */
export function keyProvenance(tenant: string, key: string): 'this_tenant' | 'other_tenant' | 'malformed' {
  const [, text = '', tag, sum] = KEY.exec(key) ?? []
  if (sum !== checksum(text)) return 'malformed'
  return tag === tenantTag(tenant) ? 'this_tenant' : 'other_tenant'
}

export function keyStatus(key: KeyView, now: number): 'active' | 'revoked' | 'expired' {
  if (key.revoked_at !== null) return 'revoked'
  return key.expires_at !== null && Date.parse(key.expires_at) <= now ? 'expired' : 'active'
}

function expiryOf({ expires_at, expires_in }: KeyRequest, now: number): string | null {
  if (expires_in !== undefined) return isoTime(now + durationMs(expires_in))
  if (expires_at === undefined || expires_at === null) return null
  if (Date.parse(expires_at) <= now) {
    throw new EgretError('invalid_request', 'invalid_field', 'expires_at is in the past.', { param: 'expires_at' })
  }
  return isoTime(Date.parse(expires_at))
}

function withKid({ kid, public_key }: { kid?: string; public_key: string }): { kid: string; public_key: string } {
  return { kid: kid ?? hashBytes(fromBase64Url(public_key)).slice('sha256:'.length).slice(0, 32), public_key }
}

export function mintKey(tenant: string, request: KeyRequest, now: number): { key: string; stored: StoredKey } {
  const { role, name, format } = request
  const states_request = request.states_request || undefined
  const signing_key = request.signing_key && withKid(request.signing_key)
  const prefix = `${SHAPES[format]}_${tenantTag(tenant)}${randomText(3)}`
  const text = `${prefix}_${randomText(28)}`
  const key = text + checksum(text)
  const times = { created_at: isoTime(now), expires_at: expiryOf(request, now), revoked_at: null }
  return {
    key,
    stored: {
      id: randomId('key'),
      role,
      name,
      format,
      prefix,
      signing_key,
      states_request,
      ...times,
      hash: hashText(key),
    },
  }
}

export function withKey(stored: ApiKeys, added: StoredKey, now: number): ApiKeys {
  const dead = stored.keys.filter((key) => keyStatus(key, now) !== 'active')
  if (stored.keys.length - dead.length >= MAX_LIVE_KEYS) {
    throw new EgretError('conflict', 'too_many_keys', `A tenant may have ${MAX_LIVE_KEYS} live keys. Revoke one first.`)
  }
  const forgotten = new Set(dead.slice(0, -MAX_DEAD_KEYS))
  return { ...stored, keys: [...stored.keys.filter((key) => !forgotten.has(key)), added] }
}

export function keyView({ hash: _, ...view }: StoredKey): KeyView {
  return view
}
