// The CEL that tenants write: a rule's `when` and `set`, and a contract's `signals` and `resource`.
import { Environment } from '@marcbachmann/cel-js'
import { isJsonObject, type JsonObject } from '../json/value.ts'
import { memoize } from '../policy/patterns.ts'

export const MAX_EXPRESSION_LENGTH = 2000

export interface CelInput {
  tool: string
  args: JsonObject
  labels?: JsonObject | undefined
  request?: string | undefined
}

/** Evaluates an expression over one call. Throws where the expression fails. */
export type Evaluate = (source: string) => unknown

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
}

let environment: Environment | undefined

function cel(): Environment {
  if (environment) return environment
  environment = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true })
    .registerVariable('tool', 'string')
    .registerVariable('args', 'map')
    .registerVariable('labels', 'map')
    .registerVariable('principal', 'map')
    .registerVariable('request', 'string')
  // Every JSON number is a double, and plain CEL would refuse `args.price * 100`.
  for (const [sign, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (left: number | bigint, right: number | bigint): number => apply(Number(left), Number(right))
    environment.registerOperator(`double ${sign} int: double`, mixed)
    environment.registerOperator(`int ${sign} double: double`, mixed)
  }
  return environment
}

/** The CEL in a value that may also be a constant: `{cel}`, or a string that reads `args`. */
export function expressionIn(value: unknown): string | null {
  if (typeof value === 'string') return /\bargs[.[]/.test(value) ? value : null
  return isJsonObject(value) && typeof value.cel === 'string' ? value.cel : null
}

/** Why an expression cannot be used, or null. */
export function expressionFault(source: string, gives?: 'bool'): string | null {
  if (source.length > MAX_EXPRESSION_LENGTH) return `must be at most ${MAX_EXPRESSION_LENGTH} characters`
  const { valid, type, error } = cel().check(source)
  if (!valid) return `is not valid CEL: ${error?.message.split('\n')[0]}`
  if (gives && type !== gives && type !== 'dyn') return `must give true or false, and gives ${type}`
  return null
}

export type Programs = (source: string) => (scope: JsonObject) => unknown

/** Parses each expression when it is first needed. */
export function createPrograms(): Programs {
  return memoize((source) => cel().parse(source))
}

export function evaluator(programs: Programs, input: CelInput): Evaluate {
  let scope: JsonObject | undefined
  return (source) => {
    scope ??= scopeOf(input)
    return fromCel(programs(source)(scope))
  }
}

function scopeOf({ tool, args, labels = {}, request = '' }: CelInput): JsonObject {
  return { tool, request, args: toCel(args), labels: toCel(labels), principal: toCel({ labels }) }
}

/** The library tells an object's type by its `constructor`, which arguments may have as a member. */
function toCel(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(toCel)
  return isJsonObject(value) ? new Map(Object.entries(value).map(([key, member]) => [key, toCel(member)])) : value
}

function fromCel(value: unknown): unknown {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value
  if (typeof value === 'bigint' && Number.isSafeInteger(Number(value))) return Number(value)
  if (typeof value === 'number' && Number.isFinite(value)) return value
  if (Array.isArray(value)) return value.map(fromCel)
  const isPlain = isJsonObject(value) && [null, Object.prototype].includes(Object.getPrototypeOf(value))
  const members = value instanceof Map ? [...value] : isPlain ? Object.entries(value) : null
  if (!members) throw new TypeError('The expression gave a value that JSON cannot hold.')
  return Object.fromEntries(members.map(([key, member]) => [String(key), fromCel(member)]))
}
