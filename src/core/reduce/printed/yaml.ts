// Block YAML as a serialiser prints it. Only one-line values can be fields, so the lines are read in a single pass:
// building the document with a YAML library would cost more than the rest of a call.
import { MAX_PAIRS, type Pair } from './pair.ts'

const LINE = /^( {0,200})((?:- ){0,8})(?:([\p{L}_][\p{L}\p{N}_ .-]{0,59}):(?: |$))?(.*)$/u

interface Member {
  name: string
  column: number
  /** The names that its mapping has had. */
  siblings: Set<string>
}

/** Whether a line of a quoted value closes it. */
function closes(line: string, quote: string): boolean {
  return line.replace(quote === '"' ? /\\./g : /''/g, '').includes(quote)
}

/** Null unless the whole text is well formed: a repeated name or a stray line means that it was printed by hand. */
export function yamlPairs(text: string): Pair[] | null {
  // Lines such as `From:` are a printed message, whose body is not escaped.
  if (!/^(?:- |[a-z_]\w{0,59}:\s)/.test(text)) return null
  const pairs: Pair[] = []
  const open: Member[] = []
  let quote = ''
  /** Lines that are indented past this column go on with the last value. */
  let valueColumn = Number.POSITIVE_INFINITY
  let isBlock = false
  for (const line of text.trimEnd().split(/\r?\n/, MAX_PAIRS)) {
    const [, indent = '', dashes = '', name, value = ''] = LINE.exec(line) ?? []
    if (quote) {
      if (closes(line, quote)) quote = ''
      continue
    }
    if (indent.length > valueColumn || (isBlock && line === '')) continue
    if (name === undefined && dashes === '') return null
    const column = indent.length + dashes.length
    while ((open.at(-1)?.column ?? -1) > (dashes ? indent.length : column)) open.pop()
    if (name !== undefined) {
      const siblings = (open.at(-1)?.column === column && open.pop()?.siblings) || new Set<string>()
      if (siblings.has(name)) return null
      open.push({ name, column, siblings: siblings.add(name) })
    }
    valueColumn = value === '' ? Number.POSITIVE_INFINITY : name === undefined ? indent.length : column
    isBlock = /^[|>][+\d-]{0,2}$/.test(value)
    if (/^['"]/.test(value) && !closes(value.slice(1), value.charAt(0))) quote = value.charAt(0)
    else if (value !== '' && !isBlock) pairs.push([open.at(-1)?.name ?? '', value.replace(/^(['"])(.*)\1$/, '$2')])
  }
  return quote ? null : pairs
}
