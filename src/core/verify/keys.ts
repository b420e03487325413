import { utf8 } from '../crypto/bytes.ts'
import { createNativeVerifier, usableKey, verifyText } from '../crypto/ed25519-native.ts'
import { sameHash } from '../crypto/merkle.ts'
import { type Checkpoint, logOrigin, noteKeyId } from '../evidence/checkpoint.ts'
import type { KeySet, PublishedKey } from '../evidence/keys.ts'
import type { Audit, Check } from './report.ts'

/** How long a gateway may act on a setting that has been replaced: its 5 s lease, and room for clocks and queues. */
export const GRACE_MS = 30_000

/** Where a signature stands, for the fault that it may cause. */
export interface SignedPlace {
  check: Check
  line: number | null
  field: string
}

/** Checks signatures against keys that came from outside the bundle. Each method gives the key that signed. */
export class Signatures {
  readonly #keys: KeySet
  readonly #audit: Audit

  constructor(keys: KeySet, audit: Audit) {
    this.#keys = keys
    this.#audit = audit
  }

  async ofText(
    { tenant, kid, signature }: { tenant: string; kid: string; signature: string },
    text: string,
    place: SignedPlace,
  ): Promise<PublishedKey | null> {
    const key = this.#keysOf(tenant).find((candidate) => candidate.kid === kid)
    return this.#judge(key, !!key && (await verifyText(await createNativeVerifier(key.x), text, signature)), place)
  }

  /** Signatures by others, such as witnesses, are passed over. */
  async ofCheckpoint(tenant: string, checkpoint: Checkpoint, place: SignedPlace): Promise<PublishedKey | null> {
    const origin = logOrigin(tenant)
    if (checkpoint.origin !== origin) return this.#fault(place, 'wrong_tenant', "It is another tenant's checkpoint.")
    for (const key of this.#keysOf(tenant)) {
      const id = noteKeyId(origin, key.x)
      const found = checkpoint.signatures.find(({ name, keyId }) => name === origin && sameHash(keyId, id))
      if (found === undefined) continue
      return this.#judge(
        key,
        !!(await (
          await createNativeVerifier(key.x)
        )?.(utf8(checkpoint.text), found.signature)),
        place,
      )
    }
    return this.#judge(undefined, false, place)
  }

  /** A retired key vouches for nothing that happened after it was retired. */
  requireInService(key: PublishedKey | null, at: number, place: SignedPlace): void {
    if (key?.retired_at && at > Date.parse(key.retired_at) + GRACE_MS) {
      this.#fault(place, 'key_retired', `Key ${key.kid} signed this after it was retired.`)
    }
  }

  /** A plain JWKS names no tenant. */
  #keysOf(tenant: string): PublishedKey[] {
    return (this.#keys.tenant ?? tenant) === tenant ? this.#keys.keys.filter(({ x }) => usableKey(x)) : []
  }

  #judge(key: PublishedKey | undefined, holds: boolean, place: SignedPlace): PublishedKey | null {
    this.#audit.ran(place.check)
    if (!key) return this.#fault(place, 'key_unknown', "None of the keys given signed this. Are they this tenant's?")
    if (!holds) return this.#fault(place, 'signature_invalid', 'The signature does not fit what it covers.')
    return key.revoked_at ? this.#fault(place, 'key_revoked', `Key ${key.kid} has been revoked.`) : key
  }

  #fault({ check, field, line }: SignedPlace, code: string, message: string): null {
    this.#audit.fault(check, code, field, message, line)
    return null
  }
}
