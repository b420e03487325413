// The CEL that tenants write: a rule's `when` and `set`, and a contract's `signals` and `resource`.
import { type ASTNode, Environment, type ParseResult } from '@marcbachmann/cel-js'
import { RE2JS } from 're2js'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { memoize } from '../policy/patterns.ts'
import { mentionsLongInteger, NumberReading } from './cel-numbers.ts'

const MAX_EXPRESSION_LENGTH = 10_000
const LINEAR_MATCHES = 'matchesRe2'

export interface CelInput {
  tool: string
  args: JsonObject
  labels?: JsonObject | undefined
}

/** Evaluates an expression over one call. Throws where the expression fails. */
export type Evaluate = (source: string) => unknown

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
}

const regexp = memoize((pattern) => RE2JS.compile(pattern))

let environment: Environment | undefined

function cel(): Environment {
  if (environment) return environment
  environment = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true })
    .registerVariable('tool', 'string')
    .registerVariable('args', 'map')
    .registerVariable('labels', 'map')
    .registerVariable('principal', 'map')
    .registerFunction(`string.${LINEAR_MATCHES}(string): bool`, (text: string, pattern: string) =>
      regexp(pattern).test(text),
    )
  // Every JSON number is a double, and plain CEL would refuse `args.price * 100`.
  for (const [sign, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (left: number | bigint, right: number | bigint): number => apply(Number(left), Number(right))
    environment.registerOperator(`double ${sign} int: double`, mixed)
    environment.registerOperator(`int ${sign} double: double`, mixed)
  }
  return environment
}

/**
 * CEL's `matches` is RE2, whose time is linear. The library uses RegExp, with which one tenant's pattern and a
 * model's text could stall everyone else, so those calls are pointed at RE2.
 */
function useRe2(part: unknown): void {
  if (Array.isArray(part)) part.forEach(useRe2)
  if (!isJsonObject(part) || !('op' in part)) return
  const node = part as unknown as ASTNode
  if (node.op === 'rcall' && node.args[0] === 'matches') {
    const [pattern] = node.args[2]
    if (pattern?.op !== 'value') throw new TypeError('The pattern of matches() must be written out')
    regexp(String(pattern.args))
    node.args[0] = LINEAR_MATCHES
  }
  useRe2(node.args)
}

function parse(source: string): ParseResult {
  const program = cel().parse(source)
  useRe2(program.ast)
  return program
}

/** The CEL in a value that may also be a constant: `{cel}`, or a string that reads `args`. */
export function expressionIn(value: unknown): string | null {
  if (typeof value === 'string') return /\bargs[.[]/.test(value) ? value : null
  return isJsonObject(value) && typeof value.cel === 'string' ? value.cel : null
}

/** Why an expression cannot be used, or null. */
export function expressionFault(source: string, gives?: 'bool'): string | null {
  if (source.length > MAX_EXPRESSION_LENGTH) return `must be at most ${MAX_EXPRESSION_LENGTH} characters`
  try {
    const { type, error } = parse(source).check()
    if (error) throw error
    return gives && type !== gives && type !== 'dyn' ? `must give true or false, and gives ${type}` : null
  } catch (error) {
    return `is not valid CEL: ${(error as Error).message.split('\n')[0]}`
  }
}

export type Programs = (source: string) => (scope: JsonObject) => unknown

/** Parses each expression when it is first needed. */
export function createPrograms(): Programs {
  return memoize(parse)
}

export function evaluator(programs: Programs, input: CelInput): Evaluate {
  let shared: Scope | undefined
  return (source) => {
    const program = programs(source)
    const run = ({ variables, numbers }: Scope): unknown => fromCel(program(variables), numbers)
    shared ??= scopeOf(input, new NumberReading())
    const value = run(mentionsLongInteger(source) ? scopeOf(input, new NumberReading(source)) : shared)
    // Is 100.00000000000000000001 over 100? That depends on how the tool reads it, so the expression fails.
    const isInDoubt = typeof value === 'boolean' && shared.numbers.hasCloseCall
    if (isInDoubt && run(scopeOf(input, new NumberReading(source, true))) !== value) {
      throw new RangeError('The answer depends on digits that a double cannot hold.')
    }
    return value
  }
}

interface Scope {
  variables: JsonObject
  numbers: NumberReading
}

function scopeOf({ tool, args, labels = {} }: CelInput, numbers: NumberReading): Scope {
  const read = (value: JsonObject): unknown => toCel(value, numbers)
  return { variables: { tool, args: read(args), labels: read(labels), principal: read({ labels }) }, numbers }
}

/** The library tells an object's type by its `constructor`, which arguments may have as a member. */
function toCel(value: unknown, numbers: NumberReading): unknown {
  if (typeof value === 'string') return numbers.read(value)
  if (Array.isArray(value)) return value.map((item) => toCel(item, numbers))
  if (!isJsonObject(value)) return value
  return new Map(Object.entries(value).map(([key, member]) => [key, toCel(member, numbers)]))
}

function fromCel(value: unknown, numbers: NumberReading): unknown {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value
  if (typeof value === 'bigint' || (typeof value === 'number' && Number.isFinite(value))) return numbers.written(value)
  if (Array.isArray(value)) return value.map((item) => fromCel(item, numbers))
  const isPlain = isJsonObject(value) && [null, Object.prototype].includes(Object.getPrototypeOf(value))
  const members = value instanceof Map ? [...value] : isPlain ? Object.entries(value) : null
  if (!members) throw new TypeError('The expression gave a value that JSON cannot hold.')
  return Object.fromEntries(members.map(([key, member]) => [String(key), fromCel(member, numbers)]))
}
