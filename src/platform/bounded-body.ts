import { concatBytes } from '@noble/hashes/utils.js'

/** A body's bytes, or null once they pass `maxBytes`. The rest is then left unread, for the caller to discard. */
export async function readBounded(message: Request | Response, maxBytes: number): Promise<Uint8Array | null> {
  const { headers } = message
  // The declared length of a compressed body says nothing of what it unpacks to.
  const declared = headers.has('content-encoding') ? null : headers.get('content-length')
  if (declared !== null) return Number(declared) <= maxBytes ? new Uint8Array(await message.arrayBuffer()) : null
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of message.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length
    if (size > maxBytes) return null
    chunks.push(chunk)
  }
  return concatBytes(...chunks)
}
