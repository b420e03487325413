// A table in Markdown, HTML or CSV. Only the first is read, and only while its rows fit its heading, since a later
// one may be part of someone's text.
import { MAX_PAIRS, type Pair } from './pair.ts'

/** A title or a count may come first. */
const MAX_LINES_BEFORE = 3

function pairsOf([heading = [], ...rows]: string[][]): Pair[] {
  const misfit = rows.findIndex((row) => row.length !== heading.length)
  return (misfit < 0 ? rows : rows.slice(0, misfit))
    .flatMap((row) => row.map((cell, at): Pair => [heading[at]?.trim() ?? '', cell.trim()]))
    .slice(0, MAX_PAIRS)
}

function markdownRows(text: string): string[][] | null {
  const rule = text.split('\n', MAX_LINES_BEFORE + 2).findIndex((line) => /^[ |:]{0,4}--[ |:+-]{3,2000}\r?$/.test(line))
  if (rule < 1) return null
  const [heading = '', , ...rows] = text.split('\n', MAX_PAIRS).slice(rule - 1)
  const cells = (line: string): string[] =>
    line
      .trim()
      .replace(/^\||\|$|`|\*\*/g, '')
      .split(/(?<!\\)\|/)
  return heading.includes('|') ? [heading, ...rows].map(cells) : null
}

function htmlRows(text: string): string[][] | null {
  const start = text.slice(0, 400).search(/<table\b/i)
  if (start < 0) return null
  const [table = ''] = text.slice(start).split(/<\/table>/i, 1)
  const cells = (row: string): string[] => row.split(/<t[hd]\b[^<>]{0,400}>/i).slice(1)
  const rows = table.split(/<tr\b/i, MAX_PAIRS).slice(1)
  return rows.map((row) => cells(row).map((cell) => cell.replace(/<[^<>]{0,400}>/g, '')))
}

function csvRows(text: string): string[][] | null {
  if (!/^[\w "-]{1,40}(?:,[\w "-]{1,40}){1,60}\r?\n/.test(text)) return null
  const cells = (line: string): string[] =>
    line.replace(/"([^"]{0,2000})"/g, (_, inner: string) => inner.replaceAll(',', ' ')).split(',')
  return text.split('\n', MAX_PAIRS).map(cells)
}

export function tablePairs(text: string): Pair[] | null {
  const rows = markdownRows(text) ?? htmlRows(text) ?? csvRows(text)
  return rows && pairsOf(rows)
}
