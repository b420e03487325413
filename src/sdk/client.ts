import type { KeySet } from '../core/evidence/keys.ts'
import { withDoubleBounds } from '../core/json/schema-bounds.ts'
import { matchesPattern } from '../core/policy/patterns.ts'
import type { ActionView } from '../core/wire/action.ts'
import type { Whoami } from '../core/wire/keys.ts'
import type { ToolPage, ToolView } from '../core/wire/tools.ts'
import { Api, type ApiOptions } from './api.ts'
import { keyOf, principalOf, shownId, snapshot } from './call.ts'
import type { ActOptions, Answer, ToolFilter } from './client-calls.ts'
import { invalid } from './error.ts'
import { receiptHolds } from './receipt.ts'
import type { Report } from './report.ts'
import { Session } from './session.ts'
import type { SessionOptions } from './session-options.ts'
import type { RequestOptions } from './transport.ts'

/**
 * Where the tenant is, and how to reach it.
 *
 * @example
 * ```ts
 * const options: EgretOptions = { baseUrl: 'https://egret.example/t/acme', apiKey, maxRetries: 4 }
 * ```
 */
export interface EgretOptions extends ApiOptions {
  /** A saved copy of `keys()`. A session then runs nothing whose receipt these keys did not sign. */
  receiptKeys?: KeySet
}

/** With the default timeout, five minutes, after which Node's `fetch` gives up in any case. */
const TOOL_WAIT_MS = 270_000

/**
 * A client of one tenant. Making one sends nothing.
 *
 * @example
 * ```ts
 * const egret = new Egret({ baseUrl: 'https://egret.example/t/acme', apiKey })
 * const action = await egret.act('shop.get_order', { id: 'A-17' })
 * ```
 */
export class Egret {
  readonly #api: Api
  readonly #receiptKeys: KeySet | undefined

  constructor(options: EgretOptions = {}) {
    this.#api = new Api(options)
    this.#receiptKeys = options.receiptKeys
  }

  /**
   * Guards tools that run in this process. The first call opens the session, so this cannot fail.
   *
   * @example
   * ```ts
   * const session = egret.session({ id: conversationId, principal: 'usr_17' })
   * ```
   */
  session(options: SessionOptions = {}): Session {
    return new Session(this, this.#api, options, this.#receiptKeys)
  }

  /**
   * Has the gateway decide a call and run it. A refusal is a status, not an error.
   *
   * @example
   * ```ts
   * const action = await egret.act('shop.refund', { order: 'A-17' }, { idempotencyKey: 'refund-A-17' })
   * ```
   */
  async act(tool: string, given: object = {}, options: ActOptions = {}): Promise<ActionView> {
    const { id, session, agent, signals, signal, approvalTimeoutMs } = options
    const args = snapshot(given)
    const { idempotencyKey = await keyOf({ id, tool, args }) } = options
    if (!/^[ -~]+$/.test(idempotencyKey)) throw invalid('invalid_option', 'idempotencyKey', 'must be printable ASCII')
    const principal = principalOf(options.principal)
    const body = { tool, args, session, agent, principal, signals, call_id: shownId(id), hold_only: options.holdOnly }
    const action = await this.#api.submit(body, idempotencyKey, { signal, waitMs: TOOL_WAIT_MS })
    const waits = action.status === 'pending_approval' && approvalTimeoutMs
    return waits ? this.#api.settled(action.id, approvalTimeoutMs, options) : action
  }

  /**
   * An action as it now stands.
   *
   * @example
   * ```ts
   * const { status } = await egret.get(actionId)
   * ```
   */
  get(actionId: string, options: RequestOptions = {}): Promise<ActionView> {
    return this.#api.settled(actionId, 0, options)
  }

  /**
   * Waits while the action is pending or running, for ten minutes unless told, and returns it as it then stands.
   *
   * @example
   * ```ts
   * const { status, result } = await egret.wait(actionId, { timeoutMs: 60_000 })
   * ```
   */
  wait(actionId: string, options: RequestOptions & { timeoutMs?: number } = {}): Promise<ActionView> {
    return this.#api.settled(actionId, options.timeoutMs ?? 600_000, options)
  }

  /**
   * Withdraws a call that waits for approval or for its claim.
   *
   * @example
   * ```ts
   * await egret.cancel(actionId)
   * ```
   */
  cancel(actionId: string, { signal }: RequestOptions = {}): Promise<ActionView> {
    return this.#api.action(actionId, '/cancel', { signal, body: {} })
  }

  /**
   * Gives a person's answer to a held call. `argsHash` makes it count only for those arguments.
   *
   * @example
   * ```ts
   * await egret.answer(actionId, { approved: false, approver: 'ada', reason: 'Ask finance first.' })
   * ```
   */
  answer(actionId: string, answer: Answer & RequestOptions & { argsHash?: string }): Promise<ActionView> {
    const { approved, approver, reason, shownText: shown_text, argsHash: args_hash, signal } = answer
    // The text "false" from a form must not approve.
    const body = { decision: approved === true ? 'approve' : 'decline', approver, reason, shown_text, args_hash }
    return this.#api.action(actionId, '/answer', { signal, body })
  }

  /**
   * Sends a report as it stands, such as one that `deliver` queued. Sending it twice changes nothing.
   *
   * @example
   * ```ts
   * await egret.report(job.actionId, job.report)
   * ```
   */
  report(actionId: string, report: Report, { signal }: RequestOptions = {}): Promise<ActionView> {
    return this.#api.action(actionId, '/result', { signal, body: report, insist: true })
  }

  /**
   * The tools behind the gateway, from every page.
   *
   * @example
   * ```ts
   * const tools = await egret.tools({ include: 'shop.*' })
   * ```
   */
  async tools({ include = '*', session, agent, signal }: ToolFilter = {}): Promise<ToolView[]> {
    const tools: ToolView[] = []
    const query = new URLSearchParams({ limit: '1000', ...(session && { session }), ...(agent && { agent }) })
    for (;;) {
      const { data, next_cursor } = await this.#api.send<ToolPage>(`/v1/tools?${query}`, { signal })
      tools.push(...data.filter(({ name }) => [include].flat().some((pattern) => matchesPattern(pattern, name))))
      if (!next_cursor) return withDoubleBounds(tools)
      query.set('cursor', next_cursor)
    }
  }

  /**
   * The tenant, role and name that the key stands for.
   *
   * @example
   * ```ts
   * const { tenant, role } = await egret.whoami()
   * ```
   */
  whoami({ signal }: RequestOptions = {}): Promise<Whoami> {
    return this.#api.send('/v1/whoami', { signal })
  }

  /**
   * The tenant's public keys.
   *
   * @example
   * ```ts
   * await writeFile('jwks.json', JSON.stringify(await egret.keys()))
   * ```
   */
  keys({ signal }: RequestOptions = {}): Promise<KeySet> {
    return this.#api.send('/.well-known/jwks.json', { signal })
  }

  /**
   * Checks an action's receipt against `keys`, else `receiptKeys`, else the keys that the gateway now publishes.
   *
   * @example
   * ```ts
   * if (!(await egret.checkReceipt(action))) throw new Error('The gateway did not sign this receipt.')
   * ```
   */
  async checkReceipt(action: Pick<ActionView, 'id' | 'receipt'>, keys?: KeySet): Promise<boolean> {
    return receiptHolds(action, keys ?? this.#receiptKeys ?? (await this.keys()))
  }
}
