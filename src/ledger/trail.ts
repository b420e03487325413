// Finds a chain's records in the log without a row for each. A chain keeps a few of its visits to entry bundles, as a
// Fenwick tree keeps its prefixes, and beside each bundle lie the trails that its chains had before it. So any
// position is a logarithmic number of reads away.

/** Entry bundle `tile` holds the chain's positions [from, to). */
export type TileSpan = [tile: number, from: number, to: number]

export interface Trail {
  visits: number
  /** Oldest first. The last is the latest span. */
  marks: TileSpan[]
}

/** The file beside an entry bundle. A chain that begins in the bundle is left out. */
export interface TrailFile {
  v: 1
  before: [chain: string, marks: TileSpan[]][]
}

export const NO_TRAIL: Trail = { visits: 0, marks: [] }

export function trailPath(tile: number): string {
  return `trail/${tile}`
}

export function extendTrail(trail: Trail, span: TileSpan): Trail {
  const marks = [...trail.marks]
  for (let count = trail.visits; count % 2 === 1; count = (count - 1) / 2) marks.pop()
  return { visits: trail.visits + 1, marks: [...marks, span] }
}

/** The entry bundle that holds a position, which the trail must reach. */
export async function followTrail(
  trail: Trail,
  position: number,
  marksBefore: (tile: number) => Promise<TileSpan[]>,
): Promise<number> {
  for (let marks = trail.marks; ; ) {
    const span = marks.find(([, , to]) => position < to)
    if (span === undefined) throw new Error(`The trail does not reach position ${position}.`)
    const [tile, from] = span
    if (from <= position) return tile
    marks = await marksBefore(tile)
  }
}
