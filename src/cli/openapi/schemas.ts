// Turns OpenAPI's schemas into JSON Schema 2020-12 that stands alone, with what it refers to under `$defs`.
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { Inexpressible, listOf, type Note, objectOf, targetOf, textOf, unresolved } from './document.ts'

const words = (text: string): ReadonlySet<string> => new Set(text.split(' '))

const SINGLE = words(
  'items additionalProperties unevaluatedProperties unevaluatedItems propertyNames contains not if then else',
)
const LISTS = words('allOf anyOf oneOf prefixItems')
const MAPS = words('properties patternProperties dependentSchemas')
const BOUNDS = words(
  'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems ' +
    'minProperties maxProperties minContains maxContains',
)
const VALUES = words('enum const default uniqueItems dependentRequired deprecated format')
const TYPES = words('string number integer boolean array object null')
/** These say nothing of what a request may hold, or are read with another keyword. */
const UNNEEDED = words(
  'example examples xml externalDocs discriminator nullable readOnly writeOnly contentMediaType contentEncoding ' +
    'contentSchema $schema $id $anchor $dynamicAnchor $comment $defs definitions $ref',
)

/** A small schema that refers to no other is written in place, which models read more reliably. */
const MAX_INLINED_LENGTH = 2000
const MAX_DEPTH = 24

/** A tenant file takes neither an unsafe integer nor `__proto__`, anywhere. */
function isWritable(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER
  if (typeof value !== 'object' || value === null) return true
  return Object.entries(value).every(([name, member]) => name !== '__proto__' && isWritable(member))
}

function isPattern(source: unknown): boolean {
  try {
    return typeof source === 'string' && Boolean(new RegExp(source, 'u'))
  } catch {
    return false
  }
}

/** OpenAPI 3.0 writes an exclusive bound as a flag beside the inclusive one. */
function withNumericBounds({ ...schema }: JsonObject): JsonObject {
  for (const [flag, bound] of Object.entries({ exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' })) {
    if (schema[flag] === true) [schema[flag], schema[bound]] = [schema[bound], undefined]
    else if (schema[flag] === false) schema[flag] = undefined
  }
  return schema
}

function orNull(schema: JsonObject): JsonObject {
  if (schema.type === undefined || ['$ref', ...LISTS].some((keyword) => keyword in schema)) {
    return { anyOf: [schema, { type: 'null' }] }
  }
  const choices = Array.isArray(schema.enum) && { enum: [...new Set([...schema.enum, null])] }
  return { ...schema, type: [...new Set([schema.type, 'null'].flat())], ...choices }
}

/** The schemas of one tool. */
export class Schemas {
  readonly #document: JsonObject
  readonly #note: Note
  /** The name under `$defs` of each `$ref` that was met. */
  readonly #names = new Map<string, string>()
  readonly #taken = new Set<string>()

  constructor(document: JsonObject, note: Note) {
    this.#document = document
    this.#note = note
  }

  convert(given: unknown, depth = 0): JsonObject {
    if (depth > MAX_DEPTH) throw new Inexpressible(`has a schema that is nested more than ${MAX_DEPTH} deep`)
    if (given === false) return { not: {} }
    const source = withNumericBounds(objectOf(given))
    let schema: JsonObject = {}
    for (const [keyword, value] of Object.entries(source)) {
      if (value === undefined || UNNEEDED.has(keyword) || keyword.startsWith('x-')) continue
      const converted = this.#keyword(keyword, value, source, depth + 1)
      if (converted !== undefined) schema[keyword] = converted
    }
    // A discriminator tells apart forms that may overlap, and `oneOf` alone would refuse a value that fits two.
    if (source.discriminator && schema.oneOf && !schema.anyOf) [schema.anyOf, schema.oneOf] = [schema.oneOf, undefined]
    if (typeof source.$ref === 'string') schema = this.#withReference(source.$ref, schema, depth)
    return source.nullable === true ? orNull(schema) : schema
  }

  /** Call it last. Converting one definition may name more, which the loop then reaches. */
  definitions(): JsonObject | undefined {
    const definitions: JsonObject = {}
    for (const [ref, name] of this.#names) definitions[name] = this.convert(targetOf(this.#document, ref))
    return this.#names.size > 0 ? definitions : undefined
  }

  /** A member that only the server writes is no part of a request. */
  isReadOnly(given: unknown): boolean {
    const { readOnly, $ref } = objectOf(given)
    return readOnly === true || (typeof $ref === 'string' && objectOf(targetOf(this.#document, $ref)).readOnly === true)
  }

  #keyword(keyword: string, value: unknown, source: JsonObject, depth: number): unknown {
    if (SINGLE.has(keyword) && typeof value === 'boolean') return value
    if (SINGLE.has(keyword) && isJsonObject(value)) return this.convert(value, depth)
    if (LISTS.has(keyword) && Array.isArray(value)) return value.map((inner) => this.convert(inner, depth))
    if (MAPS.has(keyword) && isJsonObject(value)) return this.#members(keyword, value, depth)
    // A tenant file cannot hold a bound beyond the safe integers, as for int64, so the API is left to check it.
    if (BOUNDS.has(keyword) && typeof value === 'number') return isWritable(value) ? value : undefined
    if (VALUES.has(keyword) && isWritable(value) && (keyword !== 'enum' || Array.isArray(value))) return value
    if (keyword === 'title' || keyword === 'description') return textOf(value)
    if (keyword === 'type' && [value].flat().every((type) => TYPES.has(type as string))) return value
    if (keyword === 'pattern' && isPattern(value)) return value
    if (keyword === 'required' && Array.isArray(value)) {
      const properties = objectOf(source.properties)
      return value.map(String).filter((name) => !this.isReadOnly(properties[name]))
    }
    this.#note(`has a schema whose "${keyword}" the gateway cannot check, so that was left out`)
    return undefined
  }

  #members(keyword: string, members: JsonObject, depth: number): JsonObject {
    const kept = Object.entries(members).filter(([name, member]) => {
      const isUsable = name !== '__proto__' && (keyword !== 'patternProperties' || isPattern(name))
      if (!isUsable) this.#note(`has a schema with "${name}" among its ${keyword}, which was left out`)
      return isUsable && !this.isReadOnly(member)
    })
    return Object.fromEntries(kept.map(([name, member]) => [name, this.convert(member, depth)]))
  }

  /** Whether a schema is part of its own definition, as a subtype is of a base that lists it. No check of it ends. */
  #holdsItself(ref: string): boolean {
    const reached = new Set([targetOf(this.#document, ref)])
    for (const given of reached) {
      const schema = objectOf(given)
      if (schema.$ref === ref) return true
      if (typeof schema.$ref === 'string') reached.add(targetOf(this.#document, schema.$ref))
      for (const part of [schema.allOf, schema.anyOf, schema.oneOf].flatMap(listOf)) reached.add(part)
    }
    return false
  }

  #withReference(ref: string, beside: JsonObject, depth: number): JsonObject {
    const target = targetOf(this.#document, ref)
    if (target === undefined || this.#holdsItself(ref)) {
      const cause = target === undefined ? unresolved(ref) : `refers to ${ref}, which is defined by itself`
      this.#note(`${cause}, so any value is taken there`)
      return beside
    }
    if (!this.#names.has(ref)) {
      const text = JSON.stringify(target)
      if (text.length <= MAX_INLINED_LENGTH && !text.includes('"$ref"')) {
        const inner = this.convert(target, depth + 1)
        const clashes = Object.keys(beside).some((keyword) => keyword in inner && keyword !== 'description')
        return clashes ? { ...beside, allOf: [inner, ...listOf(beside.allOf)] } : { ...inner, ...beside }
      }
      const stem = (ref.split('/').at(-1) ?? '').replace(/[^\w.-]+/g, '_').replace(/^_+/, '') || 'schema'
      let name = stem
      for (let count = 2; this.#taken.has(name); count++) name = `${stem}_${count}`
      this.#taken.add(name)
      this.#names.set(ref, name)
    }
    return { $ref: `#/$defs/${this.#names.get(ref)}`, ...beside }
  }
}
