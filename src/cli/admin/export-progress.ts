// Tells how far a long export has come.
import { SECOND } from '../../core/duration.ts'
import type { HeaderLine } from '../../core/evidence/bundle.ts'
import { parseCheckpoint } from '../../core/evidence/checkpoint.ts'
import { remark, several } from '../terminal.ts'

const NEWLINE = 0x0a
const EVERY_MS = 3 * SECOND

/** A session's bundle does not say. */
function recordsIn(header: HeaderLine): number | undefined {
  if (header.scope === 'range') return header.to - header.from
  return header.scope === 'full' ? parseCheckpoint(header.checkpoint)?.size : undefined
}

/** Passes a bundle on. Nearly every line is a record, so lines are what it counts. */
export async function* withProgress(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  everyMs: number = EVERY_MS,
): AsyncGenerator<Uint8Array> {
  const start: Uint8Array[] = []
  let lines = 0
  let toldAt = Date.now()
  for await (const chunk of chunks) {
    if (lines === 0) start.push(chunk)
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, at + 1)) lines++
    if (lines > 1 && Date.now() - toldAt >= everyMs) {
      const text = Buffer.concat(start)
      const total = recordsIn(JSON.parse(text.subarray(0, text.indexOf(NEWLINE)).toString()))
      const share = total && Math.min(99, Math.floor((100 * (lines - 1)) / total))
      remark(total ? `Exported ${share}% of ${several(total, 'record')}…` : `Exported ${several(lines - 1, 'line')}…`)
      toldAt = Date.now()
    }
    yield chunk
  }
}
