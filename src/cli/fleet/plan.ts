// Which tenants a rollout moves. It is worked out afresh from where they stand, so running it again resumes it.
import { hashText } from '../../core/crypto/hash.ts'
import { versionedName } from '../../core/policy/expand.ts'
import type { FleetTenant, Move } from '../../core/wire/fleet.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import { parseRef } from './operator.ts'

export interface Selection {
  from?: string
  share?: number
  tenant?: string[]
  back?: boolean
}

export interface Planned {
  slug: string
  move: Move
}

export interface Plan {
  moves: Planned[]
  /** The tenants that are on the version, and those that could be moved to it. */
  arrived: number
  total: number
}

function isSource(template: string, target: string, from?: string): boolean {
  const [present, wanted] = [versionedName(template), parseRef(target)]
  if (from !== undefined) return from === template || from === present?.name
  return present?.name === wanted.name && present.version < wanted.version
}

function moveOf({ template, moved_from }: FleetTenant, target: string, { from, back }: Selection): Move | undefined {
  if (back) return template === target && moved_from ? { from: target, to: moved_from, back } : undefined
  return template && template !== target && isSource(template, target, from)
    ? { from: template, to: target }
    : undefined
}

export function planRollout(tenants: FleetTenant[], target: string, selection: Selection): Plan {
  const { share = 100, tenant: named } = selection
  // By a hash, so that a share is a fair sample, and a larger share holds every smaller one.
  const concerned = tenants
    .map((tenant) => ({ ...tenant, move: moveOf(tenant, target, selection), rank: hashText(tenant.id) }))
    .filter(({ move, template }) => move || template === target)
    .sort((a, b) => (a.rank < b.rank ? -1 : 1))
  const unconcerned = named?.find((name) => !concerned.some(({ slug }) => slug === name))
  const stranger = unconcerned && tenants.find(({ slug }) => slug === unconcerned)
  if (unconcerned && !(stranger && selection.back)) {
    const cause = stranger ? `extends ${stranger.template ?? 'no template'}. See --from` : 'is not a tenant'
    throw new CommandFailure(`Nothing was changed: ${unconcerned} ${cause}.`, EXIT_MISUSE)
  }
  const arrived = concerned.filter(({ template }) => template === target).length
  const waiting = concerned.flatMap(({ slug, move }) => (move && (named?.includes(slug) ?? true) ? { slug, move } : []))
  const room = selection.back ? waiting.length : Math.ceil((concerned.length * share) / 100) - arrived
  return { moves: waiting.slice(0, Math.max(0, room)), arrived, total: concerned.length }
}
