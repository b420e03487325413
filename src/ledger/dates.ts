// Finds where the records of some dates lie. They reach the log late and out of time order, so no search by halves
// would find them all. Instead the earliest and latest time in each tile is stored as the tile is archived.
import { fromUtf8 } from '../core/crypto/bytes.ts'
import type { RecordBody } from '../core/evidence/record.ts'
import type { LedgerStore, Period, TileTimes } from './ports.ts'
import type { LogReader } from './reader.ts'
import type { Tail } from './tail.ts'
import { TILE_WIDTH } from './tiles.ts'

/** At each end. Past this the range is left wider than it need be. */
const MAX_TILES_SEARCHED = 32
const BACKFILL = { tilesPerCall: 128, tilesAtOnce: 4 }

export function tileTimes(tile: number, times: readonly number[]): TileTimes {
  return { tile, earliest: Math.min(...times), latest: Math.max(...times) }
}

async function timesIn(reader: LogReader, tile: number): Promise<number[]> {
  return (await reader.entryTile(tile)).map((bytes) => Date.parse((JSON.parse(fromUtf8(bytes)) as RecordBody).at))
}

/** Reads some of the tiles that release 1 archived, newest first, and says whether all now have their times. */
export async function backfillTimes(store: LedgerStore, tail: Tail, reader: LogReader): Promise<boolean> {
  let end = store.firstTimedTile() ?? tail.start / TILE_WIDTH
  for (const stop = Math.max(0, end - BACKFILL.tilesPerCall); end > stop; ) {
    const start = Math.max(stop, end - BACKFILL.tilesAtOnce)
    const tiles = Array.from({ length: end - start }, (_, offset) => start + offset)
    const times = await Promise.all(tiles.map(async (tile) => tileTimes(tile, await timesIn(reader, tile))))
    if (!store.isWiped()) store.putTileTimes(times)
    end = start
  }
  return end === 0
}

/** The records [from, to) that hold all of the period's among the log's first `size`. */
export async function rangeOfPeriod(
  store: LedgerStore,
  tail: Tail,
  reader: LogReader,
  period: Period,
  size: number,
): Promise<{ from: number; to: number }> {
  const tileCount = Math.ceil(size / TILE_WIDTH)
  const firstInTail = tail.start / TILE_WIDTH
  const inTail = Array.from({ length: Math.max(0, tileCount - firstInTail) }, (_, offset) => firstInTail + offset)
  const [oldest, newest] = (['oldest', 'newest'] as const).map((first) =>
    store.tilesMeeting(period, { before: tileCount, first, limit: MAX_TILES_SEARCHED }),
  ) as [number[], number[]]

  /** A tile can span the period and hold nothing of it. `lastChance` is taken whole, since more may lie beyond it. */
  const search = async (tiles: number[], lastChance: number | undefined): Promise<number[]> => {
    for (const tile of tiles) {
      const found = (await timesIn(reader, tile)).flatMap((at, offset) => {
        const index = tile * TILE_WIDTH + offset
        return index < size && (tile === lastChance || (period.since <= at && at < period.until)) ? index : []
      })
      if (found.length > 0) return found
    }
    return []
  }
  const first = (await search([...oldest, ...inTail], oldest[MAX_TILES_SEARCHED - 1])).at(0)
  const last = (await search([...inTail.toReversed(), ...newest], newest[MAX_TILES_SEARCHED - 1])).at(-1)
  return first === undefined || last === undefined || last < first
    ? { from: size, to: size }
    : { from: first, to: last + 1 }
}
