// Finds the schemas inside a schema, and what a `$ref` among them points at. Nothing is ever fetched.
import { isJsonObject, type JsonObject } from './value.ts'

/** The keywords whose value is a schema or a list of them, and those whose value maps names to schemas. */
export const APPLICATORS: readonly string[] = [
  ...['items', 'prefixItems', 'additionalItems', 'unevaluatedItems', 'contains'],
  ...['additionalProperties', 'unevaluatedProperties', 'propertyNames'],
  ...['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'],
]
export const MAPS: readonly string[] = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions']

/** Visits a schema and each schema inside it. `path` names the property, or is null under any other keyword. */
export function walkSchema(
  schema: unknown,
  visit: (schema: JsonObject, path: string[] | null) => void,
  path: string[] | null = [],
): void {
  if (!isJsonObject(schema)) return
  visit(schema, path)
  for (const keyword of APPLICATORS) for (const inner of [schema[keyword]].flat()) walkSchema(inner, visit, null)
  for (const keyword of MAPS) {
    const members = schema[keyword]
    for (const [name, inner] of isJsonObject(members) ? Object.entries(members) : []) {
      walkSchema(inner, visit, keyword === 'properties' && path ? [...path, name] : null)
    }
  }
}

/** Gives undefined for a reference to anything that the schema does not hold. */
export type Resolve = (ref: string) => unknown

function stepInto(value: unknown, step: string): unknown {
  const name = step
    .replace(/(%[0-9a-f]{2})+/gi, (escaped) => new URLSearchParams(`a=${escaped}`).get('a') ?? '')
    .replaceAll('~1', '/')
    .replaceAll('~0', '~')
  return Object.hasOwn(Object(value), name) ? Object(value)[name] : undefined
}

export function refResolver(root: JsonObject): Resolve {
  const targets = new Map<string, unknown>()
  walkSchema(root, (schema) => {
    if (typeof schema.$anchor === 'string') targets.set(`#${schema.$anchor}`, schema)
    if (typeof schema.$id === 'string') targets.set(schema.$id, schema)
  })
  targets.set('#', root)
  return (ref) => {
    if (!targets.has(ref)) {
      const [base = '', pointer] = ref.split('#/')
      targets.set(ref, pointer?.split('/').reduce(stepInto, targets.get(base || '#')))
    }
    return targets.get(ref)
  }
}
