// The digests of `hash.ts` by the runtime, for code that can wait. The SDK uses only these, and so carries no SHA-256.
import { toHex, utf8 } from './bytes.ts'
import type { Digest } from './hash.ts'
import { canonicalize } from './jcs.ts'

interface NodeLike {
  process?: { getBuiltinModule?(name: string): { hash?(algorithm: string, bytes: Uint8Array): string } | undefined }
}

export async function nativeHash(bytes: Uint8Array): Promise<Digest> {
  // Node's WebCrypto queues a digest on the thread pool, which takes longer than all the rest of a call.
  const hex =
    (globalThis as NodeLike).process?.getBuiltinModule?.('crypto')?.hash?.('sha256', bytes) ??
    toHex(new Uint8Array(await crypto.subtle.digest('SHA-256', bytes as Uint8Array<ArrayBuffer>)))
  return `sha256:${hex}`
}

/** The value is read before anything is awaited. */
export async function nativeHashCanonical(value: unknown): Promise<Digest> {
  return nativeHash(utf8(canonicalize(value)))
}
