import { egressFaults } from '../../core/config/references.ts'
import { MAX_TENANT_FILE_BYTES, parseTenantFile } from '../../core/config/tenant-file.ts'
import { egressFault } from '../../core/egress.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { UPSTREAM_NAME } from '../../core/names.ts'
import { refuseFaults } from '../../core/validate.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { createFile } from '../files.ts'
import { readSourceFile, type SourceFile, yamlLines } from '../source-file.ts'
import { faultsOf } from '../tenant-file.ts'
import { jsonLines, type Output, remark, several, visible } from '../terminal.ts'
import { type Choices, convert, type Remark, serverIn, tooLarge } from './convert.ts'
import { objectOf, textOf, wordOf } from './document.ts'
import { upstreamNameFrom } from './naming.ts'
import { fromSwagger } from './swagger.ts'

export interface ImportOptions extends Output, Partial<Omit<Choices, 'upstream'>> {
  name?: string
  output?: string
  force?: boolean
}

const NO_CREDENTIAL =
  'These operations name no security scheme that the gateway can use, so no credential will be sent. If the API needs one, give the upstream `headers: { authorization: { secret: NAME, prefix: "Bearer " } }`.'
const MAX_DOCUMENT_BYTES = 32 * 1024 * 1024
/** Whether loopback is allowed is for `egret check` and the gateway to say. */
const ANYWHERE = { EGRET_ALLOW_LOOPBACK: 'true' }

function readSwagger(source: SourceFile, document: JsonObject): JsonObject {
  if (!/^2(\.0)*$/.test(wordOf(document.swagger))) throw source.refuse([{ path: 'swagger', message: 'must be 2.0' }])
  try {
    return fromSwagger(document)
  } catch (error) {
    const message = `marks a Swagger 2.0 document, which could not be converted: ${(error as Error).message}`
    throw source.refuse([{ path: 'swagger', message }])
  }
}

function readDocument(source: SourceFile): JsonObject {
  const document = objectOf(JSON.parse(source.text))
  if (document.swagger !== undefined) return readSwagger(source, document)
  if (/^3(\.|$)/.test(wordOf(document.openapi))) return document
  throw source.refuse([{ path: 'openapi', message: 'must be a version of OpenAPI 3, such as 3.1.0' }])
}

function serverOf(source: SourceFile, document: JsonObject, given: string | undefined): string {
  const server = given ?? serverIn(document) ?? ''
  const fault = /[{}]/.test(server) ? 'must have no {variable} without a default' : egressFault(server, ANYWHERE)
  if (fault === null) return server
  if (given !== undefined) throw new CommandFailure(`--server ${fault}.`, EXIT_MISUSE)
  throw source.refuse([{ path: 'servers[0].url', message: `${fault}. Give the API's address with --server` }])
}

/** Each tool has been checked. This finds what is wrong with the upstream as a whole. */
function checkWhole(file: JsonObject): void {
  try {
    const faults = egressFaults(parseTenantFile(file), ANYWHERE)
    if (faults.length > 0) throw refuseFaults('invalid_config', faults)
  } catch (error) {
    const { message } = refuseFaults('invalid_config', faultsOf(error))
    throw new CommandFailure(visible(`The document would make a tenant file that is not valid: ${message}`))
  }
}

function sentence({ subject, message, isSkipped }: Remark): string {
  return `${isSkipped ? `Skipped ${subject}: it` : `Note: ${subject}`} ${message.replace(/\.$/, '')}.`
}

export function importOpenApi(path: string, options: ImportOptions): void {
  if (options.name !== undefined && !UPSTREAM_NAME.test(options.name)) {
    throw new CommandFailure('--name must be 1 to 64 letters, digits, _ and -.', EXIT_MISUSE)
  }
  const source = readSourceFile(path, { kind: 'An OpenAPI file', maxBytes: MAX_DOCUMENT_BYTES })
  const document = readDocument(source)
  const upstream = options.name ?? upstreamNameFrom(textOf(objectOf(document.info).title))
  const server = serverOf(source, document, options.server)
  const { file, tools, credentials, remarks } = convert(document, { ...options, upstream, server })
  for (const one of remarks) {
    const { line, column } = source.place(one)
    remark(`${path}:${line}:${column}: ${sentence(one)}`)
  }
  if (tools === 0) {
    const chosen = options.tag || options.operation ? ' among those chosen' : ''
    throw new CommandFailure(`${path}: has no operation${chosen} that can become a tool.`)
  }
  checkWhole(file)

  const secrets = credentials.map(({ secret, holds }) => `Set the secret ${secret} to ${holds}.`)
  if (secrets.length === 0) secrets.push(NO_CREDENTIAL)
  const comments = ['Made by `egret import openapi`. Check each `op` in the catalogue: it is a guess.', ...secrets]
  const asJson = options.json || /\.json$/i.test(options.output ?? '')
  const lines = asJson ? jsonLines(file) : [...comments.map((comment) => `# ${comment}`), ...yamlLines(file)]
  const text = lines.map(visible).join('\n')
  if (Buffer.byteLength(text) >= MAX_TENANT_FILE_BYTES) throw tooLarge()
  if (options.output === undefined) console.log(text)
  else createFile(options.output, `${text}\n`, options)
  const skipped = remarks.filter(({ isSkipped }) => isSkipped).length
  remark(`Imported ${several(tools, 'tool')} as ${upstream}.*, and skipped ${skipped}.`, ...secrets)
}
