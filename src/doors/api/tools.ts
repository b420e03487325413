// The tools that a caller can reach, definitions that have changed, and the upstreams' health.
import * as z from 'zod'
import { agentName } from '../../core/config/fields.ts'
import { canonicalize } from '../../core/crypto/jcs.ts'
import { isoTime } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import { withDoubleBounds } from '../../core/json/schema-bounds.ts'
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { exposedName } from '../../core/mcp/exposed-names.ts'
import { classify } from '../../core/policy/classify.ts'
import { compareNames } from '../../core/policy/patterns.ts'
import { listOf, pageQuery, wholeList } from '../../core/wire/common.ts'
import { reference, sessionId } from '../../core/wire/requests.ts'
import {
  acceptChangesSchema,
  type ToolChange,
  type ToolPage,
  type ToolView,
  toolChangeSchema,
  toolPageSchema,
  type UpstreamView,
  upstreamSchema,
} from '../../core/wire/tools.ts'
import { type Acceptance, accept, type Pin, type PinnedServer, pinsOf } from '../../outbound/mcp/pins.ts'
import { allTargets, breakerOf, splitTool, type Target, targetNamed } from '../../outbound/target.ts'
import { allShards } from '../../outbound/user-oauth/client.ts'
import { pinsPerUser } from '../../outbound/user-oauth/names.ts'
import { changesAmongUsers, prepareAcceptance } from '../../outbound/user-oauth/user-tools.ts'
import type { Env } from '../../platform/env.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { tenantById } from '../../tenancy/tenants.ts'
import { localServersOf } from '../local-servers.ts'
import { gather, type ShownTool, UpstreamLists } from '../upstream-lists.ts'
import { defineRoute, type Route, type RouteContext } from './route.ts'

const toolsQuery = pageQuery.extend({
  upstream: z.string().optional().describe("Only this upstream's tools."),
  agent: agentName.optional().describe("Whose rules hide tools. An agent's own always do."),
  session: sessionId.optional().describe("List with this session's upstream credentials."),
  principal: reference.optional().describe("List with this principal's connections."),
})

function upstreamNamed({ env, tenant }: RouteContext, name: string, param: string): Target {
  const target = targetNamed(env, tenant, name)
  if (target) return target
  throw new EgretError('not_found', 'upstream_not_found', `There is no upstream "${name}".`, { param })
}

export function viewOf({ name, target, definition, hash }: ShownTool): ToolView {
  const { policy, catalogue } = target.tenant
  const { description, inputSchema, outputSchema, annotations } = definition
  const entry = catalogue.lookup(name)?.signals ?? {}
  return {
    name,
    mcp_name: exposedName(...splitTool(name)),
    upstream: target.name,
    description: typeof description === 'string' ? description : undefined,
    input_schema: withDoubleBounds(inputSchema as JsonObject),
    output_schema: isJsonObject(outputSchema) ? withDoubleBounds(outputSchema) : undefined,
    annotations: isJsonObject(annotations) ? annotations : undefined,
    definition_hash: hash,
    classification: classify(policy.document.lexicon, policy.readName(name), entry, { signals: {} }),
  }
}

async function listTools(context: RouteContext<undefined, z.output<typeof toolsQuery>>): Promise<ToolPage> {
  const { env, tenant, caller, query } = context
  const { limit, cursor = '', upstream } = query
  const targets = upstream === undefined ? allTargets(env, tenant) : [upstreamNamed(context, upstream, 'upstream')]
  const agent = caller.role === 'agent' ? caller.name : (query.agent ?? caller.name)
  const lists = new UpstreamLists(context, query.session).forPrincipal(query.principal)
  const { items, unavailable } = await gather(targets, (target) =>
    lists.tools(target, agent, cursor ? () => true : 'fresh'),
  )
  const rest = items.filter(({ name }) => compareNames(name, cursor) > 0).sort((a, b) => compareNames(a.name, b.name))
  const data = rest.slice(0, limit).map(viewOf)
  const next_cursor = rest.length > limit ? (data.at(-1)?.name ?? null) : null
  return { data, next_cursor, ...(unavailable.length > 0 && { unavailable }) }
}

function changesOf(target: PinnedServer): ToolChange[] {
  return target.config.pin === false || target.config.user_oauth ? [] : changesIn(target, pinsOf(target))
}

async function usersChangesOf(target: Target): Promise<ToolChange[]> {
  return pinsPerUser(target) ? changesIn(target, await changesAmongUsers(target)) : []
}

function changesIn(target: PinnedServer, pins: Iterable<[string, Pin]>): ToolChange[] {
  return [...pins].flatMap(([name, { changed, ...pinned }]) => {
    if (!changed) return []
    const members = Object.keys({ ...pinned.definition, ...changed.definition }).filter(
      (member) => canonicalize([pinned.definition[member]]) !== canonicalize([changed.definition[member]]),
    )
    return [{ tool: `${target.name}.${name}`, members, pinned, changed }]
  })
}

/** The changes that the gateway has already seen. No upstream is asked. */
function knownChanges(env: Env, tenant: LeasedTenant): ToolChange[] {
  return [...allTargets(env, tenant), ...localServersOf(env, tenant)].flatMap(changesOf)
}

/** The names of the tools with such a change, for anyone. An object that cannot be asked hides only its own. */
export async function changedToolNames(env: Env, tenant: LeasedTenant): Promise<string[]> {
  const shards = allTargets(env, tenant).some(pinsPerUser) ? allShards({ env, tenant }) : []
  const amongUsers = await Promise.all(shards.map((shard) => shard.changedToolNames().catch(() => [])))
  return [...new Set([...knownChanges(env, tenant).map(({ tool }) => tool), ...amongUsers.flat()])]
}

/** As the tenant stands after whatever this request has changed. */
async function presentChanges({ env, tenant, waitUntil }: RouteContext): Promise<ToolChange[]> {
  const present = await tenantById(env, tenant.id, { waitUntil })
  const amongUsers = await Promise.all(allTargets(env, present).map(usersChangesOf))
  return [...knownChanges(env, present), ...amongUsers.flat()]
}

async function upstreamView(target: Target): Promise<UpstreamView> {
  const { probeAt, ...breaker } = await breakerOf(target).status()
  return {
    name: target.name,
    kind: target.config.mcp ? 'mcp' : 'http',
    held_tools: changesOf(target).length + (await usersChangesOf(target)).length,
    breaker: { ...breaker, next_probe_at: probeAt === undefined ? undefined : isoTime(probeAt) },
  }
}

export const toolRoutes: Route[] = [
  defineRoute({
    method: 'GET',
    path: '/v1/tools',
    summary: "List the upstreams' tools, without those that are held or that the policy always denies",
    roles: ['agent', 'platform', 'admin'],
    query: toolsQuery,
    response: toolPageSchema,
    handle: listTools,
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/tools/changes',
    summary: 'Ask each MCP upstream for its tools, and list the definitions that differ from their pins',
    roles: ['admin'],
    response: listOf(toolChangeSchema),
    async handle(context) {
      const lists = new UpstreamLists(context)
      const targets = allTargets(context.env, context.tenant).filter(({ config }) => config.mcp)
      await gather(targets, async (target) => [await lists.listing(target, 'tools', 'fresh')])
      return wholeList(await presentChanges(context))
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/tools/changes/accept',
    summary: 'Pin changed definitions, and list the changes that remain',
    roles: ['admin'],
    body: acceptChangesSchema,
    maxBodyBytes: 2 * 1024 * 1024,
    response: listOf(toolChangeSchema),
    async handle(context) {
      const { caller, body, waitUntil } = context
      const localServers = localServersOf(context.env, context.tenant)
      const byUpstream = Map.groupBy(Object.entries(body.tools), ([tool]) => splitTool(tool)[0])
      const accepted = Array.from(byUpstream, ([upstream, tools]): [PinnedServer, Acceptance] => [
        localServers.find(({ name }) => name === upstream) ?? upstreamNamed(context, upstream, 'tools'),
        new Map(tools.map(([tool, hash]) => [splitTool(tool)[1], hash])),
      ])
      const perUser = accepted.filter(([{ config }]) => config.user_oauth)
      const steps = await Promise.all(perUser.map(([server, hashes]) => prepareAcceptance(server as Target, hashes)))
      await accept(
        accepted.filter((one) => !perUser.includes(one)),
        caller,
        waitUntil,
      )
      for (const step of steps) await step(caller, waitUntil)
      return wholeList(await presentChanges(context))
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/upstreams',
    summary: 'List the upstreams, each with the state of its breaker',
    roles: ['admin', 'platform', 'auditor'],
    response: listOf(upstreamSchema),
    handle: async ({ env, tenant }) => wholeList(await Promise.all(allTargets(env, tenant).map(upstreamView))),
  }),
]
