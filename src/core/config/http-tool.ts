// One HTTP tool in a tenant file: the request that its arguments make.
import * as z from 'zod'
import { unusableSchema } from '../json/schema.ts'
import { headerName, headerText, timeout } from './http-fields.ts'

/** `{name}` in an HTTP tool's path. */
export const PATH_PARAMETER: RegExp = /\{([^{}/]+)\}/g
export const HTTP_METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS'] as const
export const MAX_RESPONSE_HEADERS = 50

const DELIMITED = ['spaceDelimited', 'pipeDelimited', 'tabDelimited'] as const
const FIELD_STYLES = ['form', 'deepObject', ...DELIMITED] as const

/** The styles that each place takes. The first is OpenAPI's default there. */
export const STYLES_BY_PLACE = {
  path: ['simple', 'label', 'matrix', ...DELIMITED],
  query: FIELD_STYLES,
  header: ['simple', ...DELIMITED],
  cookie: ['form'],
  body: FIELD_STYLES,
} as const

export type Place = keyof typeof STYLES_BY_PLACE

/** The methods that can have no body. */
export const isBodiless = (method: string): boolean => method === 'GET' || method === 'HEAD'

export const isJsonType = (mediaType = ''): boolean => /[/+]json\s*(;|$)/i.test(mediaType)

const argumentName = z.string().min(1).max(200)
const mediaType = headerText.regex(/^[\w.+-]+\/[\w.+-]+\s*(;.*)?$/, 'must be a media type, such as application/json')

const parameter = z.strictObject({
  in: z
    .enum(['query', 'header', 'cookie'])
    .optional()
    .describe('Where the argument goes, if not where it otherwise would.'),
  name: argumentName.optional().describe("The API's name for it, where that differs from the argument's."),
  style: z
    .enum(['simple', 'label', 'matrix', ...FIELD_STYLES])
    .optional()
    .describe('How a list or an object is written, as in OpenAPI.'),
  explode: z.boolean().optional().describe('Whether each item is written apart. True by default for the style `form`.'),
  allow_reserved: z.boolean().optional().describe('Leaves characters such as / and : unescaped.'),
  content_type: mediaType
    .optional()
    .describe("A JSON type sends the value as JSON text. In multipart, the part's type."),
  file: z.boolean().optional().describe('In multipart, the argument is a file or a list of files.'),
  default: z.unknown().optional().describe('Sent when the call leaves the argument out.'),
})

const fields = z.strictObject({
  method: z
    .string()
    .toUpperCase()
    .pipe(z.enum(HTTP_METHODS))
    .default('POST')
    .describe("The request's method, in any case."),
  path: z
    .string()
    .max(2048)
    .regex(/^\/[^\s#\\]*$/, { error: 'must start with / and hold no space, # or backslash', abort: true })
    .refine((path) => !/[{}]/.test(path.replace(PATH_PARAMETER, '')), 'has a { or } that is not a {parameter}')
    .describe(
      'Follows the base URL, and starts with `/`. `{id}` takes the argument `id`, escaped. It may hold a fixed query.',
    ),
  query: z
    .array(argumentName)
    .max(200)
    .optional()
    .describe('Arguments that go in the query string. Where there is no body, all do.'),
  body: z
    .enum(['json', 'form', 'multipart', 'raw', 'none'])
    .optional()
    .describe('How the other arguments are sent. By default `json` for POST, PUT and PATCH, and otherwise `none`.'),
  body_argument: argumentName.optional().describe('The one argument that is the whole of a `json` or `raw` body.'),
  content_type: mediaType.optional().describe('The media type of a `json` or `raw` body.'),
  parameters: z.record(argumentName, parameter).optional().describe('How single arguments are named and written.'),
  headers: z.record(headerName, headerText).optional().describe("Sent with this tool, in place of the upstream's."),
  response_headers: z
    .array(headerName)
    .max(MAX_RESPONSE_HEADERS)
    .optional()
    .describe('Headers of the answer that the agent is shown, besides the usual ones.'),
  description: z.string().max(16_384).optional().describe('What a model is told of the tool.'),
  input_schema: z
    .looseObject({
      type: z
        .literal('object', 'must be "object", since arguments have names')
        .optional()
        .describe('Always an object, since arguments have names.'),
    })
    .superRefine((schema, context) => {
      const message = unusableSchema(schema)
      if (message !== null) context.addIssue({ code: 'custom', message })
    })
    .optional()
    .describe('The JSON Schema of its arguments. A model is shown it, and each call is checked against it.'),
  timeout: timeout.optional().describe("In place of the upstream's."),
})

export type HttpToolConfig = z.output<typeof fields>
export type HttpParameter = z.output<typeof parameter>

export function bodyKind({ method, body }: HttpToolConfig): NonNullable<HttpToolConfig['body']> {
  return body ?? (['POST', 'PUT', 'PATCH'].includes(method) ? 'json' : 'none')
}

export function pathParameters({ path }: HttpToolConfig): string[] {
  return Array.from(path.matchAll(PATH_PARAMETER), ([, name = '']) => name)
}

export function parameterOf({ parameters }: HttpToolConfig, argument: string): HttpParameter {
  return (parameters && Object.hasOwn(parameters, argument) && parameters[argument]) || {}
}

export function placeOf(tool: HttpToolConfig, argument: string): Place {
  if (tool.path.includes(`{${argument}}`)) return 'path'
  const { in: place } = parameterOf(tool, argument)
  return place ?? (bodyKind(tool) === 'none' || tool.query?.includes(argument) ? 'query' : 'body')
}

export const httpToolSchema = fields.superRefine((tool, context) => {
  const fault = (message: string, ...path: string[]): void => context.addIssue({ code: 'custom', message, path })
  const body = bodyKind(tool)
  if (isBodiless(tool.method) && body !== 'none') fault(`cannot be sent with ${tool.method}`, 'body')
  if (body === 'raw' && !tool.body_argument) fault('is required, to say which argument is sent', 'body_argument')
  for (const field of ['body_argument', 'content_type'] as const) {
    if (tool[field] && body !== 'json' && body !== 'raw') fault('applies only to a json or raw body', field)
  }
  for (const [argument, given] of Object.entries(tool.parameters ?? {})) {
    const at = ['parameters', argument]
    const place = placeOf(tool, argument)
    const styles: readonly string[] = STYLES_BY_PLACE[place]
    if (place === 'path' && given.in) fault('cannot be given for an argument that the path names', ...at, 'in')
    if (given.style && !styles.includes(given.style)) fault(`must be one of ${styles.join(', ')}`, ...at, 'style')
    if (given.style && place === 'body' && body === 'json') fault('does not apply to a json body', ...at, 'style')
    if (given.file && (place !== 'body' || body !== 'multipart')) fault('applies only to multipart', ...at, 'file')
    if (place !== 'header' && place !== 'cookie') continue
    const [issue] = headerName.safeParse(given.name ?? argument).error?.issues ?? []
    if (issue) fault(issue.message, ...at, 'name')
  }
})
