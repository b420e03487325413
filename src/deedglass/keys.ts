// `keys.json`: the keys that seal deeds, and when each may.
import { base64urlnopad } from '@scure/base'
import { createVerifier, type Verifier } from '../core/crypto/ed25519.ts'
import { type Digest, hashBytes, hashCanonical } from '../core/crypto/hash.ts'
import { isJsonObject, type JsonObject } from '../core/json/value.ts'
import { fail } from './failure.ts'
import {
  checkTypes,
  checkValues,
  digest,
  id,
  object,
  oneOf,
  orNull,
  type Shape,
  schemaFault,
  string,
  time,
} from './shape.ts'
import { type JsonInput, readStrict } from './strict-json.ts'

export interface SealKey {
  object: 'seal_key'
  id: string
  alg: string
  public_key: string
  thumbprint: Digest
  status: 'active' | 'retired' | 'revoked'
  activated_at: string
  retired_at: string | null
  revoked_at: string | null
  jwk: JsonObject | null
}

export interface SealKeySet {
  object: 'seal_key_set'
  issuer: string
  updated_at: string
  keys: SealKey[]
}

/**
 * A key set that has been checked, by key id. A key of another algorithm has no verifier.
 *
 * @example
 * ```ts
 * const keys: DeedKeys = await parseDeedKeys(keysText)
 * ```
 */
export type DeedKeys = ReadonlyMap<string, { key: SealKey; verifier: Verifier | null }>

type KeyFacts = Pick<SealKey, 'id' | 'public_key' | 'activated_at' | 'retired_at' | 'revoked_at'>

const ED25519 = 'Ed25519'
const MAX_KEY_SET_BYTES = 1024 * 1024

const KEY_SET: Shape = { object: oneOf('seal_key_set'), issuer: string(), updated_at: time, keys: { type: 'array' } }
const ANY_KEY: Shape = {
  object: oneOf('seal_key'),
  id: id('sk'),
  alg: string(),
  public_key: string(),
  thumbprint: digest,
  status: oneOf('active', 'retired', 'revoked'),
  activated_at: time,
  retired_at: orNull(time),
  revoked_at: orNull(time),
  jwk: orNull({ type: 'object' }),
}
const ED25519_KEY: Shape = {
  ...ANY_KEY,
  jwk: object({ kty: string(), crv: string(), x: string(), kid: string(), use: string() }),
}

/** An Ed25519 key as a key set lists it. */
export function sealKey({ id, public_key, activated_at, retired_at, revoked_at }: KeyFacts): SealKey {
  return {
    object: 'seal_key',
    id,
    alg: ED25519,
    public_key,
    thumbprint: hashBytes(base64urlnopad.decode(public_key)),
    status: statusOf({ retired_at, revoked_at }),
    activated_at,
    retired_at,
    revoked_at,
    jwk: { kty: 'OKP', crv: ED25519, x: public_key, kid: id, use: 'sig' },
  }
}

export function covers({ activated_at, retired_at }: SealKey, at: string): boolean {
  return activated_at <= at && (retired_at === null || at < retired_at)
}

/**
 * Reads a `keys.json`. One bad key refuses the whole set. Throws an `EgretError` with the format's code.
 *
 * @example
 * ```ts
 * const keys = await parseDeedKeys(await readFile('keys.json'))
 * ```
 */
export async function parseDeedKeys(input: JsonInput): Promise<DeedKeys> {
  const { value } = readStrict(input, MAX_KEY_SET_BYTES)
  checkTypes(value, KEY_SET)
  checkValues(value, KEY_SET)
  const keys = new Map<string, { key: SealKey; verifier: Verifier | null }>()
  for (const key of (value.keys as unknown[]).map(readKey)) {
    const verifier = key.alg === ED25519 ? await createVerifier(key.public_key) : null
    const fault = keys.has(key.id) ? 'is listed twice' : faultOf(key, verifier)
    if (fault) fail('seal_key_rejected', `The key ${key.id} ${fault}.`)
    keys.set(key.id, { key, verifier })
  }
  return keys
}

function readKey(key: unknown, index: number): SealKey {
  if (!isJsonObject(key)) schemaFault(`keys[${index}]`, 'must be an object')
  const shape = key.alg === ED25519 ? ED25519_KEY : ANY_KEY
  checkTypes(key, shape, `keys[${index}].`)
  checkValues(key, shape, `keys[${index}].`)
  return key as unknown as SealKey
}

function statusOf({ retired_at, revoked_at }: Pick<SealKey, 'retired_at' | 'revoked_at'>): SealKey['status'] {
  if (revoked_at !== null) return 'revoked'
  return retired_at === null ? 'active' : 'retired'
}

function faultOf(key: SealKey, verifier: Verifier | null): string | undefined {
  if (key.status !== statusOf(key)) return 'has a status at odds with its dates'
  if (key.alg !== ED25519) return undefined
  if (!verifier) return 'is not 32 bytes that encode a curve point of large order'
  const expected = sealKey(key)
  if (key.thumbprint !== expected.thumbprint) return 'has the wrong thumbprint'
  return hashCanonical(key.jwk) === hashCanonical(expected.jwk) ? undefined : 'has a JWK that does not match it'
}
