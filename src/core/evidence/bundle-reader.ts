import { canonicalize } from '../crypto/jcs.ts'
import { EgretError } from '../errors.ts'
import { parseJson } from '../json/parse.ts'

/**
 * A bundle, whole or as a stream.
 *
 * @example
 * ```ts
 * const source: BundleSource = createReadStream('bundle.jsonl')
 * ```
 */
export type BundleSource = string | Uint8Array | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array | string>

/**
 * One JSON value of a file. Nothing about it has been checked.
 *
 * @example
 * ```ts
 * const { line, text }: ReadLine = (await readBundle(source).next()).value
 * ```
 */
export interface ReadLine {
  /** Where it starts, counting from 1. */
  line: number
  value: unknown
  /** Its RFC 8785 form, however the file spelled it. */
  text: string
}

/** Above the largest catalogue that a tenant can hold. */
const MAX_VALUE_CHARS = 32 * 1024 * 1024
const MAX_DEPTH = 100

/** Stops the reading of a file at a line that is not JSON. */
export class UnreadableLine extends EgretError {
  readonly line: number
  readonly reason: string

  constructor(line: number, reason: string) {
    super('invalid_request', 'line_unreadable', `Line ${line} cannot be read. ${reason}`)
    this.line = line
    this.reason = reason
  }
}

/**
 * Streams the values of a bundle. A BOM, CRLF, blank lines and values indented over many lines make no difference.
 *
 * @example
 * ```ts
 * for await (const { line, value } of readBundle(createReadStream('bundle.jsonl'))) console.log(line, value)
 * ```
 */
export async function* readBundle(source: BundleSource): AsyncGenerator<ReadLine> {
  for await (const lines of readBundleChunks(source)) yield* lines
}

/** The same, a chunk at a time, which spares a promise for each line. Finish each before taking the next. */
export async function* readBundleChunks(source: BundleSource): AsyncGenerator<Iterable<ReadLine>> {
  const decoder = new TextDecoder()
  const splitter = new Splitter()
  for await (const chunk of typeof source === 'string' || source instanceof Uint8Array ? [source] : source) {
    yield splitter.take(typeof chunk === 'string' ? chunk : decoder.decode(chunk, { stream: true }))
  }
  yield splitter.take(`${decoder.decode()}\n`)
  splitter.finish()
}

class Splitter {
  #line = 0
  /** The line that has not ended yet. */
  #partial = ''
  /** The value that has not closed yet. */
  #open = ''
  #openedAt = 0
  #depth = 0;

  *take(chunk: string): Generator<ReadLine> {
    let from = 0
    for (let end = chunk.indexOf('\n'); end !== -1; end = chunk.indexOf('\n', from)) {
      const text = (this.#partial + chunk.slice(from, end)).trim()
      this.#partial = ''
      this.#line++
      from = end + 1
      if (this.#open === '') this.#openedAt = this.#line
      this.#limit(text)
      const isWhole = this.#open === '' && text.startsWith('{"') && text.endsWith('}')
      if (!isWhole) this.#depth += depthChange(text)
      if (text === '') continue
      if (this.#depth > 0) this.#open += `${text}\n`
      else yield this.#close(text)
    }
    this.#partial += chunk.slice(from)
    if (this.#open === '') this.#openedAt = this.#line + 1
    this.#limit(this.#partial)
  }

  finish(): void {
    if (this.#open !== '') throw new UnreadableLine(this.#openedAt, 'It breaks off.')
  }

  #limit(text: string): void {
    if (this.#open.length + text.length > MAX_VALUE_CHARS)
      throw new UnreadableLine(this.#openedAt, 'It is over 32 MiB.')
  }

  #close(last: string): ReadLine {
    const text = this.#open + last
    const line = this.#openedAt
    this.#open = ''
    const canonical = parseCanonical(text)
    if (canonical !== undefined) return { line, value: canonical, text }
    try {
      const value = parseJson(text, MAX_DEPTH, 'doubles')
      return { line, value, text: canonicalize(value) }
    } catch (error) {
      throw new UnreadableLine(line, text.includes('\0') ? 'It is not UTF-8.' : (error as Error).message)
    }
  }
}

/** The quick way for text as it was exported. Undefined unless the text is the canonical form of its value. */
function parseCanonical(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text)
    const length = shortestLength(value, MAX_DEPTH)
    // A space, an escape or a repeated member would have made the text longer.
    if (length === text.length) return value
    return length > 0 && JSON.stringify(value) === text && !text.includes('\\ud') ? value : undefined
  } catch {
    return undefined
  }
}

/**
 * The length of a value's JSON with no escapes. Infinity where another spelling could be as short, as `1e2` is for
 * 100. NaN where members are out of order, or may be: parsing reorders names that are numbers.
 */
function shortestLength(value: unknown, depth: number): number {
  if (typeof value === 'string') return value.length + 2
  if (typeof value === 'number' && value !== 0 && (value % 100 === 0 || !Number.isSafeInteger(value))) return Infinity
  if (typeof value !== 'object' || value === null) return String(value).length
  if (depth === 0) return Number.NaN
  let length = 1
  let last = ':'
  if (Array.isArray(value)) for (const item of value) length += shortestLength(item, depth - 1) + 1
  else {
    for (const name in value) {
      if (name < last) return Number.NaN
      length += name.length + 4 + shortestLength((value as Record<string, unknown>)[name], depth - 1)
      last = name
    }
  }
  return Math.max(length, 2)
}

function depthChange(line: string): number {
  let change = 0
  let quoted = false
  for (let at = 0; at < line.length; at++) {
    const char = line.charAt(at)
    if (char === '"') quoted = !quoted
    else if (quoted) at += char === '\\' ? 1 : 0
    else if (char === '{' || char === '[') change++
    else if (char === '}' || char === ']') change--
  }
  return change
}
