// A tenant's search index, derived from the log. Each row written is paid for, so a row holds a block of actions that
// are neighbours in time, and a batch of new ones rewrites one row. The view `actions` shows them one by one.
import { parseActionId } from '../../core/ids.ts'
import type { Effect, Verdict } from '../../core/policy/vocabulary.ts'
import type { ActionSummary } from '../../core/wire/action.ts'
import type { IndexEntry } from '../../gate/ports.ts'
import { type ActionFilter, type ActionPage, keyOf, pageOf, SUMMARY, type SummaryRow, whereOf } from './filter.ts'

const MAX_ACTIONS = 1_000_000
/** A block is split once it holds twice this many. */
const BLOCK_ACTIONS = 100
const BLOCKS_PER_TRIM = 100

const FIELDS = ['created_at', 'id', 'version', 'locator', 'status', 'verdict', 'effect', 'rule', 'tool', 'agent']

const RAN_ANYWAY = 'executed_against_verdict'

/** What only some actions have. `door` is kept for Heron's alone. */
type Extras = Pick<IndexEntry, 'matched' | 'trials' | typeof RAN_ANYWAY> & { door?: 'heron' }

export type IndexedAction = Pick<IndexEntry, 'created_at' | 'id' | 'verdict' | 'rule' | 'tool' | 'agent'> & Extras

/** An action's `FIELDS` and then any extras, as a block stores them. */
type Stored = [created_at: string, id: string, version: number, ...others: unknown[]]

/** A block holds the actions whose keys run from its `first` to the next block's. */
type Block = { first: string; entries: string }

/** Moves the newest actions of schema 1, which had a row for each, into blocks. */
export const BLOCKS_MIGRATION: string = `
  CREATE TABLE blocks (first TEXT NOT NULL UNIQUE, count INTEGER NOT NULL, entries TEXT NOT NULL);
  INSERT INTO blocks SELECT min(created_at || '/' || id), count(*), json_group_array(json_array(${FIELDS}))
    FROM (SELECT *, row_number() OVER (ORDER BY created_at DESC, id DESC) - 1 AS place FROM actions LIMIT ${MAX_ACTIONS})
    GROUP BY place / ${BLOCK_ACTIONS};
  DROP TABLE actions;
  CREATE VIEW actions AS SELECT first, entries, ${FIELDS.map((field, at) => `value ->> ${at} AS ${field}`)},
    value ->> '$[${FIELDS.length}].${RAN_ANYWAY}' AS ran_anyway
    FROM blocks, json_each(entries);`

const BLOCK_HOLDING = "coalesce((SELECT max(first) FROM blocks WHERE first <= ?), '')"

export type VerdictCount = { bucket: number; verdict: Verdict; effect: Effect; count: number }

type ListedRow = SummaryRow & { ran_anyway: 1 | null }

const keyOfStored = ([created_at, id]: Stored): string => keyOf({ created_at, id })

function extrasOf({ matched, trials, door, executed_against_verdict }: IndexEntry): Extras[] {
  const extras: Extras = { matched, trials, executed_against_verdict, ...(door === 'heron' && { door }) }
  return Object.values(extras).some(Boolean) ? [extras] : []
}

export class SearchIndex {
  readonly #sql: SqlStorage
  readonly #maxActions: number

  constructor(sql: SqlStorage, maxActions: number = MAX_ACTIONS) {
    this.#sql = sql
    this.#maxActions = maxActions
  }

  /** Stores the newest entry of each action, and returns those that were news. Only inside a transaction. */
  note(entries: readonly IndexEntry[]): IndexEntry[] {
    const newest = new Map<string, IndexEntry>()
    for (const entry of entries) {
      if (entry.version > (newest.get(keyOf(entry))?.version ?? -1)) newest.set(keyOf(entry), entry)
    }
    const keys = [...newest.keys()].sort()
    const news: IndexEntry[] = []
    let hasSplit = false
    for (let last = keys.at(-1); last !== undefined; last = keys.at(-1)) {
      const block = this.#blockHolding(last)
      const actions = new Map((JSON.parse(block.entries) as Stored[]).map((stored) => [stored[1], stored]))
      const known = news.length
      for (const key of keys.splice(keys.findIndex((one) => one >= block.first))) {
        const entry = newest.get(key) as IndexEntry
        const { created_at, id, version, status, verdict, effect, rule, tool, agent } = entry
        if (version <= (actions.get(id)?.[2] ?? -1)) continue
        actions.set(id, [
          created_at,
          id,
          version,
          parseActionId(id)?.locator,
          status,
          verdict,
          effect,
          rule,
          tool,
          agent,
          ...extrasOf(entry),
        ])
        news.push(entry)
      }
      if (news.length > known) this.#write(block.first, [...actions.values()])
      hasSplit ||= actions.size >= 2 * BLOCK_ACTIONS
    }
    if (hasSplit) this.#keepWithinBound()
    return news
  }

  /** Newest first. */
  list(filter: ActionFilter, limit: number, cursor = '~'): ActionPage {
    const { from, values } = scanOf(filter, cursor)
    const query = `SELECT ${SUMMARY}, ran_anyway ${from} AND created_at || '/' || id < ?
      ORDER BY first DESC, created_at DESC, id DESC LIMIT ?`
    const rows = this.#sql.exec<ListedRow>(query, ...values, cursor, limit + 1).toArray()
    const summaries = rows.map(
      ({ ran_anyway, ...row }): ActionSummary => (ran_anyway ? { ...row, [RAN_ANYWAY]: true } : row),
    )
    return pageOf(summaries, limit, keyOf)
  }

  /** Counts by verdict and effect. `bucket` is the start, in epoch milliseconds, of each `bucketMs` from `origin`. */
  countVerdicts(filter: ActionFilter, bucketMs: number, origin = 0): VerdictCount[] {
    const { from, values } = scanOf(filter, '~')
    const query = `SELECT CAST((unixepoch(created_at) * 1000 - ?) / ? AS INTEGER) * ? + ? AS bucket, verdict, effect,
      count(*) AS count ${from} GROUP BY bucket, verdict, effect`
    return this.#sql.exec<VerdictCount>(query, origin, bucketMs, bucketMs, origin, ...values).toArray()
  }

  /** Only the block that holds the ISO time `since` is opened. */
  countSince(since: string): number {
    const { first, entries } = this.#blockHolding(since)
    const query = 'SELECT coalesce(sum(count), 0) AS total FROM blocks WHERE first > ?'
    const [later] = this.#sql.exec<{ total: number }>(query, first).toArray()
    return (later?.total ?? 0) + (JSON.parse(entries) as Stored[]).filter(([created_at]) => created_at >= since).length
  }

  /** Each action from the ISO time `since` on, newest first. Only blocks that hold `text` are read. */
  *since(since: string, text = ''): Generator<IndexedAction> {
    const query = `SELECT entries FROM blocks WHERE first >= ${BLOCK_HOLDING} AND instr(entries, ?) ORDER BY first DESC`
    for (const { entries } of this.#sql.exec<{ entries: string }>(query, since, text)) {
      const block = (JSON.parse(entries) as Stored[]).sort((a, b) => (keyOfStored(a) < keyOfStored(b) ? 1 : -1))
      for (const [created_at, id, , , , verdict, , rule, tool, agent, extras] of block) {
        if (created_at >= since)
          yield { created_at, id, verdict, rule, tool, agent, ...(extras as Extras) } as IndexedAction
      }
    }
  }

  /** Drops some of the actions from before the ISO time `oldest`, and says whether that was the last of them. */
  trim(oldest: string): boolean {
    const query = `SELECT first FROM blocks WHERE first < ${BLOCK_HOLDING} ORDER BY first LIMIT ?`
    const expired = this.#sql.exec<{ first: string }>(query, oldest, BLOCKS_PER_TRIM).toArray()
    for (const { first } of expired) this.#write(first, [])
    if (expired.length === BLOCKS_PER_TRIM) return false
    const block = this.#blockHolding(oldest)
    const actions: Stored[] = JSON.parse(block.entries)
    const kept = actions.filter(([created_at]) => created_at >= oldest)
    if (kept.length < actions.length) this.#write(block.first, kept)
    return true
  }

  get isEmpty(): boolean {
    return this.#sql.exec('SELECT 1 FROM blocks LIMIT 1').toArray().length === 0
  }

  #blockHolding(key: string): Block {
    const query = 'SELECT first, entries FROM blocks WHERE first <= ? ORDER BY first DESC LIMIT 1'
    return this.#sql.exec<Block>(query, key).toArray()[0] ?? { first: '', entries: '[]' }
  }

  #write(first: string, actions: Stored[]): void {
    if (actions.length === 0) {
      this.#sql.exec('DELETE FROM blocks WHERE first = ?', first)
      return
    }
    if (actions.length >= 2 * BLOCK_ACTIONS) actions.sort((a, b) => (keyOfStored(a) < keyOfStored(b) ? -1 : 1))
    while (actions.length >= 2 * BLOCK_ACTIONS) {
      const later = actions.splice(-BLOCK_ACTIONS)
      this.#write(keyOfStored(later[0] as Stored), later)
    }
    const query = `INSERT INTO blocks VALUES (?, ?, ?)
      ON CONFLICT DO UPDATE SET count = excluded.count, entries = excluded.entries`
    this.#sql.exec(query, first, actions.length, JSON.stringify(actions))
  }

  /** Drops the oldest blocks that the newest `maxActions` do not need. */
  #keepWithinBound(): void {
    const [all] = this.#sql.exec<{ total: number }>('SELECT sum(count) AS total FROM blocks').toArray()
    let excess = (all?.total ?? 0) - this.#maxActions
    if (excess <= 0) return
    const query = 'SELECT first, count FROM blocks ORDER BY first LIMIT ?'
    const oldest = this.#sql.exec<{ first: string; count: number }>(query, Math.ceil(excess / BLOCK_ACTIONS) + 1)
    for (const { first, count } of oldest.toArray()) {
      excess -= count
      if (excess < 0) return
      this.#write(first, [])
    }
  }
}

/** Reads only the blocks that the filter's times and the cursor allow, and that hold the text of each wanted value. */
function scanOf(filter: ActionFilter, cursor: string): { from: string; values: string[] } {
  const { where, values } = whereOf(filter)
  const { agent, tool, verdict, status, locator, ranAnyway, since = '', until = '~' } = filter
  const texts = [agent, tool, verdict, status, locator, ranAnyway && RAN_ANYWAY].flatMap((value) =>
    value ? [JSON.stringify(value)] : [],
  )
  const blocks = [`first >= ${BLOCK_HOLDING}`, 'first < ?', ...texts.map(() => 'instr(entries, ?)')]
  return {
    from: `FROM actions AS found WHERE ${blocks.join(' AND ')} AND ${where}`,
    values: [since, until < cursor ? until : cursor, ...texts, ...values],
  }
}
