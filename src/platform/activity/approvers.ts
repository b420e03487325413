// The sessions in which each approver has answered, so that an erasure finds them. An approver is a keyed pseudonym.
import { DAY } from '../../core/duration.ts'

export const APPROVERS_TABLE = `CREATE TABLE approvers (
  approver TEXT, locator TEXT, at INTEGER NOT NULL, PRIMARY KEY (approver, locator)
) WITHOUT ROWID;`

/** How far the sessions of a tenant from release 1 have been asked for their approvers. */
export interface Backfill {
  v: 1
  /** The last session asked, in the order of their locators. */
  after: string | null
  isDone: boolean
}

export const BACKFILL = 'approver_backfill'

/** A session can keep details past their time, while it sleeps or an earlier call is held. */
const KEPT_PAST_RETENTION_MS = 90 * DAY

export class ApproverRegistry {
  readonly #sql: SqlStorage

  constructor(sql: SqlStorage) {
    this.#sql = sql
  }

  link(approverKey: string, locator: string, at: number): void {
    this.#sql.exec('INSERT OR REPLACE INTO approvers VALUES (?, ?, ?)', approverKey, locator, at)
  }

  unlink(approverKey: string, locator: string): void {
    this.#sql.exec('DELETE FROM approvers WHERE approver = ? AND locator = ?', approverKey, locator)
  }

  sessionsOf(approverKey: string, limit: number): string[] {
    const query = 'SELECT locator FROM approvers WHERE approver = ? LIMIT ?'
    const rows = this.#sql.exec<{ locator: string }>(query, approverKey, limit).toArray()
    return rows.map(({ locator }) => locator)
  }

  /** Drops the links to answers that retention has removed, and says whether any are left. */
  trim(retainedFrom: number): boolean {
    this.#sql.exec('DELETE FROM approvers WHERE at < ?', retainedFrom - KEPT_PAST_RETENTION_MS)
    return this.#sql.exec('SELECT 1 FROM approvers LIMIT 1').toArray().length > 0
  }
}
