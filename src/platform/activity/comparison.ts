// How a trial's verdicts compare with those that were enforced, read from the search index.
import { compareNames } from '../../core/policy/patterns.ts'
import type { Comparison } from '../../core/wire/config.ts'
import { keyOf } from './filter.ts'
import type { SearchIndex } from './search.ts'

export interface ComparisonQuery {
  /** A candidate's id, or `MONITOR`. */
  trial: string
  since: string
  limit: number
  cursor?: string
}

type Group = Comparison['summary'][number]

const MAX_GROUPS_SHOWN = 100
/** A caller chooses its tools' names, so there could be a group for each call. */
const MAX_GROUPS = 10_000

export function compare(search: SearchIndex, { trial, since, limit, cursor = '~' }: ComparisonQuery): Comparison {
  const counts = { judged: 0, changed: 0, unjudged: 0 }
  const groups = new Map<string, Group>()
  const differences: Comparison['differences'] = []
  for (const action of search.since(since, JSON.stringify(trial))) {
    const would = action.trials?.[trial]
    if (would === undefined) continue
    counts[would === 'unjudged' ? 'unjudged' : 'judged']++
    if (typeof would === 'string') continue
    counts.changed++
    const { id, created_at: at, agent, tool, verdict, rule } = action
    const change = { tool, was: { verdict, rule }, would }
    const key = JSON.stringify(change)
    const count = (groups.get(key)?.count ?? 0) + 1
    if (count > 1 || groups.size < MAX_GROUPS) groups.set(key, { ...change, count })
    if (differences.length <= limit && keyOf(action) < cursor) differences.push({ action: id, at, agent, ...change })
  }
  const summary = [...groups.values()].sort((a, b) => b.count - a.count || compareNames(a.tool, b.tool))
  const last = differences.length > limit ? differences[limit - 1] : undefined
  return {
    ...counts,
    summary: summary.slice(0, MAX_GROUPS_SHOWN),
    differences: differences.slice(0, limit),
    next_cursor: last ? keyOf({ created_at: last.at, id: last.action }) : null,
  }
}
