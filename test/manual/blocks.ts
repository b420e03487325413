// The fenced blocks of a Markdown page.

export interface Block {
  /** The line of its opening fence. */
  line: number
  language: string
  /** What follows the language, as in `skip="needs Slack"`. A bare word has an empty value. */
  marks: Record<string, string>
  text: string
}

const FENCED = /^( *)(`{3,})(\w*)(.*)\n([\s\S]*?)^\1\2$/gm
const MARKS = ['skip', 'title', 'output']

export function blocksOf(page: string): Block[] {
  return Array.from(page.matchAll(FENCED), ({ 1: indent, 3: language, 4: info, 5: body, index }) => {
    const line = page.slice(0, index).split('\n').length
    const marks = Object.fromEntries(Array.from(info.matchAll(/(\w+)(?:="([^"]*)")?/g), (m) => [m[1], m[2] ?? '']))
    const unknown = Object.keys(marks).find((mark) => !MARKS.includes(mark))
    if (unknown) throw new Error(`Line ${line}: ${unknown} is none of the marks ${MARKS.join(', ')}.`)
    if (marks.skip === '') throw new Error(`Line ${line}: skip needs a reason.`)
    return { line, language, marks, text: body.replace(new RegExp(`^${indent}`, 'gm'), '') }
  })
}
