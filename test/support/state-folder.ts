import { readdirSync, readFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { constants, gunzipSync } from 'node:zlib'

const isGzip = (bytes: Buffer) => bytes[0] === 0x1f && bytes[1] === 0x8b
// The gateway may still be writing the file.
const gunzipSoFar = (bytes: Buffer) => gunzipSync(bytes, { finishFlush: constants.Z_SYNC_FLUSH })

function search(stateDir: string, pattern: RegExp): string[] {
  return readdirSync(stateDir, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => {
      const bytes = readFileSync(path)
      // V8 stores some text as UTF-16.
      return pattern.test((isGzip(bytes) ? gunzipSoFar(bytes) : bytes).toString('latin1').replaceAll('\0', ''))
    })
    .map((path) => relative(stateDir, path))
}

/** The files whose bytes hold `pattern`, free pages and write-ahead logs included. */
export function filesHolding(stateDir: string, pattern: RegExp): string[] {
  try {
    return search(stateDir, pattern)
  } catch (error: any) {
    // An object that goes to sleep moves its write-ahead log into a file that may have been read already.
    if (error.code === 'ENOENT' && error.syscall === 'open') return filesHolding(stateDir, pattern)
    throw error
  }
}
