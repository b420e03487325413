import type { Signer } from '../crypto/ed25519.ts'
import { signText } from '../crypto/ed25519-native.ts'
import type { Digest } from '../crypto/hash.ts'
import { canonicalize } from '../crypto/jcs.ts'

const RECEIPT_TAG = 'egret/receipt/v1\n'

/**
 * A signed chain head. It covers every record of the session up to `position`.
 *
 * @example
 * ```ts
 * const receipt: Receipt = action.receipt
 * const { ok } = await verifyReceipt(receipt, { keys })
 * ```
 */
export interface Receipt {
  v: 1
  kid: string
  tenant: string
  locator: string
  position: number
  head: Digest
  signature: string
}

export type ChainPoint = Pick<Receipt, 'tenant' | 'locator' | 'position' | 'head'>

/** The text that a receipt's signature covers. */
export function receiptText({ v, kid, tenant, locator, position, head }: Omit<Receipt, 'signature'>): string {
  return RECEIPT_TAG + canonicalize({ v, kid, tenant, locator, position, head })
}

export async function signReceipt(signer: Signer, point: ChainPoint): Promise<Receipt> {
  const claim = { v: 1, kid: signer.kid, ...point } as const
  return { ...claim, signature: await signText(signer, receiptText(claim)) }
}
