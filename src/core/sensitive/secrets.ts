// Keys, tokens and passwords: by their own format, or by the name that they are given.
import type { Detector, Span } from './kinds.ts'
import { spansOf, wordsOfName } from './labels.ts'
import { TOKEN_FORMATS } from './secret-formats.ts'

const FORMATS = Object.values(TOKEN_FORMATS).map(({ source }) => source)
const TOKEN = new RegExp(String.raw`\b(?:${FORMATS.join('|')})(?![A-Za-z\d])`, 'g')
/** A key that was cut short has no last line, and is masked as far as its base64 goes. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\w\s+/=\\:,.]|-(?!-)){16,16384}(?:-----END [A-Z\d ]{1,40}-----)?/g
const URL_PASSWORD = /(:\/\/[^\s:/@"']{0,128}:)([^\s/@"']{3,256})@/g
const AUTHORIZATION = /\b((?:Bearer|Basic) )([\w.~+/-]{16,4096}={0,2})/g
const ASSIGNMENT =
  /((?:pass(?:word|wd|phrase)?|pwd|secret|token|key|key_base|credentials?)(?: ?["'*]{0,2} {0,8}(?::=|=>|[:=])\*{0,2} {0,8}| is:? ))(?:"([^"\n]{4,512})"|'([^'\n]{4,512})'|([^\s"',;&]{4,4096}))/gi

const PASSWORD_NAME = /(password|passwd|passphrase|(^| )pwd|(db|smtp|mail|user|admin) pass)( (confirmation|confirm))?$/
const KEY_NAME =
  /(secret|(api|secret|private|access|account|signing|encryption|master|auth|client|service role) ?key|secret key base|token|credentials?|authorization)$/
/** These are handed back to the tool that gave them, and open nothing. */
const HARMLESS_NAME =
  /(page|next|prev|previous|pagination|continuation|cursor|sync|delta|resume|idempotency|request|client|csrf|xsrf|cancel|progress|change|public|publishable) ?(api )?(token|key)$/

const PLACEHOLDER =
  /^[$%<[{(*]|[$%#]\{|\{\{|\.\.\.|…|(.)\1{5}|xxxx|redacted|placeholder|change.?me|your[_ -]|[_-]here$|^(pass(word|wd)?|pwd|secret|none|null|nil|true|false|undefined|required|optional|string|hidden|example)$/i
const FILLER = /(.)\1{11}|x{8}|your[_-]/i
/** An expression in source code, or a path, stands for a value and is not one. */
const REFERENCE =
  /^[A-Za-z_][\w.:]*[([<]|^[A-Za-z_]+(\.[A-Za-z_]+)+[)\]}]*$|^[~.]{0,2}\/[a-z.]|^[A-Z]+(_[A-Z\d]+)+$|^arn:/
const WORDS =
  /^(?:[A-Za-z][a-z]{1,20}\d{0,4}(?:[_./ -]|$)|[A-Z][a-z]{2,20}(?=[A-Z])|[a-z]{2,20}(?=[A-Z][a-z]{2})){1,12}$/
const LEDGER_ADDRESS = /^0x[\da-f]{40}$/i

function looksRandom(value: string): boolean {
  const isMixed = /\d/.test(value) ? /[a-z]/i.test(value) : /[a-z][A-Z]/.test(value)
  return value.length >= 16 && isMixed && !/\s|:\/\//.test(value) && !WORDS.test(value) && !LEDGER_ADDRESS.test(value)
}

/** `isLiteral` says that the value is quoted or stands alone, so that a plain word is not prose or a variable. */
function isNamedSecret(name: string, value: string, isLiteral: boolean): boolean {
  const isPassword = PASSWORD_NAME.test(name)
  if (!isPassword && (!KEY_NAME.test(name) || HARMLESS_NAME.test(name))) return false
  if (value.length < 4 || PLACEHOLDER.test(value) || REFERENCE.test(value)) return false
  if (!isPassword) return looksRandom(value)
  return isLiteral
    ? name.endsWith('passphrase') || !/\s\S+\s/.test(value)
    : /[\d!@#$%^]/.test(value) && /[a-z]|\d{4}/i.test(value)
}

function assigned(text: string): Span[] {
  const spans: Span[] = []
  ASSIGNMENT.lastIndex = 0
  for (let match = ASSIGNMENT.exec(text); match; match = ASSIGNMENT.exec(text)) {
    const { 1: lead = '', 2: double, 3: single, 4: bare, index } = match
    const prefix = /[\w-]*$/.exec(text.slice(Math.max(0, index - 32), index))?.[0] ?? ''
    const value = double ?? single ?? bare?.replace(/[.)}\]`]{1,4}$/, '') ?? ''
    const isVariable = /^[A-Z_]+=$/.test(prefix + lead)
    const start = index + lead.length + (bare === undefined ? 1 : 0)
    const isSecret = isNamedSecret(wordsOfName(prefix + lead).replace(/ is$/, ''), value, !bare || isVariable)
    if (isSecret) spans.push({ start, end: start + value.length, byName: true })
    // What was taken for a value may hold another assignment. A long one is skipped, to keep time linear.
    else if (value.length <= 128) ASSIGNMENT.lastIndex = start
  }
  return spans
}

/** The second group of each match, which follows the first. */
function following(text: string, pattern: RegExp, accepts: (value: string) => boolean): Span[] {
  const spans: Span[] = []
  pattern.lastIndex = 0
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const { 1: lead = '', 2: value = '', index } = match
    const start = index + lead.length
    if (!PLACEHOLDER.test(value) && accepts(value)) spans.push({ start, end: start + value.length })
  }
  return spans
}

export const findSecrets: Detector = (text, name) => {
  const spans =
    text.length < 10
      ? []
      : [
          ...spansOf(text, TOKEN, ([token]) => !FILLER.test(token)),
          ...spansOf(text, PRIVATE_KEY, ([key]) => /[A-Za-z\d+/]{16}/.test(key)),
          ...following(text, URL_PASSWORD, () => true),
          ...following(text, AUTHORIZATION, looksRandom),
          ...assigned(text),
        ]
  const isWhole = spans.some(({ start, end }) => end - start === text.length)
  if (!isWhole && text.length <= 4096 && isNamedSecret(name, text, true))
    spans.push({ start: 0, end: text.length, byName: true })
  return spans
}
