// An HTTP tool's arguments as a model is shown them.
import { isSafeArgumentName, safeArgumentName } from '../core/argument-names.ts'
import { type HttpToolConfig, parameterOf, pathParameters } from '../core/config/http-tool.ts'
import { walkSchema } from '../core/json/schema.ts'
import type { JsonObject } from '../core/json/value.ts'

const renamings = new WeakMap<HttpToolConfig, Map<string, string>>()

/** The arguments that the tool names outside its schema. */
function namedArguments(tool: HttpToolConfig): string[] {
  const { input_schema, query = [], parameters = {}, body_argument = [] } = tool
  return [...pathParameters(tool), ...(input_schema ? [] : [query, Object.keys(parameters), body_argument].flat())]
}

/** The schema that a model is shown. Some model APIs refuse every tool over one array that has no `items`. */
export function shownInputSchema(tool: HttpToolConfig): JsonObject {
  const schema: JsonObject = structuredClone(tool.input_schema ?? { additionalProperties: true })
  walkSchema(schema, (inner) => {
    if ([inner.type].flat().includes('array')) inner.items ??= {}
  })
  const isText = (name: string): boolean => name !== tool.body_argument && !parameterOf(tool, name).style
  const named = namedArguments(tool).map((name) => [name, isText(name) ? { type: 'string' } : {}])
  const inPath = pathParameters(tool).filter((name) => parameterOf(tool, name).default === undefined)
  const required = [...new Set([...inPath, ...((schema.required as string[] | undefined) ?? [])])]
  const properties = { ...Object.fromEntries(named), ...(schema.properties as JsonObject | undefined) }
  return { ...schema, type: 'object', properties, ...(required.length > 0 && { required }) }
}

/** For each argument whose name model APIs refuse, the one that it is listed under. */
function safeNames(tool: HttpToolConfig): Map<string, string> {
  const known = renamings.get(tool)
  if (known) return known
  const taken = new Set([...namedArguments(tool), ...Object.keys(Object(tool.input_schema?.properties))])
  const names = new Map<string, string>()
  for (const name of [...taken].filter((one) => !isSafeArgumentName(one))) {
    const safe = safeArgumentName(name, (one) => taken.has(one))
    taken.add(safe)
    names.set(name, safe)
  }
  renamings.set(tool, names)
  return names
}

function renamed(members: JsonObject, names: Map<string, string>): JsonObject {
  return Object.fromEntries(Object.entries(members).map(([name, value]) => [names.get(name) ?? name, value]))
}

export function withSafeNames(tool: HttpToolConfig, schema: JsonObject): JsonObject {
  const names = safeNames(tool)
  if (names.size === 0) return schema
  const required = (schema.required as string[] | undefined)?.map((name) => names.get(name) ?? name)
  return { ...schema, properties: renamed(schema.properties as JsonObject, names), ...(required && { required }) }
}

/** Undoes `withSafeNames` before a call is decided, so that the policy reads the tenant file's names. */
export function withDeclaredNames(tool: HttpToolConfig, args: JsonObject): JsonObject {
  const used = [...safeNames(tool)].filter(([name, safe]) => Object.hasOwn(args, safe) && !Object.hasOwn(args, name))
  return used.length === 0 ? args : renamed(args, new Map(used.map(([name, safe]) => [safe, name])))
}
