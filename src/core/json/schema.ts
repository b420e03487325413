// Checks a call's arguments against its tool's JSON Schema. No remote `$ref` is ever fetched.
import { type Schema, type SchemaDraft, Validator } from '@cfworker/json-schema'
import { isJsonObject, type JsonObject } from './value.ts'

const MAX_FAULT_LENGTH = 500

/** The keywords whose value is a schema or a list of them, and those whose value maps names to schemas. */
const APPLICATORS = [
  ...['items', 'prefixItems', 'additionalItems', 'unevaluatedItems', 'contains'],
  ...['additionalProperties', 'unevaluatedProperties', 'propertyNames'],
  ...['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'],
]
const MAPS = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions']

const validators = new WeakMap<JsonObject, Validator>()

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

function compile(given: JsonObject): Validator {
  const schema = structuredClone(given)
  walkSchema(schema, (inner) => {
    // JSON Schema makes `format` a note, and servers read formats more loosely than a validator would.
    delete inner.format
    // OpenAPI 3.0's way to allow null, which servers that were generated from it keep.
    if (inner.nullable === true && inner.type) inner.type = [inner.type, 'null'].flat()
  })
  const declared = String(schema.$schema)
  const draft: SchemaDraft = /draft-04/.test(declared) ? '4' : /draft-0[67]/.test(declared) ? '7' : '2020-12'
  return new Validator(schema as Schema, draft)
}

/** Why the arguments do not fit, or null. Throws where the schema itself cannot be applied. */
export function schemaFault(schema: JsonObject, args: JsonObject): string | null {
  const validator = validators.get(schema) ?? compile(schema)
  validators.set(schema, validator)
  const { errors } = validator.validate(args)
  // The outer errors only say that something inside them failed.
  const fault = errors.findLast(({ keyword }) => keyword !== 'false' && keyword !== '$ref') ?? errors[0]
  if (!fault) return null
  const place = ['args', ...decodeURI(fault.instanceLocation).split('/').slice(1)].join('.')
  return `${place}: ${fault.error}`.slice(0, MAX_FAULT_LENGTH)
}

/** Why a schema that a tenant wrote could never be applied, or null. */
export function unusableSchema(schema: JsonObject): string | null {
  let fault: string | null = null
  walkSchema(schema, ({ $ref, pattern, patternProperties, required }) => {
    if (typeof $ref === 'string' && !resolves(schema, $ref)) fault = `refers to ${$ref}, which it does not hold`
    if (required !== undefined && !Array.isArray(required)) fault = 'has a "required" that is not a list of names'
    for (const source of [pattern ?? '', ...Object.keys(patternProperties ?? {})]) {
      try {
        new RegExp(String(source), 'u')
      } catch {
        fault = `has the pattern ${source}, which is not a regular expression`
      }
    }
  })
  return fault
}

function resolves(root: JsonObject, ref: string): boolean {
  const [anchor, ...steps] = ref.split('/').map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'))
  return anchor === '#' && steps.reduce<unknown>((at, step) => Object(at)[step], root) !== undefined
}
