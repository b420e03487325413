// What commands print. Arguments, names and reasons come from agents, so none may act on a terminal or hide in it.
import { createInterface } from 'node:readline/promises'
import { writeJson } from '../core/json/exact.ts'
import { ascii, visible } from '../core/visible.ts'

export { ascii, visible }

export interface Output {
  json?: boolean
}

export function jsonLines(value: unknown): string[] {
  return writeJson(value, 2).split('\n')
}

export function print(lines: string[]): void {
  if (lines.length > 0) console.log(lines.map(visible).join('\n'))
}

/** To standard error, so that standard output holds only the result. */
export function remark(...lines: string[]): void {
  if (lines.length > 0) console.error(lines.map(visible).join('\n'))
}

export function report({ json }: Output, value: unknown, lines: string[]): void {
  print(json ? jsonLines(value) : lines)
}

export function table(header: string[], rows: (string | null | undefined)[][], whenEmpty: string): string[] {
  if (rows.length === 0) return [whenEmpty]
  const cells = [header, ...rows].map((row) => row.map((cell) => visible(cell ?? '-')))
  const widths = header.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0))
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  )
}

export function several(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`
}

/** Reads one line at a terminal. Ctrl-C and Ctrl-D answer with nothing. */
export async function ask(question: string, { hidden = false } = {}): Promise<string> {
  const reader = createInterface({ input: process.stdin, output: hidden ? undefined : process.stderr, terminal: true })
  const closed = new Promise<string>((done) => reader.once('close', () => done('')))
  if (hidden) process.stderr.write(question)
  const answer = await Promise.race([reader.question(question).catch(() => ''), closed])
  reader.close()
  if (hidden) process.stderr.write('\n')
  return answer
}
