import { EgretError } from '../core/errors.ts'
import { parseJsonExactly } from '../core/json/parse-exact.ts'
import { readBounded } from '../platform/bounded-body.ts'
import { holdAndCountBody, shareOf } from './body-memory.ts'

export interface BodyLimits {
  /** 64 KiB unless given. */
  maxBodyBytes?: number
  /** 32 levels unless given. */
  maxDepth?: number
  /** The members inside which a number that a double would change is kept exactly. */
  exactIn?: readonly string[]
}

export const DEFAULT_BODY_BYTES: number = 64 * 1024
export const DEFAULT_DEPTH = 32
const DISCARD = { bytes: 128 * 1024 * 1024, ms: 2000 }

// A lenient decoder would change an argument in silence.
const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: false })

function tooLarge(maxBytes: number): EgretError {
  return new EgretError('too_large', 'body_too_large', `The request body is over the limit of ${maxBytes} bytes.`)
}

/** A body as text, without its byte order mark. */
export async function readText(request: Request | Response, maxBytes: number = DEFAULT_BODY_BYTES): Promise<string> {
  if (request instanceof Response) return decode(await readBounded(request, maxBytes), maxBytes)
  const text = decode(await readBounded(request, maxBytes, { share: shareOf(request) }), maxBytes)
  await holdAndCountBody(request, text)
  return text
}

function decode(bytes: Uint8Array | null, maxBytes: number): string {
  if (bytes === null) throw tooLarge(maxBytes)
  try {
    return decoder.decode(bytes)
  } catch {
    throw new EgretError('invalid_request', 'invalid_unicode', 'The request body is not UTF-8 text.')
  }
}

/** A request's body as JSON, whatever its content type says. Undefined where it is empty. */
export async function readJson(request: Request, limits: BodyLimits = {}): Promise<unknown> {
  const text = await readText(request, limits.maxBodyBytes)
  return text === '' ? undefined : parseJsonExactly(text, limits.maxDepth ?? DEFAULT_DEPTH, limits.exactIn ?? [])
}

/**
 * Reads past what a refused request is still sending. Closing on a client in mid-upload would show it a broken
 * connection in place of the refusal.
 */
export async function discardBody({ body }: Request): Promise<void> {
  if (body === null || body.locked) return
  const reader = body.getReader()
  const timer = setTimeout(() => reader.cancel().catch(() => undefined), DISCARD.ms)
  try {
    for (let bytes = 0; bytes <= DISCARD.bytes; ) {
      const { done, value } = await reader.read()
      if (done) return
      bytes += value.length
    }
  } catch {
    // The client has gone, or the time is up. Either way the refusal stands.
  } finally {
    clearTimeout(timer)
  }
}
