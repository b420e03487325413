// What the search index and the approval queue are asked, and what they answer.
import type { Status } from '../../core/evidence/record.ts'
import type { Verdict } from '../../core/policy/vocabulary.ts'
import type { ActionSummary } from '../../core/wire/action.ts'

export const SUMMARY = 'id, status, verdict, effect, rule, tool, agent, created_at'

export type SummaryRow = Omit<ActionSummary, 'executed_against_verdict'>

export interface ActionFilter {
  agent?: string
  tool?: string
  verdict?: Verdict
  /** As `isOnlyAdvised` says. */
  advisory?: boolean
  status?: Status
  /** Only calls that their callers ran without a release. */
  ranAnyway?: true
  locator?: string
  principalKey?: string
  /** ISO times: from `since`, and before `until`. */
  since?: string
  until?: string
}

export interface ActionPage<Row = ActionSummary> {
  data: Row[]
  next_cursor: string | null
}

const CONDITIONS: Record<keyof ActionFilter, string> = {
  agent: 'agent = ?',
  tool: 'tool = ?',
  verdict: 'verdict = ?',
  advisory: "iif(effect = 'advisory' AND verdict != 'ALLOW', 'true', 'false') = ?",
  status: 'status = ?',
  ranAnyway: "iif(ran_anyway, 'true', 'false') = ?",
  locator: 'locator = ?',
  principalKey: 'id >= (SELECT first_id FROM principals WHERE principal = ? AND locator = found.locator)',
  since: 'created_at >= ?',
  until: 'created_at < ?',
}

/** The filter as an SQL condition on a table that the query calls `found`. */
export function whereOf(filter: ActionFilter): { where: string; values: string[] } {
  const given = (Object.keys(CONDITIONS) as (keyof ActionFilter)[]).filter((name) => filter[name] !== undefined)
  return {
    where: ['true', ...given.map((name) => CONDITIONS[name])].join(' AND '),
    values: given.map((name) => String(filter[name])),
  }
}

/** Actions are ordered by this, and it is the cursor that follows one. */
export function keyOf({ created_at, id }: Pick<ActionSummary, 'created_at' | 'id'>): string {
  return `${created_at}/${id}`
}

/** `rows` were read with a limit of one more than `limit`. */
export function pageOf<Row>(rows: Row[], limit: number, cursorOf: (row: Row) => string): ActionPage<Row> {
  const last = rows.length > limit ? rows[limit - 1] : undefined
  return { data: rows.slice(0, limit), next_cursor: last ? cursorOf(last) : null }
}
