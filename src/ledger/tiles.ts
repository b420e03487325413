// C2SP tlog-tiles: the tree cut into tiles of 256 hashes, and the entries into bundles of 256.
import { concatBytes } from '@noble/hashes/utils.js'
import { HASH_BYTES, type Hash, rootOf } from '../core/crypto/merkle.ts'

export const TILE_WIDTH = 256

export interface TileId {
  level: number | 'entries'
  index: number
}

const TILE_PATH = /^tile\/(entries|[0-6])\/((?:x(?!000)\d{3}\/(?:x\d{3}\/){0,3})?\d{3})(?:\.p\/([1-9]\d{0,2}))?$/

/** The path of a full tile: `tile/0/x001/234` for index 1,234. */
export function tilePath({ level, index }: TileId): string {
  const digits = String(index)
  const groups = digits.padStart(Math.ceil(digits.length / 3) * 3, '0').replace(/\d{3}(?=\d)/g, 'x$&/')
  return `tile/${level}/${groups}`
}

export function parseTilePath(path: string): (TileId & { width: number }) | null {
  const [, level, groups = '', partial] = TILE_PATH.exec(path) ?? []
  if (level === undefined || Number(partial) >= TILE_WIDTH) return null
  const index = Number(groups.replace(/\D/g, ''))
  return { level: level === 'entries' ? level : Number(level), index, width: Number(partial ?? TILE_WIDTH) }
}

/** Each entry behind its length, as 16 bits big-endian. */
export function packEntries(entries: readonly Uint8Array[]): Uint8Array {
  const bundle = new Uint8Array(entries.reduce((sum, entry) => sum + 2 + entry.length, 0))
  const view = new DataView(bundle.buffer)
  let at = 0
  for (const entry of entries) {
    view.setUint16(at, entry.length)
    bundle.set(entry, at + 2)
    at += 2 + entry.length
  }
  return bundle
}

export function unpackEntries(bundle: Uint8Array): Uint8Array[] {
  const view = new DataView(bundle.buffer, bundle.byteOffset, bundle.length)
  const entries: Uint8Array[] = []
  for (let at = 0; at < bundle.length; at += 2 + view.getUint16(at)) {
    entries.push(bundle.subarray(at + 2, at + 2 + view.getUint16(at)))
  }
  return entries
}

export function splitHashes(tile: Uint8Array): Hash[] {
  return Array.from({ length: tile.length / HASH_BYTES }, (_, at) =>
    tile.subarray(at * HASH_BYTES, (at + 1) * HASH_BYTES),
  )
}

/** How many hashes a tree of `size` leaves has on a level of tiles. */
export function hashesOnLevel(size: number, level: number): number {
  return Math.floor(size / TILE_WIDTH ** level)
}

/** The hash tiles that are not in the bucket yet: each level's unfilled one, and full ones waiting to move. */
export class OpenTiles {
  #size: number
  readonly #tiles = new Map<string, Hash[]>()

  /** `edge` is what `edgeAt(size)` gave. */
  constructor(size: number, edge: Uint8Array) {
    this.#size = size
    const hashes = splitHashes(edge)
    for (const { level, index, width } of unfilledTiles(size)) {
      this.#tiles.set(`${level}/${index}`, hashes.splice(0, width))
    }
  }

  get(level: number, index: number): readonly Hash[] | undefined {
    return this.#tiles.get(`${level}/${index}`)
  }

  push(leaf: Hash): void {
    let hash = leaf
    for (let level = 0; ; level++) {
      const key = `${level}/${Math.floor(hashesOnLevel(this.#size, level) / TILE_WIDTH)}`
      const tile = this.#tiles.get(key) ?? []
      this.#tiles.set(key, tile)
      if (tile.push(hash) < TILE_WIDTH) break
      hash = rootOf(tile)
    }
    this.#size++
  }

  /** The tiles that became full as the tree grew from `from` leaves to `to`. */
  filledBetween(from: number, to: number): { level: number; index: number; bytes: Uint8Array }[] {
    const filled = []
    for (let level = 0; hashesOnLevel(to, level + 1) > 0; level++) {
      for (let index = hashesOnLevel(from, level + 1); index < hashesOnLevel(to, level + 1); index++) {
        filled.push({ level, index, bytes: concatBytes(...(this.get(level, index) ?? [])) })
      }
    }
    return filled
  }

  /** The hashes of every level's unfilled tile when the tree had `size` leaves. */
  edgeAt(size: number): Uint8Array {
    const tiles = unfilledTiles(size).map(({ level, index, width }) => this.get(level, index)?.slice(0, width) ?? [])
    return concatBytes(...tiles.flat())
  }

  drop(level: number, index: number): void {
    this.#tiles.delete(`${level}/${index}`)
  }
}

function unfilledTiles(size: number): { level: number; index: number; width: number }[] {
  const tiles = []
  for (let level = 0; hashesOnLevel(size, level) > 0; level++) {
    tiles.push({ level, index: hashesOnLevel(size, level + 1), width: hashesOnLevel(size, level) % TILE_WIDTH })
  }
  return tiles
}
