import { type Connection, type Query, RequestFailure } from '../connection.ts'
import { several } from '../terminal.ts'

const END_LINE = /\n\{[^\n]*"type":"end"[^\n]*\}\n?$/
const END_LINE_BYTES = 1024

/** Streams an export, and throws at the end unless all of it came. */
export async function* wholeBundle(gateway: Connection, query: Query): AsyncGenerator<Uint8Array> {
  const response = await gateway.open('GET', '/v1/evidence', { query })
  let bytes = 0
  let last = Buffer.alloc(0)
  try {
    for await (const chunk of response.body ?? []) {
      bytes += chunk.length
      last = Buffer.concat([last, chunk.subarray(-END_LINE_BYTES)]).subarray(-END_LINE_BYTES)
      yield chunk
    }
  } catch {
    last = Buffer.alloc(0)
  }
  // A proxy can end a broken stream cleanly, so the bundle's own last line is the test.
  if (END_LINE.test(last.toString())) return
  const message = `The export broke off after ${several(bytes, 'byte')}. Run it again.`
  throw new RequestFailure({ code: 'export_cut', message })
}
