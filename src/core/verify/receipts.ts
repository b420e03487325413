import { isoTime, MINUTE } from '../duration.ts'
import type { HeaderLine, RecordLine } from '../evidence/bundle.ts'
import type { PublishedKey } from '../evidence/keys.ts'
import { receiptText } from '../evidence/receipt.ts'
import type { GivenReceipt } from './inputs.ts'
import type { Signatures, SignedPlace } from './keys.ts'
import { type Audit, UNKNOWN_VERSION } from './report.ts'

const PLACE: SignedPlace = { check: 'receipts', line: null, field: 'receipt' }

/** A record may be on its way to the log for this long: a lost message is sent again within half of it. */
const DELIVERY_MS = MINUTE

/** Holds the gateway to the chain heads that it signed when it answered. */
export class Receipts {
  readonly #audit: Audit
  readonly #signatures: Signatures
  readonly #awaited = new Map<string, (GivenReceipt & { key: PublishedKey })[]>()

  constructor(audit: Audit, signatures: Signatures) {
    this.#audit = audit
    this.#signatures = signatures
  }

  async add({ receipt, at }: GivenReceipt, tenant: string): Promise<void> {
    const refuse = (code: string, field: string, message: string): void =>
      this.#audit.fault('receipts', code, `receipt.${field}`, message, null)
    if (receipt.v !== 1) return refuse(UNKNOWN_VERSION, 'v', `Receipts of format ${receipt.v} need a newer verifier.`)
    if (receipt.tenant !== tenant) return refuse('wrong_tenant', 'tenant', "It is another tenant's receipt.")
    const key = await this.#signatures.ofText(receipt, receiptText(receipt), PLACE)
    const place = `${receipt.position} of session ${receipt.locator}`
    if (key) this.#awaited.set(place, [...(this.#awaited.get(place) ?? []), { receipt, at, key }])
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

  /** `latest` is the time of the bundle's newest record. */
  finish(header: HeaderLine, latest: number): void {
    // A bundle that ends where the witnesses do may stop well before its export.
    const coveredUntil = Math.max(header.quorum ? 0 : Date.parse(header.exported_at), latest) - DELIVERY_MS
    for (const [place, given] of this.#awaited) {
      const due = given.find(({ receipt, at = Infinity }) => at < coveredUntil && isInScope(header, receipt.locator))
      if (due?.at === undefined) {
        const message = `The receipt for record ${place} is signed, but the record is not in the bundle. A later full bundle must hold it.`
        this.#audit.undecided('receipts', 'receipt_not_covered', message)
      } else {
        const message = `The gateway signed record ${place} at ${isoTime(due.at)}, and this later bundle lacks it. It was left out, or delivery to the log is behind.`
        this.#audit.fault('receipts', 'receipt_missing', 'receipt', message, null)
      }
    }
  }
}

function isInScope(header: HeaderLine, chain: string): boolean {
  return header.scope === 'full' || (header.scope === 'session' && header.chain === chain)
}
