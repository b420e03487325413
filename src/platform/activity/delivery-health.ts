// How delivery to each destination stands: its lag, its dead letters, and what a webhook's endpoint has asked for.
import { MINUTE } from '../../core/duration.ts'
import type { Backlog } from '../../gate/journal/outbox.ts'

export const ENDPOINTS_TABLE = `
  CREATE TABLE endpoints (destination TEXT PRIMARY KEY, gone_at_version INTEGER, paused_until INTEGER) WITHOUT ROWID;`

export type Endpoint = {
  destination: string
  /** The tenant's version when the endpoint answered 410. */
  gone_at_version: number | null
  /** The time that its `Retry-After` named. */
  paused_until: number | null
}

export type DestinationBacklog = { destination: string; chains: number; since: number }
export type DeadLetters = { destination: string; count: number; last_at: number }

export interface HealthReport {
  backlog: DestinationBacklog[]
  deadLetters: DeadLetters[]
  endpoints: Endpoint[]
}

/** An endpoint that answered 410 is sent nothing until its tenant is next changed. */
export function isDisabled(endpoint: Endpoint | undefined, tenantVersion: number): boolean {
  return tenantVersion <= (endpoint?.gone_at_version ?? -1)
}

export class DeliveryHealth {
  readonly #sql: SqlStorage

  constructor(sql: SqlStorage) {
    this.#sql = sql
  }

  /** A chain reports at every resend, so a report that has not been repeated is of one that has caught up. */
  noteBacklog(chain: string, { destination, since, resendAt }: Backlog): void {
    if (since === null) {
      this.#sql.exec('DELETE FROM backlog WHERE destination = ? AND chain = ?', destination, chain)
      return
    }
    const staleAt = resendAt + MINUTE
    this.#sql.exec('INSERT OR REPLACE INTO backlog VALUES (?, ?, ?, ?)', destination, chain, since, staleAt)
  }

  noteDeadLetters(destination: string, count: number, now: number): void {
    const query = `INSERT INTO dead_letters VALUES (?, ?, ?)
      ON CONFLICT DO UPDATE SET count = count + excluded.count, last_at = excluded.last_at`
    this.#sql.exec(query, destination, count, now)
  }

  endpoint(destination: string): Endpoint | undefined {
    return this.#sql.exec<Endpoint>('SELECT * FROM endpoints WHERE destination = ?', destination).toArray()[0]
  }

  noteEndpoint({ destination, gone_at_version, paused_until }: Endpoint): void {
    this.#sql.exec('INSERT OR REPLACE INTO endpoints VALUES (?, ?, ?)', destination, gone_at_version, paused_until)
  }

  report(now: number): HealthReport {
    this.#sql.exec('DELETE FROM backlog WHERE stale_at <= ?', now)
    const backlog = 'SELECT destination, count(*) AS chains, min(since) AS since FROM backlog GROUP BY destination'
    return {
      backlog: this.#sql.exec<DestinationBacklog>(backlog).toArray(),
      deadLetters: this.#sql.exec<DeadLetters>('SELECT * FROM dead_letters').toArray(),
      endpoints: this.#sql.exec<Endpoint>('SELECT * FROM endpoints').toArray(),
    }
  }
}
