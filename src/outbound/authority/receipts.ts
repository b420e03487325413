// Checks the answer of an authority that is another Egret. Heron does not publish what its own receipts sign.
import * as z from 'zod'
import { createVerifier, type Verifier, verifyText } from '../../core/crypto/ed25519.ts'
import { MINUTE } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { receiptText } from '../../core/evidence/receipt.ts'
import { type ActionAnswer, type ActionBody, decisionText, egretReceiptSchema } from '../../core/wire/heron.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import { type Endpoint, fetchJson } from './transport.ts'

/** How late a revoked key is noticed. */
const KEYS_FRESH_MS = 5 * MINUTE

const keySetSchema = z.object({
  keys: z.array(z.object({ kid: z.string(), x: z.string(), revoked_at: z.string().nullish() })),
})

const verifiers = new BoundedMap<{ verifier: Verifier; fetchedAt: number }>(10_000)

async function verifierFor(endpoint: Endpoint, keysUrl: string, kid: string): Promise<Verifier | null> {
  const name = `${endpoint.tenant.id} ${keysUrl} ${kid}`
  const known = verifiers.get(name)
  if (known && Date.now() - known.fetchedAt < KEYS_FRESH_MS) return known.verifier
  const keys = keySetSchema.safeParse(await fetchJson(endpoint, keysUrl)).data?.keys
  const key = keys?.find((one) => one.kid === kid && !one.revoked_at)
  const verifier = key ? await createVerifier(key.x) : null
  if (verifier) verifiers.set(name, { verifier, fetchedAt: Date.now() })
  return verifier
}

/** Throws unless a key at `keysUrl` signed this verdict, for this call, at this place in its chain. */
export async function checkReceipt(
  endpoint: Endpoint,
  keysUrl: string,
  asked: ActionBody,
  answer: ActionAnswer,
): Promise<void> {
  const receipt = egretReceiptSchema.safeParse(answer.receipt).data
  if (receipt?.head === answer.chain.record_hash) {
    const verifier = await verifierFor(endpoint, keysUrl, receipt.kid)
    const holds = await Promise.all([
      verifyText(verifier, receiptText(receipt), receipt.signature),
      verifyText(verifier, decisionText(asked, answer, receipt), receipt.decision_signature),
    ])
    if (holds.every(Boolean)) return
  }
  throw new EgretError('unprocessable', 'authority_receipt_invalid', "The remote authority's receipt does not verify.")
}
