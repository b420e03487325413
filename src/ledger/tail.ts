import { fromUtf8 } from '../core/crypto/bytes.ts'
import { type Digest, linkBytes } from '../core/crypto/hash.ts'
import { leafHash } from '../core/crypto/merkle.ts'
import type { RecordBody } from '../core/evidence/record.ts'
import type { ArchivedChain, ChainHead, LedgerStore, Segment, TileTimes } from './ports.ts'
import { OpenTiles, packEntries, unpackEntries } from './tiles.ts'

export interface LogEntry {
  bytes: Uint8Array
  chain: string
  position: number
  at: number
  /** The chain's hash after this record. */
  hash: Digest
}

/** Half of what a row may hold. */
const SEGMENT_BYTES = 1024 * 1024

/**
 * The end of the log that is not in the bucket yet. It changes only after its store has, and everything in it follows
 * from the stored entries, so an append writes those and nothing else.
 */
export class Tail {
  /** The index of the first entry, a whole number of tiles into the log. */
  start: number
  bytes = 0
  readonly entries: LogEntry[] = []
  readonly tiles: OpenTiles
  readonly #store: LedgerStore
  readonly #heads = new Map<string, ChainHead>()
  /** Where the segment in each slot that is still needed ends. */
  readonly #slotEnds = new Map<number, number>()

  constructor(store: LedgerStore) {
    const { size, edge } = store.archived() ?? { size: 0, edge: new Uint8Array() }
    this.#store = store
    this.start = size
    this.tiles = new OpenTiles(size, edge)
    for (const { slot, start, end, entries } of store.segmentsAfter(size)) {
      this.#slotEnds.set(slot, end)
      for (const bytes of unpackEntries(entries).slice(this.size - start)) {
        const { chain, position, prev, at }: RecordBody = JSON.parse(fromUtf8(bytes))
        this.#push({ bytes, chain, position, at: Date.parse(at), hash: linkBytes(bytes, prev) })
      }
    }
  }

  get size(): number {
    return this.start + this.entries.length
  }

  head(chain: string): ChainHead {
    return this.#heads.get(chain) ?? this.#store.chain(chain) ?? { next: 0, hash: null }
  }

  chains(): string[] {
    return [...this.#heads.keys()]
  }

  append(entries: readonly LogEntry[]): void {
    const segments: Segment[] = []
    let slot = -1
    for (const group of groupsOf(entries)) {
      do slot++
      while (this.#slotEnds.has(slot))
      const start = segments.at(-1)?.end ?? this.size
      segments.push({ slot, start, end: start + group.length, entries: packEntries(group) })
    }
    if (segments.length === 0) return
    this.#store.putSegments(segments)
    for (const segment of segments) this.#slotEnds.set(segment.slot, segment.end)
    for (const entry of entries) this.#push(entry)
  }

  /** Lets go of the entries before `size`, which the bucket now holds. `chains` are theirs, as of that size. */
  release(size: number, chains: ReadonlyMap<string, ArchivedChain>, times: readonly TileTimes[]): void {
    this.#store.putArchived({ size, edge: this.tiles.edgeAt(size) }, chains, times)
    for (const { level, index } of this.tiles.filledBetween(this.start, size)) this.tiles.drop(level, index)
    for (const { bytes } of this.entries.splice(0, size - this.start)) this.bytes -= bytes.length
    for (const [chain, { next }] of chains) if (this.#heads.get(chain)?.next === next) this.#heads.delete(chain)
    for (const [slot, end] of this.#slotEnds) if (end <= size) this.#slotEnds.delete(slot)
    this.start = size
  }

  #push(entry: LogEntry): void {
    this.entries.push(entry)
    this.bytes += entry.bytes.length
    this.tiles.push(leafHash(entry.bytes))
    this.#heads.set(entry.chain, { next: entry.position + 1, hash: entry.hash })
  }
}

function groupsOf(entries: readonly LogEntry[]): Uint8Array[][] {
  const groups: Uint8Array[][] = []
  let room = 0
  for (const { bytes } of entries) {
    if (bytes.length > room) {
      groups.push([])
      room = SEGMENT_BYTES
    }
    groups.at(-1)?.push(bytes)
    room -= bytes.length
  }
  return groups
}
