// Many tools print their records as `name: value` lines. Someone else's text can imitate such a line, so reading
// stops for good at the first place where that text could have begun.
import type { KindOf } from './keys.ts'

const MAX_LINES = 20_000
const MEMBER = /^( {0,40}(?:[-*] ){0,4})(?:\*\*)?(\p{L}[\p{L}\p{N}_ -]{0,39})(?:\*\*:|:\*\*|:)(?: (.*))?$/u
const ITEM = /^ {0,40}- (.*)$/
const ONE_LINE_TEXT = /^(subject|title)$/i

/** The members that name someone or a link, each as an object of its own. */
export function printedFields(text: string, kindOf: KindOf): Record<string, string>[] {
  const fields: Record<string, string>[] = []
  let firstName: string | undefined
  let name = ''
  /** Lines that are indented further than this continue a value. */
  let valueColumn = Number.POSITIVE_INFINITY
  let afterBlank = false
  for (const line of text.split(/\r?\n/, MAX_LINES)) {
    const indent = line.search(/\S/)
    if (indent < 0 || indent > valueColumn) {
      afterBlank = indent < 0
      continue
    }
    const [, lead = '', member, written = ''] = MEMBER.exec(line) ?? []
    const value = member === undefined ? ITEM.exec(line)?.[1] : written
    // A blank line parts two records, or a message's headers from its body.
    if (value === undefined || (afterBlank && firstName !== undefined && member !== firstName)) break
    afterBlank = false
    name = member ?? name
    const kind = kindOf(name)
    // With no indentation, nothing shows where a text ends.
    if (kind.text && lead === '' && member !== undefined && !ONE_LINE_TEXT.test(name)) break
    if (value !== '') firstName ??= name
    valueColumn = value === '' && !kind.text ? Number.POSITIVE_INFINITY : Math.max(lead.length, indent)
    if (kind.party || kind.link) fields.push({ [name]: value.trim().replace(/^(['"])(.*)\1$/, '$2') })
  }
  return fields
}
