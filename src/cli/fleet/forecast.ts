// What a move would do to a tenant's recent calls. They are judged under the file in force too, since an older file
// may have decided them.
import type { NamedTemplate } from '../../core/config/template.ts'
import type { TenantFile } from '../../core/config/tenant-file.ts'
import { groupBy } from '../../core/group.ts'
import type { StatusReport } from '../../core/wire/status.ts'
import type { Connection } from '../connection.ts'
import { CommandFailure } from '../failure.ts'
import { loaded } from '../policy/load.ts'
import { type ReplayReport, replayBundle } from '../policy/replay.ts'

type Ruling = ReplayReport['changed'][number]['was']

export interface Forecast {
  calls: number
  changed: { tool: string; was: Ruling; would: Ruling; count: number }[]
  unjudged: { tool: string; cause: string; count: number }[]
}

function counted<Item>(items: Item[]): (Item & { count: number })[] {
  const groups = groupBy(items, (item) => JSON.stringify(item))
  return Array.from(groups.values(), (same) => ({ ...(same[0] as Item), count: same.length })).sort(
    (a, b) => b.count - a.count,
  )
}

function compare(before: ReplayReport, after: ReplayReport): Forecast {
  const byAction = <Item extends { action: string }>(items: Item[]): Map<string, Item> =>
    new Map(items.map((item) => [item.action, item]))
  const unjudged = byAction([...before.unjudged, ...after.unjudged])
  const [old, next] = [byAction(before.changed), byAction(after.changed)]
  const changed = [...new Map([...old, ...next]).values()]
    .filter(({ action }) => !unjudged.has(action))
    .map(({ action, tool, was }) => ({ tool, was: old.get(action)?.now ?? was, would: next.get(action)?.now ?? was }))
    .filter(({ was, would }) => was.verdict !== would.verdict)
  return {
    calls: after.decisions,
    changed: counted(changed),
    unjudged: counted(Array.from(unjudged.values(), ({ tool, cause }) => ({ tool, cause }))),
  }
}

/** Replays the newest `records` of the tenant's log under each chain of templates. */
export async function forecast(
  tenant: Connection,
  chains: Record<'before' | 'after', NamedTemplate[]>,
  records: number,
): Promise<Forecast> {
  const [file, { log }] = await Promise.all([
    tenant.send<TenantFile>('GET', '/v1/config'),
    tenant.send<StatusReport>('GET', '/v1/status'),
  ])
  if (log.size === 0) return { calls: 0, changed: [], unjudged: [] }
  const query = { from: Math.max(0, log.size - records), to: log.size }
  const response = await tenant.open('GET', '/v1/evidence', { query })
  try {
    const bundle = await response.blob()
    const under = (chain: NamedTemplate[]): Promise<ReplayReport> => replayBundle(bundle.stream(), loaded(file, chain))
    return compare(await under(chains.before), await under(chains.after))
  } catch (error) {
    throw new CommandFailure(`Its calls could not be replayed. ${(error as Error).message}`)
  }
}
