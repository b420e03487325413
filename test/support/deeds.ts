// Deeds of an issuer of our own, for tests of the verifier.
import { createSigner } from '../../src/core/crypto/ed25519.ts'
import { hashText } from '../../src/core/crypto/hash.ts'
import { type Deed, genesisHash, sealDeed } from '../../src/deedglass/deed.ts'
import { sealKey } from '../../src/deedglass/keys.ts'

export const idOf = (prefix: string, n = 1) => `${prefix}_${String(n).padStart(26, '0')}`
export const NOON = '2026-10-02T12:00:00.000Z'
export const signer = await createSigner(idOf('sk'), new Uint8Array(32).fill(7))

export const key = (changes: object = {}) =>
  sealKey({
    id: signer.kid,
    public_key: signer.publicKey,
    activated_at: '2026-01-01T00:00:00.000Z',
    retired_at: null,
    revoked_at: null,
    ...changes,
  })

export const keySet = (...keys: object[]) => ({
  object: 'seal_key_set',
  issuer: 'https://issuer.example',
  updated_at: NOON,
  keys,
})

export const body = (): any => ({
  v: 1,
  kind: 'action',
  deed_id: idOf('deed'),
  org: idOf('org'),
  seq: 1,
  prev_hash: genesisHash(idOf('org')),
  issued_at: NOON,
  agent: { id: idOf('agt'), name: 'bøt "1"' },
  on_behalf_of: 'u-1',
  session: null,
  action: {
    id: idOf('act'),
    tool: 'crm.get',
    connector: null,
    mode: 'proxy',
    request_digest: hashText('request'),
    intent_hash: null,
    intent_signed: false,
  },
  policy: {
    id: null,
    version_id: idOf('pv'),
    version_hash: hashText('policy'),
    mode: 'enforce',
    decision: 'require_approval',
    rule_id: 'reads',
  },
  approval: { id: idOf('apr'), outcome: 'approved', decided_by: [idOf('usr')], decided_at: NOON, deed: null },
  execution: {
    status: 'succeeded',
    started_at: NOON,
    finished_at: NOON,
    latency_ms: 0,
    result_digest: null,
    error_code: null,
  },
  witness: { level: 'L0', verdict: 'VERIFIED', method: 'edge_reported', detail_digest: null },
  cost: { amount: 5, currency: 'usd' },
  admin: null,
  amends: null,
  seal_key_id: signer.kid,
})

/** Soundly sealed, whatever `change` does to the body. */
export function sealed(change: (draft: any) => unknown = () => {}) {
  const draft = body()
  change(draft)
  return sealDeed(signer, draft)
}

export async function chainOf(length: number, change: (draft: any) => unknown = () => {}) {
  const deeds: Deed[] = []
  for (let seq = 1; seq <= length; seq++) {
    const place = { seq, deed_id: idOf('deed', seq), ...(seq > 1 && { prev_hash: deeds.at(-1)!.body_hash }) }
    deeds.push(await sealed((draft) => change(Object.assign(draft, place))))
  }
  return deeds
}
