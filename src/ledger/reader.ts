import { base64 } from '@scure/base'
import { fromUtf8 } from '../core/crypto/bytes.ts'
import { type Hash, inclusionPath, rootOf, type Span, subtreesOf } from '../core/crypto/merkle.ts'
import type { RecordBody } from '../core/evidence/record.ts'
import type { LedgerPorts } from './ports.ts'
import type { Tail } from './tail.ts'
import { splitHashes, TILE_WIDTH, tilePath, unpackEntries } from './tiles.ts'
import { followTrail, type TrailFile, trailPath } from './trail.ts'

/** A record as its RFC 8785 text, and its place in the log. */
export interface LoggedRecord {
  index: number
  text: string
}

/**
 * Reads the log wherever it lies, for one request. A tile leaves the tail only after the bucket has it, so each read
 * looks in the tail first. Callers ask only for what is within the log's size.
 */
export class LogReader {
  readonly #ports: LedgerPorts
  readonly #tail: () => Tail
  readonly #hashTiles = new Map<string, Promise<Hash[]>>()
  readonly #trails = new Map<number, Promise<TrailFile>>()
  readonly #subtrees = new Map<number, Hash>()
  /** The nodes that proofs have named, in base64. Neighbouring records share nearly all of theirs. */
  readonly #proofNodes = new Map<number, Map<number, string>>()

  constructor(ports: LedgerPorts, tail: () => Tail) {
    this.#ports = ports
    this.#tail = tail
  }

  async hashTile(level: number, index: number): Promise<readonly Hash[]> {
    const open = this.#tail().tiles.get(level, index)
    if (open) return open
    const path = tilePath({ level, index })
    return cached(this.#hashTiles, path, () => this.#file(path).then(splitHashes))
  }

  async entryTile(index: number): Promise<Uint8Array[]> {
    const tail = this.#tail()
    const offset = index * TILE_WIDTH - tail.start
    if (offset >= 0) return tail.entries.slice(offset, offset + TILE_WIDTH).map(({ bytes }) => bytes)
    return unpackEntries(await this.#file(tilePath({ level: 'entries', index })))
  }

  /** The hash of a node of the tree. */
  async hash(node: Span): Promise<Hash> {
    const subtrees = await Promise.all(subtreesOf(node).map((subtree) => this.#subtree(subtree)))
    return subtrees.length === 0 ? rootOf([]) : subtrees.reduceRight((right, left) => rootOf([left, right]))
  }

  /** The inclusion proof of a record in the tree of `size`, in base64. */
  async proof(index: number, size: number): Promise<string[]> {
    const proof: string[] = []
    for (const node of inclusionPath(index, size)) {
      const byEnd = cached(this.#proofNodes, node.start, () => new Map<number, string>())
      const hash = byEnd.get(node.end) ?? base64.encode(await this.hash(node))
      byEnd.set(node.end, hash)
      proof.push(hash)
    }
    return proof
  }

  /** A chain's records from `position` on, as far as one entry bundle or the tail holds them. */
  async chainRecords(chain: string, position: number): Promise<LoggedRecord[]> {
    const { entries, start } = this.#tail()
    const archived = this.#ports.store.chain(chain)
    if (archived === undefined || position >= archived.next) {
      return entries.flatMap((entry, offset) =>
        entry.chain === chain && entry.position >= position
          ? { index: start + offset, text: fromUtf8(entry.bytes) }
          : [],
      )
    }
    const tile = await followTrail(archived.trail, position, async (later) => {
      const read = async (): Promise<TrailFile> => JSON.parse(fromUtf8(await this.#file(trailPath(later))))
      const { before } = await cached(this.#trails, later, read)
      return before.find(([name]) => name === chain)?.[1] ?? []
    })
    return (await this.entryTile(tile)).flatMap((bytes, offset) => {
      const text = fromUtf8(bytes)
      const body: RecordBody | null = text.includes(chain) ? JSON.parse(text) : null
      return body?.chain === chain && body.position >= position ? { index: tile * TILE_WIDTH + offset, text } : []
    })
  }

  async #subtree({ start, end }: Span): Promise<Hash> {
    let level = 0
    while (TILE_WIDTH ** (level + 1) <= end - start) level++
    const first = start / TILE_WIDTH ** level
    const tile = await this.hashTile(level, Math.floor(first / TILE_WIDTH))
    const hashOf = (from: number, to: number): Hash => {
      if (to - from === TILE_WIDTH ** level) return tile[(from / TILE_WIDTH ** level) % TILE_WIDTH] as Hash
      // No two inner nodes have the same middle.
      const middle = (from + to) / 2
      return cached(this.#subtrees, middle, () => rootOf([hashOf(from, middle), hashOf(middle, to)]))
    }
    return hashOf(start, end)
  }

  async #file(path: string): Promise<Uint8Array> {
    const bytes = await this.#ports.bucket.get(path)
    if (bytes === null) throw new Error(`The bucket has lost ${path}.`)
    return bytes
  }
}

function cached<Key, Value>(cache: Map<Key, Value>, key: Key, make: () => Value): Value {
  const value = cache.get(key) ?? make()
  cache.set(key, value)
  return value
}
