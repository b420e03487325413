// The CEL that tenants write: a rule's `when` and `set`, and a contract's `signals`, `resource` and `read_back`.
import { Environment, type ParseResult } from '@marcbachmann/cel-js'
import { Steps } from '../cost/steps.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { memoize } from '../policy/patterns.ts'
import { countCosts, Usage } from './cel-cost.ts'
import { mentionsLongInteger, NumberReading } from './cel-numbers.ts'

const MAX_EXPRESSION_LENGTH = 10_000

const NO_VALUES: ReadonlyMap<string, unknown> = new Map()

export interface CelInput {
  tool: string
  args: JsonObject
  labels?: JsonObject | undefined
  values?: JsonObject | undefined
  /** The values of the variables that its programs were made with. */
  more?: JsonObject
}

/** Evaluates an expression over one call. Throws where the expression fails. */
export type Evaluate = (source: string) => unknown

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
}

/** By the names of the variables that they have besides a call's. */
const environments = new Map<string, Environment>()

function cel(more: readonly string[]): Environment {
  const known = environments.get(more.join())
  if (known) return known
  const environment = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true })
    .registerVariable('tool', 'string')
    .registerVariable('args', 'map')
    .registerVariable('labels', 'map')
    .registerVariable('principal', 'map')
    .registerVariable('values', 'map')
  for (const name of more) environment.registerVariable(name, 'dyn')
  // Every JSON number is a double, and plain CEL would refuse `args.price * 100`.
  for (const [sign, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (left: number | bigint, right: number | bigint): number => apply(Number(left), Number(right))
    environment.registerOperator(`double ${sign} int: double`, mixed)
    environment.registerOperator(`int ${sign} double: double`, mixed)
  }
  environments.set(more.join(), environment)
  return environment
}

interface Program {
  check: ParseResult['check']
  run(scope: JsonObject, steps: Steps): unknown
}

function parse(source: string, more: readonly string[]): Program {
  const program = cel(more).parse(source)
  let usage: Usage | undefined
  countCosts(program.ast, () => usage as Usage)
  return {
    check: program.check,
    run(scope, steps) {
      usage = new Usage(steps)
      try {
        const value = program(scope)
        // `||` and `exists` can swallow the error that says the steps ran out.
        steps.spend(0)
        return value
      } finally {
        usage = undefined
      }
    },
  }
}

/** The CEL in a value that may also be a constant: `{cel}`, or a string that reads `args`. */
export function expressionIn(value: unknown): string | null {
  if (typeof value === 'string') return /\bargs[.[]/.test(value) ? value : null
  return isJsonObject(value) && typeof value.cel === 'string' ? value.cel : null
}

/** Why an expression cannot be used, or null. */
export function expressionFault(source: string, gives?: 'bool', more: readonly string[] = []): string | null {
  if (source.length > MAX_EXPRESSION_LENGTH) return `must be at most ${MAX_EXPRESSION_LENGTH} characters`
  try {
    const { type, error } = parse(source, more).check()
    if (error) throw error
    return gives && type !== gives && type !== 'dyn' ? `must give true or false, and gives ${type}` : null
  } catch (error) {
    return `is not valid CEL: ${(error as Error).message.split('\n')[0]}`
  }
}

export type Programs = (source: string) => Program

/** Parses each expression when it is first needed. */
export function createPrograms(more: readonly string[] = []): Programs {
  return memoize((source) => parse(source, more))
}

/** All the expressions that it evaluates share `steps`. Once those run out, each throws `OutOfSteps`. */
export function evaluator(programs: Programs, input: CelInput, steps: Steps = new Steps(input.args)): Evaluate {
  let shared: Scope | undefined
  return (source) => {
    const program = programs(source)
    const run = ({ variables, numbers }: Scope): unknown => fromCel(program.run(variables, steps), numbers)
    shared ??= scopeOf(input, steps, new NumberReading())
    const value = run(mentionsLongInteger(source) ? scopeOf(input, steps, new NumberReading(source)) : shared)
    // Is 100.00000000000000000001 over 100? That depends on how the tool reads it, so the expression fails.
    const isInDoubt = typeof value === 'boolean' && shared.numbers.hasCloseCall
    if (isInDoubt && run(scopeOf(input, steps, new NumberReading(source, true))) !== value) {
      throw new RangeError('The answer depends on digits that a double cannot hold.')
    }
    return value
  }
}

interface Scope {
  variables: JsonObject
  numbers: NumberReading
}

function scopeOf(
  { tool, args, labels = {}, values, more = {} }: CelInput,
  steps: Steps,
  numbers: NumberReading,
): Scope {
  const read = (value: JsonObject): unknown => toCel(value, steps, numbers)
  const variables: JsonObject = { tool, args: read(args), labels: read(labels), principal: read({ labels }) }
  variables.values = values ? read(values) : NO_VALUES
  for (const name in more) variables[name] = toCel(more[name], steps, numbers)
  return { variables, numbers }
}

/** The library tells an object's type by its `constructor`, which arguments may have as a member. */
function toCel(value: unknown, steps: Steps, numbers: NumberReading): unknown {
  steps.spend(2)
  if (typeof value === 'string') return numbers.read(value)
  if (Array.isArray(value)) return value.map((item) => toCel(item, steps, numbers))
  if (!isJsonObject(value)) return value
  return new Map(Object.entries(value).map(([key, member]) => [key, toCel(member, steps, numbers)]))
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
