// Closed objects as tables. The format fixes which fault is reported first: all types come before any value.
import { DIGEST } from '../core/crypto/hash.ts'
import { strayMember } from '../core/json/closed.ts'
import type { JsonObject } from '../core/json/value.ts'
import { fail } from './failure.ts'
import { idPattern } from './grammar.ts'

export interface Field {
  type: 'string' | 'number' | 'boolean' | 'array' | 'object'
  nullable?: true
  /** Is given a value of the right type, and the object that holds it. */
  fits?(value: unknown, holder: JsonObject): boolean
  members?: Shape
}

export type Shape = Record<string, Field>

const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/

export const string = (fits?: (text: string, holder: JsonObject) => boolean): Field => ({ type: 'string', fits })
export const pattern = (form: RegExp): Field => string((text) => form.test(text))
export const oneOf = (...values: string[]): Field => string((text) => values.includes(text))
export const id = (prefix: string): Field => pattern(idPattern(prefix))
export const object = (members: Shape): Field => ({ type: 'object', members })
export const orNull = (field: Field): Field => ({ ...field, nullable: true })

export const digest: Field = pattern(DIGEST)
export const time: Field = string(isTime)

/** Such times sort as text. */
export function isTime(text: string): boolean {
  return TIME.test(text) && new Date(text).toJSON() === text
}

export function schemaFault(field: string, cause: string): never {
  fail('schema_invalid', `${field} ${cause}.`, field)
}

export function checkTypes(value: JsonObject, shape: Shape, prefix = ''): void {
  const stray = strayMember(value, Object.keys(shape))
  if (stray) schemaFault(prefix + stray.name, stray.cause)
  const fields = Object.entries(shape)
  for (const [name, field] of fields) if (!field.members) checkType(value[name], field, prefix + name)
  for (const [name, field] of fields) if (field.members) checkType(value[name], field, prefix + name)
}

function checkType(value: unknown, { type, nullable, members }: Field, path: string): void {
  if (value === null && nullable) return
  const found = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value
  if (found !== type) schemaFault(path, `must be of type ${type}, not ${found}`)
  if (members) checkTypes(value as JsonObject, members, `${path}.`)
}

/** Only after `checkTypes`. */
export function checkValues(holder: JsonObject, shape: Shape, prefix = ''): void {
  for (const [name, { fits, members }] of Object.entries(shape)) {
    const value = holder[name]
    if (value === null) continue
    if (fits && !fits(value, holder)) schemaFault(prefix + name, 'has a value that the format does not allow')
    if (members) checkValues(value as JsonObject, members, `${prefix}${name}.`)
  }
}
