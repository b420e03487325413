// The body of an HTTP tool's request.
import { concatBytes } from '@noble/hashes/utils.js'
import { base64 } from '@scure/base'
import * as z from 'zod'
import { headerText } from '../core/config/http-fields.ts'
import { bodyKind, type HttpParameter, type HttpToolConfig, isJsonType } from '../core/config/http-tool.ts'
import { utf8 } from '../core/crypto/bytes.ts'
import { scalarText, writeJson } from '../core/json/exact.ts'
import { encodedFields, fieldsOf, joined, unescaped } from './http-styles.ts'

/** An argument under the name that the API knows. */
export interface Member {
  name: string
  value: unknown
  parameter: HttpParameter
}

interface Body {
  content: string | Uint8Array
  type: string
}

interface Part {
  name: string
  filename?: string
  type?: string
  content: Uint8Array
}

const BYTES = 'application/octet-stream'

const about = { filename: z.string().optional(), content_type: headerText.optional() }
const fileSchema = z.union([
  z.string().transform((text) => ({ text: scalarText(text), filename: undefined, content_type: undefined })),
  z.strictObject({ text: z.string(), ...about }),
  z.strictObject({ base64: z.base64(), ...about }),
])

export function isFile(value: unknown): boolean {
  return fileSchema.safeParse(value).success
}

function fileOf(value: unknown, declaredType: string | undefined): Omit<Part, 'name'> & { type: string } {
  const file = fileSchema.parse(value)
  const content = 'text' in file ? utf8(file.text) : base64.decode(file.base64)
  return { content, filename: file.filename, type: file.content_type || declaredType || BYTES }
}

/** Without a style, each item of a list is a part, and an object is a part in JSON (OpenAPI 3.1, "Encoding Object"). */
function partsOf({ name, value, parameter }: Member): Part[] {
  const { style, explode, content_type: type } = parameter
  const items = [value].flat().filter((item) => item !== null)
  if (parameter.file) {
    return items.map((item) => fileOf(item, type)).map((file) => ({ ...file, name, filename: file.filename ?? name }))
  }
  if (style !== undefined || explode !== undefined || isJsonType(type)) {
    const fields = fieldsOf(name, value, parameter)
    return fields.map(([field, values]) => ({ name: field, type, content: utf8(joined(values, parameter, unescaped)) }))
  }
  return items.map((item) =>
    typeof item === 'object'
      ? { name, type: 'application/json', content: utf8(writeJson(item)) }
      : { name, type, content: utf8(scalarText(item)) },
  )
}

/** RFC 7578. `FormData` cannot give a type to a part that is not a file, and it rewrites the line ends of text. */
function multipart(parts: Part[]): Body {
  const boundary = crypto.randomUUID()
  const quoted = (text: string): string => `"${text.replace(/["\\\r\n]/g, encodeURIComponent)}"`
  const chunks = parts.map(({ name, filename, type, content }) => {
    const file = filename === undefined ? '' : `; filename=${quoted(filename)}`
    const head = `Content-Disposition: form-data; name=${quoted(name)}${file}${type ? `\r\nContent-Type: ${type}` : ''}`
    return concatBytes(utf8(`--${boundary}\r\n${head}\r\n\r\n`), content, utf8('\r\n'))
  })
  chunks.push(utf8(`--${boundary}--\r\n`))
  const content = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0))
  let at = 0
  for (const chunk of chunks) {
    content.set(chunk, at)
    at += chunk.length
  }
  return { content, type: `multipart/form-data; boundary=${boundary}` }
}

/** With `body_argument`, `members` holds at most that argument. */
export function buildBody(tool: HttpToolConfig, members: Member[]): Body | undefined {
  const kind = bodyKind(tool)
  if (kind === 'none' || (tool.body_argument && members.length === 0)) return undefined
  if (kind === 'multipart') return multipart(members.flatMap(partsOf))
  if (kind === 'raw') return fileOf(members[0]?.value, tool.content_type)
  if (kind === 'form') {
    const fields = members.flatMap(({ name, value, parameter }) => encodedFields(name, value, parameter))
    return { content: fields.join('&'), type: 'application/x-www-form-urlencoded' }
  }
  const whole = tool.body_argument ? members[0]?.value : Object.fromEntries(members.map((one) => [one.name, one.value]))
  return { content: writeJson(whole), type: tool.content_type ?? 'application/json' }
}
