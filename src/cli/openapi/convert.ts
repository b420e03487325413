// A whole document as a tenant file with one upstream.
import { MAX_TENANT_FILE_BYTES, MAX_TENANT_FILE_DEPTH, parseTenantFile } from '../../core/config/tenant-file.ts'
import { type Fault, formatPath } from '../../core/errors.ts'
import { parseJson } from '../../core/json/parse.ts'
import type { JsonObject } from '../../core/json/value.ts'
import { matchesPattern } from '../../core/policy/patterns.ts'
import { faultText } from '../../core/validate.ts'
import { CommandFailure } from '../failure.ts'
import { faultsOf } from '../tenant-file.ts'
import { Inexpressible, listOf, type Note, type Operation, objectOf, resolved, textOf, wordOf } from './document.ts'
import { catalogueOperation, toolName } from './naming.ts'
import { type Credential, Security, slotOf } from './security.ts'
import { toolOf } from './tool.ts'

export interface Choices {
  upstream: string
  server: string
  clientId?: string
  tag?: string[]
  operation?: string[]
}

/** Something that the tenant file does not say as the document did. */
export interface Remark extends Fault {
  /** Such as `GET /pets`. */
  subject: string
  isSkipped: boolean
}

interface Converted {
  file: JsonObject
  tools: number
  credentials: Credential[]
  remarks: Remark[]
}

const METHODS = ['get', 'put', 'post', 'delete', 'patch', 'head', 'options', 'trace', 'query']
const PATH_FIELDS = ['summary', 'description', 'servers', 'parameters']

export function tooLarge(): CommandFailure {
  const limit = `a tenant file of ${MAX_TENANT_FILE_BYTES} bytes`
  return new CommandFailure(`The tools would not fit in ${limit}. Choose some with --tag or --operation.`)
}

/** The first server's URL, with its variables at their defaults. */
export function serverIn(holder: JsonObject): string | undefined {
  const { url, variables } = objectOf(listOf(holder.servers)[0])
  return textOf(url)?.replace(/\{([^{}]+)\}/g, (whole, name) =>
    wordOf(objectOf(objectOf(variables)[name]).default ?? whole),
  )
}

function isChosen({ spec }: Operation, { tag, operation }: Choices): boolean {
  const hasTag = tag?.some((one) => listOf(spec.tags).includes(one)) ?? true
  return hasTag && (operation?.some((pattern) => matchesPattern(pattern, wordOf(spec.operationId ?? ''))) ?? true)
}

/** As JSON text, once it is known that a tenant file would take it. */
function checked(tool: JsonObject): string {
  const text = JSON.stringify(tool)
  try {
    const file = `{"upstreams":{"api":{"http":"https://api.example","tools":{"tool":${text}}}}}`
    parseTenantFile(parseJson(file, MAX_TENANT_FILE_DEPTH))
  } catch (error) {
    const causes = faultsOf(error).map((fault) => faultText(fault).replace('upstreams.api.tools.tool.', ''))
    throw new Inexpressible(`would make a tool whose ${causes.join(' ')}`)
  }
  return text
}

export function convert(document: JsonObject, choices: Choices): Converted {
  const { upstream } = choices
  const security = new Security(document, choices)
  const tools = new Map<string, JsonObject>()
  const catalogue: JsonObject = {}
  const remarks: Remark[] = []
  let length = 0

  /** What is noted counts only where `work` succeeds. */
  const attempt = (subject: string, at: string[], work: (note: Note) => void): void => {
    const notes = new Set<string>()
    const place = { subject, path: formatPath(at) }
    try {
      work((message) => notes.add(message))
      for (const message of notes) remarks.push({ ...place, message, isSkipped: false })
    } catch (error) {
      if (!(error instanceof Inexpressible)) throw error
      remarks.push({ ...place, message: error.message, isSkipped: true })
    }
  }

  const add = (operation: Operation, note: Note): void => {
    const own = serverIn(operation.spec) ?? serverIn(operation.item)
    if (own !== undefined && own !== serverIn(document) && own !== choices.server) {
      throw new Inexpressible(`is on another server, ${own}, which needs an import of its own with --server`)
    }
    const way = security.choose(operation.spec, note)
    const filledSlots = [...security.credentials, ...way.credentials].map(slotOf)
    const text = checked(toolOf(document, operation, filledSlots, note))
    length += Buffer.byteLength(text)
    if (length > MAX_TENANT_FILE_BYTES) throw tooLarge()
    security.adopt(way)
    const name = toolName(upstream, operation, (taken) => tools.has(taken), note)
    tools.set(name, JSON.parse(text))
    catalogue[`${upstream}.${name}`] = { op: catalogueOperation(operation.method, `${upstream}.${name}`) }
  }

  for (const [path, given] of Object.entries(objectOf(document.paths))) {
    if (path.startsWith('x-')) continue
    attempt(path, ['paths', path], (note) => {
      const item = resolved(document, given)
      for (const key of Object.keys(item).filter((name) => !PATH_FIELDS.includes(name) && !name.startsWith('x-'))) {
        const operation = { method: key.toUpperCase(), path, item, spec: objectOf(item[key]) }
        if (!METHODS.includes(key.toLowerCase())) note(`has "${key}", which is not an operation that can be imported`)
        else if (isChosen(operation, choices)) {
          attempt(`${operation.method} ${path}`, ['paths', path, key], (note) => add(operation, note))
        }
      }
    })
  }
  for (const name of Object.keys(objectOf(document.webhooks))) {
    const message = 'is a request that the API sends, and not one that it takes'
    remarks.push({ subject: `the webhook ${name}`, path: formatPath(['webhooks', name]), message, isSkipped: true })
  }

  const section = { http: choices.server, ...security.fields(), tools: Object.fromEntries(tools) }
  const file = JSON.parse(JSON.stringify({ upstreams: { [upstream]: section }, catalogue }))
  return { file, tools: tools.size, credentials: security.credentials, remarks }
}
