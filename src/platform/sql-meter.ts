import type { Budget } from '../core/config/budgets.ts'
import { DAY } from '../core/duration.ts'
import { type Charge, type Shortfall, windowEnd } from '../gate/budgets.ts'
import { migrate } from './sql.ts'

const MIGRATIONS = [
  `CREATE TABLE counters (
    budget TEXT, holder TEXT, unit TEXT, resets_at INTEGER, used INTEGER NOT NULL,
    PRIMARY KEY (budget, holder, unit, resets_at)
  ) WITHOUT ROWID;
  CREATE TABLE reservations (action TEXT PRIMARY KEY, at INTEGER NOT NULL, taken TEXT NOT NULL) WITHOUT ROWID;`,
]

/** The `resets_at` of a budget with no window. */
const NEVER = Number.MAX_SAFE_INTEGER
/** Longer than a caller may take to report, after which nothing is given back. */
const RESERVATION_LIFE_MS = 3 * DAY
const COUNTER = 'budget = ? AND holder = ? AND unit = ? AND resets_at = ?'

type Counter = [budget: string, holder: string, unit: string, resetsAt: number]
type Taken = { counter: Counter; quantity: number }

export interface BudgetUse {
  budget: string
  holder: string
  unit: string
  used: number
  resetsAt?: number
}

/** A tenant's budgets. Nothing here is awaited, so a reservation is exact however many race for it. */
export class SqlMeter {
  readonly #storage: DurableObjectStorage
  readonly #now: () => number

  constructor(storage: DurableObjectStorage, now: () => number) {
    this.#storage = storage
    this.#now = now
    migrate(storage, MIGRATIONS)
  }

  reserve(action: string, charges: Charge[]): Shortfall | null {
    if (this.#reservation(action)) return null
    const wanted = charges.map(({ budget, holder, unit, window, quantity, limit }) => {
      const counter: Counter = [budget, holder, unit, window ? windowEnd(window, this.#now()) : NEVER]
      return { counter, quantity, limit }
    })
    // Of several, name the one that resets last, since a retry any sooner would be refused again.
    const [short] = wanted
      .filter(({ counter, quantity, limit }) => this.#used(counter) + quantity > limit)
      .map(({ counter }) => counter)
      .sort((a, b) => b[3] - a[3])
    if (short) return { budget: short[0], resetsAt: short[3] === NEVER ? undefined : short[3] }
    this.#storage.transactionSync(() => {
      const add = 'INSERT INTO counters VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET used = used + excluded.used'
      for (const { counter, quantity } of wanted) this.#storage.sql.exec(add, ...counter, quantity)
      this.#keep(
        action,
        wanted.map(({ counter, quantity }) => ({ counter, quantity })),
      )
    })
    return null
  }

  /** Leaves an empty reservation, so that one which was delayed on its way here takes nothing either. */
  refund(action: string): void {
    const taken = this.#reservation(action)
    if (taken?.length === 0) return
    this.#storage.transactionSync(() => {
      for (const { counter, quantity } of taken ?? []) {
        this.#storage.sql.exec(`UPDATE counters SET used = used - ? WHERE ${COUNTER}`, quantity, ...counter)
      }
      this.#keep(action, [])
    })
  }

  /** Each budget's fullest counters. One that an earlier wording of the budget left no longer counts, and is left out. */
  heaviest(budgets: readonly Budget[], limit: number): BudgetUse[] {
    const query = `SELECT holder, unit, used FROM counters
      WHERE budget = ?1 AND holder GLOB ?2 AND resets_at = ?3 AND unit GLOB ?4 AND used > 0 ORDER BY used DESC LIMIT ?5`
    return budgets.flatMap(({ id, per, window, calls, currency }) => {
      const resetsAt = window && windowEnd(window, this.#now())
      const unit = calls === undefined ? (currency?.toUpperCase() ?? '???') : 'calls'
      return this.#storage.sql
        .exec<Pick<BudgetUse, 'holder' | 'unit' | 'used'>>(query, id, `${per}*`, resetsAt ?? NEVER, unit, limit)
        .toArray()
        .map((use) => ({ budget: id, ...use, resetsAt }))
    })
  }

  /** Removes what has expired, and says whether anything is left that will. */
  trim(): boolean {
    const { sql } = this.#storage
    sql.exec('DELETE FROM counters WHERE resets_at <= ?', this.#now())
    sql.exec('DELETE FROM reservations WHERE at <= ?', this.#now() - RESERVATION_LIFE_MS)
    return sql.exec('SELECT 1 FROM reservations LIMIT 1').toArray().length > 0
  }

  #used(counter: Counter): number {
    const rows = this.#storage.sql.exec<{ used: number }>(`SELECT used FROM counters WHERE ${COUNTER}`, ...counter)
    return rows.toArray()[0]?.used ?? 0
  }

  #reservation(action: string): Taken[] | undefined {
    const rows = this.#storage.sql.exec<{ taken: string }>('SELECT taken FROM reservations WHERE action = ?', action)
    return rows.toArray().map(({ taken }) => JSON.parse(taken))[0]
  }

  #keep(action: string, taken: Taken[]): void {
    this.#storage.sql.exec(
      'INSERT OR REPLACE INTO reservations VALUES (?, ?, ?)',
      action,
      this.#now(),
      JSON.stringify(taken),
    )
  }
}
