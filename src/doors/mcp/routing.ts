// Turns a client's request into a call at the gate.
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server'
import * as z from 'zod'
import { EgretError } from '../../core/errors.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { exposedName, mayBeShortenedFrom, readPlainName } from '../../core/mcp/exposed-names.ts'
import { GATED_METHODS } from '../../core/mcp/methods.ts'
import { validate } from '../../core/validate.ts'
import type { Listing } from '../../outbound/mcp/lists.ts'
import { gateName } from '../../outbound/mcp/names.ts'
import { allTargets, type Target, targetNamed } from '../../outbound/target.ts'
import { gather, UpstreamLists } from '../upstream-lists.ts'
import { readArguments } from './arguments.ts'
import type { McpVisit, Peer } from './peer.ts'
import { CALL_TOOL, innerCall } from './search.ts'
import { fitsTemplate } from './uri-template.ts'

export interface RoutedCall {
  target: Target
  tool: string
  args: JsonObject
}

/** Whether the request is a call of `call_tool`, and so holds another. */
export function isWrapped({ searches }: McpVisit, method: string, params: unknown): boolean {
  return searches && method === 'tools/call' && Object(params).name === CALL_TOOL
}

const named = z.object({
  name: z.string().min(1).max(1024),
  arguments: z.custom<JsonObject>(isJsonObject, 'must be an object').nullish(),
})
const uri = z.string().min(1).max(8192)
const addressed = z.object({ uri })
const completion = z.object({
  ref: z.union([
    z.object({ type: z.literal('ref/prompt'), name: named.shape.name }),
    z.object({ type: z.literal('ref/resource'), uri }),
  ]),
  argument: z.object({ name: z.string(), value: z.string() }),
  context: z.object({ arguments: z.record(z.string(), z.string()).optional() }).optional(),
})

/** For each list or set of HTTP tools, the names that were shortened. */
const shortenedNames = new WeakMap<object, Map<string, string>>()

function invalid(message: string, data?: unknown): ProtocolError {
  return new ProtocolError(ProtocolErrorCode.InvalidParams, message, data)
}

export function unknownName(kind: 'tools' | 'prompts', name: string): ProtocolError {
  return invalid(`Unknown ${kind === 'tools' ? 'tool' : 'prompt'}: ${name}`, { reason: 'unknown_name' })
}

export function isUnknownName(error: unknown): boolean {
  return error instanceof ProtocolError && Object(error.data).reason === 'unknown_name'
}

function read<Schema extends z.ZodType>(schema: Schema, params: unknown): z.output<Schema> {
  try {
    return validate(schema, params ?? {})
  } catch (error) {
    throw error instanceof EgretError ? invalid(error.message) : error
  }
}

export function isGated(method: string, { isModern }: Peer): boolean {
  return method === 'tools/call' || (GATED_METHODS.has(method) && !(isModern && method.endsWith('subscribe')))
}

export async function route(visit: McpVisit, peer: Peer, method: string, params: unknown): Promise<RoutedCall> {
  const lists = new UpstreamLists(visit, visit.session, peer.inputs)
  const request = (target: Target, args: JsonObject): RoutedCall => {
    if (!target.config.mcp) throw invalid(`The upstream "${target.name}" has only tools.`)
    return { target, tool: `${target.name}.${GATED_METHODS.get(method)}`, args }
  }
  if (method === 'tools/call') {
    const wraps = isWrapped(visit, method, params)
    const given = wraps ? innerCall(Object(params).arguments) : read(named, params)
    const [target, name] = await resolveName(visit, lists, 'tools', given.name)
    const headers = peer.isModern && !wraps ? visit.request.headers : undefined
    const args = await readArguments(lists, [target, name], given.arguments ?? {}, headers)
    return { target, tool: `${target.name}.${name}`, args }
  }
  if (method === 'prompts/get') {
    const given = read(named, params)
    const [target, name] = await resolveName(visit, lists, 'prompts', given.name)
    return request(target, { name, ...(given.arguments && { arguments: given.arguments }) })
  }
  if (method !== 'completion/complete') {
    const args = read(addressed, params)
    return request(await ownerOf(visit, lists, args.uri), args)
  }
  const { ref, ...rest } = read(completion, params)
  if (ref.type === 'ref/resource') return request(await ownerOf(visit, lists, ref.uri), { ref, ...rest })
  const [target, name] = await resolveName(visit, lists, 'prompts', ref.name)
  return request(target, { ref: { ...ref, name }, ...rest })
}

/** Only a shortened name needs a list. */
async function resolveName(
  { env, tenant, only }: McpVisit,
  lists: UpstreamLists,
  kind: 'tools' | 'prompts',
  exposed: string,
): Promise<[Target, string]> {
  const plain = only ? ([only.name, exposed] as const) : readPlainName(exposed)
  const owner = plain && targetNamed(env, tenant, plain[0])
  if (owner) {
    const isVerbatim = kind === 'prompts' || Object.hasOwn(owner.config.tools ?? {}, plain[1])
    return [owner, isVerbatim ? plain[1] : gateName(plain[1])]
  }

  for (const target of allTargets(env, tenant).filter(({ name }) => mayBeShortenedFrom(exposed, name))) {
    const { tools } = target.config
    const inListing = ({ entries }: Listing): string | undefined =>
      lengthen(target, entries, () => entries.keys(), exposed)
    const name = tools
      ? lengthen(target, tools, () => Object.keys(tools), exposed)
      : inListing(await lists.listing(target, kind, (listing) => inListing(listing) !== undefined))
    if (name !== undefined) return [target, name]
  }
  throw unknownName(kind, exposed)
}

function lengthen(target: Target, source: object, names: () => Iterable<string>, exposed: string): string | undefined {
  const index =
    shortenedNames.get(source) ?? new Map(Array.from(names(), (name) => [exposedName(target.name, name), name]))
  shortenedNames.set(source, index)
  return index.get(exposed)
}

/** URIs are left as they are, since results and apps quote them. So the owner is found from what each upstream lists. */
async function ownerOf({ env, tenant, only }: McpVisit, lists: UpstreamLists, address: string): Promise<Target> {
  const targets = only ? [only] : allTargets(env, tenant).filter(({ config }) => config.mcp)
  if (targets.length === 1 && targets[0]) return targets[0]
  const { items } = await gather(targets, async (target) => {
    const keys = async (kind: 'resources' | 'resourceTemplates'): Promise<string[]> => [
      ...(await lists.listing(target, kind, () => true)).entries.keys(),
    ]
    return [{ target, uris: await keys('resources'), templates: await keys('resourceTemplates') }]
  })
  const scheme = address.slice(0, address.indexOf(':') + 1)
  const [owner, rival] =
    [
      items.filter(({ uris }) => uris.includes(address)),
      items.filter(({ templates }) => templates.some((template) => fitsTemplate(template, address))),
      items.filter(({ uris, templates }) => scheme && [...uris, ...templates].some((one) => one.startsWith(scheme))),
    ].find((owners) => owners.length > 0) ?? []
  if (!owner) throw invalid('Resource not found', { uri: address })
  if (!rival) return owner.target
  const names = `"${owner.target.name}" and "${rival.target.name}"`
  throw invalid(`Both ${names} could serve this URI. Read it from /mcp/{upstream}.`, { uri: address })
}
