// A gateway as its operator reaches it, and work that is done for many tenants at once.
import pMap from 'p-map'
import { versionedName } from '../../core/policy/expand.ts'
import type { WholeTemplate } from '../../core/wire/tenants.ts'
import { Connection, gatewayUrlOf, RequestFailure } from '../connection.ts'
import { CommandFailure, EXIT_MISUSE } from '../failure.ts'
import type { ConnectionOptions } from '../options.ts'
import { remark } from '../terminal.ts'

const AT_ONCE = 8
/** After this many tenants in a row with no answer, it is the gateway that is down. */
const MAX_UNANSWERED = 2 * AT_ONCE

export class Operator extends Connection {
  readonly #options: ConnectionOptions

  constructor(given: ConnectionOptions) {
    // A shell may also hold one tenant's key, which is of no use here.
    const options = { ...given, apiKey: given.apiKey ?? (process.env.EGRET_OPERATOR_KEY || undefined) }
    super(options, gatewayUrlOf(options))
    this.#options = options
  }

  tenant(slug: string): Connection {
    return new Connection({ ...this.#options, url: `${this.url}/t/${slug}` })
  }

  template(ref: string): Promise<WholeTemplate> {
    const { name, version } = parseRef(ref)
    return this.send('GET', `/v1/templates/${name}/${version}`)
  }
}

export function parseRef(ref: string): { name: string; version: number } {
  const parsed = versionedName(ref)
  if (parsed) return parsed
  throw new CommandFailure(`"${ref}" is not a template and its version, such as baseline@2.`, EXIT_MISUSE)
}

export interface Failed {
  tenant: string
  error: string
}

export interface Outcomes<Result> {
  done: (Result & { tenant: string })[]
  failed: Failed[]
  /** Those that were not tried, because the gateway had stopped answering. */
  untried: string[]
}

/** Reports each tenant on standard error as it ends. One that fails does not stop the rest. */
export async function forEachTenant<Item extends { slug: string }, Result>(
  items: Item[],
  work: (item: Item) => Promise<Result>,
  inWords: (result: Result) => string[],
): Promise<Outcomes<Result>> {
  const outcomes: Outcomes<Result> = { done: [], failed: [], untried: [] }
  let unanswered = 0
  const say = (tenant: string, [first, ...more]: string[]): void => {
    const ended = outcomes.done.length + outcomes.failed.length
    remark(`[${ended}/${items.length}] ${tenant}: ${first}`, ...more.map((line) => `    ${line}`))
  }
  const attempt = async (item: Item): Promise<void> => {
    const tenant = item.slug
    if (unanswered >= MAX_UNANSWERED) return void outcomes.untried.push(tenant)
    try {
      const result = await work(item)
      unanswered = 0
      outcomes.done.push({ tenant, ...result })
      say(tenant, inWords(result))
    } catch (error) {
      if (!(error instanceof CommandFailure)) throw error
      if (error instanceof RequestFailure && error.code === 'connection_failed') unanswered++
      outcomes.failed.push({ tenant, error: error.message })
      say(tenant, ['FAILED', ...error.message.split('\n')])
    }
  }
  await pMap(items, attempt, { concurrency: AT_ONCE })
  for (const list of [outcomes.done, outcomes.failed]) list.sort((a, b) => (a.tenant < b.tenant ? -1 : 1))
  return outcomes
}

/** For the end of a command, where a person looks once the progress has scrolled by. */
export function throwIfUnfinished({ failed, untried }: Omit<Outcomes<unknown>, 'done'>, remedy: string): void {
  if (failed.length + untried.length === 0) return
  const lines = failed.flatMap(({ tenant, error }) => error.split('\n').map((line) => `${tenant}: ${line}`))
  const stopped = untried.length > 0 ? [`The gateway stopped answering, so ${untried.length} more were not tried.`] : []
  throw new CommandFailure([...lines, ...stopped, remedy].join('\n'))
}
