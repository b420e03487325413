// Three things besides addresses whose origin matters. Each is read the same way in a call, a request and a result.

const MAX_PHRASE_LENGTH = 200
const MIN_PHRASE_WORDS = 3
const DATE_OR_TIME = /^\d{4}-\d\d-\d\d|^\d\d?[./-]\d\d?[./-]\d{2,4}$/
const QUOTED =
  /(?<![\p{L}\p{N}])(?:'((?:[^'\n]|'(?=\p{L})){8,200})'|"([^"\n]{8,200})"|[“‘„«]([^“”‘»\n]{8,200})[”’“»])(?![\p{L}\p{N}])/gu
const AFTER_SECRET_WORD = /\b(?:password|passphrase|passcode)\b([^\n]{1,120})/gi

/** An account number, wallet or user id: one word with at least four digits. Null for anything else. */
export function accountOf(text: string): string | null {
  if (text.length > MAX_PHRASE_LENGTH || DATE_OR_TIME.test(text.trim())) return null
  const compact = /^[\d\s().-]+$/.test(text) ? text.replace(/\D/g, '') : text.trim()
  return /^[\w-]{6,100}$/.test(compact) && compact.replace(/\D/g, '').length >= 4 ? compact : null
}

export function accountsIn(text: string): string[] {
  const words = [...(text.match(/[\w-]{6,101}/g) ?? []), ...(text.match(/\d[\d ().-]{4,30}\d/g) ?? [])]
  return words.flatMap((word) => accountOf(word) ?? [])
}

/** A few words, as a title or a message that someone could dictate. Null for anything else. */
export function phraseOf(text: string): string | null {
  if (text.length > MAX_PHRASE_LENGTH) return null
  const words = text.match(/[\p{L}\p{N}]+/gu) ?? []
  return words.length >= MIN_PHRASE_WORDS && /\p{L} \p{L}/u.test(text) ? words.join(' ') : null
}

/** The phrases that a text sets in quotation marks. */
export function quotedPhrasesIn(text: string): string[] {
  if (!/['"“‘„«]/.test(text)) return []
  return Array.from(text.matchAll(QUOTED), (match) => phraseOf(match[1] ?? match[2] ?? match[3] ?? '') ?? []).flat()
}

/** What a request may be giving as a password: what follows that word, if it is quoted or no plain word. */
export function secretsIn(text: string): string[] {
  return Array.from(text.matchAll(AFTER_SECRET_WORD), ([, rest = '']) => {
    const quoted = Array.from(rest.matchAll(/(?<!\w)['"`“‘](.+?)['"`”’](?!\w)/g), ([, inner = '']) => inner)
    const words = rest.split(/\s+/).flatMap((word) => [word, word.replace(/[.,;!?]$/, '')])
    return [...quoted, ...words.filter((word) => word.length >= 4 && !/^\p{L}+[.,;!?]?$/u.test(word))]
  }).flat()
}
