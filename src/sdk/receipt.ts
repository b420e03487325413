import { createNativeVerifier, verifyText } from '../core/crypto/ed25519-native.ts'
import type { KeySet } from '../core/evidence/keys.ts'
import { receiptText } from '../core/evidence/receipt.ts'
import { parseActionId } from '../core/ids.ts'
import type { ActionView } from '../core/wire/action.ts'

/** Whether an unrevoked key of this tenant signed the action's session at or after its decision. */
export async function receiptHolds({ id, receipt }: Pick<ActionView, 'id' | 'receipt'>, set: KeySet): Promise<boolean> {
  const place = parseActionId(id)
  const key = set.keys.find(({ kid, revoked_at }) => kid === receipt?.kid && !revoked_at)
  if (!key || receipt.tenant !== set.tenant || receipt.locator !== place?.locator) return false
  const verifier = await createNativeVerifier(key.x)
  return receipt.position >= place.position && verifyText(verifier, receiptText(receipt), receipt.signature)
}
