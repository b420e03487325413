import * as z from 'zod'
import type { JsonObject } from '../../core/json/value.ts'
import { errorSchema } from '../../core/wire/common.ts'
import { fullPath, type Route } from './route.ts'

const PATH_PARAMETER = /\{(\w+)\+?\}/g
const JSON_TYPE = 'application/json'

type JsonSchema = z.core.JSONSchema.BaseSchema

/** Makes a schema for one place in the document. What it refers to is hoisted into `components`. */
function jsonSchema(schema: z.ZodType, name: string, components: JsonObject): JsonSchema {
  // Answers are described as input too: the output form would forbid members that a later release adds.
  const text = JSON.stringify(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }))
  const rebased = text.replaceAll('"$ref":"#', `"$ref":"#/components/schemas/${name}`)
  const { $schema: _, ...result }: JsonSchema = JSON.parse(rebased)
  if (rebased !== text) components[name] = result
  return result
}

function operationId(route: Route): string {
  const words =
    route.path
      .replace(/^\/v1/, '')
      .replace(PATH_PARAMETER, 'by-$1')
      .match(/[a-z0-9]+/gi) ?? []
  return route.method.toLowerCase() + words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('')
}

function operation(route: Route, components: JsonObject): JsonObject {
  const id = operationId(route)
  const input = (schema: z.ZodType | undefined, part: string): JsonSchema =>
    schema ? jsonSchema(schema, id + part, components) : {}
  const [params, query] = [input(route.params, 'Params'), input(route.query, 'Query')]
  const body = route.body ?? route.documentedBody
  const answer = route.response ? jsonSchema(route.response, `${id}Response`, components) : {}
  return {
    operationId: id,
    summary: route.summary,
    ...('roles' in route
      ? { description: `Roles: ${route.roles.join(', ')}.`, 'x-roles': route.roles }
      : { security: [] }),
    parameters: [
      ...Array.from(fullPath(route).matchAll(PATH_PARAMETER), ([, name = '']) => ({
        name,
        in: 'path',
        required: true,
        schema: params.properties?.[name] ?? { type: 'string' },
      })),
      ...Object.entries(query.properties ?? {}).map(([name, schema]) => ({
        name,
        in: 'query',
        required: query.required?.includes(name) ?? false,
        schema,
      })),
      ...Object.entries(route.headers ?? {}).map(([name, description]) => ({
        name,
        in: 'header',
        description,
        schema: { type: 'string' },
      })),
    ],
    requestBody: body && {
      required: !route.body?.safeParse({}).success,
      content: { [JSON_TYPE]: { schema: input(body, 'Request') } },
    },
    responses: {
      200: { description: 'Success.', content: { [route.produces ?? JSON_TYPE]: { schema: answer } } },
      default: { $ref: '#/components/responses/Error' },
    },
  }
}

/** OpenAPI 3.1, from the same table and schemas that serve requests. */
export function openApiDocument(routes: readonly Route[]): JsonObject {
  const schemas: JsonObject = {}
  const paths: Record<string, JsonObject> = {}
  for (const route of routes) {
    const path = fullPath(route).replace(PATH_PARAMETER, '{$1}')
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operation(route, schemas) }
  }
  const error = { [JSON_TYPE]: { schema: jsonSchema(errorSchema, 'Error', schemas) } }
  return {
    openapi: '3.1.0',
    info: { title: 'Egret', version: '1', description: "A gateway for AI agents' tool calls." },
    security: [{ bearer: [] }],
    paths,
    components: {
      schemas,
      responses: { Error: { description: 'The request was not taken.', content: error } },
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
    },
  }
}
