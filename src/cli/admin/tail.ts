// Follows the search index, which is a view of the log: an action arrives there a little late, and changes in place.
import { setTimeout as sleep } from 'node:timers/promises'
import { OPEN_STATUSES } from '../../core/evidence/record.ts'
import type { ActionSummary } from '../../core/wire/action.ts'
import type { Page } from '../../core/wire/common.ts'
import { Connection, type Query, RequestFailure } from '../connection.ts'
import type { ConnectionOptions } from '../options.ts'
import { print, remark } from '../terminal.ts'

export interface TailOptions extends ConnectionOptions {
  lines: number
  follow: boolean
  agent?: string
  tool?: string
  session?: string
  verdict?: string
  status?: string
}

const POLL_MS = 1000
/** How far behind the newest action a late one is still looked for. */
const OVERLAP_MS = 15_000
const PAGE = 1000
/** Open actions that are older than the overlap are asked after one by one, this many a poll. */
const REVISITS = 10

const isOpen = ({ status }: ActionSummary): boolean => OPEN_STATUSES.some((open) => open === status)

export class Tail {
  readonly #gateway: Connection
  readonly #filter: Query
  /** Each action as it was last given, least recently asked after first. */
  readonly #known = new Map<string, ActionSummary>()
  #since: string | undefined

  constructor(gateway: Connection, filter: Query) {
    this.#gateway = gateway
    this.#filter = filter
  }

  /** The last `count` actions, oldest first. */
  async start(count: number): Promise<ActionSummary[]> {
    const query = { ...this.#filter, limit: PAGE }
    const { data, next_cursor } = await this.#gateway.send<Page<ActionSummary>>('GET', '/v1/actions', { query })
    if (next_cursor !== null) this.#since = data.at(-1)?.created_at
    this.#take(data)
    return data.slice(0, count).reverse()
  }

  /** The actions that are new or have a new status, oldest first. */
  async next(): Promise<ActionSummary[]> {
    const since = this.#since
    const older = [...this.#known.values()].filter(({ created_at }) => since !== undefined && created_at < since)
    const [recent, ...revisited] = await Promise.all([
      this.#gateway.list<ActionSummary>('/v1/actions', { ...this.#filter, since, limit: PAGE }),
      ...older.slice(0, REVISITS).map(({ id }) => this.#revisit(id)),
    ])
    return this.#take([...recent, ...revisited.flat()]).reverse()
  }

  async #revisit(asked: string): Promise<ActionSummary[]> {
    try {
      const action = await this.#gateway.send<ActionSummary>('GET', `/v1/actions/${asked}`)
      const { id, status, verdict, effect, rule, tool, agent, created_at, executed_against_verdict } = action
      return [{ id, status, verdict, effect, rule, tool, agent, created_at, executed_against_verdict }]
    } catch (error) {
      if (!(error instanceof RequestFailure) || error.isPassing) throw error
      this.#known.delete(asked)
      return []
    }
  }

  #take(newestFirst: ActionSummary[]): ActionSummary[] {
    const changed = newestFirst.filter(({ id, status, executed_against_verdict }) => {
      const known = this.#known.get(id)
      return known?.status !== status || known.executed_against_verdict !== executed_against_verdict
    })
    for (const action of newestFirst) {
      this.#known.delete(action.id)
      this.#known.set(action.id, action)
    }
    // The gateway's times are used throughout, so this machine's clock may be wrong.
    const [newest] = newestFirst
    const reach = newest && new Date(Date.parse(newest.created_at) - OVERLAP_MS).toISOString()
    if (reach !== undefined && reach > (this.#since ?? '')) this.#since = reach
    for (const action of this.#known.values()) {
      if (action.created_at < (this.#since ?? '') && !isOpen(action)) this.#known.delete(action.id)
    }
    return changed
  }
}

function lineOf(action: ActionSummary): string {
  const { created_at, id, verdict, effect, status, agent, tool, rule } = action
  const warning = action.executed_against_verdict ? ['WARNING: its caller reports that it ran'] : []
  const why = effect === 'advisory' ? `${rule} (advisory)` : rule
  return [created_at, id, verdict.padEnd(7), status.padEnd(16), agent, tool, why, ...warning].join('  ')
}

export async function tail(options: TailOptions): Promise<void> {
  const { agent, tool, session, verdict, status } = options
  const actions = new Tail(new Connection(options), { agent, tool, session, status, verdict: verdict?.toUpperCase() })
  const show = (found: ActionSummary[]): void =>
    print(found.map((one) => (options.json ? JSON.stringify(one) : lineOf(one))))
  show(await actions.start(options.lines))
  let isFailing = false
  while (options.follow) {
    await sleep(POLL_MS)
    try {
      show(await actions.next())
      isFailing = false
    } catch (error) {
      if (!(error instanceof RequestFailure && error.isPassing)) throw error
      if (!isFailing) remark(`${error.message} Still trying.`)
      isFailing = true
    }
  }
}
