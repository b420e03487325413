// Email addresses and phone numbers. Every repetition is bounded, so time is linear.
import type { Detector, Span } from './kinds.ts'
import { labelAt, spansOf } from './labels.ts'

/** It starts at the rarest character and looks back from there. */
const EMAIL =
  /(?:@|%40)(?<=([\p{L}\p{N}_][\p{L}\p{N}._%+'-]{0,63})(?:@|%40))(?:[\p{L}\p{N}-]{1,63}\.){1,8}(\p{L}{2,24})(?![\p{L}\p{N}])/gu
/** `logo@2x.png` is a file. */
const FILE_ENDING = /^(png|jpe?g|gif|svg|webp|avif|ico|css|js|mjs|ts|json|tgz|patch|service)$/i
const URL_USER = /:\/\/([^\s/]*:)?$/

export const findEmails: Detector = (text) => {
  const spans: Span[] = []
  if (!text.includes('@') && !text.includes('%40')) return spans
  for (const { 0: domain, 1: local = '', 2: ending = '', index } of text.matchAll(EMAIL)) {
    const start = index - local.length
    const isLogin = local === 'git' || URL_USER.test(text.slice(Math.max(0, start - 64), start))
    if (!isLogin && !FILE_ENDING.test(ending)) spans.push({ start, end: index + domain.length })
  }
  return spans
}

const NUMBER = /(?<![\w+/-]|\d[.,:])(?:\(?\+|\()?\d(?:(?:[ .\u00a0-]|[ .-]?\(|\)[ .-]?)?\d){6,16}(?![\w]|[.:-]\d)/g
const NORTH_AMERICAN = /^(1[ .-]?)?(\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d([.-])\d{3}\3)\d{4}$/
const NOT_A_PHONE = /^(\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4}$|\+?\d+\.\d+$|\d{1,3}(\.\d{1,3}){3}$)/
const SAYS_PHONE =
  /\b((tele|cell|mobile)?phones?|tel|telefon[eo]?|mobile|cell|fax|msisdn|whatsapp|sms|call( (me|us|him|her|them))?)( (numbers?|no|is|at|on|home|work))*$/

/** A number with a country code or in the North American form counts anywhere. Any other needs a label. */
export const findPhones: Detector = (text, name) =>
  spansOf(text, NUMBER, ({ 0: written, index }) => {
    const { length } = written.replace(/\D/g, '')
    if (length > 15 || NOT_A_PHONE.test(written)) return false
    if ((/^\(?\+[1-9]/.test(written) && length >= 9) || NORTH_AMERICAN.test(written)) return true
    return SAYS_PHONE.test(labelAt(text, index, name))
  })
