// A zod schema as JSON Schema, and that in words.
import * as z from 'zod'
import { DURATION } from '../../src/core/duration.ts'
import { code, series } from './markdown.ts'

/** `stated` holds the limits that only a check's error message puts into words. */
export type Schema = z.core.JSONSchema.BaseSchema & { stated?: string[] }

const FORMATS: Record<string, string> = { 'date-time': 'time', date: 'date', uri: 'URL', base64: 'base64' }
const TYPES: Record<string, string> = { string: 'text', integer: 'whole number', boolean: '`true` or `false`' }
const SHORT_FORMS: Record<string, string> = { secret: '`{ secret: NAME }`', cel: '`{ cel: EXPRESSION }`' }
/** A message that states a limit, such as "must be between 1s and 1h" or "may hold at most 200 upstreams". */
const STATED_LIMIT = /^(?:must be|must have|may hold|may list) ((?:between|at most|1 to) .*)/

function statedLimits(schema: z.core.$ZodType): string[] {
  return (schema._zod.def.checks ?? []).flatMap(({ _zod: { def } }) => {
    const message = def.error?.({} as never)
    return (typeof message === 'string' && STATED_LIMIT.exec(message)?.[1]) || []
  })
}

export function schemaOf(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      const stated = statedLimits(zodSchema)
      if (stated.length > 0) jsonSchema.stated = stated
      // Text that is converted before it is checked is better known by what it must become.
      const { def } = zodSchema._zod
      if (def.type !== 'pipe') return
      if (def.out instanceof z.ZodBoolean) jsonSchema.type = 'boolean'
      if (def.out instanceof z.ZodEnum) jsonSchema.enum = def.out.options
    },
  })
}

const asSchema = (value: unknown): Schema | undefined =>
  typeof value === 'object' && value !== null ? (value as Schema) : undefined

export const alternativesOf = (schema: Schema): Schema[] => schema.anyOf?.flatMap(alternativesOf) ?? [schema]
export const itemOf = (schema: Schema): Schema | undefined => asSchema(schema.items)
/** What a map holds under each of its names. */
export const memberOf = (schema: Schema): Schema | undefined =>
  schema.properties ? undefined : asSchema(schema.additionalProperties)

function valuesOf(schema: Schema): string[] | undefined {
  const values = (schema.const === undefined ? schema.enum : [schema.const])?.map(String)
  // Verdicts are taken in either case, and are listed once.
  return values?.filter((value) => value === value.toLowerCase() || !values.includes(value.toLowerCase())).map(code)
}

/** The objects that only wrap one value, which say more as a type than as a row of their own. */
export function shortFormOf({ properties = {} }: Schema): string | undefined {
  return SHORT_FORMS[Object.keys(properties).join()]
}

export function typeOf(schema: Schema): string {
  if (schema.anyOf) {
    const types = [...new Set(alternativesOf(schema).map(typeOf))]
    const single = types.find((type) => types.includes(`list of ${type}`))
    const others = types.filter((type) => type !== single && type !== `list of ${single}`)
    return (single ? [...others, single, 'a list of them'] : types).join(single ? ', or ' : ' or ')
  }
  const [values, item, value] = [valuesOf(schema), itemOf(schema), memberOf(schema)]
  if (values) return series(values, 'or')
  if (schema.type === 'array') return item?.type || item?.anyOf ? `list of ${plural(typeOf(item))}` : 'list'
  if (value?.type || value?.anyOf) return `map of ${plural(typeOf(value))}`
  if (schema.pattern === DURATION.source) return 'duration'
  const types = [schema.type ?? 'any JSON'].flat().map((type) => TYPES[type] ?? type)
  return shortFormOf(schema) ?? FORMATS[schema.format ?? ''] ?? types.join(' or ')
}

const plural = (type: string): string =>
  type.replace(/^(object|URL|whole number)$/, '$1s').replace(/^(list|map) of/, '$1s of')

function range(min: number | undefined, max: number | undefined, unit = ''): string[] {
  const [from, to] = [min, max].map((bound) =>
    bound === undefined || Math.abs(bound) === Number.MAX_SAFE_INTEGER ? undefined : bound.toLocaleString('en'),
  )
  if (to) return [from ? `${from} to ${to}${unit}` : `at most ${to}${unit}`]
  return from ? [`at least ${from}${unit}`] : []
}

export function limitsOf(schema: Schema): string[] {
  const item = itemOf(schema)
  const ofText = schema.maxLength === undefined ? [] : range(undefined, schema.maxLength, ' characters')
  const own = [
    ...(schema.stated ?? []),
    ...ofText,
    ...range(schema.minimum, schema.maximum),
    ...range(undefined, schema.maxItems, ' items'),
    ...(item ? limitsOf(item).map((limit) => `each ${limit}`) : []),
    ...(schema.anyOf?.flatMap(limitsOf) ?? []),
  ]
  return [...new Set(own)].filter((limit) => !own.includes(`each ${limit}`))
}

export function defaultOf({ default: value }: Schema): string {
  const isEmpty = value === undefined || (typeof value === 'object' && Object.keys(value ?? {}).length === 0)
  return isEmpty ? '' : code(typeof value === 'string' ? value : JSON.stringify(value))
}
