// Reads a tenant file from disk. JSON is YAML, so one reader serves both and knows the line of every field.
import { readFileSync } from 'node:fs'
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml'
import {
  MAX_TENANT_FILE_BYTES,
  MAX_TENANT_FILE_DEPTH,
  parseTenantFile,
  type TenantConfig,
  type TenantFile,
} from '../core/config/tenant-file.ts'
import { EgretError, type Fault, formatPath } from '../core/errors.ts'
import { parseJson } from '../core/json/parse.ts'
import { faultText } from '../core/validate.ts'
import { CommandFailure, EXIT_MISUSE } from './failure.ts'

export interface ReadTenantFile {
  /** As it was written: the body of `PUT /v1/config`. */
  file: TenantFile
  config: TenantConfig
  /** `path:line:column: message`, for a fault or warning that the gateway finds later. */
  locate(fault: Fault): string
}

function readText(path: string): string {
  let bytes: Buffer
  try {
    bytes = readFileSync(path)
  } catch (error) {
    throw new CommandFailure(`${path}: cannot be read (${(error as NodeJS.ErrnoException).code}).`, EXIT_MISUSE)
  }
  if (bytes.length > MAX_TENANT_FILE_BYTES) {
    throw new CommandFailure(`${path}: is over the limit of ${MAX_TENANT_FILE_BYTES} bytes.`)
  }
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

/** Throws a `CommandFailure` with one line for each fault. */
export function readTenantFile(path: string): ReadTenantFile {
  const lineCounter = new LineCounter()
  const place = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset)
    return `${path}:${line}:${col}`
  }
  // Repeated keys are found in the walk below, since the parser's own check is quadratic.
  const options = { lineCounter, merge: true, prettyErrors: false, uniqueKeys: false }
  const document = parseDocument(readText(path).replace(/\r\n?/g, '\n'), options)
  const [syntax] = [...document.errors, ...document.warnings]
  if (syntax) {
    const cause = syntax.code === 'MULTIPLE_DOCS' ? 'A tenant file holds one YAML document' : syntax.message
    throw new CommandFailure(`${place(syntax.pos[0])}: ${cause}.`)
  }
  if (document.contents === null)
    throw new CommandFailure(`${path}: is empty. For a tenant with the defaults, write {}.`)

  const offsets = new Map<string, number>()
  const faults: Fault[] = []
  walk(document.contents, [], (field, offset, node) => {
    if (offsets.has(field)) faults.push({ path: field, message: 'is given twice' })
    if (isScalar(node) && typeof node.value === 'number' && !Number.isFinite(node.value)) {
      faults.push({ path: field, message: 'must be a finite number' })
    }
    // Text pasted from a web page looks right, and YAML reads it as something else.
    if (/\u00a0/.test(field) || (isScalar(node) && node.type === 'PLAIN' && /^\u00a0|:\u00a0/.test(`${node.value}`))) {
      faults.push({ path: field, message: 'has a no-break space where YAML needs an ordinary one' })
    }
    offsets.set(field, offset)
  })
  // A field that is missing is reported where its parent stands.
  const offsetOf = (field: string): number => offsets.get(field) ?? (field === '' ? 0 : offsetOf(field.slice(0, -1)))
  const locate = (fault: Fault): string => `${place(offsetOf(fault.path))}: ${faultText(fault)}`
  const refuse = (found: Fault[]): CommandFailure =>
    new CommandFailure(
      found
        .toSorted((a, b) => offsetOf(a.path) - offsetOf(b.path))
        .map(locate)
        .join('\n'),
    )
  if (faults.length > 0) throw refuse(faults)

  try {
    const file = parseJson(JSON.stringify(document.toJS({ maxAliasCount: 10_000 })), MAX_TENANT_FILE_DEPTH)
    return { file: file as TenantFile, config: parseTenantFile(file), locate }
  } catch (error) {
    if (error instanceof EgretError && error.extras.faults) throw refuse(error.extras.faults)
    const at = error instanceof EgretError ? place(offsetOf(error.extras.param ?? '')) : path
    throw new CommandFailure(`${at}: ${(error as Error).message}`)
  }
}
