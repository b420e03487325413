// The Activity object's parts, behind the one set of methods that the object serves.

import { SECOND } from '../core/duration.ts'
import type { Comparison } from '../core/wire/config.ts'
import type { Backlog } from '../gate/journal/outbox.ts'
import type { IndexEntry } from '../gate/ports.ts'
import { ApprovalQueue, type PendingApproval } from './activity/approvals.ts'
import { ApproverRegistry, BACKFILL, type Backfill } from './activity/approvers.ts'
import { type ComparisonQuery, compare } from './activity/comparison.ts'
import { DeliveryHealth, type Endpoint, type HealthReport } from './activity/delivery-health.ts'
import type { ActionFilter, ActionPage } from './activity/filter.ts'
import { PrincipalRegistry } from './activity/principals.ts'
import { ACTIVITY_MIGRATIONS } from './activity/schema.ts'
import { SearchIndex, type VerdictCount } from './activity/search.ts'
import { type PostedMessage, SlackMessages } from './activity/slack-messages.ts'
import { currentUsage, type Usage } from './activity/usage.ts'
import { migrate } from './sql.ts'

export type { ActionFilter, ActionPage, VerdictCount }

export class SqlActivity {
  readonly #storage: DurableObjectStorage
  readonly #search: SearchIndex
  readonly #approvals: ApprovalQueue
  readonly #principals: PrincipalRegistry
  readonly #approvers: ApproverRegistry
  readonly #health: DeliveryHealth
  readonly #slack: SlackMessages

  constructor(storage: DurableObjectStorage, maxActions?: number) {
    migrate(storage, ACTIVITY_MIGRATIONS)
    this.#storage = storage
    this.#search = new SearchIndex(storage.sql, maxActions)
    this.#approvals = new ApprovalQueue(storage.sql)
    this.#principals = new PrincipalRegistry(storage.sql)
    this.#approvers = new ApproverRegistry(storage.sql)
    this.#health = new DeliveryHealth(storage.sql)
    this.#slack = new SlackMessages(storage.sql)
  }

  /** Entries may come late, out of order and more than once. */
  note(entries: readonly IndexEntry[]): void {
    this.#storage.transactionSync(() => this.#approvals.note(this.#search.note(entries)))
  }

  /** Newest first. */
  list(filter: ActionFilter, limit: number, cursor?: string): ActionPage {
    if (filter.status !== 'pending_approval' || filter.ranAnyway) return this.#search.list(filter, limit, cursor)
    // The queue outlasts any trim of the search index, but only the index knows which calls were run anyway.
    const { data, next_cursor } = this.#approvals.newestFirst(filter, limit, cursor)
    const marked = { ...filter, ranAnyway: true, since: data.at(-1)?.created_at } as const
    const ran = new Map(
      data.length > 0 ? this.#search.list(marked, limit, cursor).data.map((one) => [one.id, one]) : [],
    )
    return { data: data.map((one) => ran.get(one.id) ?? one), next_cursor }
  }

  countVerdicts(filter: ActionFilter, bucketMs: number, origin?: number): VerdictCount[] {
    return this.#search.countVerdicts(filter, bucketMs, origin)
  }

  compare(query: ComparisonQuery): Comparison {
    return compare(this.#search, query)
  }

  /** `calls` counts those from the ISO time `since` on. */
  overview(since: string): { calls: number; waiting_approvals: number; lag_seconds: number } {
    const now = Date.now()
    const oldest = Math.min(now, ...this.#health.report(now).backlog.map((row) => row.since))
    const lag_seconds = Math.round((now - oldest) / SECOND)
    return { calls: this.#search.countSince(since), waiting_approvals: this.#approvals.count({}), lag_seconds }
  }

  usage(): Usage {
    return currentUsage(this.#storage.kv, this.#search)
  }

  /** The pending approvals, soonest to expire first, and how many there are in all. */
  approvalQueue(filter: ActionFilter, limit: number, cursor?: string): ActionPage<PendingApproval> & { count: number } {
    return { ...this.#approvals.soonestFirst(filter, limit, cursor), count: this.#approvals.count(filter) }
  }

  linkPrincipal(principalKey: string, locator: string, from: number, at: number): { erased: boolean } {
    return this.#principals.link(principalKey, locator, from, at)
  }

  unlinkPrincipal(principalKey: string, locator: string): void {
    this.#principals.unlink(principalKey, locator)
  }

  sessionsOf(principalKey: string, limit: number): string[] {
    return this.#principals.sessionsOf(principalKey, limit)
  }

  /** Marks an erasure requested at `at`, and gives the sessions to erase. */
  beginErasure(principalKey: string, at: number, limit: number): string[] {
    this.#principals.markErased(principalKey, at)
    return this.#principals.sessionsOf(principalKey, limit)
  }

  linkApprover(approverKey: string, locator: string, at: number, now: number): { erased: boolean } {
    this.#approvers.link(approverKey, locator, now)
    return { erased: this.#principals.wasErasedSince(approverKey, at) }
  }

  unlinkApprover(approverKey: string, locator: string): void {
    this.#approvers.unlink(approverKey, locator)
  }

  approverBackfill(): Backfill {
    return this.#storage.kv.get<Backfill>(BACKFILL) ?? { v: 1, after: null, isDone: false }
  }

  /** Two erasures may do the same step, which at worst has some sessions asked again. */
  backfillApprovers(links: [approverKey: string, locator: string][], reached: Backfill, now: number): void {
    this.#storage.transactionSync(() => {
      for (const [approverKey, locator] of links) this.#approvers.link(approverKey, locator, now)
      this.#storage.kv.put(BACKFILL, reached)
    })
  }

  sessionsAnsweredBy(approverKey: string, limit: number): string[] {
    return this.#approvers.sessionsOf(approverKey, limit)
  }

  beginApproverErasure(approverKey: string, at: number, limit: number): string[] {
    this.#principals.markErased(approverKey, at)
    return this.#approvers.sessionsOf(approverKey, limit)
  }

  noteBacklog(chain: string, backlog: Backlog): void {
    this.#health.noteBacklog(chain, backlog)
  }

  noteDeadLetters(destination: string, count: number): void {
    this.#health.noteDeadLetters(destination, count, Date.now())
  }

  endpoint(destination: string): Endpoint | undefined {
    return this.#health.endpoint(destination)
  }

  noteEndpoint(endpoint: Endpoint): void {
    this.#health.noteEndpoint(endpoint)
  }

  slackMessages(action: string): PostedMessage[] {
    return this.#slack.of(action)
  }

  noteSlackMessage(message: PostedMessage): void {
    this.#slack.note(message)
  }

  forgetSlackMessage(message: PostedMessage): void {
    this.#slack.forget(message)
  }

  deliveryHealth(): HealthReport {
    return this.#health.report(Date.now())
  }

  /** One bounded step of dropping what has expired. Call it again while it gives `unfinished`. */
  trim(oldestAction: string, now: number): 'unfinished' | 'trimmed' | 'empty' {
    if (!this.#search.trim(oldestAction)) return 'unfinished'
    this.#approvals.dropExpired(now)
    const hasErasures = this.#principals.trim(now)
    const hasMessages = this.#slack.trim(now)
    const hasApprovers = this.#approvers.trim(Date.parse(oldestAction))
    return hasErasures || hasApprovers || hasMessages || !this.#search.isEmpty || !this.#approvals.isEmpty
      ? 'trimmed'
      : 'empty'
  }
}
