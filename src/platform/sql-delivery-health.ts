// What operators see of delivery. It informs and decides nothing: each chain resends by itself.
import { HOUR, MINUTE } from '../core/duration.ts'
import { LOG } from '../gate/journal/message.ts'
import type { Backlog } from '../gate/journal/outbox.ts'

export const DELIVERY_TABLES = `
  CREATE TABLE backlog (
    destination TEXT, chain TEXT, since INTEGER NOT NULL, stale_at INTEGER NOT NULL, PRIMARY KEY (destination, chain)
  ) WITHOUT ROWID;
  CREATE TABLE dead_letters (destination TEXT PRIMARY KEY, count INTEGER NOT NULL, last_at INTEGER NOT NULL);`

export type DestinationBacklog = { destination: string; chains: number; since: number }
export type DeadLetters = { destination: string; count: number; last_at: number }

export class SqlDeliveryHealth {
  readonly #sql: SqlStorage

  constructor(sql: SqlStorage) {
    this.#sql = sql
  }

  /** A chain reports at every resend, so a report that has not been repeated is of one that has caught up. */
  noteBacklog(chain: string, { destination, since }: Backlog, now: number): void {
    if (since === null) {
      this.#sql.exec('DELETE FROM backlog WHERE destination = ? AND chain = ?', destination, chain)
      return
    }
    const staleAt = now + (destination === LOG ? MINUTE : 2 * HOUR)
    this.#sql.exec('INSERT OR REPLACE INTO backlog VALUES (?, ?, ?, ?)', destination, chain, since, staleAt)
  }

  noteDeadLetters(destination: string, count: number, now: number): void {
    const query = `INSERT INTO dead_letters VALUES (?, ?, ?)
      ON CONFLICT DO UPDATE SET count = count + excluded.count, last_at = excluded.last_at`
    this.#sql.exec(query, destination, count, now)
  }

  report(now: number): { backlog: DestinationBacklog[]; deadLetters: DeadLetters[] } {
    this.#sql.exec('DELETE FROM backlog WHERE stale_at <= ?', now)
    const backlog = 'SELECT destination, count(*) AS chains, min(since) AS since FROM backlog GROUP BY destination'
    return {
      backlog: this.#sql.exec<DestinationBacklog>(backlog).toArray(),
      deadLetters: this.#sql.exec<DeadLetters>('SELECT * FROM dead_letters').toArray(),
    }
  }
}
