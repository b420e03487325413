// Payment cards and bank accounts. Every repetition is bounded, so time is linear.
import creditCardType from 'credit-card-type'
import { countrySpecs, isValidIBAN } from 'ibantools'
import type { Detector, Span } from './kinds.ts'
import { labelAt } from './labels.ts'

/** Digits in one run, or grouped as cards are printed. They are no part of a longer word, number or decimal. */
const CARD =
  /(?<![\dA-Za-z+_]|\d[.-]|[\da-f]{4}-)[2-6]\d{3}(?:\d{9,15}|([ .\u00a0\u2013-])(?:\d{6}\1\d{4,5}|\d{4}\1\d{4}\1\d{4}(?:\1\d{3})?))(?![\dA-Za-z_]|[.-]\d)/g
const SAYS_CARD = /card|\b(cc|ccn|ccnum|pan|visa|amex|maestro|credit|debit|karte|carte|tarjeta)\b/
const SAYS_OTHER =
  /\b(ids?|uid|ts|time|timestamp|at|nonce|seed|size|bytes|offset|cursor|sequence|hash|imei|isbn|ean|gtin|sku|(order|invoice|tracking|serial|ticket|reference|ref)( (number|no))?)$/
/** One number in ten passes the checksum by chance, so a bare run of digits must also be of a common shape. */
const COMMON_CARD = /^(4\d{15}|5[1-5]\d{14}|2[2-7]\d{14}|3[47]\d{13}|3[068]\d{12}|35\d{14}|6[0245]\d{14})$/

/** ISO/IEC 7812-1, annex B. */
function luhnHolds(digits: string): boolean {
  let sum = 0
  for (let place = 0; place < digits.length; place++) {
    const digit = Number(digits[digits.length - 1 - place]) * (1 + (place % 2))
    sum += digit > 9 ? digit - 9 : digit
  }
  return sum % 10 === 0
}

function isCard(written: string, label: () => string): boolean {
  const digits = written.replace(/\D/g, '')
  if (!luhnHolds(digits)) return false
  const isVisa13 = digits.length === 13 && digits.startsWith('4')
  if (!isVisa13 && !creditCardType(digits).some(({ lengths }) => lengths.includes(digits.length))) return false
  const words = label()
  if (SAYS_OTHER.test(words)) return false
  return written !== digits || COMMON_CARD.test(digits) || SAYS_CARD.test(words)
}

export const findCards: Detector = (text, name) => {
  const spans: Span[] = []
  CARD.lastIndex = 0
  for (let match = CARD.exec(text); match; match = CARD.exec(text)) {
    const { 0: written, index: start } = match
    // A fifth group may be the security code, written after the number.
    const readings = written.length === 23 ? [written.slice(0, 19), written] : [written]
    const card = readings.find((reading) => isCard(reading, () => labelAt(text, start, name)))
    if (card) spans.push({ start, end: start + card.length })
    else CARD.lastIndex = start + 4
  }
  return spans
}

const IBAN = /\b[A-Z]{2}\d\d(?=((?:[ \u00a0-]?[A-Z\d]){11,30}))/gi

/** The country fixes the length, which tells where an account ends in running text. */
export const findIbans: Detector = (text) => {
  const spans: Span[] = []
  IBAN.lastIndex = 0
  for (let match = IBAN.exec(text); match; match = IBAN.exec(text)) {
    const length = countrySpecs[match[0].slice(0, 2).toUpperCase()]?.chars
    if (!length) continue
    const written = match[0] + match[1]
    let account = ''
    let taken = 0
    while (taken < written.length && account.length < length) account += written.charAt(taken++).replace(/\W/, '')
    const end = match.index + taken
    if (!/[A-Za-z\d]/.test(text.charAt(end)) && isValidIBAN(account.toUpperCase()))
      spans.push({ start: match.index, end })
  }
  return spans
}
