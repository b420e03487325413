// Masks secrets whose values are known, in the forms in which a server may repeat them.
import { base64nopad, base64urlnopad, hex } from '@scure/base'
import { utf8 } from '../crypto/bytes.ts'
import { isExactNumber, scalarText } from '../json/exact.ts'
import { rewrite } from './rewrite.ts'

/** Shorter values would match ordinary text. */
const MIN_LENGTH = 6
const MASK = '[secret]'
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' }

/** The secret, what follows its scheme, and the name and password inside Basic credentials. */
function partsOf(secret: string): string[] {
  const token = secret.slice(secret.indexOf(' ') + 1)
  const isBase64 = token.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(token)
  const [pair, name = '', password = ''] = /^([!-9;-~]+):([ -~]*)$/.exec(isBase64 ? atob(token) : '') ?? []
  // Some APIs take their key as the name, with no real password.
  return [secret, token, ...(pair ? [pair, password.length < MIN_LENGTH ? name : password] : [])]
}

/** Inside a longer base64 text, a value reads in one of three ways, by where it starts. Its edges mix with neighbours. */
function base64Forms(text: string): string[] {
  return [base64nopad, base64urlnopad].flatMap((coder) => [
    coder.encode(utf8(text)),
    ...[0, 1, 2].map((shift) => {
      const bytes = utf8(' '.repeat(shift) + text)
      return coder.encode(bytes).slice(Math.ceil((shift * 4) / 3), Math.floor((bytes.length * 4) / 3))
    }),
  ])
}

function formsOf(text: string): string[] {
  const inUrl = encodeURIComponent(text)
  const inJson = JSON.stringify(text).slice(1, -1)
  const inHex = hex.encode(utf8(text))
  return [
    text,
    inUrl,
    inUrl.replace(/%../g, (code) => code.toLowerCase()),
    inUrl.replaceAll('%2F', '/'),
    encodeURIComponent(inUrl),
    new URLSearchParams({ '': text }).toString().slice(1),
    inJson,
    inJson.replaceAll('/', '\\/'),
    text.replace(/[&<>"']/g, (char) => ENTITIES[char] ?? char),
    inHex,
    inHex.toUpperCase(),
    ...base64Forms(text),
  ]
}

/** A copy with `[secret]` in place of each of the secrets, in strings and member names. A number becomes 0. */
export function maskKnownSecrets<T>(value: T, secrets: readonly string[]): T {
  const parts = [...new Set(secrets.flatMap(partsOf))].filter((part) => part.length >= MIN_LENGTH)
  if (parts.length === 0) return value
  const forms = [...new Set(parts.flatMap(formsOf))].sort((a, b) => b.length - a.length)
  return rewrite(value, (leaf) => {
    if (typeof leaf === 'number' || isExactNumber(leaf)) return parts.includes(scalarText(leaf)) ? 0 : leaf
    return forms.reduce((text, form) => (text.includes(form) ? text.replaceAll(form, MASK) : text), leaf)
  }) as T
}
