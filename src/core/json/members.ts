// Splits a JSON object into its members as it arrives, in memory that does not grow with their size.
import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, concatBytes } from '@noble/hashes/utils.js'
import type { Digest } from '../crypto/hash.ts'

/** A member's name or value, as JSON text. */
export interface Piece {
  /** Only its beginning, where there is a `digest`. */
  text: string
  /** The SHA-256 of all its bytes, where they were more than could be kept. */
  digest?: Digest
}

const [QUOTE, BACKSLASH, COLON, COMMA, SPACE] = [0x22, 0x5c, 0x3a, 0x2c, 0x20]
const isOpening = (byte: number): boolean => byte === 0x7b || byte === 0x5b
const isClosing = (byte: number): boolean => byte === 0x7d || byte === 0x5d

class PieceBuffer {
  readonly #maxBytes: number
  readonly #kept: Uint8Array[] = []
  #size = 0
  #hash: ReturnType<typeof sha256.create> | undefined

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes
  }

  add(given: Uint8Array): void {
    const start = this.#size === 0 ? given.findIndex((byte) => byte > SPACE) : 0
    if (start < 0) return
    const bytes = given.subarray(start)
    const room = Math.max(0, this.#maxBytes - this.#size)
    this.#size += bytes.length
    if (room > 0) this.#kept.push(bytes.slice(0, room))
    if (bytes.length <= room) return
    this.#hash ??= this.#kept.reduce((hash, kept) => hash.update(kept), sha256.create())
    this.#hash.update(bytes.subarray(room))
  }

  end(): Piece {
    const text = new TextDecoder().decode(concatBytes(...this.#kept))
    return { text, digest: this.#hash && `sha256:${bytesToHex(this.#hash.digest())}` }
  }
}

/**
 * Yields the outermost object's names and values in turn, and returns whether that object ended. `maxBytesAfter` says
 * how much to keep of what follows a piece. The pieces are not checked to be JSON.
 */
export async function* piecesOf(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  maxBytesAfter: (previous?: Piece) => number,
): AsyncGenerator<Piece, boolean> {
  let buffer = new PieceBuffer(maxBytesAfter())
  let depth = 0
  let inString = false
  let isEscaped = false
  let hasEnded = false
  for await (const chunk of chunks) {
    let from = 0
    for (let at = 0; at < chunk.length && !hasEnded; at++) {
      const byte = chunk[at] as number
      if (inString) {
        inString = isEscaped || byte !== QUOTE
        isEscaped = !isEscaped && byte === BACKSLASH
      } else if (byte === QUOTE) {
        inString = true
      } else if (isOpening(byte)) {
        if (depth++ === 0) from = at + 1
      } else if (isClosing(byte) ? --depth === 0 : depth === 1 && (byte === COLON || byte === COMMA)) {
        buffer.add(chunk.subarray(from, at))
        const piece = buffer.end()
        yield piece
        buffer = new PieceBuffer(maxBytesAfter(piece))
        from = at + 1
        hasEnded = depth === 0
      }
    }
    if (depth > 0) buffer.add(chunk.subarray(from))
  }
  return hasEnded
}
