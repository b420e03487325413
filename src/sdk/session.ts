import type { KeySet } from '../core/evidence/keys.ts'
import type { ActionView } from '../core/wire/action.ts'
import type { ToolView } from '../core/wire/tools.ts'
import type { Api } from './api.ts'
import { type Call, keyOf, snapshot } from './call.ts'
import type { ActOptions, ClientCalls, ToolFilter } from './client-calls.ts'
import { Decider, type StepUpAnswer } from './decider.ts'
import type { Decision } from './decision.ts'
import { withClaims } from './fork.ts'
import { Opening } from './opening.ts'
import { type Ending, reportOf } from './report.ts'
import { type RunOptions, recordedResult, runTool, type Tool } from './run.ts'
import type { DecideOptions, SessionOptions } from './session-options.ts'
import type { RequestOptions } from './transport.ts'

export type CallOptions = DecideOptions & Omit<Call, 'tool' | 'args'>

export type Guarded<Args extends object, Result> = (args: Args, options?: CallOptions) => Promise<Awaited<Result>>

type GuardedTools<Tools> = {
  [Name in keyof Tools]: Tools[Name] extends Tool<infer Args, infer Result> ? Guarded<Args, Result> : never
}

/**
 * One conversation or run. It keeps nothing that another process would need to carry on.
 *
 * @example
 * ```ts
 * const session = egret.session({ id: conversationId })
 * const tools = session.wrap({ refund: refundOrder })
 * await tools.refund({ order: 'A-17', amount: 2000 })
 * ```
 */
export class Session {
  /** Undefined with a session token, which names its session itself. */
  readonly id: string | undefined
  readonly #egret: ClientCalls
  readonly #api: Api
  readonly #options: SessionOptions
  readonly #opening: Opening
  readonly #decider: Decider

  constructor(egret: ClientCalls, api: Api, options: SessionOptions, receiptKeys?: KeySet) {
    this.#egret = egret
    this.#api = api
    this.#options = options
    this.#opening = new Opening(api, options)
    this.#decider = new Decider(egret, api, this.#opening, options, receiptKeys)
    this.id = this.#opening.id
  }

  /**
   * Has a call judged. Never throws: with no answer, the decision is `blocked`.
   *
   * @example
   * ```ts
   * const decision = await session.decide({ tool: 'refund', args, id: toolCallId })
   * ```
   */
  decide<Args extends object>(call: Call<Args>, options: DecideOptions = {}): Promise<Decision<Args>> {
    return this.#decider.decide(call, options)
  }

  /**
   * Decides a turn's calls, after one question to the `intent` fork. A fork that fails costs only its claims.
   *
   * @example
   * ```ts
   * const decisions = await session.decideTurn([{ tool: 'search', args: { q: 'A-17' } }, { tool: 'refund', args }])
   * ```
   */
  decideTurn(calls: Call[], options: DecideOptions = {}): Promise<Decision[]> {
    const { intent } = this.#options
    const decider = this.#decider
    const ask = async (): Promise<Call['signals'][] | undefined> =>
      intent && calls.length > 0
        ? withClaims(
            intent,
            calls.map((call) => decider.judged(call)),
            options.signal,
          )
        : undefined
    const claims = ask().catch(decider.warn)
    const inferred = async (at: number): Promise<Call['signals']> => {
      const signals = (await claims)?.[at]
      return signals?.inferred ? signals : undefined
    }
    return Promise.all(calls.map((call, at) => decider.decide(call, options, inferred(at))))
  }

  /**
   * From any process: gives the person's answer, unless `approved` is left out, and claims the call. Never throws.
   *
   * @example
   * ```ts
   * const decision = await session.resolveStepUp({ actionId, call, approved: true, approver: 'ada' })
   * ```
   */
  resolveStepUp<Args extends object>(answer: StepUpAnswer<Args>): Promise<Decision<Args>> {
    return this.#decider.resolve(answer)
  }

  /**
   * Runs the tool and reports it, if the decision says so. A call that has already run gives its recorded result, in
   * its JSON form. Any other decision throws.
   *
   * @example
   * ```ts
   * const result = await session.run(await session.decide({ tool: 'refund', args }), refundOrder)
   * ```
   */
  async run<Args extends object, Result>(
    decision: Decision<Args>,
    tool: Tool<Args, Result>,
    options: RunOptions<Awaited<Result>> = {},
  ): Promise<Awaited<Result>> {
    if (decision.kind !== 'run') return (await recordedResult(this.#api, decision, options)) as Awaited<Result>
    return await runTool(decision, tool, options, {
      report: (ending) => this.report(decision.action, ending),
      classify: (error) => this.#classify(error, decision.call),
      warn: this.#decider.warn,
    })
  }

  /**
   * `decide` and `run` in one function, with the tool's own types.
   *
   * @example
   * ```ts
   * const refund = session.wrapTool('refund', refundOrder)
   * await refund({ order: 'A-17', amount: 2000 }, { id: toolCallId })
   * ```
   */
  wrapTool<Args extends object, Result>(
    name: string,
    tool: Tool<Args, Result>,
    defaults: Omit<CallOptions, 'id'> & RunOptions<Awaited<Result>> = {},
  ): Guarded<Args, Result> {
    return async (args, given): Promise<Awaited<Result>> => {
      const options = { ...defaults, ...given }
      const { id, signals, server, provider } = options
      const decision = await this.decide({ tool: name, args, id, signals, server, provider }, options)
      return await this.run(decision, tool, options)
    }
  }

  /**
   * Wraps each function under its key.
   *
   * @example
   * ```ts
   * const { refund, search } = session.wrap({ refund: refundOrder, search: searchOrders })
   * ```
   */
  wrap<Tools extends Record<string, Tool<never, unknown>>>(
    tools: Tools,
    defaults?: Omit<CallOptions, 'id'>,
  ): GuardedTools<Tools> {
    const wrapped = Object.entries(tools).map(([name, tool]) => [name, this.wrapTool(name, tool, defaults)])
    return Object.fromEntries(wrapped)
  }

  /**
   * Reports on an action. Where that has `masks`, `deliver` is not used, and the model may see the answer's `result`.
   *
   * @example
   * ```ts
   * const answer = await session.report(decision.action, { outcome: 'EXECUTED', result })
   * ```
   */
  report(action: ActionView, ending: Ending): Promise<ActionView | undefined>
  /**
   * Says what became of a call that you ran yourself. Never throws: a report that is lost goes to `onError`.
   *
   * @example
   * ```ts
   * await session.report(decision.action.id, { outcome: 'EXECUTED', result })
   * ```
   */
  report(actionId: string, ending: Ending): Promise<void>
  async report(action: string | ActionView, ending: Ending): Promise<unknown> {
    const { id: actionId, masks } = typeof action === 'string' ? { id: action } : action
    const { deliver, maxResultBytes = 4 * 1024 * 1024 } = this.#options
    const report = await reportOf(ending, maxResultBytes)
    try {
      if (deliver && !masks) return void (await deliver({ actionId, report }))
    } catch (error) {
      this.#decider.warn(error)
    }
    return this.#egret.report(actionId, report).catch((error) => void this.#decider.warn(error))
  }

  /**
   * Records a call that your own side stopped. The action's verdict is the one it would have had. Never throws.
   *
   * @example
   * ```ts
   * await session.reportUnattempted({ tool: 'refund', args }, { errorCode: 'rate_limited' })
   * ```
   */
  async reportUnattempted(call: Call, { errorCode }: { errorCode?: string } = {}): Promise<ActionView | undefined> {
    try {
      const judged = this.#decider.judged({ ...call, args: snapshot(call.args) })
      // A key of its own leaves the call free to be made later.
      const key = `not ${await keyOf(judged)}`
      return await this.#decider.submit(judged, key, { not_attempted: { error_code: errorCode } }, {})
    } catch (error) {
      return void this.#decider.warn(error)
    }
  }

  /**
   * `egret.act`, in this session.
   *
   * @example
   * ```ts
   * const action = await session.act('shop.get_order', { id: 'A-17' })
   * ```
   */
  async act(
    tool: string,
    given: object = {},
    options: Omit<ActOptions, 'session' | 'agent' | 'principal'> = {},
  ): Promise<ActionView> {
    const args = snapshot(given)
    const place = await this.#opening.opened(options.signal)
    return this.#egret.act(tool, args, { ...options, ...place, signals: await this.#decider.signalsOf(options) })
  }

  /**
   * `egret.tools`, with this session's agent and credentials.
   *
   * @example
   * ```ts
   * const tools = await session.tools({ include: 'shop.*' })
   * ```
   */
  async tools(filter: Omit<ToolFilter, 'session' | 'agent'> = {}): Promise<ToolView[]> {
    const { session, agent } = await this.#opening.opened(filter.signal)
    return this.#egret.tools({ ...filter, agent, session: this.#options.secrets && session })
  }

  /**
   * Adds a later turn of the user's. Needs a platform key.
   *
   * @example
   * ```ts
   * await session.addRequest('Also send a copy to ada@example.com.')
   * ```
   */
  async addRequest(request: string, { signal }: RequestOptions = {}): Promise<void> {
    await this.#opening.opened(signal)
    await this.#opening.open(request, signal)
  }

  /**
   * An `apiKey` that is good for this session alone, for a sandbox.
   *
   * @example
   * ```ts
   * const sandbox = new Egret({ baseUrl, apiKey: await session.token() })
   * ```
   */
  async token({ signal }: RequestOptions = {}): Promise<string> {
    await this.#opening.opened(signal)
    return this.#opening.open(undefined, signal)
  }

  /**
   * Cancels the calls that wait in the session, and takes no more. Never throws.
   *
   * @example
   * ```ts
   * await session.close()
   * ```
   */
  close(): Promise<void> {
    return this.#opening.close().catch(this.#decider.warn)
  }

  #classify(error: unknown, call: Call): Ending['outcome'] {
    try {
      // Giving up on a request does not undo it.
      const gaveUp = /^(Abort|Timeout)Error$/.test((error as Error | undefined)?.name ?? '')
      return this.#options.classifyError?.(error, call) ?? (gaveUp ? 'ABANDONED' : 'FAILED')
    } catch (failure) {
      this.#decider.warn(failure)
      return 'ABANDONED'
    }
  }
}
