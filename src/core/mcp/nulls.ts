// Some servers write null for a member that they mean to leave out, and clients then refuse the whole message.
import { APPLICATORS, MAPS } from '../json/schema-refs.ts'
import { isJsonObject, type JsonObject } from '../json/value.ts'

/** The members whose insides MCP defines. Inside any other, null is the server's own data. */
const DEFINED = /^(annotations|icons|execution|arguments|content|contents|messages|resource|completion)$/
const SCHEMA = /^(input|output)Schema$/

function schemaWithoutNulls(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(schemaWithoutNulls)
  if (!isJsonObject(schema)) return schema
  const kept = Object.entries(schema).flatMap(([keyword, value]) => {
    if (value === null && keyword !== 'const' && keyword !== 'default') return []
    if (MAPS.includes(keyword) && isJsonObject(value)) {
      const members = Object.entries(value).map(([name, one]) => [name, schemaWithoutNulls(one ?? {})])
      return [[keyword, Object.fromEntries(members)]]
    }
    return [[keyword, APPLICATORS.includes(keyword) ? schemaWithoutNulls(value) : value]]
  })
  return Object.fromEntries(kept)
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

/** A tool as clients take it: without such nulls, and with an input schema of type `object`. */
export function readableTool(given: JsonObject): JsonObject {
  const tool = withoutNulls(given)
  return { ...tool, inputSchema: { type: 'object', ...(tool.inputSchema as JsonObject | undefined) } }
}
