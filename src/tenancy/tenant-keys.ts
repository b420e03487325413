// A tenant's own keys: the root that its lasting secrets derive from, and its signing keys.
import { bytesToHex, hexToBytes, randomBytes } from '@noble/hashes/utils.js'
import { createSigner, publicJwk } from '../core/crypto/ed25519.ts'
import { createMac, type Mac } from '../core/crypto/mac.ts'
import { isoTime } from '../core/duration.ts'
import { EgretError } from '../core/errors.ts'
import type { KeySet, PublishedKey } from '../core/evidence/keys.ts'
import { randomId } from '../core/ids.ts'
import type { Tenant } from '../gate/tenant.ts'
import type { Keyring, Wrapped } from './keyring.ts'

export interface TenantKeys {
  v: 1
  root: Wrapped
  /** The one key that signs. A retired key's seed is destroyed. */
  signing: { kid: string; seed: Wrapped }
  published: PublishedKey[]
}

export type OpenTenantKeys = Pick<Tenant, 'signer' | 'pseudonymSecret' | 'mac' | 'vaultKey'> & { keySet: KeySet }

const MAX_SIGNING_KEYS = 1000

const rootPlace = (tenant: string): string => `${tenant}/root`
const seedPlace = (tenant: string, kid: string): string => `${tenant}/signing/${kid}`

async function newSigningKey(tenant: string, keyring: Keyring): Promise<[TenantKeys['signing'], PublishedKey]> {
  const seed = randomBytes(32)
  const { kid, publicKey } = await createSigner(randomId('sig'), seed)
  return [
    { kid, seed: keyring.wrap(bytesToHex(seed), seedPlace(tenant, kid)) },
    { ...publicJwk(kid, publicKey), created_at: isoTime(Date.now()) },
  ]
}

export async function createTenantKeys(tenant: string, keyring: Keyring): Promise<TenantKeys> {
  const [signing, key] = await newSigningKey(tenant, keyring)
  return { v: 1, root: keyring.wrap(bytesToHex(randomBytes(32)), rootPlace(tenant)), signing, published: [key] }
}

const vaultKeyFrom = (derive: Mac): Uint8Array => hexToBytes(derive('egret/vault/v1'))

function deriver(tenant: string, keyring: Keyring, { root }: TenantKeys): Mac {
  return createMac(hexToBytes(keyring.unwrap(root, rootPlace(tenant))))
}

/** `credentials` is the text of that document. */
export function openVaultKey(tenant: string, keyring: Keyring, credentials: string): Uint8Array {
  return vaultKeyFrom(deriver(tenant, keyring, JSON.parse(credentials)))
}

export async function openTenantKeys(tenant: string, keyring: Keyring, stored: TenantKeys): Promise<OpenTenantKeys> {
  const derive = deriver(tenant, keyring, stored)
  const { kid, seed } = stored.signing
  return {
    signer: await createSigner(kid, hexToBytes(keyring.unwrap(seed, seedPlace(tenant, kid)))),
    pseudonymSecret: derive('egret/pseudonym/v1'),
    mac: createMac(hexToBytes(derive('egret/mac/v1'))),
    vaultKey: vaultKeyFrom(derive),
    keySet: { tenant, keys: stored.published },
  }
}

export async function rotateSigningKey(
  tenant: string,
  keyring: Keyring,
  stored: TenantKeys,
  retireAt: number,
): Promise<TenantKeys> {
  if (stored.published.length >= MAX_SIGNING_KEYS) {
    throw new EgretError('conflict', 'too_many_keys', `A tenant may have ${MAX_SIGNING_KEYS} signing keys in all.`)
  }
  const [signing, key] = await newSigningKey(tenant, keyring)
  const older = stored.published.map((old) =>
    old.kid === stored.signing.kid ? { ...old, retired_at: isoTime(retireAt) } : old,
  )
  return { ...stored, signing, published: [key, ...older] }
}

export function revokeSigningKey(stored: TenantKeys, kid: string, at: number): TenantKeys {
  const published = stored.published.map((key) => (key.kid === kid ? { ...key, revoked_at: isoTime(at) } : key))
  return { ...stored, published }
}

export function rewrapTenantKeys(tenant: string, keyring: Keyring, stored: TenantKeys): TenantKeys {
  const { kid, seed } = stored.signing
  return {
    ...stored,
    root: keyring.rewrap(stored.root, rootPlace(tenant)),
    signing: { kid, seed: keyring.rewrap(seed, seedPlace(tenant, kid)) },
  }
}
