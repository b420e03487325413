// Each chain as far as the bucket holds it. A row written is paid for, and nearly every chain in use changes with every
// tile, so the chains that changed last share one value. A chain gets its own row when newer ones push it out.
import type { ArchivedChain } from '../ledger/ports.ts'

const RECENT = 'recent_chains'
const MAX_RECENT = 256

export class ArchivedChains {
  readonly #storage: DurableObjectStorage
  /** Oldest change first. These are newer than their rows. */
  #cached: Map<string, ArchivedChain> | undefined

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage
  }

  get(name: string): ArchivedChain | undefined {
    const recent = this.#recent().get(name)
    if (recent) return recent
    const [row] = this.#storage.sql.exec<{ state: string }>('SELECT state FROM chains WHERE name = ?', name).toArray()
    return row && JSON.parse(row.state)
  }

  /** In order. */
  namesAfter(after: string, limit: number): string[] {
    const query = 'SELECT name FROM chains WHERE name > ? ORDER BY name LIMIT ?'
    const rows = this.#storage.sql.exec<{ name: string }>(query, after, limit).toArray()
    const names = new Set([...rows.map(({ name }) => name), ...this.#recent().keys()])
    return [...names]
      .filter((name) => name > after)
      .sort()
      .slice(0, limit)
  }

  /** Only inside a transaction. */
  put(chains: ReadonlyMap<string, ArchivedChain>): void {
    const recent = this.#recent()
    // The transaction may yet fail, so the next reader asks storage.
    this.#cached = undefined
    for (const [name, state] of chains) {
      recent.delete(name)
      recent.set(name, state)
    }
    for (const [name, state] of recent) {
      if (recent.size <= MAX_RECENT) break
      recent.delete(name)
      this.#storage.sql.exec('INSERT OR REPLACE INTO chains VALUES (?, ?)', name, JSON.stringify(state))
    }
    this.#storage.kv.put(RECENT, recent)
  }

  /** Only inside a transaction. */
  clear(): void {
    this.#cached = undefined
    this.#storage.sql.exec('DELETE FROM chains')
    this.#storage.kv.delete(RECENT)
  }

  #recent(): Map<string, ArchivedChain> {
    this.#cached ??= this.#storage.kv.get<Map<string, ArchivedChain>>(RECENT) ?? new Map()
    return this.#cached
  }
}
