// The calls that wait for a person. They stand apart from the search index, so that no trim of it can drop one.
import { DAY, isoTime } from '../../core/duration.ts'
import { parseActionId } from '../../core/ids.ts'
import type { IndexEntry } from '../../gate/ports.ts'
import { type ActionFilter, type ActionPage, keyOf, pageOf, SUMMARY, type SummaryRow, whereOf } from './filter.ts'

const COLUMNS = `${SUMMARY}, locator, version`

/** Takes the pending approvals out of schema 1's `actions`. */
export const APPROVALS_MIGRATION: string = `
  CREATE TABLE approvals (
    id TEXT PRIMARY KEY, status TEXT, verdict TEXT, effect TEXT, rule TEXT, tool TEXT, agent TEXT, created_at TEXT,
    locator TEXT, version INTEGER, expires_at TEXT
  ) WITHOUT ROWID;
  INSERT INTO approvals SELECT ${COLUMNS}, NULL FROM actions WHERE status = 'pending_approval';`

/** `expires_at` is null for a call that release 1 held. */
export type PendingApproval = SummaryRow & { expires_at: string | null }

/** An approval whose expiry is not known sorts by when it was asked for, and so comes early. */
const DUE = 'coalesce(expires_at, created_at)'

export class ApprovalQueue {
  readonly #sql: SqlStorage

  constructor(sql: SqlStorage) {
    this.#sql = sql
  }

  /** `news` holds at most one entry for an action, and none that the search index knows to be out of date. */
  note(news: readonly (IndexEntry & { expires_at?: string })[]): void {
    const settled = news.filter(({ status }) => status !== 'pending_approval').map(({ id, version }) => [id, version])
    if (settled.length > 0 && !this.isEmpty) {
      const query = `DELETE FROM approvals WHERE id IN (
        SELECT held.id FROM json_each(?) CROSS JOIN approvals AS held ON held.id = value ->> 0 AND version < value ->> 1)`
      this.#sql.exec(query, JSON.stringify(settled))
    }
    for (const { id, status, verdict, effect, rule, tool, agent, created_at, version, expires_at = null } of news) {
      if (status !== 'pending_approval') continue
      const row = [id, status, verdict, effect, rule, tool, agent, created_at, parseActionId(id)?.locator, version]
      this.#sql.exec(`INSERT OR REPLACE INTO approvals VALUES (${row.map(() => '?')}, ?)`, ...row, expires_at)
    }
  }

  newestFirst(filter: ActionFilter, limit: number, cursor = '~'): ActionPage {
    const { where, values } = whereOf(filter)
    const query = `SELECT ${SUMMARY} FROM approvals AS found WHERE ${where} AND created_at || '/' || id < ?
      ORDER BY created_at DESC, id DESC LIMIT ?`
    return pageOf(this.#sql.exec<SummaryRow>(query, ...values, cursor, limit + 1).toArray(), limit, keyOf)
  }

  soonestFirst(filter: ActionFilter, limit: number, cursor = ''): ActionPage<PendingApproval> {
    const { where, values } = whereOf(filter)
    const query = `SELECT ${SUMMARY}, expires_at FROM approvals AS found WHERE ${where} AND ${DUE} || '/' || id > ?
      ORDER BY ${DUE}, id LIMIT ?`
    const rows = this.#sql.exec<PendingApproval>(query, ...values, cursor, limit + 1).toArray()
    return pageOf(rows, limit, ({ expires_at, created_at, id }) => `${expires_at ?? created_at}/${id}`)
  }

  count(filter: ActionFilter): number {
    const { where, values } = whereOf(filter)
    const query = `SELECT count(*) AS count FROM approvals AS found WHERE ${where}`
    return this.#sql.exec<{ count: number }>(query, ...values).toArray()[0]?.count ?? 0
  }

  /** A repeat that arrives after its action has left the search index adds a row which nothing else would remove. */
  dropExpired(now: number): void {
    this.#sql.exec('DELETE FROM approvals WHERE expires_at < ?', isoTime(now - DAY))
  }

  get isEmpty(): boolean {
    return this.#sql.exec('SELECT 1 FROM approvals LIMIT 1').toArray().length === 0
  }
}
