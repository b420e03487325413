// A tenant as an issuer of deeds: its ids in the format's spelling, its pseudonyms and its seal keys.
import { hexToBytes } from '@noble/hashes/utils.js'
import type { Mac } from '../core/crypto/mac.ts'
import { isoTime, MINUTE } from '../core/duration.ts'
import type { KeySet } from '../core/evidence/keys.ts'
import { idFrom } from '../core/ids.ts'
import { type SealKeySet, sealKey } from './keys.ts'

export interface Issuer {
  id: string
  mac: Mac
}

/** An isolate may seal with a key for a few seconds after its rotation, and no two clocks agree exactly. */
const KEY_OVERLAP_MS = MINUTE

/** The same id under another prefix. An action's deed and approval are named in this way, so neither needs an index. */
export function withPrefix(prefix: string, id: string): string {
  return prefix + id.slice(id.lastIndexOf('_'))
}

export function orgId({ id }: Pick<Issuer, 'id'>): string {
  return withPrefix('org', id)
}

/** A lasting id for a name. Only the tenant's secret can test a guess at that name. */
export function pseudonym({ mac }: Issuer, prefix: 'agt' | 'usr', name: string): string {
  return idFrom(prefix, hexToBytes(mac(`deed-${prefix}|${name}`)))
}

/** The keys that sign the tenant's receipts also seal its deeds. The two are signed under different tags. */
export function sealKeySet({ keys }: KeySet, issuer: string): SealKeySet {
  const shifted = (time: string, ms: number): string => isoTime(Date.parse(time) + ms)
  const changes = keys.flatMap(({ created_at, revoked_at }) => [created_at, revoked_at ?? created_at])
  return {
    object: 'seal_key_set',
    issuer,
    updated_at: changes.sort().at(-1) ?? isoTime(0),
    keys: keys.toReversed().map(({ kid, x, created_at, retired_at, revoked_at }) =>
      sealKey({
        id: withPrefix('sk', kid),
        public_key: x,
        activated_at: shifted(created_at, -KEY_OVERLAP_MS),
        retired_at: retired_at === undefined ? null : shifted(retired_at, KEY_OVERLAP_MS),
        revoked_at: revoked_at ?? null,
      }),
    ),
  }
}
