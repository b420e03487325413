// The answers to list requests, each in one page, because many clients never ask for a second.
import { isSpecType, ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server'
import type { JsonObject } from '../../core/json/value.ts'
import { exposedName } from '../../core/mcp/exposed-names.ts'
import { httpSafeNames } from '../../outbound/http-schema.ts'
import { LISTS, type ListKind } from '../../outbound/mcp/listing.ts'
import { readable } from '../../outbound/mcp/lists.ts'
import { withSafeNames } from '../../outbound/safe-names.ts'
import { allTargets, httpToolOf, splitTool, type Target } from '../../outbound/target.ts'
import { type Gathered, gather, type ShownTool, UpstreamLists } from '../upstream-lists.ts'
import { mcpSafeNames } from './arguments.ts'
import type { McpVisit, Peer } from './peer.ts'

export const LIST_KINDS: ReadonlyMap<string, ListKind> = new Map(
  Object.entries(LISTS).map(([kind, { method }]) => [method, kind as ListKind]),
)

export function servedTargets({ env, tenant, only }: McpVisit): Target[] {
  return only ? [only] : allTargets(env, tenant)
}

/** The gateway can make a task of any call, and follows an upstream's task for a client that knows of none. */
function executionOf({ isModern, knowsTasks }: Peer, own: unknown): unknown {
  if (isModern) return undefined
  return knowsTasks || Object(own).taskSupport === 'required' ? { ...Object(own), taskSupport: 'optional' } : own
}

export function listedName({ only }: McpVisit, { name, definition }: ShownTool): string {
  return only ? String(definition.name) : exposedName(...splitTool(name))
}

/** A tool as this client is shown it. */
export function listedTool(visit: McpVisit, peer: Peer, tool: ShownTool): JsonObject {
  const { inputSchema, outputSchema, execution, ...rest } = tool.definition
  const httpTool = httpToolOf(tool.target, splitTool(tool.name)[1])
  return {
    ...rest,
    name: listedName(visit, tool),
    inputSchema: withSafeNames(httpTool ? httpSafeNames(httpTool) : mcpSafeNames({ inputSchema }), Object(inputSchema)),
    // A client of the 2025 revisions refuses the whole list over one output schema that is not an object's.
    outputSchema: peer.isModern || Object(outputSchema).type === 'object' ? outputSchema : undefined,
    execution: executionOf(peer, execution),
  }
}

/** What every upstream gives, and the `_meta` that names those that failed. Throws where all did. */
export async function fromUpstreams<Item>(
  visit: McpVisit,
  read: (target: Target) => Promise<Item[]>,
): Promise<Gathered<Item> & { _meta?: JsonObject }> {
  const targets = servedTargets(visit)
  const { items, unavailable } = await gather(targets, read)
  const [failure] = unavailable
  if (failure && unavailable.length === targets.length) {
    const message = `The upstream "${failure.upstream}" could not be listed. ${failure.message}`
    throw new ProtocolError(ProtocolErrorCode.InternalError, message, { unavailable })
  }
  return { items, unavailable, _meta: failure && { 'egret/unavailable': unavailable } }
}

export async function list(visit: McpVisit, peer: Peer, kind: ListKind): Promise<JsonObject> {
  const lists = new UpstreamLists(visit, visit.session, peer.inputs)
  const { items, _meta } = await fromUpstreams(visit, async (target): Promise<JsonObject[]> => {
    if (kind === 'tools') {
      const tools = (await lists.tools(target, visit.caller.name, 'fresh')).map((tool) => listedTool(visit, peer, tool))
      // One definition that a client cannot read would cost it every upstream's tools.
      return target.config.mcp ? tools.filter((tool) => isSpecType.Tool(tool)) : tools
    }
    if (!target.config.mcp) return []
    const { entries } = await lists.listing(target, kind, 'fresh')
    const isRenamed = kind === 'prompts' && !visit.only
    return Array.from(entries, ([name, { definition }]) => ({
      ...readable(definition),
      ...(isRenamed && { name: exposedName(target.name, name) }),
    }))
  })
  return { [kind]: items, _meta }
}
