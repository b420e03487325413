// Warns when something that outlives a call looks like a credential. The warning never holds the text it is about.
import { rootNode, walk } from './walk.ts'

const SHAPES = ['prefixed-token', 'long-hex', 'long-opaque-token', 'url-embedded-secret'] as const
export type CredentialShape = (typeof SHAPES)[number]

export interface CredentialWrite {
  target: 'instructions' | 'memory' | 'flow'
  value: unknown
}

export interface CredentialWarning {
  code: 'credential-shaped-write'
  level: 'warning'
  target: CredentialWrite['target']
  shapes: CredentialShape[]
}

const MAX_VALUES = 100_000

const URL_IN_TEXT = /\b[a-z][a-z\d+]{1,15}:\/\/[^\s"'<>]{1,8192}/gi
const RUN = /[\w+/=.-]{20,8192}/g
const PREFIXED = /(?:^|[+/=.-])[a-z]{2,12}[-_.]([\w-]{20,})/gi
const HEX = /^[\da-f]{32,}$/i
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i
const CLASSES = [/[a-z]/, /[A-Z]/, /\d/, /[-_+/=]/]
const WORD = /^([a-z]{1,20}|[A-Z]{1,20}|([A-Z]?[a-z]{2,20})([A-Z][a-z]{2,20}){0,12}|v?\d{0,4})$/

/** Shannon bits per character. */
function entropy(text: string): number {
  const counts = new Map<string, number>()
  for (const char of text) counts.set(char, (counts.get(char) ?? 0) + 1)
  return [...counts.values()].reduce((bits, count) => bits - (count / text.length) * Math.log2(count / text.length), 0)
}

function looksRandom(text: string, minEntropy: number): boolean {
  // A long name, slug or path is as varied as a token, but it falls apart into words.
  const isWords = text.split(/[-_/]/).every((part) => WORD.test(part))
  const isMixed = CLASSES.filter((pattern) => pattern.test(text)).length >= 2
  return isMixed && !isWords && !UUID.test(text) && entropy(text) >= minEntropy
}

function urlHoldsSecret(text: string): boolean {
  const url = URL.parse(text)
  if (!url) return false
  const parts = [url.username, ...url.pathname.split('/'), ...url.searchParams.values(), ...url.hash.split(/[#&=]/)]
  return (
    url.password !== '' ||
    parts.some((part) => HEX.test(part) || (part.length >= 24 && !/[\s%]/.test(part) && looksRandom(part, 3.5)))
  )
}

function shapesIn(text: string, found: Set<CredentialShape>): void {
  const withoutUrls = text.replace(URL_IN_TEXT, (url) => {
    if (urlHoldsSecret(url)) found.add('url-embedded-secret')
    return ' '
  })
  for (const [run] of withoutUrls.matchAll(RUN)) {
    const tails = Array.from(run.matchAll(PREFIXED), ([, tail = '']) => tail)
    const isPrefixed = tails.some((tail) => looksRandom(tail, 3.2)) && !UUID.test(run)
    if (isPrefixed) found.add('prefixed-token')
    if (run.split(/\W/).some((part) => HEX.test(part))) found.add('long-hex')
    const isOpaque = (part: string): boolean => part.length >= 32 && !HEX.test(part) && looksRandom(part, 3.5)
    if (!isPrefixed && run.split(/[.=]/).some(isOpaque)) found.add('long-opaque-token')
  }
}

/**
 * Warns where something that an agent is about to keep looks like a credential. It never returns the text. Reads up to
 * 100,000 values at any depth, and survives cycles.
 *
 * @example
 * ```ts
 * const warning = detectCredentialWrite({ target: 'memory', value: note })
 * if (warning) console.warn(warning.shapes)
 * ```
 */
export function detectCredentialWrite({ target, value }: CredentialWrite): CredentialWarning | null {
  const found = new Set<CredentialShape>()
  const entered = new Set<unknown>()
  let values = 0
  walk(rootNode(value), (node) => {
    if (++values > MAX_VALUES || entered.has(node.value)) return false
    entered.add(node.value)
    if (typeof node.value === 'string') shapesIn(node.value, found)
    return true
  })
  if (found.size === 0) return null
  return {
    code: 'credential-shaped-write',
    level: 'warning',
    target,
    shapes: SHAPES.filter((shape) => found.has(shape)),
  }
}
