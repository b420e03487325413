import { detectCredentialWrite } from '../core/reduce/credentials.ts'

const REDACTED = '[redacted]'
const MAX_READ = 16_384
const MAX_KEPT = 1024

/** Secrets that are known by what stands before them, or too regular for the detector. Group 1 is kept. */
const MARKED = [
  /()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|$)/g,
  /(\b(?:bearer|authorization\W+basic) +)[\w+/=.~-]{8,}/gi,
  /(:\/\/[^\s/:@]*:)[^\s/]+(?=@)/g,
  /((?:password|secret|token|api[-_]?key)["']?[:=] ?["']?)[^\s"'&]+/gi,
  /()\b(?:A[KS]IA|eyJ|ya29\.|1\/\/|GOCSPX-|xox\w-|(?:[sr]k|eg[ks]|dg|gh\w|github_pat|ntn|secret)[-_])[\w.-]{12,}/g,
]

/** An error's text as it may be stored and shown: short, and without what looks like a credential. */
export function scrub(text: string): string {
  return MARKED.reduce((left, pattern) => left.replace(pattern, `$1${REDACTED}`), text.slice(0, MAX_READ))
    .replace(/[\w+/.-]{20,}/g, (value) => (detectCredentialWrite({ target: 'flow', value }) ? REDACTED : value))
    .slice(0, MAX_KEPT)
    .toWellFormed()
}
