// What the log lacks and the chains' own objects hold: records still on their way, and details.
import type { RecordDetail } from '../core/evidence/record.ts'
import type { StoredRecord } from '../gate/journal/journal.ts'
import type { Ledger } from './ledger.ts'

/** The first page of a chain's positions [from, to), from its Session or Tenant object. Purged ones are left out. */
export type ReadChain = (chain: string, from: number, to?: number) => Promise<StoredRecord[]>

export interface ChainPlace {
  chain: string
  position: number
}

const PAGE = { reads: 240, chars: 4 * 1024 * 1024 }
const READS_AT_ONCE = 6
/** A chain that keeps growing is not chased for ever. */
const MAX_CATCH_UP_PAGES = 50

/** Brings a chain into the log without waiting for the queue. Gives its first position that is not there. */
export async function catchUp(ledger: Pick<Ledger, 'append'>, read: ReadChain, chain: string): Promise<number> {
  const offer = async (from: number, records: string[]): Promise<number> =>
    (await ledger.append([{ chain, from, records }]))[0]?.next ?? from
  let next = await offer(0, [])
  for (let page = 0; page < MAX_CATCH_UP_PAGES; page++) {
    const records = await read(chain, next)
    const from = records[0]?.position
    if (from === undefined) break
    const bodies = records.map(({ body }) => body)
    const reached = await offer(from, bodies)
    if (reached === next) break
    next = reached
  }
  return next
}

/**
 * The details of a leading part of `places`, null where erased. It stops short of what one invocation of a Worker may
 * ask of other objects and hold in memory. Each chain's places must be consecutive, as they are in the log.
 */
export async function readDetails(read: ReadChain, places: readonly ChainPlace[]): Promise<(RecordDetail | null)[]> {
  const ends = new Map(places.map(({ chain, position }) => [chain, position + 1]))
  const pages = new Map<string, { end: number; details: Map<number, RecordDetail | null> }>()
  const isRead = ({ chain, position }: ChainPlace): boolean => position < (pages.get(chain)?.end ?? 0)
  let reads = 0
  let chars = 0

  const readFrom = async ({ chain, position }: ChainPlace): Promise<void> => {
    reads++
    const records = await read(chain, position, ends.get(chain))
    const end = (records.at(-1)?.position ?? Number.POSITIVE_INFINITY) + 1
    const details = new Map(records.map((record) => [record.position, record.detail]))
    for (const detail of details.values()) chars += JSON.stringify(detail).length
    pages.set(chain, { end, details })
  }

  const found: (RecordDetail | null)[] = []
  for (const [at, place] of places.entries()) {
    if (!isRead(place)) {
      if (reads >= PAGE.reads || chars >= PAGE.chars) break
      const unread = new Map([[place.chain, place]])
      for (const later of places.slice(at)) {
        if (unread.size < READS_AT_ONCE && !pages.has(later.chain) && !unread.has(later.chain)) {
          unread.set(later.chain, later)
        }
      }
      await Promise.all(Array.from(unread.values(), readFrom))
    }
    found.push(pages.get(place.chain)?.details.get(place.position) ?? null)
  }
  return found
}
