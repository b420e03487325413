// An OpenAPI document as people publish it: any member may be missing or of the wrong type.
import type { HttpParameter, Place } from '../../core/config/http-tool.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'

/** Why an operation cannot become a tool, as the end of a sentence about it. */
export class Inexpressible extends Error {}

/** Says what was left out of a tool, or changed, as the end of a sentence about its operation. */
export type Note = (message: string) => void

export interface Operation {
  method: string
  path: string
  /** The path item, whose parameters and servers its operations share. */
  item: JsonObject
  spec: JsonObject
}

/** A parameter or a member of a body, under the name that the API knows. */
export interface Argument {
  name: string
  place: Place
  /** In JSON Schema 2020-12. */
  schema: JsonObject
  isRequired: boolean
  sent: HttpParameter
}

/** What is optional and cannot be sent costs the tool that part. What is required costs the whole tool. */
export function unlessOptional<T>(part: JsonObject, note: Note, read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    if (!(error instanceof Inexpressible) || part.required === true) throw error
    note(`${error.message}; being optional, that was left out`)
    return undefined
  }
}

export const objectOf = (value: unknown): JsonObject => (isJsonObject(value) ? value : {})
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])
export const textOf = (value: unknown): string | undefined =>
  (typeof value === 'string' && value.trim().toWellFormed()) || undefined

/** A keyword or a name, which YAML may have read as a number. */
export const wordOf = (value: unknown): string => (typeof value === 'object' ? JSON.stringify(value) : String(value))

/** What a `$ref` names in this document, or undefined. Nothing outside it is ever read. */
export function targetOf(document: JsonObject, ref: string): unknown {
  if (!ref.startsWith('#/')) return undefined
  const member = (parent: unknown, step: string): unknown => {
    const name = step.replaceAll('~1', '/').replaceAll('~0', '~')
    return typeof parent === 'object' && parent !== null && Object.hasOwn(parent, name)
      ? (parent as JsonObject)[name]
      : undefined
  }
  try {
    return decodeURIComponent(ref).split('/').slice(1).reduce(member, document)
  } catch {
    return undefined
  }
}

export function unresolved(ref: string): string {
  return `refers to ${ref}, which ${ref.startsWith('#') ? 'the document does not hold' : 'is outside the document'}`
}

/** Follows `$ref`s to an object. What stands beside one, such as a description, wins. */
export function resolved(document: JsonObject, given: unknown): JsonObject {
  const followed = new Set<string>()
  let node = objectOf(given)
  while (typeof node.$ref === 'string') {
    const { $ref, ...beside } = node
    if (followed.has($ref)) throw new Inexpressible(`refers to ${$ref}, which refers to itself`)
    followed.add($ref)
    const target = targetOf(document, $ref)
    if (target === undefined) throw new Inexpressible(unresolved($ref))
    node = { ...objectOf(target), ...beside }
  }
  return node
}
