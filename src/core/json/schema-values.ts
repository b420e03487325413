// The keywords of JSON Schema that look at one value, and at no schema inside.
import type { Steps } from '../cost/steps.ts'
import { isJsonObject, type JsonObject } from './value.ts'

const MAX_LISTED_VALUES = 20
const TYPES = ['null', 'boolean', 'object', 'array', 'number', 'integer', 'string']

const allowedKeys = new WeakMap<unknown[], Set<string>>()

/** Equal values have equal keys, so a list is searched in one pass and not pair by pair. */
function keyOf(value: unknown, steps?: Steps): string {
  let key: string
  if (Array.isArray(value)) key = `[${value.map((item) => keyOf(item, steps))}]`
  else if (!isJsonObject(value)) key = String(JSON.stringify(value))
  else
    key = `{${Object.keys(value)
      .sort()
      .map((name) => `${JSON.stringify(name)}:${keyOf(value[name], steps)}`)}}`
  steps?.spend(4 + key.length / 16)
  return key
}

function typeOf(value: unknown): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value
}

function typeFault({ type }: JsonObject, value: unknown, steps: Steps): string | null {
  const actual = typeOf(value)
  if (type === undefined || type === actual) return null
  const types = Array.isArray(type) ? type : [type]
  steps.spend(types.length)
  const fits = (one: unknown): boolean =>
    one === actual || (one === 'integer' && Number.isInteger(value)) || !TYPES.includes(one as string)
  return types.some(fits) ? null : `must be of type ${types.join(' or ')}, and is of type ${actual}.`
}

function enumFault({ enum: allowed, const: only }: JsonObject, value: unknown, steps: Steps): string | null {
  if (only !== undefined && only !== value) {
    const wanted = keyOf(only, steps)
    if (keyOf(value, steps) !== wanted) return `must be ${wanted}.`
  }
  if (!Array.isArray(allowed)) return null
  const keys = allowedKeys.get(allowed) ?? new Set(allowed.map((one) => keyOf(one)))
  allowedKeys.set(allowed, keys)
  if (keys.has(keyOf(value, steps))) return null
  const listed = allowed.slice(0, MAX_LISTED_VALUES).map((one) => keyOf(one, steps))
  return `must be one of ${listed.join(', ')}${allowed.length > listed.length ? ', …' : '.'}`
}

function numberFault(schema: JsonObject, value: number): string | null {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = schema
  // Draft 4 and OpenAPI 3.0 write an exclusive limit as a flag beside the limit.
  const above = exclusiveMinimum === true ? minimum : exclusiveMinimum
  const below = exclusiveMaximum === true ? maximum : exclusiveMaximum
  if (typeof above === 'number' && value <= above) return `must be more than ${above}.`
  if (typeof below === 'number' && value >= below) return `must be less than ${below}.`
  if (typeof minimum === 'number' && value < minimum) return `must be at least ${minimum}.`
  if (typeof maximum === 'number' && value > maximum) return `must be at most ${maximum}.`
  if (typeof multipleOf !== 'number' || multipleOf <= 0) return null
  // In doubles 19.99 / 0.01 is not quite whole.
  const times = value / multipleOf
  return Math.abs(times - Math.round(times)) > 1e-9 + Math.abs(times) * 1e-15
    ? `must be a multiple of ${multipleOf}.`
    : null
}

export function countFault(count: number, least: unknown, most: unknown, what: string): string | null {
  if (typeof least === 'number' && count < least) return `must have at least ${least} ${what}.`
  return typeof most === 'number' && count > most ? `must have at most ${most} ${what}.` : null
}

function lengthFault({ minLength, maxLength }: JsonObject, text: string, steps: Steps): string | null {
  if (minLength === undefined && maxLength === undefined) return null
  steps.spend(text.length / 4)
  let length = 0
  for (const _ of text) length++
  return countFault(length, minLength, maxLength, 'characters')
}

function listFault({ minItems, maxItems, uniqueItems }: JsonObject, list: unknown[], steps: Steps): string | null {
  const repeats = uniqueItems === true && new Set(list.map((item) => keyOf(item, steps))).size < list.length
  return repeats ? 'must not hold one item twice.' : countFault(list.length, minItems, maxItems, 'items')
}

/** Why a value does not fit, as the end of a sentence about it; null where it does. */
export function valueFault(schema: JsonObject, value: unknown, steps: Steps): string | null {
  const fault = typeFault(schema, value, steps) ?? enumFault(schema, value, steps)
  if (fault) return fault
  if (typeof value === 'number') return numberFault(schema, value)
  if (typeof value === 'string') return lengthFault(schema, value, steps)
  return Array.isArray(value) ? listFault(schema, value, steps) : null
}
