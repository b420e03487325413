// For more tools than a model can read: the endpoint lists one tool that finds them and one that calls them. A search
// is a list, and decides nothing. A call is unwrapped at the door, so the gate sees only the tool inside.
import * as z from 'zod'
import { hashText } from '../../core/crypto/hash.ts'
import { writeJson } from '../../core/json/exact.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { text } from '../../core/mcp/answers.ts'
import { validate } from '../../core/validate.ts'
import { BoundedMap } from '../../tenancy/bounded-map.ts'
import { type ShownTool, UpstreamLists } from '../upstream-lists.ts'
import { fromUpstreams, listedName, listedTool, servedTargets } from './lists.ts'
import type { McpVisit, Peer } from './peer.ts'
import { ToolIndex } from './tool-index.ts'

export const SEARCH_TOOL = 'search_tools'
export const CALL_TOOL = 'call_tool'

/** Weighed by the number of tools. */
const indexes = new BoundedMap<ToolIndex>(5000)

const searchSchema = z.object({
  query: z.string().trim().min(1).max(200).describe('A few words for what you want to do, or the name of a tool.'),
  limit: z.int().min(1).max(20).default(5).describe('How many tools to return.'),
})

const callSchema = z.strictObject({
  name: z.string().min(1).max(1024),
  arguments: z.custom<JsonObject>(isJsonObject, 'must be an object').nullish(),
})

export function searchModeTools(visit: McpVisit, { knowsTasks, isModern }: Peer): JsonObject[] {
  const upstreams = servedTargets(visit).map(({ name }) => name)
  const properties = {
    name: { type: 'string', description: `The tool's name, as ${SEARCH_TOOL} gave it.` },
    arguments: {
      type: 'object',
      additionalProperties: true,
      description: "Arguments that fit the tool's inputSchema.",
    },
  }
  return [
    {
      name: SEARCH_TOOL,
      description: `Finds tools among those of: ${upstreams.join(', ')}. Gives each one's name, description and inputSchema, best match first. Run one with ${CALL_TOOL}.`,
      inputSchema: z.toJSONSchema(searchSchema, { io: 'input' }),
      annotations: { readOnlyHint: true },
    },
    {
      name: CALL_TOOL,
      description: `Runs a tool that ${SEARCH_TOOL} has found, and gives its result.`,
      inputSchema: { type: 'object', properties, required: ['name'], additionalProperties: false },
      execution: knowsTasks && !isModern ? { taskSupport: 'optional' } : undefined,
    },
  ]
}

/** The call inside a call of `call_tool`. */
export function innerCall(args: unknown): z.output<typeof callSchema> {
  return validate(callSchema, args ?? {}, 'invalid_arguments')
}

function indexOf({ tenant }: McpVisit, tools: ShownTool[]): ToolIndex {
  const key = hashText([tenant.id, tenant.documentHashes.config, tools.map(({ name, hash }) => [name, hash])].join())
  const known = indexes.get(key)
  if (known) return known
  const index = new ToolIndex(tools)
  indexes.set(key, index, tools.length + 1)
  return index
}

export async function search(visit: McpVisit, peer: Peer, args: unknown): Promise<JsonObject> {
  const { query, limit } = validate(searchSchema, args ?? {}, 'invalid_arguments')
  const lists = new UpstreamLists(visit, visit.session, peer.inputs)
  const { items, unavailable, _meta } = await fromUpstreams(visit, (target) =>
    lists.tools(target, visit.caller.name, () => true),
  )
  const found = indexOf(visit, items)
    .search(query)
    .flatMap((id) => items[id] ?? [])
  const named = items.filter((tool) => tool.name === query || tool.definition.name === query)
  const exposed = /^\S+$/.test(query) ? found.filter((tool) => listedName(visit, tool) === query) : []
  const matches = [...new Set([...exposed, ...named, ...found])]
  const tools = matches.slice(0, limit).map((tool) => {
    const { name, description, inputSchema } = listedTool(visit, peer, tool)
    return { name, description, inputSchema }
  })
  const answer = { tools, matched: matches.length, searched: items.length, ...(_meta && { unavailable }) }
  return { content: [text(writeJson(answer))], structuredContent: answer, _meta }
}
