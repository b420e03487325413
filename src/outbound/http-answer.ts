// What an HTTP API's answer means: its body as a result, and the headers that say something to an agent.
import { base64 } from '@scure/base'
import { TELLING_HEADER } from '../core/config/http-fields.ts'
import type { HttpToolConfig } from '../core/config/http-tool.ts'
import { parseAnswer } from './answer-body.ts'

/** `xml` must end the subtype, since an office document's has it in the middle. */
const TEXT = /^text\/|json|[/+]xml\s*(;|$)|yaml|javascript|x-www-form-urlencoded|[/+](csv|toml|graphql|sql)\s*(;|$)/i
const XML_ENCODING = /^<\?xml[^>]*\sencoding=["']([\w-]+)/
const MAX_HEADERS_LENGTH = 16 * 1024

function decoded(bytes: Uint8Array, charset: string): string | null {
  try {
    return new TextDecoder(charset, { fatal: true, ignoreBOM: false }).decode(bytes)
  } catch {
    return null
  }
}

/** Null for what is not text, and for text that cannot be read without loss. */
function textOf(bytes: Uint8Array, contentType: string): string | null {
  if (contentType === '') return decoded(bytes, 'utf-8')
  if (!TEXT.test(contentType)) return null
  const start = String.fromCharCode(...bytes.subarray(0, 100))
  if (start.startsWith('\xff\xfe')) return decoded(bytes, 'utf-16le')
  if (start.startsWith('\xfe\xff')) return decoded(bytes, 'utf-16be')
  const charset = /;\s*charset="?([\w-]+)/i.exec(contentType)?.[1] ?? XML_ENCODING.exec(start)?.[1] ?? 'utf-8'
  // JSON is UTF-8 (RFC 8259, 8.1), and its label is often a server's default. UTF-16 would pass for UTF-8.
  const isUtf8 = (/json/i.test(contentType) && !/^utf-16/i.test(charset)) || start.startsWith('\xef\xbb\xbf')
  return (isUtf8 ? decoded(bytes, 'utf-8') : null) ?? decoded(bytes, charset)
}

/** JSON as its value, other text as a string, bytes in base64, and no body as null. */
export function resultOf(bytes: Uint8Array, contentType: string): unknown {
  if (bytes.length === 0) return null
  const text = textOf(bytes, contentType)
  if (text === null) return { content_type: contentType, base64: base64.encode(bytes) }
  try {
    return contentType === '' || /json/i.test(contentType) ? parseAnswer(text) : text
  } catch {
    return text
  }
}

/** Undefined where there are none. A cookie is a credential, so it is never among them. */
export function tellingHeaders(headers: Headers, tool: HttpToolConfig): Record<string, string> | undefined {
  let telling: Record<string, string> | undefined
  let room = MAX_HEADERS_LENGTH
  for (const [name, value] of headers) {
    const isWanted = TELLING_HEADER.test(name) || tool.response_headers?.some((one) => one.toLowerCase() === name)
    if (!isWanted || name === 'set-cookie' || name.length + value.length > room) continue
    room -= name.length + value.length
    telling = { ...telling, [name]: value }
  }
  return telling
}
