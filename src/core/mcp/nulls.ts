// Some servers write null for a member that they mean to leave out, and clients then refuse the whole message.
import { isJsonObject, type JsonObject } from '../json/value.ts'

/** The members whose insides MCP defines. Inside any other, null is the server's own data. */
const DEFINED = /^(annotations|icons|execution|arguments|content|contents|messages|resource|completion)$/
const SCHEMA = /^(input|output)Schema$/

function schemaWithoutNulls(schema: JsonObject): JsonObject {
  const isKept = ([name, value]: [string, unknown]): boolean => value !== null || name === 'const' || name === 'default'
  return Object.fromEntries(Object.entries(schema).filter(isKept))
}

function inner(name: string, value: unknown): unknown {
  if (Array.isArray(value)) return DEFINED.test(name) ? value.map((item) => inner(name, item)) : value
  if (!isJsonObject(value)) return value
  return DEFINED.test(name) ? withoutNulls(value) : SCHEMA.test(name) ? schemaWithoutNulls(value) : value
}

/** A definition or a result, with each such null read as absent. */
export function withoutNulls(message: JsonObject): JsonObject {
  const present = Object.entries(message).filter(([, value]) => value !== null)
  return Object.fromEntries(present.map(([name, value]) => [name, inner(name, value)]))
}
