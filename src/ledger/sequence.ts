// Decides which offered records continue their chains.
import { utf8 } from '../core/crypto/bytes.ts'
import { DIGEST, type Digest, linkBytes } from '../core/crypto/hash.ts'
import type { RecordBody } from '../core/evidence/record.ts'
import { MAX_RECORD_BYTES } from '../core/limits.ts'
import type { ChainHead, Fork } from './ports.ts'
import type { LogEntry } from './tail.ts'

/** Consecutive records of one chain, each as its body's RFC 8785 text. */
export interface ChainRange {
  chain: string
  from: number
  records: string[]
}

export interface Sequenced {
  entries: LogEntry[]
  /** Every chain that was offered, once the entries are appended. */
  heads: Map<string, ChainHead>
  forks: Fork[]
  /** Repeats that end short of their chain's head, and so must be compared with the log itself. */
  unsettled: Fork[]
}

export function sequence(
  tenant: string,
  ranges: readonly ChainRange[],
  headOf: (chain: string) => ChainHead,
): Sequenced {
  const admission: Sequenced = { entries: [], heads: new Map(), forks: [], unsettled: [] }
  for (const { chain } of ranges) if (!admission.heads.has(chain)) admission.heads.set(chain, headOf(chain))
  for (const range of ranges.toSorted((a, b) => a.from - b.from)) sequenceRange(tenant, range, admission)
  return admission
}

/** Each record must link to the one before it in the range, so comparing the last repeat compares them all. */
function sequenceRange(tenant: string, { chain, from, records }: ChainRange, admission: Sequenced): void {
  const held = admission.heads.get(chain) as ChainHead
  if (from > held.next) return
  let expectedPrev = from === held.next ? held.hash : undefined
  for (const [offset, record] of records.entries()) {
    const position = from + offset
    const entry = readEntry(record, { tenant, chain, position }, expectedPrev)
    if (entry === null || (position === held.next - 1 && entry.hash !== held.hash)) {
      admission.forks.push({ chain, position, record: record.slice(0, MAX_RECORD_BYTES) })
      return
    }
    if (position >= held.next) {
      admission.entries.push(entry)
      admission.heads.set(chain, { next: position + 1, hash: entry.hash })
    } else if (offset === records.length - 1 && position < held.next - 1) {
      admission.unsettled.push({ chain, position, record })
    }
    expectedPrev = entry.hash
  }
}

/** Null unless the text is a record of this place. Its `prev` may be any digest where `expectedPrev` is undefined. */
function readEntry(
  text: string,
  { tenant, chain, position }: Pick<RecordBody, 'tenant' | 'chain' | 'position'>,
  expectedPrev: Digest | null | undefined,
): LogEntry | null {
  const bytes = utf8(text)
  if (bytes.length > MAX_RECORD_BYTES || text.includes('\n')) return null
  try {
    const body: RecordBody = JSON.parse(text)
    if (body.tenant !== tenant || body.chain !== chain || body.position !== position) return null
    const links = expectedPrev === undefined ? body.prev === null || DIGEST.test(body.prev) : body.prev === expectedPrev
    return links ? { bytes, chain, position, at: Date.parse(body.at), hash: linkBytes(bytes, body.prev) } : null
  } catch {
    return null
  }
}
