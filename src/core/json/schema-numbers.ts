// Numbers beyond a double, as a tool's JSON Schema sees them.
import { OutOfSteps, Steps } from '../cost/steps.ts'
import { exactNumber, isBeyondDouble, isExactNumber, isLongInteger, replaceExactNumbers, someLeaf } from './exact.ts'
import { schemaFault } from './schema.ts'
import { type Resolve, refResolver } from './schema-refs.ts'
import { isJsonObject, type JsonObject } from './value.ts'

/** The schemas, and every one that they refer to or combine. */
function formsOf(resolve: Resolve, schemas: unknown[], steps: Steps): JsonObject[] {
  steps.spend(4 * schemas.length)
  const forms = new Set(schemas.filter(isJsonObject))
  for (const { $ref, allOf, anyOf, oneOf } of forms) {
    const parts = [typeof $ref === 'string' && resolve($ref), allOf, anyOf, oneOf].flat()
    steps.spend(4 * parts.length)
    for (const part of parts.filter(isJsonObject)) forms.add(part)
  }
  return [...forms]
}

function itemSchema({ prefixItems, items }: JsonObject, index: number): unknown {
  return [prefixItems, items].find(Array.isArray)?.[index] ?? items
}

function memberSchema({ properties, additionalProperties }: JsonObject, name: string): unknown {
  return isJsonObject(properties) && Object.hasOwn(properties, name) ? properties[name] : additionalProperties
}

/**
 * A JavaScript client can send a 19-digit id only as a string. Where the schema takes a number and no string, such a
 * string is that number. Where finding them takes too many steps, all stay as they came.
 */
export function withDeclaredNumbers(root: JsonObject, args: JsonObject): JsonObject {
  if (!someLeaf(args, isLongInteger)) return args
  const steps = new Steps(args)
  const resolve = refResolver(root)
  const read = (value: unknown, schemas: unknown[]): unknown => {
    const forms = formsOf(resolve, schemas, steps)
    const inner = (schemaOf: (form: JsonObject) => unknown, member: unknown): unknown =>
      read(member, forms.map(schemaOf))
    if (forms.length === 0) return value
    if (Array.isArray(value)) return value.map((item, index) => inner((form) => itemSchema(form, index), item))
    if (isJsonObject(value)) {
      return Object.fromEntries(
        Object.entries(value).map(([name, member]) => [name, inner((form) => memberSchema(form, name), member)]),
      )
    }
    const types = forms.flatMap((form) => form.type ?? [form.enum, form.const].flat().map((one) => typeof one))
    const wantsNumber = (types.includes('integer') || types.includes('number')) && !types.includes('string')
    return wantsNumber && isLongInteger(value) ? exactNumber(value) : value
  }
  try {
    return read(args, [root]) as JsonObject
  } catch (error) {
    if (error instanceof OutOfSteps) return args
    throw error
  }
}

/** Two ids that round to one double are given neighbouring ones, so that `uniqueItems` still tells them apart. */
function withDistinctDoubles(args: JsonObject): JsonObject {
  const doubles = new Map<string, number>()
  const sharers = new Map<number, number>()
  return replaceExactNumbers(args, (literal) => {
    const nearest = Number(literal)
    if (!isBeyondDouble(literal)) return nearest
    if (!doubles.has(literal)) {
      const earlier = sharers.get(nearest) ?? 0
      sharers.set(nearest, earlier + 1)
      doubles.set(literal, nearest * (1 - 2 * earlier * Number.EPSILON))
    }
    return doubles.get(literal)
  })
}

/** `schemaFault`, for arguments that may hold such numbers. Bounds are checked to a double's precision. */
export function argumentsFault(schema: JsonObject, args: JsonObject): string | null {
  if (!someLeaf(args, (leaf) => isExactNumber(leaf) || isLongInteger(leaf))) return schemaFault(schema, args)
  return schemaFault(schema, withDistinctDoubles(withDeclaredNumbers(schema, args)))
}
