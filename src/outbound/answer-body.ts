// Reads what other people's servers send: within a limit, and without changing a number.
import { EgretError } from '../core/errors.ts'
import { mendJson } from '../core/json/mend.ts'
import { parseJsonExactly } from '../core/json/parse-exact.ts'
import { jsonWeight, MAX_JSON_WEIGHT } from '../core/json/weight.ts'
import { type Reading, readBounded } from '../platform/bounded-body.ts'

const MAX_DEPTH = 256

export function answerTooLarge(maxBytes: number): EgretError {
  const message = `The server's answer is over the limit of ${maxBytes} bytes.`
  return new EgretError('too_large', 'result_too_large', message)
}

export function malformedAnswer(cause: string): EgretError {
  return new EgretError('unavailable', 'upstream_malformed', `The server's answer ${cause}.`)
}

const FORMATS: Record<string, 'gzip' | 'deflate'> = { gzip: 'gzip', 'x-gzip': 'gzip', deflate: 'deflate' }
const MAX_CODINGS = 3

function undecodable(): EgretError {
  return malformedAnswer('is in a Content-Encoding that the gateway could not decode. It reads gzip, br and deflate')
}

/** The runtime decodes a body that is marked exactly `gzip` or `br`, and hands over any other as it came. */
async function decodedAnswer(response: Response): Promise<Response> {
  const declared = response.headers.get('content-encoding') ?? ''
  // Some servers put the character set there.
  const codings = declared
    .toLowerCase()
    .split(',')
    .map((one) => one.trim())
    .filter((one) => !/^(identity|none|utf-?8|)$/.test(one))
  if (declared === 'gzip' || declared === 'br' || codings.length === 0 || !response.body) return response
  let body: ReadableStream = response.body
  for (const coding of codings.reverse()) {
    const format = codings.length <= MAX_CODINGS && Object.hasOwn(FORMATS, coding) && FORMATS[coding]
    if (!format) return body.cancel().then(() => Promise.reject(undecodable()))
    body = body.pipeThrough(new DecompressionStream(format))
  }
  return new Response(body)
}

export async function readAnswer(response: Response, maxBytes: number, reading?: Reading): Promise<Uint8Array> {
  const decoded = response.headers.has('content-encoding') ? await decodedAnswer(response) : response
  const bytes = await readBounded(decoded, maxBytes, reading).catch((error: unknown) => {
    throw decoded === response || error instanceof EgretError ? error : undecodable()
  })
  if (bytes !== null) return bytes
  await decoded.body?.cancel()
  throw answerTooLarge(maxBytes)
}

/**
 * The tool has already run, so what the gateway refuses in a request is mended here: of a repeated member the last
 * counts, and half of a surrogate pair becomes U+FFFD.
 */
export function parseAnswer(text: string): unknown {
  if (jsonWeight(text) > MAX_JSON_WEIGHT) {
    const message = `The server's answer holds too many values: parsed, it would take over ${MAX_JSON_WEIGHT} bytes.`
    throw new EgretError('too_large', 'result_too_large', message)
  }
  try {
    return parseJsonExactly(text, MAX_DEPTH)
  } catch (error) {
    if (!(error instanceof EgretError) || error.code === 'invalid_json') throw malformedAnswer('is not valid JSON')
    if (error.code === 'too_deep') throw malformedAnswer(`is nested more than ${MAX_DEPTH} levels deep`)
    return JSON.parse(mendJson(text, MAX_DEPTH, 'exact'))
  }
}
