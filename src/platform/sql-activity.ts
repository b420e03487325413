// A tenant's search index. It is derived from the log, bounded, and erasable.
import type { Status } from '../core/evidence/record.ts'
import { parseActionId } from '../core/ids.ts'
import type { Verdict } from '../core/policy/vocabulary.ts'
import type { ActionSummary } from '../core/wire/action.ts'
import type { IndexEntry } from '../gate/ports.ts'
import { PrincipalRegistry } from './activity/principals.ts'

/** Filters scan by time, since an index for each would multiply the rows written for every call. */
export const ACTIVITY_TABLES = `
  CREATE TABLE actions (
    created_at TEXT, id TEXT, locator TEXT, agent TEXT, tool TEXT, verdict TEXT, effect TEXT, rule TEXT, status TEXT,
    version INTEGER, PRIMARY KEY (created_at, id)
  ) WITHOUT ROWID;
  CREATE INDEX pending ON actions (created_at, id) WHERE status = 'pending_approval';
  CREATE TABLE principals (
    principal TEXT, locator TEXT, first_id TEXT, PRIMARY KEY (principal, locator)
  ) WITHOUT ROWID;`

const MAX_ACTIONS = 1_000_000
const SUMMARY = 'id, status, verdict, effect, rule, tool, agent, created_at'

export interface ActionFilter {
  agent?: string
  tool?: string
  verdict?: Verdict
  status?: Status
  locator?: string
  principalKey?: string
  /** ISO times: from `since`, and before `until`. */
  since?: string
  until?: string
}

export interface ActionPage {
  data: ActionSummary[]
  next_cursor: string | null
}

export type VerdictCount = { bucket: number; verdict: Verdict; count: number }

const CONDITIONS: Record<keyof ActionFilter, string> = {
  agent: 'agent = ?',
  tool: 'tool = ?',
  verdict: 'verdict = ?',
  status: 'status = ?',
  locator: 'locator = ?',
  principalKey: 'id >= (SELECT first_id FROM principals WHERE principal = ? AND locator = actions.locator)',
  since: 'created_at >= ?',
  until: 'created_at < ?',
}

export class SqlActivity {
  readonly #sql: SqlStorage
  readonly #principals: PrincipalRegistry

  constructor(sql: SqlStorage) {
    this.#sql = sql
    this.#principals = new PrincipalRegistry(sql)
  }

  note(entries: readonly IndexEntry[]): void {
    const newest = new Map<string, IndexEntry>()
    for (const entry of entries) if (entry.version > (newest.get(entry.id)?.version ?? -1)) newest.set(entry.id, entry)
    const columns = SUMMARY.split(', ').map((column) => `value ->> '${column}'`)
    const rows = Array.from(newest.values(), (entry) => ({ ...entry, locator: parseActionId(entry.id)?.locator }))
    for (let at = 0; at < rows.length; at += 1000) {
      this.#sql.exec(
        `INSERT INTO actions (${SUMMARY}, locator, version)
         SELECT ${columns}, value ->> 'locator', value ->> 'version' FROM json_each(?) WHERE true
         ON CONFLICT DO UPDATE SET status = excluded.status, verdict = excluded.verdict, effect = excluded.effect,
           rule = excluded.rule, version = excluded.version WHERE excluded.version > version`,
        JSON.stringify(rows.slice(at, at + 1000)),
      )
    }
  }

  /** Newest first. A cursor is the time and id of the last action of the page before. */
  list(filter: ActionFilter, limit: number, cursor?: string): ActionPage {
    const { where, values } = whereOf(filter)
    const [time = '~', id = ''] = cursor?.split('/') ?? []
    const query = `SELECT ${SUMMARY} FROM actions WHERE ${where} AND (created_at, id) < (?, ?)
      ORDER BY created_at DESC, id DESC LIMIT ?`
    const rows = this.#sql.exec<ActionSummary>(query, ...values, time, id, limit + 1).toArray()
    const last = rows.length > limit ? rows[limit - 1] : undefined
    return { data: rows.slice(0, limit), next_cursor: last ? `${last.created_at}/${last.id}` : null }
  }

  /** Counts by verdict. `bucket` is the start, in epoch milliseconds, of each span of `bucketMs`. */
  countVerdicts(filter: ActionFilter, bucketMs: number): VerdictCount[] {
    const { where, values } = whereOf(filter)
    const query = `SELECT CAST(unixepoch(created_at) * 1000 / ? AS INTEGER) * ? AS bucket, verdict, count(*) AS count
      FROM actions WHERE ${where} GROUP BY bucket, verdict`
    return this.#sql.exec<VerdictCount>(query, bucketMs, bucketMs, ...values).toArray()
  }

  linkPrincipal(principalKey: string, locator: string, from: number, at: number): { erased: boolean } {
    return this.#principals.link(principalKey, locator, from, at)
  }

  unlinkPrincipal(principalKey: string, locator: string): void {
    this.#principals.unlink(principalKey, locator)
  }

  sessionsOf(principalKey: string, limit: number): string[] {
    return this.#principals.sessionsOf(principalKey, limit)
  }

  /** Marks an erasure requested at `at`, and gives the sessions to erase. */
  beginErasure(principalKey: string, at: number, limit: number): string[] {
    this.#principals.markErased(principalKey, at)
    return this.#principals.sessionsOf(principalKey, limit)
  }

  /** Drops actions from before `oldest`, and the oldest past the bound. Says whether any are left. */
  trim(oldest: string): boolean {
    const bound = 'SELECT created_at FROM actions ORDER BY created_at DESC LIMIT 1 OFFSET ?'
    this.#sql.exec(`DELETE FROM actions WHERE created_at < max(?, coalesce((${bound}), ''))`, oldest, MAX_ACTIONS)
    return this.#principals.trim(Date.now()) || this.#sql.exec('SELECT 1 FROM actions LIMIT 1').toArray().length > 0
  }
}

function whereOf(filter: ActionFilter): { where: string; values: string[] } {
  const given = (Object.keys(CONDITIONS) as (keyof ActionFilter)[]).filter((name) => filter[name] !== undefined)
  // SQLite takes a partial index only where its condition is written out.
  const pending = filter.status === 'pending_approval' ? "status = 'pending_approval'" : 'true'
  return {
    where: [pending, ...given.map((name) => CONDITIONS[name])].join(' AND '),
    values: given.map((name) => String(filter[name])),
  }
}
