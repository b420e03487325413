import { utf8 } from '../core/crypto/bytes.ts'
import { tileTimes } from './dates.ts'
import type { ArchivedChain, LedgerStore, TileTimes } from './ports.ts'
import type { Tail } from './tail.ts'
import { packEntries, TILE_WIDTH, tilePath } from './tiles.ts'
import { extendTrail, NO_TRAIL, type TrailFile, trailPath } from './trail.ts'

/** What moves a tail's first full tiles to the bucket. */
export interface Shipment {
  /** The size of the log that is archived once every file is written. */
  size: number
  files: [path: string, bytes: Uint8Array][]
  chains: Map<string, ArchivedChain>
  times: TileTimes[]
}

const MAX_TILES_PER_SHIPMENT = 16

/** Its files follow from committed entries alone, so a shipment that is cut short can simply be made again. */
export function packShipment(tail: Tail, store: LedgerStore): Shipment {
  const count = Math.min(Math.floor(tail.entries.length / TILE_WIDTH), MAX_TILES_PER_SHIPMENT)
  const size = tail.start + count * TILE_WIDTH
  const files: Shipment['files'] = tail.tiles
    .filledBetween(tail.start, size)
    .map((tile) => [tilePath(tile), tile.bytes])
  const chains = new Map<string, ArchivedChain>()
  const times: TileTimes[] = []
  for (let offset = 0; offset < count * TILE_WIDTH; offset += TILE_WIDTH) {
    const index = (tail.start + offset) / TILE_WIDTH
    const entries = tail.entries.slice(offset, offset + TILE_WIDTH)
    times.push(
      tileTimes(
        index,
        entries.map(({ at }) => at),
      ),
    )
    const trails: TrailFile = { v: 1, before: [] }
    for (const [chain, last] of new Map(entries.map((entry) => [entry.chain, entry]))) {
      const { next: from, trail } = chains.get(chain) ?? store.chain(chain) ?? { next: 0, trail: NO_TRAIL }
      const next = last.position + 1
      if (from > 0) trails.before.push([chain, trail.marks])
      chains.set(chain, { next, hash: last.hash, trail: extendTrail(trail, [index, from, next]) })
    }
    files.push([tilePath({ level: 'entries', index }), packEntries(entries.map(({ bytes }) => bytes))])
    if (trails.before.length > 0) files.push([trailPath(index), utf8(JSON.stringify(trails))])
  }
  return { size, files, chains, times }
}
