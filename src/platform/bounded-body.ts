import { concatBytes } from '@noble/hashes/utils.js'
import { MemoryShare, SMALL_BODY_BYTES } from './memory.ts'

export interface Reading {
  /** Where given, the caller releases it, and so can keep it while the body is in use. */
  share?: MemoryShare
  /** Wraps a wait for memory, so that the caller can stop its clock and end the wait. */
  queued?(wait: (signal: AbortSignal) => Promise<void>): Promise<void>
}

export function waitForRoom(share: MemoryShare, bytes: number, reading?: Reading): Promise<void> {
  return reading?.queued?.((signal) => share.resize(bytes, signal)) ?? share.resize(bytes)
}

/**
 * A body's bytes, or null once they pass `maxBytes`. The rest is then left unread, for the caller to discard.
 * Large bodies take turns, so that together they stay within the isolate's budget.
 */
export async function readBounded(
  message: Request | Response,
  maxBytes: number,
  reading?: Reading,
): Promise<Uint8Array | null> {
  const { headers } = message
  // The declared length of a compressed body says nothing of what it unpacks to.
  const declared = Number((!headers.has('content-encoding') && headers.get('content-length')) || Number.NaN)
  if (declared > maxBytes) return null
  if (declared <= SMALL_BODY_BYTES) return new Uint8Array(await message.arrayBuffer())
  const chunks: Uint8Array[] = []
  const share = reading?.share ?? new MemoryShare()
  share.onEvicted = () => chunks.splice(0)
  try {
    let size = 0
    for await (const chunk of message.body?.values({ preventCancel: true }) ?? []) {
      size += chunk.length
      if (size > maxBytes) return null
      if (!share.tryResize(size)) await waitForRoom(share, size, reading)
      chunks.push(chunk)
    }
    share.checkKept()
    return concatBytes(...chunks)
  } finally {
    share.onEvicted = undefined
    if (share !== reading?.share) share.release()
  }
}
