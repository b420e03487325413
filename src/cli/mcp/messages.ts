// JSON-RPC messages, one to a line. The SDK's stdio transport would drop unknown members and round long numbers.
import type { Readable, Writable } from 'node:stream'
import { isKeptInArguments, writeJson } from '../../core/json/exact.ts'
import { parseExactly } from '../../core/json/parse-exact.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { CommandFailure } from '../failure.ts'

export interface Request {
  method: string
  params: JsonObject
}

export type Outcome = { result: JsonObject } | { error: JsonObject }

export const PARSE_ERROR = -32700
export const INVALID_REQUEST = -32600
export const INVALID_PARAMS = -32602

const VERSION_META_KEY = 'io.modelcontextprotocol/protocolVersion'
const CAPABILITIES_META_KEY = 'io.modelcontextprotocol/clientCapabilities'
const CLIENT_META_KEY = 'io.modelcontextprotocol/clientInfo'
const MAX_LINE_BYTES = 64 * 1024 * 1024
const NEWLINE = 0x0a

/** Ends a request with this JSON-RPC error. */
export class RequestError extends Error {
  readonly error: JsonObject

  constructor(error: JsonObject) {
    super(String(error.message))
    this.error = error
  }
}

export async function* linesOf(stream: Readable, sender: string): AsyncGenerator<string> {
  let parts: Buffer[] = []
  let bytes = 0
  for await (let chunk of stream as AsyncIterable<Buffer>) {
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
      const line = Buffer.concat([...parts, chunk.subarray(0, end)])
        .toString()
        .trim()
      if (line) yield line
      chunk = chunk.subarray(end + 1)
      parts = []
      bytes = 0
    }
    parts.push(chunk)
    bytes += chunk.length
    if (bytes > MAX_LINE_BYTES)
      throw new CommandFailure(`The ${sender} sent a message of over ${MAX_LINE_BYTES} bytes.`)
  }
  const last = Buffer.concat(parts).toString().trim()
  if (last) yield last
}

/** Undefined where the line is not JSON. */
export function parseLine(line: string, sender: 'client' | 'server'): unknown {
  try {
    return sender === 'client' ? parseExactly(line, isKeptInArguments) : parseExactly(line)
  } catch {
    return undefined
  }
}

/** Always written anew, so that the other side cannot read a repeated member differently. */
export function writeMessage(stream: Writable, message: JsonObject): void {
  stream.write(`${writeJson({ jsonrpc: '2.0', ...message })}\n`)
}

export function metaOf({ params }: Request): JsonObject {
  return isJsonObject(params._meta) ? params._meta : {}
}

/** Whether the request is of revision 2026-07-28 or later. */
export function isModern(request: Request): boolean {
  return VERSION_META_KEY in metaOf(request)
}

export function opensLinks(request: Request): boolean {
  return Boolean(Object(metaOf(request)[CAPABILITIES_META_KEY]).elicitation?.url)
}

/** What a request of our own must carry to be in the same revision as this one. */
export function envelopeOf(request: Request): JsonObject {
  const meta = metaOf(request)
  const members = [VERSION_META_KEY, CAPABILITIES_META_KEY, CLIENT_META_KEY].map((key) => [key, meta[key]])
  return isModern(request) ? { _meta: Object.fromEntries(members) } : {}
}
