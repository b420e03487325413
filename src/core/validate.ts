// Turns a schema's complaints into faults that name the field and the cause.
import type * as z from 'zod'
import { EgretError, type Fault, formatPath } from './errors.ts'

type Issue = z.core.$ZodIssue

const REQUIRED = 'is required'
const UNKNOWN = 'is not a known field'
const MAX_FAULTS = 100
const MAX_FAULTS_IN_MESSAGE = 10

const KINDS: Record<string, string> = {
  string: 'a string',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
}
const UNITS: Record<string, string> = { string: 'character', array: 'item' }

function bound(side: string, limit: number | bigint, origin: string): string {
  const unit = UNITS[origin]
  return unit ? `must have ${side} ${limit} ${unit}${limit === 1 ? '' : 's'}` : `must be ${side} ${limit}`
}

/** Words that follow a field's name. A schema's own message takes precedence. */
function describe(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined && issue.code !== 'custom') return REQUIRED
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${KINDS[issue.expected] ?? issue.expected}`
    case 'invalid_value':
      return `must be ${issue.values.length > 1 ? 'one of ' : ''}${issue.values.map(String).join(', ')}`
    case 'too_small':
      return bound(issue.inclusive ? 'at least' : 'more than', issue.minimum, issue.origin)
    case 'too_big':
      return bound(issue.inclusive ? 'at most' : 'less than', issue.maximum, issue.origin)
    case 'invalid_format':
      return issue.format === 'regex' ? `must match ${issue.pattern}` : `must be a valid ${issue.format}`
    case 'invalid_union':
      return 'fits none of the forms that it may take'
    default:
      return undefined
  }
}

function faultsOf(issue: Issue, parent: PropertyKey[]): Fault[] {
  const path = [...parent, ...issue.path]
  const within = (issues: Issue[]): Fault[] => issues.flatMap((inner) => faultsOf(inner, path))
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => ({ path: formatPath([...path, key]), message: UNKNOWN }))
  }
  if (issue.code === 'invalid_key') return within(issue.issues)
  if (issue.code === 'invalid_union') {
    // Of the forms whose type fits, the one with the fewest faults is the one that was meant.
    const [nearest] = issue.errors
      .filter((form) => !form.some((inner) => inner.path.length === 0 && inner.code === 'invalid_type'))
      .map(within)
      .sort((a, b) => a.length - b.length)
    if (nearest) return nearest
  }
  return [{ path: formatPath(path), message: issue.message }]
}

export function faultText({ path, message }: Fault): string {
  const sentence = /^[A-Z]/.test(message)
  const ended = /[.?]$/.test(message) ? message : `${message}.`
  return sentence && path === '' ? ended : `${path || 'The value'}${sentence ? ':' : ''} ${ended}`
}

/** Refuses input whole. `param` names its first fault, and `faults` lists them. */
export function refuseFaults(code: string, faults: Fault[]): EgretError {
  const more = faults.length - MAX_FAULTS_IN_MESSAGE
  const told = faults.slice(0, MAX_FAULTS_IN_MESSAGE).map(faultText)
  const message = [...told, ...(more > 0 ? [`And ${more} more.`] : [])].join(' ')
  const extras = { param: faults[0]?.path || undefined, faults: faults.slice(0, MAX_FAULTS) }
  return new EgretError('invalid_request', code, message, extras)
}

/** The value as the schema gives it. Without `code`, a refusal is `unknown_field`, `missing_field` or `invalid_field`. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown, code?: string): z.output<Schema> {
  const parsed = schema.safeParse(value, { error: describe })
  if (parsed.success) return parsed.data
  const found = parsed.error.issues.flatMap((issue) => faultsOf(issue, []))
  // A misspelt field is both unknown and missing, and its spelling is the cause.
  const unknown = found.filter((fault) => fault.message === UNKNOWN)
  const faults = [...unknown, ...found.filter((fault) => fault.message !== UNKNOWN)]
  const otherwise = faults[0]?.message === REQUIRED ? 'missing_field' : 'invalid_field'
  throw refuseFaults(code ?? (unknown.length > 0 ? 'unknown_field' : otherwise), faults)
}
