// Checks a call's arguments against its tool's JSON Schema.
import { OutOfSteps, Steps } from '../cost/steps.ts'
import { EgretError } from '../errors.ts'
import { SchemaCheck } from './schema-check.ts'
import { type Resolve, refResolver, walkSchema } from './schema-refs.ts'
import type { JsonObject } from './value.ts'

export { walkSchema } from './schema-refs.ts'

const MAX_FAULT_LENGTH = 500

const resolvers = new WeakMap<JsonObject, Resolve>()

/** Why the arguments do not fit, or null. Throws `invalid_arguments` where finding out takes too many steps. */
export function schemaFault(schema: JsonObject, args: JsonObject): string | null {
  const resolve = resolvers.get(schema) ?? refResolver(schema)
  resolvers.set(schema, resolve)
  try {
    const misfit = new SchemaCheck(schema, resolve, new Steps(args)).misfit(schema, args)
    return misfit && `${['args', ...misfit.path].join('.')}: ${misfit.cause}`.slice(0, MAX_FAULT_LENGTH).toWellFormed()
  } catch (error) {
    if (!(error instanceof OutOfSteps)) throw error
    const message = `args: cannot be checked against the tool's input schema. ${error.message}`
    throw new EgretError('invalid_request', 'invalid_arguments', message, { param: 'args' })
  }
}

/** Why a schema that a tenant wrote could never be applied, or null. */
export function unusableSchema(schema: JsonObject): string | null {
  const resolve = refResolver(schema)
  let fault: string | null = null
  walkSchema(schema, ({ $ref, pattern, patternProperties, required }) => {
    if (typeof $ref === 'string' && resolve($ref) === undefined) fault = `refers to ${$ref}, which it does not hold`
    if (required !== undefined && !Array.isArray(required)) fault = 'has a "required" that is not a list of names'
    for (const source of [pattern ?? '', ...Object.keys(patternProperties ?? {})]) {
      try {
        // It is only parsed here. JavaScript's own engine never runs it.
        new RegExp(String(source), 'u')
      } catch {
        fault = `has the pattern ${source}, which is not a regular expression`
      }
    }
  })
  return fault
}
