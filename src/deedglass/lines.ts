import { concatBytes } from '@noble/hashes/utils.js'
import { MAX_DEED_INPUT_BYTES } from './verify.ts'

const LINE_FEED = 0x0a
const CARRIAGE_RETURN = 0x0d

/**
 * The deeds of a `.jsonl` file, without blank lines. A line that outgrows any deed is the last, and fails its check.
 *
 * @example
 * ```ts
 * const report = await verifyDeeds(deedLines(createReadStream('deeds.jsonl')), keys)
 * ```
 */
export async function* deedLines(chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let rest: Uint8Array = new Uint8Array()
  for await (const chunk of chunks) {
    rest = concatBytes(rest, chunk)
    for (let end = rest.indexOf(LINE_FEED); end >= 0; end = rest.indexOf(LINE_FEED)) {
      yield* unlessBlank(rest.subarray(0, end))
      rest = rest.subarray(end + 1)
    }
    if (rest.length > MAX_DEED_INPUT_BYTES + 1) return yield rest
  }
  yield* unlessBlank(rest)
}

function unlessBlank(line: Uint8Array): Uint8Array[] {
  if (line.every((byte) => byte === 0x20 || byte === 0x09 || byte === CARRIAGE_RETURN)) return []
  return [line.at(-1) === CARRIAGE_RETURN ? line.subarray(0, -1) : line]
}
