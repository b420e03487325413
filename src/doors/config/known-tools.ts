// The tools that a tenant would have under a file: those that its servers list, and those that it has named or called.
import type { TenantConfig } from '../../core/config/tenant-file.ts'
import { canonicalize } from '../../core/crypto/jcs.ts'
import type { KnownTool, ToolList } from '../../core/review/tool-list.ts'
import { type Definition, pinsOf } from '../../outbound/mcp/pins.ts'
import { splitTool, type Target, targetNamed } from '../../outbound/target.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import { localServersOf } from '../local-servers.ts'
import type { Visit } from '../reach.ts'
import { gather, UpstreamLists } from '../upstream-lists.ts'

function toolsIn(server: string, definitions: ReadonlyMap<string, Definition>): KnownTool[] {
  return Array.from(definitions, ([name, { definition }]) => ({ name: `${server}.${name}`, definition }))
}

/** Undefined where they are not known. No server is asked before a file that names it is in force. */
async function upstreamTools(lists: UpstreamLists, target: Target): Promise<KnownTool[] | undefined> {
  const { env, tenant, name, config } = target
  if (!config.mcp) return lists.allTools(target, 'fresh')
  const inForce = targetNamed(env, tenant, name)
  if (
    !inForce ||
    canonicalize([inForce.config.mcp, inForce.config.binding]) !== canonicalize([config.mcp, config.binding])
  ) {
    return undefined
  }
  const { items } = await gather([inForce], async () => [await lists.listing(inForce, 'tools', 'fresh')])
  const pins = pinsOf(inForce)
  const definitions = items[0]?.entries ?? (pins.size > 0 ? pins : undefined)
  return definitions && toolsIn(name, definitions)
}

export async function knownTools(
  visit: Visit & { waitUntil: WaitUntil },
  config: TenantConfig,
  called: string[],
): Promise<ToolList> {
  const { env, tenant } = visit
  const lists = new UpstreamLists(visit)
  const upstreams = await Promise.all(
    Object.entries(config.upstreams).map(async ([name, upstream]) => ({
      name,
      tools: await upstreamTools(lists, { env, tenant, name, config: upstream }),
    })),
  )
  const local = localServersOf(env, tenant).map((server) => ({
    name: server.name,
    tools: toolsIn(server.name, pinsOf(server)),
  }))
  const servers = new Map([...local, ...upstreams].map(({ name, tools }) => [name, tools]))
  const catalogued = tenant.catalogue.document.tools.map(({ name }) => name)
  // A server's list is the last word on its tools: a catalogue entry or a call can have the same mistake as a rule.
  // The tools inside a tool bus are on no list, so where there is one, what was called counts.
  const isOffList = (name: string): boolean => !servers.has(splitTool(name)[0])
  const listed = [...servers.values()].flatMap((tools) => tools ?? [])
  const others = new Set([
    ...[...catalogued, ...Object.keys(config.catalogue)].filter(isOffList),
    ...called.filter((name) => config.unwrap.length > 0 || isOffList(name)),
  ])
  for (const { name } of listed) others.delete(name)
  return {
    tools: [
      ...listed.map(({ name, definition }) => ({ name, definition })),
      ...Array.from(others, (name) => ({ name })),
    ],
    unlisted: upstreams.filter(({ tools }) => tools === undefined).map(({ name }) => name),
  }
}
