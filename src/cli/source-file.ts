// Reads a file that a person wrote. JSON is YAML, so one reader serves both and knows the line of every field.
import { closeSync, openSync, readSync } from 'node:fs'
import { Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type Scalar, visit } from 'yaml'
import { type Fault, formatPath } from '../core/errors.ts'
import { faultText } from '../core/validate.ts'
import { CommandFailure, EXIT_MISUSE } from './failure.ts'
import { visible } from './terminal.ts'

export const NO_BREAK_SPACE = 'has a no-break space where YAML needs an ordinary one'

/** What comes along with pasted text. The parser's own words for these do not name the cause. */
const PASTED: [RegExp, string][] = [
  [/^```/m, 'This line is a Markdown fence. Remove it'],
  [/^[ \t]*\/[/*]/m, 'A comment must begin with #, and JSON has none'],
  [/:\u00a0|^[ -]*\u00a0/m, `This line ${NO_BREAK_SPACE}`],
]

export interface PlacedFault extends Fault {
  line: number
  column: number
}

export interface SourceFile {
  /** JSON text. */
  text: string
  place(fault: Fault): PlacedFault
  /** `path:line:column: message`. */
  locate(fault: Fault): string
  refuse(faults: Fault[]): FileFailure
}

interface Expected {
  /** What the file is, to begin a sentence. */
  kind: string
  maxBytes: number
  whenEmpty?: string
  scalarFault?(scalar: Scalar): string | undefined
}

function located(file: string, fault: PlacedFault): string {
  return visible(`${file}:${fault.line}:${fault.column}: ${faultText(fault)}`)
}

/** Its message has one line for each fault, in the order of the file. */
export class FileFailure extends CommandFailure {
  readonly faults: PlacedFault[]

  constructor(file: string, faults: PlacedFault[]) {
    const sorted = faults.toSorted((a, b) => a.line - b.line || a.column - b.column)
    super(sorted.map((fault) => located(file, fault)).join('\n'))
    this.faults = sorted
  }
}

/** No more than the limit is ever read, whatever the path names. */
export function readText(path: string, maxBytes: number): string {
  const bytes = Buffer.allocUnsafe(maxBytes + 1)
  let length = 0
  try {
    const file = openSync(path, 'r')
    for (let read = 1; read > 0; length += read) read = readSync(file, bytes, length, bytes.length - length, null)
    closeSync(file)
  } catch (error) {
    throw new CommandFailure(`${path}: cannot be read (${(error as NodeJS.ErrnoException).code}).`, EXIT_MISUSE)
  }
  return decodeText(path, bytes.subarray(0, length), maxBytes)
}

export function decodeText(path: string, bytes: Uint8Array, maxBytes: number): string {
  if (bytes.length > maxBytes) throw new CommandFailure(`${path}: is over the limit of ${maxBytes} bytes.`)
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch {
    throw new CommandFailure(`${path}: is not UTF-8 text. Save it as UTF-8.`)
  }
}

/** Calls `see` with the path, the offset and the node of every field and list item. */
function walk(node: unknown, path: PropertyKey[], see: (path: string, offset: number, node: unknown) => void): void {
  const children: [PropertyKey, unknown, unknown][] = isMap(node)
    ? node.items.map(({ key, value }) => [String(key), key, value])
    : isSeq(node)
      ? node.items.map((item, index) => [index, item, item])
      : []
  for (const [step, start, child] of children) {
    see(formatPath([...path, step]), (isNode(start) && start.range?.[0]) || 0, child)
    walk(child, [...path, step], see)
  }
}

export function readSourceFile(path: string, { kind, maxBytes, whenEmpty = '', scalarFault }: Expected): SourceFile {
  const lineCounter = new LineCounter()
  const offsets = new Map<string, number>()
  const placeAt = (offset: number, fault: Fault): PlacedFault => {
    const { line, col } = lineCounter.linePos(offset)
    return { ...fault, line, column: col }
  }
  // A field that is missing is reported where its parent stands.
  const place = (fault: Fault): PlacedFault => {
    let field = fault.path
    while (field !== '' && !offsets.has(field)) field = field.slice(0, -1)
    return placeAt(offsets.get(field) ?? 0, fault)
  }
  const refuse = (faults: Fault[]): FileFailure => new FileFailure(path, faults.map(place))

  // Repeated keys are found in the walk below, since the parser's own check is quadratic.
  const options = { lineCounter, merge: true, prettyErrors: false, uniqueKeys: false }
  const source = readText(path, maxBytes).replace(/\r\n?/g, '\n')
  const document = parseDocument(source, options)
  // YAML reserves a leading @ and gives it no meaning, so an unquoted `@acme.example` can only be that text.
  const syntax = [...document.errors, ...document.warnings].find(
    ({ code, pos }) => code !== 'BAD_SCALAR_START' || source[pos[0]] !== '@',
  )
  if (syntax) {
    for (const [pattern, message] of PASTED) {
      const at = source.search(pattern)
      const isNear = at >= 0 && Math.abs(lineCounter.linePos(at).line - lineCounter.linePos(syntax.pos[0]).line) <= 1
      if (isNear) throw new FileFailure(path, [placeAt(at, { path: '', message })])
    }
    const message = syntax.code === 'MULTIPLE_DOCS' ? `${kind} holds one YAML document` : syntax.message
    throw new FileFailure(path, [placeAt(syntax.pos[0], { path: '', message })])
  }
  if (document.contents === null) throw refuse([{ path: '', message: `The file is empty. ${whenEmpty}`.trim() }])

  const faults: Fault[] = []
  walk(document.contents, [], (field, offset, node) => {
    if (offsets.has(field)) faults.push({ path: field, message: 'is given twice' })
    // Text pasted from a web page looks right, and YAML reads it as something else.
    const message = field.includes('\u00a0') ? NO_BREAK_SPACE : isScalar(node) && scalarFault?.(node)
    if (message) faults.push({ path: field, message })
    offsets.set(field, offset)
  })
  if (faults.length > 0) throw refuse(faults)

  try {
    const text = JSON.stringify(document.toJS({ maxAliasCount: 10_000 }))
    return { text, place, refuse, locate: (fault) => located(path, place(fault)) }
  } catch (error) {
    throw refuse([{ path: '', message: (error as Error).message.split('\n')[0] ?? '' }])
  }
}

/** Text that `visible` would change is written as a JSON string, in which its escapes keep the value. */
export function yamlLines(value: unknown): string[] {
  const document = new Document(value)
  visit(document, {
    Scalar(_, scalar) {
      if (typeof scalar.value === 'string' && visible(scalar.value) !== scalar.value) scalar.type = 'QUOTE_DOUBLE'
    },
  })
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).trimEnd().split('\n')
}
