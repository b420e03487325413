// What the log lacks and the chains' own objects hold: records still on their way, and details.
import type { RecordDetail } from '../core/evidence/record.ts'
import type { StoredRecord } from '../gate/journal/journal.ts'
import type { Ledger } from './ledger.ts'

/** A chain's positions [from, to), from its Session or Tenant object. Purged ones are left out. */
export type ReadChain = (chain: string, from: number, to: number) => Promise<StoredRecord[]>

export interface ChainPlace {
  chain: string
  position: number
}

/** A detail can be a quarter of a megabyte, so few are read at once. */
const POSITIONS_PER_READ = 96
const READS_AT_ONCE = 6
/** Within what one invocation of a Worker may ask of other objects, and hold in memory. */
const MAX_READS = 240
const MAX_CHARS = 4 * 1024 * 1024

/** Brings a chain into the log without waiting for the queue. Gives its first position that is not there. */
export async function catchUp(ledger: Pick<Ledger, 'append'>, read: ReadChain, chain: string): Promise<number> {
  const offer = async (from: number, records: string[]): Promise<number> =>
    (await ledger.append([{ chain, from, records }]))[0]?.next ?? from
  let next = await offer(0, [])
  for (let reads = 0; reads < MAX_READS; reads++) {
    const from = next
    const records = await read(chain, from, from + POSITIONS_PER_READ)
    const bodies = records.map(({ body }) => body)
    next = await offer(records[0]?.position ?? from, bodies)
    if (next < from + POSITIONS_PER_READ) break
  }
  return next
}

/** The details of as many of the first `places` as one call may read; null where erased. Places are in log order. */
export async function readDetails(read: ReadChain, places: readonly ChainPlace[]): Promise<(RecordDetail | null)[]> {
  const ends = new Map(places.map(({ chain, position }) => [chain, position + 1]))
  const latest = new Map<string, { to: number; details: Map<number, RecordDetail | null> }>()
  let reads = 0
  let chars = 0

  const readFrom = async ({ chain, position }: ChainPlace): Promise<void> => {
    reads++
    const to = Math.min(position + POSITIONS_PER_READ, ends.get(chain) ?? position)
    const details = new Map((await read(chain, position, to)).map((record) => [record.position, record.detail]))
    for (const detail of details.values()) chars += JSON.stringify(detail).length
    latest.set(chain, { to, details })
  }

  const found: (RecordDetail | null)[] = []
  for (const [at, place] of places.entries()) {
    if (place.position >= (latest.get(place.chain)?.to ?? 0)) {
      if (reads >= MAX_READS || chars >= MAX_CHARS) break
      const unread = new Map([[place.chain, place]])
      for (const later of places.slice(at)) {
        if (unread.size === READS_AT_ONCE) break
        if (!latest.has(later.chain) && !unread.has(later.chain)) unread.set(later.chain, later)
      }
      await Promise.all(Array.from(unread.values(), readFrom))
    }
    found.push(latest.get(place.chain)?.details.get(place.position) ?? null)
  }
  return found
}
