// Applies a JSON Schema in counted steps. It finds only what every server would refuse, so it has three answers, and a
// doubt under `not`, `if` or `oneOf` never turns into a refusal. No validator that runs without eval can do either.
import type { Steps } from '../cost/steps.ts'
import { type Pattern, patternOf } from './schema-pattern.ts'
import type { Resolve } from './schema-refs.ts'
import { countFault, valueFault } from './schema-values.ts'
import { isJsonObject, type JsonObject } from './value.ts'

export interface Misfit {
  path: (string | number)[]
  cause: string
  /** The required member that is absent. */
  missing?: string
}

type Fit = 'fits' | 'may fit' | Misfit

/** The names or positions that a schema has spoken of, for `unevaluatedProperties` and `unevaluatedItems`. */
type Seen = Set<string | number> | undefined

const MAX_NESTING = 500
const STEPS_PER_SCHEMA = 6
const NOTHING: JsonObject = {}

const misfit = (cause: string): Misfit => ({ path: [], cause })
const isMisfit = (fit: Fit): fit is Misfit => typeof fit === 'object'
const depthOf = ({ path, missing }: Misfit): number => path.length + Number(missing !== undefined)
const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])
const membersIn = (value: unknown): JsonObject => (isJsonObject(value) ? value : NOTHING)

function both(first: Fit, second: Fit): Fit {
  return isMisfit(first) || second === 'fits' ? first : second
}

export class SchemaCheck {
  readonly #resolve: Resolve
  readonly #steps: Steps
  /** Up to draft 7, a `$ref` stands for its whole schema. */
  readonly #refStandsAlone: boolean
  readonly #patterns = new Map<string, Pattern>()
  #nesting = 0

  constructor(root: JsonObject, resolve: Resolve, steps: Steps) {
    this.#resolve = resolve
    this.#steps = steps
    this.#refStandsAlone = /draft-0[467]/.test(String(root.$schema))
  }

  misfit(schema: JsonObject, value: unknown): Misfit | null {
    const fit = this.#check(schema, value)
    return isMisfit(fit) ? fit : null
  }

  #check(schema: unknown, value: unknown, seen?: Seen): Fit {
    this.#steps.spend(STEPS_PER_SCHEMA)
    if (typeof schema === 'boolean') return schema ? 'fits' : misfit('is not allowed.')
    if (!isJsonObject(schema)) return 'may fit'
    // OpenAPI 3.0's way to allow null, which servers that were generated from it keep.
    if (value === null && (schema.nullable === true || schema['x-nullable'] === true)) return 'fits'
    if (++this.#nesting > MAX_NESTING) this.#steps.exhaust()
    const hasRest = (schema.unevaluatedProperties ?? schema.unevaluatedItems) !== undefined
    const own: Seen = seen || hasRest ? new Set() : undefined
    let fit = typeof schema.$ref === 'string' ? this.#check(this.#resolve(schema.$ref), value, own) : 'fits'
    if (!isMisfit(fit) && !(this.#refStandsAlone && schema.$ref)) {
      fit = both(fit, this.#own(schema, value, own))
      if (!isMisfit(fit)) fit = both(fit, this.#combined(schema, value, own))
      // After a doubt it is not known which members are left.
      if (hasRest && fit === 'fits') fit = this.#rest(schema, value, own)
    }
    this.#steps.spend(own?.size ?? 0)
    if (seen && !isMisfit(fit)) for (const key of own ?? []) seen.add(key)
    this.#nesting--
    return fit
  }

  #every<T>(items: T[], check: (item: T, at: number) => Fit): Fit {
    this.#steps.spend(items.length)
    let fit: Fit = 'fits'
    for (let at = 0; at < items.length && !isMisfit(fit); at++) fit = both(fit, check(items[at] as T, at))
    return fit
  }

  #member(schema: unknown, value: unknown, key: string | number, seen: Seen): Fit {
    if (schema === undefined) return 'fits'
    if (schema === false && typeof key === 'string') return misfit(`may not have the property "${key}".`)
    seen?.add(key)
    const fit = this.#check(schema, value)
    if (isMisfit(fit)) fit.path.unshift(key)
    return fit
  }

  #matches(source: string, text: string): boolean | null {
    const pattern = this.#patterns.get(source) ?? patternOf(source, this.#steps)
    this.#patterns.set(source, pattern)
    this.#steps.spend(STEPS_PER_SCHEMA + text.length / 16)
    return pattern(text, this.#steps)
  }

  #own(schema: JsonObject, value: unknown, seen: Seen): Fit {
    const cause = valueFault(schema, value, this.#steps)
    if (cause) return misfit(cause)
    // JSON Schema makes `format` a note, and servers read formats more loosely than a validator would.
    const isUnchecked = (schema.format ?? schema.$dynamicRef ?? schema.$recursiveRef) !== undefined
    const fit = isUnchecked ? 'may fit' : 'fits'
    if (Array.isArray(value)) return both(fit, this.#list(schema, value, seen))
    if (isJsonObject(value)) return both(fit, this.#object(schema, value, seen))
    if (typeof value !== 'string' || typeof schema.pattern !== 'string') return fit
    const matches = this.#matches(schema.pattern, value)
    return matches === false ? misfit(`must match the pattern ${schema.pattern}.`) : matches ? fit : 'may fit'
  }

  #list(schema: JsonObject, list: unknown[], seen: Seen): Fit {
    const { items, contains, minContains = 1, maxContains } = schema
    const [first, rest] = Array.isArray(items) ? [items, schema.additionalItems] : [listIn(schema.prefixItems), items]
    const fit = this.#every(list, (item, at) => this.#member(first[at] ?? rest, item, at, seen))
    if (isMisfit(fit) || contains === undefined) return fit
    let [sure, possible] = [0, 0]
    for (const [at, item] of list.entries()) {
      const found = this.#check(contains, item)
      if (isMisfit(found)) continue
      seen?.add(at)
      possible++
      if (found === 'fits') sure++
    }
    const what = 'of the items that `contains` describes'
    const cause = countFault(possible, minContains, undefined, what) ?? countFault(sure, undefined, maxContains, what)
    return cause ? misfit(cause) : sure === possible ? fit : 'may fit'
  }

  #object(schema: JsonObject, object: JsonObject, seen: Seen): Fit {
    const names = Object.keys(object)
    const patterns = Object.entries(membersIn(schema.patternProperties))
    const dependencies = [schema.dependentRequired, schema.dependentSchemas, schema.dependencies].flatMap((map) =>
      map === undefined ? [] : Object.entries(membersIn(map)),
    )
    this.#steps.spend(4 * (names.length + patterns.length + dependencies.length))
    const cause = countFault(names.length, schema.minProperties, schema.maxProperties, 'members')
    let fit = cause ? misfit(cause) : this.#required(schema, schema.required, object)
    if (isMisfit(fit)) return fit
    fit = both(
      fit,
      this.#every(names, (name) => this.#property(schema, patterns, name, object[name], seen)),
    )
    if (isMisfit(fit)) return fit
    const dependent = this.#every(dependencies, ([name, needs]) => {
      if (!Object.hasOwn(object, name)) return 'fits'
      return Array.isArray(needs) ? this.#required(schema, needs, object) : this.#check(needs, object, seen)
    })
    return both(fit, dependent)
  }

  #required(schema: JsonObject, names: unknown, object: JsonObject): Fit {
    return this.#every(listIn(names), (name) => {
      if (typeof name !== 'string' || Object.hasOwn(object, name)) return 'fits'
      return this.#serverFills(membersIn(schema.properties)[name])
        ? 'may fit'
        : { ...misfit(`lacks the required property "${name}".`), missing: name }
    })
  }

  /** Whether a property is `readOnly` or has a default, itself or in what it refers to. */
  #serverFills(property: unknown, depth = 0): boolean {
    this.#steps.spend(1)
    if (!isJsonObject(property) || depth > 4) return false
    if (property.readOnly === true || property.default !== undefined) return true
    if (typeof property.$ref === 'string' && this.#serverFills(this.#resolve(property.$ref), depth + 1)) return true
    return listIn(property.allOf).some((part) => this.#serverFills(part, depth + 1))
  }

  #property(schema: JsonObject, patterns: [string, unknown][], name: string, value: unknown, seen: Seen): Fit {
    const properties = membersIn(schema.properties)
    let isDescribed = Object.hasOwn(properties, name)
    let fit: Fit = schema.propertyNames === undefined ? 'fits' : this.#check(schema.propertyNames, name)
    if (isMisfit(fit)) return { path: [name], cause: `has a name that ${fit.cause}` }
    if (isDescribed) fit = both(fit, this.#member(properties[name], value, name, seen))
    for (const [source, inner] of patterns) {
      const matches = this.#matches(source, name)
      if (matches === false) continue
      isDescribed = true
      fit = both(fit, matches ? this.#member(inner, value, name, seen) : 'may fit')
    }
    return isDescribed ? fit : both(fit, this.#member(schema.additionalProperties, value, name, seen))
  }

  #combined(schema: JsonObject, value: unknown, seen: Seen): Fit {
    const { allOf, anyOf, oneOf, not } = schema
    let fit: Fit = Array.isArray(allOf) ? this.#allOf(allOf, value, seen) : 'fits'
    if (Array.isArray(anyOf)) fit = both(fit, this.#choice(anyOf, value, seen, false))
    if (Array.isArray(oneOf)) fit = both(fit, this.#choice(oneOf, value, seen, true))
    if (not !== undefined) {
      const inner = this.#check(not, value)
      fit = both(fit, inner === 'fits' ? misfit('is ruled out by `not`.') : isMisfit(inner) ? 'fits' : inner)
    }
    if (schema.if === undefined) return fit
    const condition = this.#check(schema.if, value, seen)
    if (condition === 'may fit') return both(fit, condition)
    return both(fit, this.#check((condition === 'fits' ? schema.then : schema.else) ?? true, value, seen))
  }

  /** One part often requires a member that another part marks `readOnly`. */
  #allOf(parts: unknown[], value: unknown, seen: Seen): Fit {
    return this.#every(parts, (part) => {
      const fit = this.#check(part, value, seen)
      const name = isMisfit(fit) && fit.path.length === 0 ? fit.missing : undefined
      if (name === undefined) return fit
      this.#steps.spend(parts.length)
      const isFilled = parts.some((other) => {
        const { $ref } = membersIn(other)
        const { properties } = membersIn(typeof $ref === 'string' ? this.#resolve($ref) : other)
        return this.#serverFills(membersIn(properties)[name])
      })
      if (!isFilled || !isJsonObject(part)) return fit
      const required = listIn(part.required).filter((other) => other !== name)
      this.#steps.spend(required.length + Object.keys(part).length)
      if (required.length === listIn(part.required).length) return fit
      return both(
        'may fit',
        this.#allOf(
          parts.map((one) => (one === part ? { ...part, required } : one)),
          value,
          seen,
        ),
      )
    })
  }

  /** Servers take the first branch of a `oneOf` that fits, or go by a discriminator, so two that fit are only a doubt. */
  #choice(branches: unknown[], value: unknown, seen: Seen, wantsOne: boolean): Fit {
    let nearest: Misfit | undefined
    let [sure, possible] = [0, 0]
    for (const branch of branches) {
      const fit = this.#check(branch, value, seen)
      if (isMisfit(fit)) {
        if (!nearest || depthOf(fit) > depthOf(nearest)) nearest = fit
        continue
      }
      if (fit === 'fits' && !wantsOne && !seen) return fit
      possible++
      if (fit === 'fits') sure++
    }
    if (possible === 0) return nearest ?? 'may fit'
    return sure === possible && (!wantsOne || sure === 1) ? 'fits' : 'may fit'
  }

  #rest(schema: JsonObject, value: unknown, seen: Seen): Fit {
    const rest = Array.isArray(value) ? schema.unevaluatedItems : schema.unevaluatedProperties
    const members = Array.isArray(value) ? [...value.entries()] : Object.entries(membersIn(value))
    return this.#every<[string | number, unknown]>(members, ([key, member]) =>
      seen?.has(key) ? 'fits' : this.#member(rest, member, key, seen),
    )
  }
}
