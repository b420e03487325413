// Expands a word as the shell would, as far as the script itself tells the values.
import type { ParsedScript, SyntaxNode, WordPart } from 'unbash'
import { mixed, type Stream } from './invocation.ts'

export interface Expander {
  variable(name: string): Stream | undefined
  substitute(script: ParsedScript | undefined): Stream
  /** Reads the commands that are nested somewhere in a node. */
  search(node: SyntaxNode): void
}

export interface Expansion {
  fields: string[]
  substituted: Stream | undefined
}

/** More alternatives than this are left in their braces. */
const MAX_ALTERNATIVES = 64

export function expand(
  word: { text: string; value?: string; parts?: readonly WordPart[] | undefined },
  expander: Expander,
  isQuoted = false,
): Expansion {
  if (!word.parts) return { fields: [word.value ?? word.text], substituted: undefined }
  const done: string[] = []
  let open = ['']
  let substituted: Stream | undefined
  const append = (text: string): void => {
    open = open.map((field) => field + text)
  }
  const insert = (written: string, value: Stream | undefined, inQuotes: boolean): void => {
    if (value)
      substituted = { ...mixed(substituted, value), isFile: substituted?.isFile === true || value.isFile === true }
    const text = value?.text?.trimEnd() ?? value?.paths?.join(' ')
    const splits = text !== undefined && !inQuotes && open.length === 1
    const [first = '', ...rest] = splits ? text.split(/\s+/) : [text ?? written]
    append(first)
    for (const field of rest) done.push(...open.splice(0, 1, field))
  }
  const add = (part: WordPart, inQuotes: boolean): void => {
    switch (part.type) {
      case 'DoubleQuoted':
      case 'LocaleString':
        for (const child of part.parts) add(child, true)
        return
      case 'SimpleExpansion':
        insert(part.text, expander.variable(part.text.slice(1)), inQuotes)
        return
      case 'ParameterExpansion': {
        const isPlain =
          !part.prefix &&
          !part.index &&
          (!part.operation || /^:?\?$/.test('operator' in part.operation ? part.operation.operator : ''))
        expander.search(part)
        const value = expander.variable(part.parameter)
        insert(part.text, isPlain ? value : value && mixed(value), inQuotes)
        return
      }
      case 'CommandExpansion':
        insert(part.text, expander.substitute(part.script), inQuotes)
        return
      case 'ProcessSubstitution':
        substituted = { ...expander.substitute(part.script), ...(substituted && mixed(substituted)) }
        append(part.text)
        return
      case 'BraceExpansion': {
        expander.search(part)
        const choices = part.text.slice(1, -1).split(',')
        const expands =
          choices.length > 1 && open.length * choices.length <= MAX_ALTERNATIVES && word.text.length <= 1024
        if (expands && !/[{"'$]/.test(choices.join()))
          open = open.flatMap((field) => choices.map((choice) => field + choice))
        else append(part.text)
        return
      }
      default:
        expander.search(part)
        append('value' in part ? part.value : part.text)
        return
    }
  }
  for (const part of word.parts) add(part, isQuoted)
  return { fields: [...done, ...open], substituted }
}
