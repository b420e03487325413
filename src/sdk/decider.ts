// Gets a session's calls decided. Nothing here throws: whatever goes wrong is a `blocked` decision.
import { nativeHashCanonical } from '../core/crypto/hash-native.ts'
import type { KeySet } from '../core/evidence/keys.ts'
import { instructionsHash } from '../core/reduce/commitments.ts'
import type { ActionView } from '../core/wire/action.ts'
import type { Api, Submission } from './api.ts'
import { type Call, keyOf, shownId, snapshot } from './call.ts'
import type { Answer, ClientCalls } from './client-calls.ts'
import { blockedBy, type Decision, decisionOf, type StepUp } from './decision.ts'
import { asEgretError, EgretError, notify } from './error.ts'
import type { Opening } from './opening.ts'
import { receiptHolds } from './receipt.ts'
import type { DecideOptions, SessionOptions, WaitOptions } from './session-options.ts'
import type { RequestOptions } from './transport.ts'

export interface StepUpAnswer<Args extends object = object> extends Partial<Answer>, WaitOptions {
  actionId: string
  /** The call that was held. An answer counts for no other tool, arguments or session. */
  call: Call<Args>
}

const MAX_LOST_CLAIMS = 1000
/** An answer that was sent twice, or that another process gave first. */
const ANSWERED = ['not_pending', 'already_answered']

export class Decider {
  readonly #egret: ClientCalls
  readonly #api: Api
  readonly #opening: Opening
  readonly #options: SessionOptions
  readonly #receiptKeys: KeySet | undefined
  /** Claims whose answer never came. The gateway may have granted one, and will grant that call to no other. */
  readonly #lostClaims = new Map<string, string>()
  readonly #announced = new Set<string>()
  /** The actions of held calls that the model is to repeat under new ids, by tool and arguments. */
  readonly #toRepeat = new Map<string, string>()

  constructor(egret: ClientCalls, api: Api, opening: Opening, options: SessionOptions, receiptKeys?: KeySet) {
    this.#egret = egret
    this.#api = api
    this.#opening = opening
    this.#options = options
    this.#receiptKeys = receiptKeys
  }

  readonly warn = (error: unknown): void => {
    const { onError = ({ code, message }) => console.warn(`egret: ${code}: ${message}`) } = this.#options
    notify(() => onError(asEgretError(error)))
  }

  /** `inferred` may add a model's claims to the signals. It is awaited once the arguments have been copied. */
  decide<Args extends object>(
    given: Call<Args>,
    options: DecideOptions,
    inferred?: Promise<Call['signals']>,
  ): Promise<Decision<Args>> {
    return this.#guarded(given, async (call, judged) => {
      const key = await keyOf(judged)
      const signals = inferred && (await inferred)
      const join_held = options.joinHeld ?? !call.id
      const hold_only = options.holdOnly
      const name = join_held ? JSON.stringify([judged.tool, judged.args]) : ''
      const heldId = this.#toRepeat.get(name)
      this.#toRepeat.delete(name)
      // A repeat hears once that people said no, and why. Submitted, it would only ask them again.
      const held = heldId ? await this.#egret.get(heldId, options) : undefined
      if (held?.refusal?.by === 'person') return decisionOf(call, held)
      const action = await this.#claiming(key, (claim) =>
        this.submit(signals ? { ...judged, signals } : judged, key, { claim, join_held, hold_only }, options),
      )
      const decision = await this.#conclude(call, judged, action, options)
      if (join_held && decision.kind === 'step_up') this.#toRepeat.set(name, action.id)
      return decision
    })
  }

  resolve<Args extends object>(answer: StepUpAnswer<Args>): Promise<Decision<Args>> {
    const { actionId, approved, signal } = answer
    return this.#guarded(answer.call, async (call, judged) => {
      const action = await this.#egret.get(actionId, answer)
      if (
        (action.called_as ?? action.tool) !== judged.tool ||
        action.session !== (this.#opening.id ?? action.session)
      ) {
        throw new EgretError('unprocessable', 'call_mismatch', 'That action is for another tool or session.')
      }
      if (approved !== undefined && action.status === 'pending_approval') {
        const argsHash = approved ? await nativeHashCanonical(judged.args) : undefined
        await this.#egret.answer(actionId, { ...answer, approved, argsHash }).catch((error: EgretError) => {
          if (!ANSWERED.includes(error.code)) throw error
        })
      }
      if (approved === undefined || approved === true) {
        return this.#conclude(call, judged, await this.#claim(actionId, judged, answer), answer)
      }
      // A no that comes after someone else's yes still stops the call, unless it has been claimed.
      const declined = await this.#egret.get(actionId, answer)
      return decisionOf(
        call,
        declined.status === 'approved' ? await this.#egret.cancel(actionId, { signal }) : declined,
      )
    })
  }

  /** The call as the gateway is to judge it. */
  judged(call: Call): Call {
    return this.#options.resolveCall ? { ...call, ...this.#options.resolveCall(call) } : call
  }

  async submit(call: Call, key: string, extra: Partial<Submission>, { signal }: RequestOptions): Promise<ActionView> {
    const { tool, args, id, server, provider } = call
    const { deadlineMs } = this.#options
    const body = {
      ...(await this.#opening.opened(signal)),
      tool,
      args,
      server,
      provider,
      signals: await this.signalsOf(call),
      mode: 'caller',
      call_id: shownId(id),
      report_within: deadlineMs && deadlineMs / 1000,
      ...extra,
    }
    return this.#api.submit(body, key, { signal })
  }

  async signalsOf({ signals }: Pick<Call, 'signals'>): Promise<Call['signals']> {
    try {
      const instructions = this.#options.instructions?.()
      if (instructions) return { instructions_hash: await instructionsHash(instructions), ...signals }
    } catch (error) {
      this.warn(error)
    }
    return signals
  }

  async #guarded<Args extends object>(
    given: Call<Args>,
    decide: (call: Call<Args>, judged: Call) => Promise<Decision<Args>>,
  ): Promise<Decision<Args>> {
    try {
      const call = { ...given, args: snapshot(given.args ?? ({} as Args)) }
      return await decide(call, this.judged(call))
    } catch (error) {
      const failure = asEgretError(error)
      if (failure.code !== 'not_held') this.warn(error)
      return blockedBy(given, failure)
    }
  }

  /** Each decision has a claim of its own, so of two that race for one call, only one is told to run. */
  async #claiming(name: string, send: (claim: string) => Promise<ActionView>): Promise<ActionView> {
    const claim = this.#lostClaims.get(name) ?? crypto.randomUUID()
    this.#lostClaims.delete(name)
    try {
      return await send(claim)
    } catch (error) {
      if (asEgretError(error).code === 'not_held') throw error
      if (this.#lostClaims.size === MAX_LOST_CLAIMS) this.#lostClaims.clear()
      if (!this.#lostClaims.has(name)) this.#lostClaims.set(name, claim)
      throw error
    }
  }

  #claim(id: string, { args }: Call, { signal }: RequestOptions): Promise<ActionView> {
    return this.#claiming(id, (claim) => this.#api.action(id, '/claim', { signal, body: { claim, args } }))
  }

  async #conclude<Args extends object>(
    call: Call<Args>,
    judged: Call,
    answered: ActionView,
    options: DecideOptions,
  ): Promise<Decision<Args>> {
    const { id } = answered
    let action = answered
    if (action.status === 'pending_approval') {
      const held = decisionOf(call, action) as StepUp
      if (!this.#announced.has(id)) notify(() => this.#options.onStepUp?.(held), this.warn)
      this.#announced.add(id)
      if (options.approvalTimeoutMs) action = await this.#api.settled(id, options.approvalTimeoutMs, options)
    }
    if (action.status === 'approved' && !options.holdOnly) action = await this.#claim(id, judged, options)
    const decision = decisionOf(call, action)
    if (decision.kind !== 'step_up') this.#announced.delete(id)
    if (decision.kind === 'run' && this.#receiptKeys && !(await receiptHolds(action, this.#receiptKeys))) {
      await this.#egret.report(id, { outcome: 'BLOCKED', error_code: 'invalid_receipt' }).catch(this.warn)
      throw new EgretError('unavailable', 'invalid_receipt', 'None of receiptKeys signed its receipt.', { action })
    }
    return decision
  }
}
