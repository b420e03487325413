// An HTTP tool's arguments as a model is shown them.
import { type HttpToolConfig, parameterOf, pathParameters } from '../core/config/http-tool.ts'
import { walkSchema } from '../core/json/schema.ts'
import type { JsonObject } from '../core/json/value.ts'
import { type SafeNames, safeNamesFor } from './safe-names.ts'

const renamings = new WeakMap<HttpToolConfig, SafeNames>()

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

export function httpSafeNames(tool: HttpToolConfig): SafeNames {
  const names =
    renamings.get(tool) ??
    safeNamesFor([...namedArguments(tool), ...Object.keys(Object(tool.input_schema?.properties))])
  renamings.set(tool, names)
  return names
}
