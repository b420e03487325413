// Puts a tenant's values into a template. A value takes the place of one whole field, and is never written into text.
import { MAX_TENANT_FILE_BYTES } from '../config/tenant-file.ts'
import type { Declaration, Declarations, Value, Values } from '../config/values.ts'
import { type Fault, formatPath } from '../errors.ts'
import { isJsonObject } from '../json/value.ts'
import { matchesPattern } from '../policy/patterns.ts'
import { refuseFaults } from '../validate.ts'
import { enclosing } from './entries.ts'

export interface Placeholder {
  name: string
  path: PropertyKey[]
}

/** Text in these places is CEL, or decides what else is inherited. */
const CODE = /^(contracts\b|policy\.rules\[\d+\]\.(when|set)\b)/
const STRUCTURE = /^policy\.rules\[\d+\]\.(id|locked|overrides)\b/

function placeholderName(node: unknown): string | undefined {
  return isJsonObject(node) && typeof node.$value === 'string' && Object.keys(node).length === 1
    ? node.$value
    : undefined
}

/** A copy of `node`, with what `replace` gives in place of each `{ $value: NAME }`. */
function replacing(node: unknown, replace: (found: Placeholder) => unknown, path: PropertyKey[] = []): unknown {
  const name = placeholderName(node)
  if (name !== undefined) return replace({ name, path }) ?? node
  if (Array.isArray(node)) return node.map((item, at) => replacing(item, replace, [...path, at]))
  if (!isJsonObject(node)) return node
  return Object.fromEntries(Object.entries(node).map(([key, one]) => [key, replacing(one, replace, [...path, key])]))
}

export function placeholdersIn(sections: unknown): Placeholder[] {
  const found: Placeholder[] = []
  replacing(sections, (placeholder) => void found.push(placeholder))
  return found
}

const namesByPath = new WeakMap<object, Map<string, string>>()

/** The name of the value that fills this path. A template may have thousands of warnings, so it is walked once. */
export function valueAt(template: object, path: string): string | undefined {
  const names =
    namesByPath.get(template) ?? new Map(placeholdersIn(template).map((one) => [formatPath(one.path), one.name]))
  namesByPath.set(template, names)
  return enclosing(names, path)?.[1]
}

export function placeholderFaults(sections: unknown, declared: Declarations): Fault[] {
  return placeholdersIn(sections).flatMap(({ name, path: steps }) => {
    const path = formatPath(steps)
    if (!Object.hasOwn(declared, name)) return { path, message: `names the value "${name}", which is not declared` }
    if (CODE.test(path)) return { path, message: `could be read as CEL. Write values.${name} in an expression instead` }
    return STRUCTURE.test(path) ? { path, message: 'must be the same for every tenant' } : []
  })
}

export function fill<Sections>(sections: Sections, values: Values): Sections {
  let room = MAX_TENANT_FILE_BYTES
  return replacing(sections, ({ name }) => {
    if (!Object.hasOwn(values, name)) return undefined
    room -= JSON.stringify(values[name]).length
    if (room >= 0) return values[name]
    const message = `fill the template with over ${MAX_TENANT_FILE_BYTES} bytes`
    throw refuseFaults('invalid_config', [{ path: 'values', message }])
  }) as Sections
}

function urlFault(value: Value, hosts?: string[]): string | undefined {
  const url = typeof value === 'string' ? URL.parse(value) : null
  if (!url || !/^https?:$/.test(url.protocol)) return 'must be an https URL'
  const isListed = hosts?.some((pattern) => matchesPattern(pattern.toLowerCase(), url.hostname)) ?? true
  return isListed ? undefined : `must be on the host ${hosts?.join(' or ')}`
}

export function valueFault({ type, min, max, one_of, hosts }: Declaration, value: Value): string | undefined {
  if (type === 'url') return urlFault(value, hosts)
  if ((Array.isArray(value) ? 'list' : typeof value) !== type) {
    return type === 'boolean' ? 'must be true or false' : `must be a ${type}`
  }
  if (min !== undefined && Number(value) < min) return `must be at least ${min}`
  if (max !== undefined && Number(value) > max) return `must be at most ${max}`
  const isListed = [value].flat().every((item) => one_of?.includes(String(item)) ?? true)
  return isListed ? undefined : `must be one of ${one_of?.join(', ')}`
}

/** Each declared value, as given or by default. Throws for those that are missing or do not fit. */
export function settleValues(declared: Declarations, given: Values, ref: string): Values {
  const settled: Values = {}
  const faults = Object.entries(declared).flatMap(([name, declaration]) => {
    const value = Object.hasOwn(given, name) ? given[name] : declaration.default
    const missing = `is required by ${ref}${declaration.description ? `: ${declaration.description}` : ''}`
    const message = value === undefined ? missing : valueFault(declaration, value)
    if (value !== undefined) settled[name] = value
    return message ? { path: `values.${name}`, message } : []
  })
  if (faults.length > 0) throw refuseFaults('invalid_config', faults)
  return settled
}
