// The names that a stop or a window can cover, so that a misspelt one is noticed.
import { nearNames } from '../core/near-names.ts'
import { compareNames } from '../core/policy/patterns.ts'
import { stopsTool } from '../gate/action/stops.ts'
import { activityOf } from '../objects/activity.ts'
import { pinsOf } from '../outbound/mcp/pins.ts'
import { allTargets } from '../outbound/target.ts'
import { localServersOf } from './local-servers.ts'
import type { Visit } from './reach.ts'

export type KnownNames = Record<'agent' | 'tool', string[]>

const RECENT_CALLS = 1000

/** From the tenant's keys, tools and catalogue, and its newest calls. No upstream is asked. */
export async function knownNames({ env, tenant }: Visit): Promise<KnownNames> {
  // A stop must be possible while the index is down.
  const { data: recent } = await activityOf(env, tenant.id)
    .list({}, RECENT_CALLS)
    .catch(() => ({ data: [] }))
  const targets = allTargets(env, tenant)
  const agents = [...tenant.keys.byId.values()].filter(({ role }) => role === 'agent')
  const sorted = (names: string[]): string[] => [...new Set(names)].sort(compareNames)
  return {
    agent: sorted([...agents.map(({ name }) => name), ...recent.map(({ agent }) => agent)]),
    tool: sorted([
      ...targets.flatMap(({ name, config }) => Object.keys(config.tools ?? {}).map((tool) => `${name}.${tool}`)),
      ...[...targets, ...localServersOf(env, tenant)].flatMap((server) =>
        Array.from(pinsOf(server).keys(), (tool) => `${server.name}.${tool}`),
      ),
      ...tenant.catalogue.document.tools.map(({ name }) => name),
      ...recent.map(({ tool }) => tool),
    ]),
  }
}

/** Undefined where the name covers an agent or a tool that is known. */
export function nameWarning(
  { tenant }: Visit,
  known: KnownNames,
  scope: keyof KnownNames,
  name: string,
): string | undefined {
  const names = known[scope]
  if (names.some((one) => (scope === 'tool' ? stopsTool(tenant, name, one) : one === name))) return undefined
  const near = nearNames(name, names)
  const hint = near.length > 0 ? ` Did you mean ${near.join(' or ')}?` : ''
  return `No known ${scope} is named ${name}, so this may cover no call.${hint}`
}
