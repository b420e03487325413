import type { RecordLine } from '../evidence/bundle.ts'
import type { PublishedKey } from '../evidence/keys.ts'
import { type Receipt, receiptText } from '../evidence/receipt.ts'
import type { Signatures, SignedPlace } from './keys.ts'
import { type Audit, UNKNOWN_VERSION } from './report.ts'

const PLACE: SignedPlace = { check: 'receipts', line: null, field: 'receipt' }

/** Holds the gateway to the chain heads that it signed when it answered. */
export class Receipts {
  readonly #audit: Audit
  readonly #signatures: Signatures
  readonly #awaited = new Map<string, { receipt: Receipt; key: PublishedKey }[]>()

  constructor(audit: Audit, signatures: Signatures) {
    this.#audit = audit
    this.#signatures = signatures
  }

  async add(receipt: Receipt, tenant: string): Promise<void> {
    const refuse = (code: string, field: string, message: string): void =>
      this.#audit.fault('receipts', code, `receipt.${field}`, message, null)
    if (receipt.v !== 1) return refuse(UNKNOWN_VERSION, 'v', `Receipts of format ${receipt.v} need a newer verifier.`)
    if (receipt.tenant !== tenant) return refuse('wrong_tenant', 'tenant', "It is another tenant's receipt.")
    const key = await this.#signatures.ofText(receipt, receiptText(receipt), PLACE)
    const place = `${receipt.position} of session ${receipt.locator}`
    if (key) this.#awaited.set(place, [...(this.#awaited.get(place) ?? []), { receipt, key }])
  }

  see({ body, hash }: RecordLine, at: number): void {
    if (this.#awaited.size === 0) return
    const place = `${body.position} of session ${body.chain}`
    for (const { receipt, key } of this.#awaited.get(place) ?? []) {
      this.#signatures.requireInService(key, at, PLACE)
      if (receipt.head === hash) continue
      this.#audit.fault('receipts', 'receipt_mismatch', 'hash', 'The gateway signed a receipt for a different history.')
    }
    this.#awaited.delete(place)
  }

  finish(): void {
    for (const place of this.#awaited.keys()) {
      const message = `The receipt for record ${place} is signed, but the record is not in the bundle. A later full bundle must hold it.`
      this.#audit.undecided('receipts', 'receipt_not_covered', message)
    }
  }
}
