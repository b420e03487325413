// The deed, version 1, of the Deedglass record spec (Arjun Prabhakaran and the Deedglass contributors, CC-BY-4.0).
import { type Signer, signText } from '../core/crypto/ed25519.ts'
import { type Digest, hashCanonical, hashText } from '../core/crypto/hash.ts'

export const DEED_TAG = 'deedglass/deed/v1\n'
export const SEAL_PREFIX = 'ed25519:'

export interface Execution {
  status: 'succeeded' | 'failed' | 'unknown'
  started_at: string
  finished_at: string
  latency_ms: number
  result_digest: Digest | null
  error_code: string | null
}

export interface Witness {
  level: 'L0' | 'L1' | 'L2'
  verdict: 'VERIFIED' | 'MISMATCH' | 'UNVERIFIABLE'
  method: string
  detail_digest: Digest | null
}

export type PolicyDecision = 'allow' | 'deny' | 'require_approval'

interface Party {
  type: string
  id: string
}

/**
 * What a deed says, and what its seal covers.
 *
 * @example
 * ```ts
 * const { seq, issued_at, action }: DeedBody = deed.body
 * ```
 */
export interface DeedBody {
  v: 1
  kind: 'action' | 'admin' | 'amendment'
  deed_id: string
  org: string
  seq: number
  prev_hash: Digest
  issued_at: string
  agent: { id: string; name: string } | null
  on_behalf_of: string | null
  session: string | null
  action: {
    id: string
    tool: string
    connector: string | null
    mode: 'gateway' | 'proxy'
    request_digest: Digest
    intent_hash: Digest | null
    intent_signed: boolean
  } | null
  policy: {
    id: string | null
    version_id: string | null
    version_hash: Digest | null
    mode: 'enforce' | 'shadow'
    decision: PolicyDecision
    rule_id: string | null
  } | null
  approval: {
    id: string
    outcome: 'approved' | 'denied' | 'expired' | 'cancelled'
    decided_by: string[]
    decided_at: string | null
    deed: string | null
  } | null
  execution: Execution | null
  witness: Witness | null
  cost: { amount: number; currency: string } | null
  admin: {
    event: string
    action: string
    actor: Party
    target: Party | null
    reason: string | null
    data_digest: Digest | null
  } | null
  amends: string | null
  seal_key_id: string
}

/**
 * A deed's body with its hash and seal.
 *
 * @example
 * ```ts
 * const report = await verifyDeed(text, keys)
 * const deed: Deed | undefined = report.valid ? report.deed : undefined
 * ```
 */
export interface Deed {
  object: 'deed'
  id: string
  body: DeedBody
  body_hash: Digest
  seal: string
  seal_key_id: string
}

/** The `prev_hash` of an org's first deed. */
export function genesisHash(org: string): Digest {
  return hashText(`deedglass/genesis\n${org}`)
}

export async function sealDeed(signer: Signer, body: DeedBody): Promise<Deed> {
  const body_hash = hashCanonical(body)
  const seal = SEAL_PREFIX + (await signText(signer, DEED_TAG + body_hash))
  return { object: 'deed', id: body.deed_id, body, body_hash, seal, seal_key_id: body.seal_key_id }
}
