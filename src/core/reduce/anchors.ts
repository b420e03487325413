// Finds email addresses, phone numbers, hosts and IBANs in text. Every repetition is bounded, so time is linear.

export const ANCHOR_TYPES = ['email', 'phone', 'host', 'iban'] as const
export type AnchorType = (typeof ANCHOR_TYPES)[number]

export interface TextAnchor {
  type: AnchorType
  /** In the one spelling that all of its forms share. */
  value: string
  start: number
  end: number
}

/** Scripts that are written without spaces are left out, or an address would swallow the sentence around it. */
const LETTER = String.raw`\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Armenian}\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Devanagari}\p{M}\d`

const EMAIL = new RegExp(
  String.raw`@(?<=("[^"\n]{1,64}"|[${LETTER}_.%+'\-]{1,256})@)([${LETTER}_\-]{1,255}\.[${LETTER}_.\-]{1,255})`,
  'gu',
)
const PHONE = /(?<![\w+])\+(?:\d{10,15}(?!\d)|\d(?:[ ().\u00a0-]{0,2}\d){7,14}(?!\d))/g
const IBAN =
  /\b[A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?: (?=[A-Z]{0,3}\d)[A-Z\d]{4}| [A-Z]{4}(?= \d)){2,7}(?: \d[A-Z\d]{0,2})?)\b/gi
const URL_AUTHORITY =
  /\b(?:https?|wss?|s?ftps?|ssh|git):[/\\]{2,8}(?:[^\s/\\?#<>"]{0,512}@)?(?:\[[\da-f:.]{2,45}\]|[\p{L}\p{N}\p{M}_.%。．｡\u00ad\u200b\u2060-\u2064\ufeff-]{1,255})/giu
/** Like `EMAIL`, it starts at its rarest character and looks back from there. */
const DOTTED_NAME = new RegExp(
  String.raw`\.(?=\S\S)(?<=(?<![${LETTER}_/\\@\-]|[${LETTER}]\.)([${LETTER}\-]{1,63})\.)[${LETTER}][${LETTER}.\-]{1,255}`,
  'gu',
)

/** Endings that mark a host with no scheme. Those that are also file types or common member names are left out. */
const HOST_ENDINGS = new Set(
  `com org net edu gov mil biz io co ai xyz online site tech cloud shop club top example test invalid onion
  uk de fr ch nl eu ru cn jp br au ca es se dk fi cz nz za kr mx ua tr us tv me ly gg tk`.split(/\s+/),
)

/** Those that are left out above mark a host where a path follows, as does an IPv4 address. */
const HOST_BEFORE_PATH = /\.(app|dev|info|link|live|page|pro|store|cc|in|it|pl|sh|to)$|^(\d{1,3}\.){3}\d{1,3}$/i

/** A host in lower-case ASCII, as a client would resolve it. */
export function asciiDomain(domain: string): string | null {
  return URL.parse(`http://${domain}`)?.hostname.replace(/\.$/, '') || null
}

/** The host that a URL reaches, with or without its scheme. */
export function hostOf(url: string): string | null {
  const hasScheme = /^([a-z][a-z\d+.-]{0,31}:[/\\]{2}|https?:)/i.test(url)
  const host = URL.parse(hasScheme ? url : `http://${url}`)?.hostname.toLowerCase()
  return host?.replace(/^www\.(?=.+\.)|\.$/g, '') || null
}

/** A name that only looks like an ASCII one is kept apart from it: not every mail system would map it. */
function mailDomain(domain: string): string {
  if (/^[\w.-]+$/.test(domain)) return domain.toLowerCase()
  const ascii = asciiDomain(domain)
  return ascii?.includes('xn--') ? ascii : encodeURIComponent(domain).toLowerCase()
}

function withoutClosingPunctuation(name: string): string {
  let end = name.length
  while (end > 0 && '.-_。．｡'.includes(name.charAt(end - 1))) end--
  return name.slice(0, end)
}

function email(match: RegExpExecArray): TextAnchor | null {
  const local = (match[1] ?? '').replace(/^['.]+/, '')
  const domain = withoutClosingPunctuation(match[2] ?? '')
  // A package's version, as in name@1.2.3, is no domain.
  if (!local || !/\.[^\d.][^.]*$/.test(domain)) return null
  const value = `${local.toLowerCase()}@${mailDomain(domain)}`
  return { type: 'email', value, start: match.index - local.length, end: match.index + 1 + domain.length }
}

function spanning(match: RegExpExecArray, type: AnchorType, value: string | null, text = match[0]): TextAnchor | null {
  return value ? { type, value, start: match.index, end: match.index + text.length } : null
}

function phone(match: RegExpExecArray): TextAnchor | null {
  const isDecimal = /^\+\d+\.\d+( |$)/.test(match[0])
  return spanning(match, 'phone', isDecimal ? null : match[0].replace(/[^+\d]/g, ''))
}

/** In capitals the shape is enough, since a mistyped account is still a target. Otherwise it may be a hash. */
function iban(match: RegExpExecArray): TextAnchor | null {
  const compact = match[0].replaceAll(' ', '')
  const value = compact.toUpperCase()
  if (value.length < 15 || value.replace(/\D/g, '').length < 8) return null
  const isAccount = compact === value || /^[a-z]{2}\d+$/i.test(compact) || checksumHolds(value)
  return spanning(match, 'iban', isAccount ? value : null)
}

/** ISO 7064 MOD 97-10. */
function checksumHolds(account: string): boolean {
  const digits = Array.from(account.slice(4) + account.slice(0, 4), (char) => Number.parseInt(char, 36)).join('')
  return BigInt(digits) % 97n === 1n
}

function url(match: RegExpExecArray): TextAnchor | null {
  const text = withoutClosingPunctuation(match[0])
  return spanning(match, 'host', hostOf(text), text)
}

function dottedName(match: RegExpExecArray): TextAnchor | null {
  const [rest, first = ''] = match
  const name = withoutClosingPunctuation(first + rest)
  const start = match.index - first.length
  const end = start + name.length
  const isLocalPart = /^[\w+%']{0,64}@/.test(match.input.slice(end, end + 65))
  return isLocalPart ? null : { type: 'host', value: name, start, end }
}

function bareHost(match: RegExpExecArray): TextAnchor | null {
  const name = dottedName(match)
  if (!name) return null
  const ending = name.value.slice(name.value.lastIndexOf('.') + 1).toLowerCase()
  const isCode = /[(_]/.test(match.input.charAt(name.end))
  const hasPath = /^(:\d{2,5})?\/[a-z?]/i.test(match.input.slice(name.end, name.end + 8))
  const isHost =
    /^www\..+\./i.test(name.value) ||
    (HOST_ENDINGS.has(ending) && !isCode) ||
    (hasPath && HOST_BEFORE_PATH.test(name.value))
  const value = isHost && hostOf(name.value)
  return value ? { ...name, value } : null
}

/** Each pattern, with a cheap test that most text fails. */
const FINDERS: [hint: RegExp, pattern: RegExp, read: (match: RegExpExecArray) => TextAnchor | null][] = [
  [/@/, EMAIL, email],
  [/\+\d/, PHONE, phone],
  [/[a-z]\d\d/i, IBAN, iban],
  [/:[/\\]/, URL_AUTHORITY, url],
  [/\.\S/, DOTTED_NAME, bareHost],
]

/** In order of appearance. Of two that overlap, the one that starts first is taken, and then the longer. */
export function findAnchors(text: string): TextAnchor[] {
  // Text that was escaped twice has `\n` where it had a line break.
  const plain = text.replace(/\\[nrt]/g, '  ')
  const found: TextAnchor[] = []
  for (const [hint, pattern, read] of FINDERS) {
    if (!hint.test(plain)) continue
    pattern.lastIndex = 0
    for (let match = pattern.exec(plain); match; match = pattern.exec(plain)) {
      const anchor = read(match)
      if (anchor) found.push(anchor)
    }
  }
  let reached = 0
  return found
    .sort((a, b) => a.start - b.start || b.end - a.end)
    .filter(({ start, end }) => {
      if (start < reached) return false
      reached = end
      return true
    })
}

/** Every dotted name as a host, whatever its ending. For text that can only vouch, where a wrong guess costs nothing. */
export function possibleHosts(text: string): string[] {
  return Array.from(text.matchAll(DOTTED_NAME), (match) => hostOf(dottedName(match)?.value ?? '') ?? []).flat()
}

/** The text with each of its anchors replaced. */
export function replaceFound(text: string, anchors: TextAnchor[], by: (anchor: TextAnchor) => string): string {
  let replaced = ''
  let at = 0
  for (const anchor of anchors) {
    replaced += text.slice(at, anchor.start) + by(anchor)
    at = anchor.end
  }
  return replaced + text.slice(at)
}

/** Whether a text is its anchors and nothing else: one URL, or addresses and the marks that set them apart. */
export function isOnlyAnchors(text: string, anchors: TextAnchor[]): boolean {
  const [first] = anchors
  if (!first) return false
  if (first.type === 'host' && text.slice(0, first.start).trim() === '') return !/\s/.test(text.trim())
  return !/[^\s,;<>]/.test(replaceFound(text, anchors, () => '').replace(/^(mailto|tel):/i, ''))
}
