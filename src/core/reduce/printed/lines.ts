// Many tools print a record as `name: value` lines. Someone else's text can imitate such a line, indentation and all,
// so reading stops for good at the first place where that text could have begun.
import { wordsOf } from '../../policy/names.ts'
import type { KindOf } from '../keys.ts'

const MAX_LINES = 20_000
const HEADING = /^(?:found )?\d+ [\p{L} ()]{1,40}:\s*\n/iu
const MEMBER = /^ {0,40}(?:[-*] ){0,4}(?:\*\*)?(\p{L}[\p{L}\p{N}_ -]{0,39})(?:\*\*:|:\*\*|:)(?: (.*))?$/u
const ITEM = /^ {0,40}- (.*)$/
/** The last word of a name whose value is one line. Under any name that is not known, it may be more. */
const ONE_LINE = new Set(
  'subject title name date time at created updated sent received start end status state type size priority'.split(' '),
)

/** The members that name someone or a link, each as an object of its own. */
export function printedFields(text: string, kindOf: KindOf): Record<string, string>[] {
  const fields: Record<string, string>[] = []
  let name = ''
  for (const line of text.trimStart().replace(HEADING, '').split(/\r?\n/, MAX_LINES)) {
    const [, member, written = ''] = MEMBER.exec(line) ?? []
    const value = member === undefined ? ITEM.exec(line)?.[1] : written
    // A blank line ends it too, since a message's body may follow one.
    if (value === undefined) break
    name = member ?? name
    const { party, link } = kindOf(name)
    if (party || link) fields.push({ [name]: value.trim().replace(/^(['"])(.*)\1$/, '$2') })
    else if (!ONE_LINE.has(wordsOf(name).at(-1) ?? '')) break
  }
  return fields
}
