// Reads a caller's report of what happened. The tool has run, so nothing in its result may get the report refused.
import { fromUtf8 } from '../core/crypto/bytes.ts'
import type { Digest } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import { exactNumber, isExactNumber, replaceExactNumbers, someLeaf } from '../core/json/exact.ts'
import { type Piece, piecesOf } from '../core/json/members.ts'
import { mendJson } from '../core/json/mend.ts'
import { parseJson } from '../core/json/parse.ts'
import { isJsonObject, type JsonObject } from '../core/json/value.ts'
import { quoteHeavy } from '../core/json/weight.ts'
import { MAX_ARGS_DEPTH, MAX_RESULT_BYTES } from '../core/limits.ts'
import { readBounded } from '../platform/bounded-body.ts'
import type { MemoryShare } from '../platform/memory.ts'
import { holdBody, shareOf } from './body-memory.ts'

export interface ReportReading {
  /** What this wire calls the digest of `result`. */
  digestMember: string
  /** False where the tenant has too much under way for a large result to be held in memory. */
  hasRoom: boolean
}

const MAX_DEPTH = 4 * MAX_ARGS_DEPTH
const MAX_MEMBER_BYTES = 64 * 1024
const MAX_MEMBERS = 32
/** An escape that a cut has left unfinished. A whole escape is matched so as to be passed over. */
const CUT_ESCAPE = /(\\[^u])|\\(?:u[\da-f]{0,3})?$/gi

/** The report's members. A result that is too large is replaced by its digest, and any other is mended if need be. */
export async function readReport(request: Request, { digestMember, hasRoom }: ReportReading): Promise<unknown> {
  const { text, digest } = await readWithin(request, hasRoom ? MAX_RESULT_BYTES : MAX_MEMBER_BYTES)
  const light = quoteHeavy(text, 1) ?? text
  await holdBody(request, light)
  const { value, isMended } = parseLeniently(light)
  if (!isJsonObject(value)) return value
  const exact = exactResult(light)
  if (exact !== undefined) value.result = exact
  const isChanged = isMended || light !== text || exact !== undefined
  if (digest) return { ...value, [digestMember]: value[digestMember] ?? digest }
  // The caller's digest is of the result as it was, and the recorded one must be of the result that is kept.
  return isChanged && value.result !== undefined ? { ...value, [digestMember]: undefined } : value
}

/** The result of a valid report, where it holds a number that its caller cannot have written from a double. */
function exactResult(text: string): unknown {
  if (!/[:,[]\s*-?[\d.]{16}/.test(text)) return undefined
  const result = replaceExactNumbers(JSON.parse(mendJson(text, MAX_DEPTH, 'exact')).result, (literal) => {
    const double = Number(literal)
    if (!Number.isFinite(double)) return literal
    return String(double) === literal ? double : exactNumber(literal)
  })
  return someLeaf(result, isExactNumber) ? result : undefined
}

/** The report's text; and where its result was left out of that, the result's digest. */
async function readWithin(request: Request, maxResultBytes: number): Promise<{ text: string; digest?: Digest }> {
  const { headers, body } = request
  const declared = headers.has('content-encoding') ? null : headers.get('content-length')
  const share = shareOf(request)
  if (!body || (declared !== null && Number(declared) <= maxResultBytes)) {
    return { text: fromUtf8((await readBounded(request, maxResultBytes, { share })) ?? new Uint8Array()) }
  }

  const isResult = (name?: Piece): boolean => name?.text.trim() === '"result"'
  const pieces = piecesOf(counted(body, share, maxResultBytes), (name) =>
    isResult(name) ? maxResultBytes : MAX_MEMBER_BYTES,
  )
  const members = new Map<string, string>()
  let digest: Digest | undefined
  for (;;) {
    const name = await pieces.next()
    if (name.done && name.value) return { text: `{${[...members.values()].join(',')}}`, digest }
    const value = await pieces.next()
    if (name.done || value.done || members.has(name.value.text) || members.size === MAX_MEMBERS) {
      await pieces.return(false)
      const message = `A report must be a JSON object of at most ${MAX_MEMBERS} members, each given once.`
      throw new EgretError('invalid_request', 'invalid_json', message)
    }
    if (value.value.digest && isResult(name.value)) digest = value.value.digest
    else members.set(name.value.text, `${name.value.text}:${closed(value.value)}`)
  }
}

/** A body's chunks, of which `maxKept` bytes at most stay in memory. */
async function* counted(
  body: ReadableStream<Uint8Array>,
  share: MemoryShare,
  maxKept: number,
): AsyncGenerator<Uint8Array> {
  let size = 0
  for await (const chunk of body.values({ preventCancel: true })) {
    size = Math.min(size + chunk.length, maxKept)
    await share.resize(size)
    yield chunk
  }
}

/** A string that was cut short gets its closing quote. */
function closed({ text, digest }: Piece): string {
  return digest && text.startsWith('"') ? `${text.replace(CUT_ESCAPE, '$1')}"` : text
}

function parseLeniently(text: string): { value: unknown; isMended: boolean } {
  if (text === '') return { value: {}, isMended: false }
  const mended = mendJson(text, MAX_DEPTH)
  try {
    return { value: parseJson(mended, MAX_DEPTH, 'doubles'), isMended: mended !== text }
  } catch (error) {
    const isInResult = error instanceof EgretError && /^result[.[]/.test(error.extras.param ?? '')
    if (!isInResult) throw error
    // Only a repeated member is left to refuse. The last one counts, as it did for the caller's own parser.
    return { value: JSON.parse(mended) as JsonObject, isMended: true }
  }
}
