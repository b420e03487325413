import { changesBetween } from '../../core/config/difference.ts'
import type { NamedTemplate } from '../../core/config/template.ts'
import { chainOf } from '../../core/template/chain.ts'
import { faultText } from '../../core/validate.ts'
import type { FleetTenant, Move, Moved } from '../../core/wire/fleet.ts'
import { changeLines } from '../admin/difference.ts'
import { type ConfirmOptions, confirm } from '../config/confirm.ts'
import { print, report, several, table } from '../terminal.ts'
import { type Forecast, forecast } from './forecast.ts'
import { type Failed, forEachTenant, Operator, throwIfUnfinished } from './operator.ts'
import { type Plan, type Planned, planRollout, type Selection } from './plan.ts'

export interface RolloutOptions extends ConfirmOptions, Selection {
  dryRun?: boolean
  records: number
}

interface Rollout {
  gateway: Operator
  target: string
  plan: Plan
  chains: Map<string, NamedTemplate[]>
  /** Tenants whose template could not be read, and which may therefore belong in the plan. */
  unread: Failed[]
}

function send(gateway: Operator, slug: string, move: Move): Promise<Moved> {
  return gateway.send('POST', `/v1/tenants/${slug}/move`, { body: move })
}

function planLines({ plan, chains }: Rollout): string[] {
  const contents = (ref: string): object => {
    const [{ ref: _, ...template } = { ref }, ...inherits] = chains.get(ref)?.toReversed() ?? []
    return { ...template, ...(inherits.length > 0 && { inherits: inherits.map(({ ref: _, ...parent }) => parent) }) }
  }
  const legs = new Map(plan.moves.map(({ move }) => [`${move.from} ${move.to}`, move]))
  return [...legs.values()].flatMap(({ from, to }) => [
    `${several(plan.moves.filter(({ move }) => move.from === from && move.to === to).length, 'tenant')} from ${from} to ${to}:`,
    ...changeLines(changesBetween(contents(from), contents(to))),
  ])
}

const warningLines = ({ warnings }: Moved): string[] => warnings.map((warning) => `Warning: ${faultText(warning)}`)
const total = (groups: { count: number }[]): number => groups.reduce((sum, { count }) => sum + count, 0)

function forecastRows({ tenant, changed, unjudged }: Forecast & { tenant: string }): string[][] {
  const ruling = ({ verdict, rule }: Forecast['changed'][number]['was']): string => `${verdict.toLowerCase()} (${rule})`
  return [
    ...changed.map(({ count, tool, was, would }) => [tenant, String(count), tool, ruling(was), ruling(would)]),
    ...unjudged.map(({ count, tool, cause }) => [tenant, String(count), tool, '', `not known: ${cause}`]),
  ]
}

async function dryRun({ gateway, target, plan, chains, unread }: Rollout, options: RolloutOptions): Promise<void> {
  const check = async ({ slug, move }: Planned): Promise<Move & Moved & Forecast> => {
    const checked = await send(gateway, slug, { ...move, dry_run: true })
    const [before = [], after = []] = [chains.get(move.from), chains.get(move.to)]
    return { ...move, ...checked, ...(await forecast(gateway.tenant(slug), { before, after }, options.records)) }
  }
  const { done, untried, ...outcomes } = await forEachTenant(plan.moves, check, (found) => [
    `${total(found.changed)} of ${several(found.calls, 'call')} would get another verdict` +
      (found.unjudged.length > 0 ? `, and ${total(found.unjudged)} cannot be judged` : ''),
    ...warningLines(found),
  ])
  const failed = [...unread, ...outcomes.failed]
  const count = (kind: 'changed' | 'unjudged'): string =>
    several(done.filter((one) => one[kind].length > 0).length, 'tenant')
  report(options, { template: target, dry_run: true, tenants: done, failed, untried }, [
    '',
    ...table(['TENANT', 'CALLS', 'TOOL', 'NOW', 'WOULD BE'], done.flatMap(forecastRows), 'No verdict would change.'),
    '',
    `${several(done.length, 'tenant')} would move, and ${failed.length} could not.`,
    `Verdicts would change for ${count('changed')}, and are not all known for ${count('unjudged')}.`,
  ])
  throwIfUnfinished({ failed, untried }, 'Nothing was changed (--dry-run).')
  if (!options.json) print(['Nothing was changed (--dry-run).'])
}

async function move({ gateway, target, plan, unread }: Rollout, options: RolloutOptions): Promise<void> {
  const work = async ({ slug, move }: Planned): Promise<Move & Moved> => ({
    ...move,
    ...(await send(gateway, slug, move)),
  })
  const { done, untried, ...outcomes } = await forEachTenant(plan.moves, work, (moved) => [
    `on ${moved.to}`,
    ...warningLines(moved),
  ])
  const failed = [...unread, ...outcomes.failed]
  const arrived = plan.arrived + (options.back ? -done.length : done.length)
  report(options, { template: target, tenants: done, failed, untried, arrived, total: plan.total }, [
    `Moved ${several(done.length, 'tenant')}${options.back ? ' back' : ''}. On ${target}: ${arrived} of ${plan.total}.`,
  ])
  throwIfUnfinished({ failed, untried }, 'Run this again to go on with the rest.')
}

export async function rollout(target: string, options: RolloutOptions): Promise<void> {
  const gateway = new Operator(options)
  const chains = new Map([[target, chainOf(await gateway.template(target))]])
  const tenants = await gateway.list<FleetTenant>('/v1/fleet', { activity: false })
  const plan = planRollout(tenants, target, options)
  for (const ref of plan.moves.flatMap(({ move }) => [move.from, move.to])) {
    if (!chains.has(ref)) chains.set(ref, chainOf(await gateway.template(ref)))
  }
  const unread = tenants.flatMap(({ slug, error }) => (error && !options.tenant ? { tenant: slug, error } : []))
  const run = { gateway, target, plan, chains, unread }
  const lines = planLines(run)
  if (!options.json) print(lines)
  if (options.dryRun) return dryRun(run, options)
  if (plan.moves.length > 0) await confirm(options, lines, `Move ${several(plan.moves.length, 'tenant')}?`)
  await move(run, options)
}
