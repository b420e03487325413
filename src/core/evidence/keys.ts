import type { PublicJwk } from '../crypto/ed25519.ts'

/** One of a tenant's signing keys. A key is retired or revoked, never removed. */
export interface PublishedKey extends PublicJwk {
  created_at: string
  /** What it signed up to then still verifies. */
  retired_at?: string
  /** Nothing that it signed verifies. */
  revoked_at?: string
}

/**
 * A tenant's `jwks.json`.
 *
 * @example
 * ```ts
 * const keys: KeySet = JSON.parse(await readFile('jwks.json', 'utf8'))
 * ```
 */
export interface KeySet {
  tenant: string
  keys: PublishedKey[]
}
