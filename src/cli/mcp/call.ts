// One call to the wrapped server: decided, waited for, run and reported. Each step says how a repeat goes on from it.
import { isJsonObject, type JsonObject } from '../../core/json/value.ts'
import { APPROVAL_KEY, APPROVAL_LEGS, changedReason, linkTo, withNarrowing } from '../../core/mcp/answers.ts'
import type { ActionView } from '../../core/wire/action.ts'
import { EgretError } from '../../sdk/error.ts'
import type { Ending } from '../../sdk/report.ts'
import type { Attempt, CallerGateway, LocalCall } from '../caller/gateway.ts'
import { remark } from '../terminal.ts'
import { type Child, Unanswered } from './child.ts'
import { type Outcome, opensLinks, type Request } from './messages.ts'
import type { Step, Work } from './repeats.ts'
import { checkedOutcome, endingOf, failure, withoutResult } from './results.ts'
import type { Tasks } from './tasks.ts'
import type { Tools } from './tools.ts'

export interface Parts {
  gateway: CallerGateway
  child: Child
  tools: Tools
  tasks: Tasks
  /** How long a held call is waited for before the client is told of it. */
  holdWaitMs: number
  /** The actions that the server has been sent and that have not been reported. */
  open: Set<string>
}

/** Marks a client's retries while it shows an approval link. The call itself says which action they are for. */
const APPROVAL_STATE = 'egret/approval'
const LEG_MS = 20_000

export const newAttempt = (key: string = crypto.randomUUID()): Attempt => ({ key, claim: crypto.randomUUID() })

export async function refuseChanged(gateway: CallerGateway, call: LocalCall, request: Request): Promise<Outcome> {
  const action = await gateway.recordStopped(call, 'definition_changed')
  const message = `Egret did not run this call (definition_changed, action ${action.id}). ${changedReason(call.tool)}`
  return failure(request, message, action)
}

export class Call {
  readonly #parts: Parts
  #call: LocalCall
  #attempt: Attempt
  #narrows: ActionView | undefined
  #legs = 0

  constructor(parts: Parts, call: LocalCall, attempt: Attempt) {
    this.#parts = parts
    this.#call = call
    this.#attempt = attempt
  }

  readonly start: Work = this.#deciding(() => this.#parts.gateway.submit(this.#call, this.#attempt))

  /** Where the gateway's answer is lost, a repeat asks again with the same claim, which may have been granted. */
  #deciding(ask: () => Promise<ActionView>): Work {
    const work: Work = async (request, signal) => {
      try {
        return await this.#follow(await ask(), request, signal)
      } catch (error) {
        if (!(error instanceof EgretError)) throw error
        const message = `Egret did not run this call, because it could not be checked. ${error.message}`
        return { outcome: failure(request, message), next: error.type === 'unavailable' ? work : undefined }
      }
    }
    return work
  }

  async #follow(given: ActionView, request: Request, signal: AbortSignal): Promise<Step> {
    const { gateway, tools } = this.#parts
    let action = given
    if (action.status === 'needs_change' && action.suggested_args && !this.#narrows) {
      this.#narrows = action
      this.#call = { ...this.#call, args: action.suggested_args }
      this.#attempt = newAttempt(action.id)
      action = await gateway.submit(this.#call, this.#attempt)
    }
    if (action.status === 'pending_approval') action = await this.#waitForPeople(action, request, signal)
    if (action.status === 'pending_approval' || (action.status === 'approved' && signal.aborted)) {
      return this.#held(action, request)
    }
    if (action.status === 'approved') {
      tools.forget()
      if (request.method === 'tools/call' && (await tools.find(request)).status === 'changed') {
        await gateway.api.action(action.id, '/cancel', { body: {} })
        return { outcome: await refuseChanged(gateway, this.#call, request) }
      }
      action = await gateway.claim(action.id, this.#call, this.#attempt)
    }
    if (action.status === 'authorized') return this.#run(action, request, signal)
    // Another process has claimed it.
    while (action.status === 'running') action = await gateway.api.settled(action.id, LEG_MS, { signal })
    const { result } = action
    return {
      outcome: isJsonObject(result) ? checkedOutcome(request, { action, result }) : withoutResult(request, action),
    }
  }

  #showsLink(request: Request): boolean {
    const answer = Object(request.params.inputResponses)[APPROVAL_KEY]
    return opensLinks(request) && (answer === undefined || answer?.action === 'accept')
  }

  async #waitForPeople(action: ActionView, request: Request, signal: AbortSignal): Promise<ActionView> {
    const isRetry = request.params.requestState === APPROVAL_STATE
    this.#legs = isRetry ? this.#legs + 1 : 0
    if (!isRetry) remark(`egret: A call to ${action.tool} is waiting for approval: ${action.approval?.url}`)
    const ms = this.#showsLink(request) ? (isRetry ? LEG_MS : 0) : this.#parts.holdWaitMs
    return ms === 0 ? action : this.#parts.gateway.api.settled(action.id, ms, { signal }).catch(() => action)
  }

  #held(action: ActionView, request: Request): Step {
    const { gateway } = this.#parts
    // Claiming shows a grant whose answer was lost, where reading the action would show it as running.
    const next = this.#deciding(async () => {
      const present = await gateway.api.settled(action.id, 0, {})
      return present.status === 'running' ? gateway.claim(action.id, this.#call, this.#attempt) : present
    })
    if (!this.#showsLink(request) || this.#legs >= APPROVAL_LEGS)
      return { outcome: withoutResult(request, action), next }
    const inputRequests = this.#legs === 0 ? linkTo(action) : undefined
    return { outcome: { result: { resultType: 'input_required', inputRequests, requestState: APPROVAL_STATE } }, next }
  }

  async #run(action: ActionView, request: Request, signal: AbortSignal): Promise<Step> {
    const { child, tasks, open } = this.#parts
    if (!open.has(action.id) && (signal.aborted || child.hasEnded)) {
      const errorCode = signal.aborted ? 'cancelled' : 'server_exited'
      return this.#report(action, { outcome: 'NOT_ATTEMPTED', errorCode }, request)
    }
    open.add(action.id)
    let answer: Outcome
    try {
      answer = await child.request(this.#asDecided(request), signal)
    } catch (error) {
      if (!(error instanceof Unanswered)) throw error
      return this.#report(action, { outcome: 'ABANDONED', errorCode: error.code, error }, request)
    }
    if ('result' in answer && answer.result.resultType === 'input_required') {
      return { outcome: answer, next: (retry, signal) => this.#answerServer(action, retry, signal) }
    }
    if ('result' in answer && tasks.adopt(request, answer.result, action.id)) {
      open.delete(action.id)
      return { outcome: answer, hadEffect: true }
    }
    return this.#report(action, endingOf(answer), request)
  }

  /** The call stays one action through the server's questions, unless the client begins it again. */
  async #answerServer(action: ActionView, request: Request, signal: AbortSignal): Promise<Step> {
    const { requestState, inputResponses } = request.params
    const isInTime = Date.now() < Date.parse(action.deadline ?? '')
    if ((requestState ?? inputResponses) !== undefined && isInTime) return this.#run(action, request, signal)
    await this.#report(action, { outcome: 'ABANDONED', errorCode: 'question_unanswered' }, request)
    this.#attempt = newAttempt()
    return this.start(request, signal)
  }

  #asDecided({ method, params }: Request): Request {
    const { _meta, task, requestState, inputResponses } = params
    const { args } = this.#call
    const decided: JsonObject = method === 'tools/call' ? { name: params.name, arguments: args } : args
    const answers = requestState !== APPROVAL_STATE && { requestState, inputResponses }
    return { method, params: { ...decided, _meta, task, ...answers } }
  }

  /** No result is handed on until the gateway has seen it, since it may have to be masked. */
  async #report(action: ActionView, ending: Ending, request: Request): Promise<Step> {
    try {
      const checked = await this.#parts.gateway.report(action.id, ending)
      this.#parts.open.delete(action.id)
      const hadEffect = ending.outcome !== 'NOT_ATTEMPTED' && action.classification.operation.value !== 'read'
      if (ending.result === undefined) return { outcome: withoutResult(request, checked.action), hadEffect }
      const outcome = checkedOutcome(request, checked)
      const isNoted = 'result' in outcome && request.method === 'tools/call'
      return { outcome: isNoted ? { result: withNarrowing(outcome.result, this.#narrows) } : outcome, hadEffect }
    } catch (error) {
      if (!(error instanceof EgretError)) throw error
      const message = `Egret could not record how this call ended (action ${action.id}). ${error.message}`
      if (error.type !== 'unavailable') return { outcome: failure(request, `${message} It may have run.`) }
      const remedy = 'Send exactly the same call again to get its result. It will not run again.'
      return { outcome: failure(request, `${message} ${remedy}`), next: (retry) => this.#report(action, ending, retry) }
    }
  }
}
