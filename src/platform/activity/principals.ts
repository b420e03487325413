// Which sessions are each principal's, so that an erasure finds them. A principal is named by a keyed pseudonym.
import { DAY } from '../../core/duration.ts'
import { actionId } from '../../core/ids.ts'

export const ERASURES_TABLE = 'CREATE TABLE erasures (principal TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;'

/** Far longer than a session can go on failing to link itself. */
const ERASURE_KEPT_MS = 30 * DAY

export class PrincipalRegistry {
  readonly #sql: SqlStorage

  constructor(sql: SqlStorage) {
    this.#sql = sql
  }

  /**
   * Links a session that has held the principal since the time `at`, and says whether an erasure has missed it.
   * A standing session is used again after an erasure, so only its actions from position `from` on can be found.
   */
  link(principalKey: string, locator: string, from: number, at: number): { erased: boolean } {
    const firstId = actionId({ locator, position: from })
    this.#sql.exec('INSERT OR REPLACE INTO principals VALUES (?, ?, ?)', principalKey, locator, firstId)
    return { erased: this.wasErasedSince(principalKey, at) }
  }

  /** Approvers' erasures are marked here too. */
  wasErasedSince(key: string, at: number): boolean {
    return this.#sql.exec('SELECT 1 FROM erasures WHERE principal = ? AND at >= ?', key, at).toArray().length > 0
  }

  /** The session's actions stay listed, and can no longer be found by principal. */
  unlink(principalKey: string, locator: string): void {
    this.#sql.exec('DELETE FROM principals WHERE principal = ? AND locator = ?', principalKey, locator)
  }

  sessionsOf(principalKey: string, limit: number): string[] {
    const query = 'SELECT locator FROM principals WHERE principal = ? LIMIT ?'
    const rows = this.#sql.exec<{ locator: string }>(query, principalKey, limit).toArray()
    return rows.map(({ locator }) => locator)
  }

  /** A session is either linked by now, or learns of this erasure when it links. */
  markErased(principalKey: string, at: number): void {
    const query = 'INSERT INTO erasures VALUES (?, ?) ON CONFLICT DO UPDATE SET at = max(at, excluded.at)'
    this.#sql.exec(query, principalKey, at)
  }

  /** Drops the marks of old erasures, and says whether any are left. */
  trim(now: number): boolean {
    this.#sql.exec('DELETE FROM erasures WHERE at < ?', now - ERASURE_KEPT_MS)
    return this.#sql.exec('SELECT 1 FROM erasures LIMIT 1').toArray().length > 0
  }
}
