// The gate: all that a door can ask of one session.
import { type Digest, hashCanonical } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import type { JsonObject } from '../core/json/value.ts'
import type { Action } from './action.ts'
import { type Answer, castVote, notPending, voteFault } from './approval.ts'
import { type AuthorityNotice, type AuthorityRequest, prepareNotice } from './authority/notices.ts'
import { claimApproved, type Report, recordReport } from './caller.ts'
import { CANCELLED } from './denials.ts'
import { collecting, countCollectors } from './idempotency.ts'
import type { ChainName } from './journal/chain.ts'
import type { StoredRecord } from './journal/journal.ts'
import type { Confirmation } from './journal/message.ts'
import {
  checkNotClosed,
  checkOwner,
  closeSession,
  mayReach,
  type Opening,
  openSession,
  reached,
  recordRequest,
  sessionSecrets,
  type UserRequest,
} from './opening.ts'
import { current, noSuchAction } from './overdue.ts'
import type { GatePorts } from './ports.ts'
import { erase, sweep } from './retention.ts'
import { Session } from './session.ts'
import { type ActionFacts, describe, type Shown, settled, show } from './showing.ts'
import type { Actor, SessionRef, Submission, WaitLimits } from './submission.ts'
import { submit } from './submit.ts'
import type { Tenant } from './tenant.ts'
import type { CallChannel } from './upstream.ts'

/** Moving the mark costs a write, so it moves only once it saves this much scanning after a restart. */
const OPEN_MARK_STRIDE = 512

export class Gate {
  readonly #session: Session

  constructor(name: ChainName, ports: GatePorts) {
    this.#session = new Session(name, ports)
  }

  async open(actor: Actor, opening: Opening): Promise<{ agent: string; head: Digest }> {
    await openSession(this.#session, await this.#tenant(), actor, opening)
    return { agent: this.#session.opened.agent, head: this.#session.journal.head.hash as Digest }
  }

  async addRequest(actor: Actor, request: UserRequest): Promise<void> {
    const tenant = await this.#tenant()
    reached(this.#session, actor)
    checkNotClosed(this.#session)
    this.#session.transaction((at) => recordRequest(this.#session, tenant, request, at))
  }

  async close(actor: Actor): Promise<void> {
    const tenant = await this.#tenant()
    reached(this.#session, actor)
    this.#session.transaction((at) => closeSession(this.#session, tenant, 'caller', at))
  }

  async submit(submission: Submission): Promise<Shown> {
    return submit(this.#session, await this.#tenant(), submission)
  }

  async get(actor: Actor, position: number, waitLimits: WaitLimits): Promise<Shown> {
    const tenant = await this.#tenant()
    this.#find(tenant, actor, position)
    return show(this.#session, tenant, await settled(this.#session, tenant, position, waitLimits), actor)
  }

  /** `runningMs` is how long to wait for a gateway call that this answer sets running. */
  async answer(actor: Actor, position: number, answer: Answer, runningMs: number): Promise<Shown> {
    const session = this.#session
    const tenant = await this.#tenant()
    const action = this.#find(tenant, actor, position)
    const fault = voteFault(session, action, answer)
    if (fault) throw fault
    session.change(tenant, action, (step) => castVote(session, tenant, step, answer))
    return show(session, tenant, await settled(session, tenant, position, { runningMs, pendingMs: 0 }), actor)
  }

  async cancel(actor: Actor, position: number): Promise<Shown> {
    const tenant = await this.#tenant()
    let action = this.#find(tenant, actor, position)
    const { phase, mode } = action
    if (phase.name === 'held' || (phase.name === 'approved' && mode === 'caller')) {
      action = this.#session.change(tenant, action, (step) => step.refuse(CANCELLED))
    } else if (phase.name !== 'ended' || phase.status !== 'cancelled') {
      throw notPending(action)
    }
    return show(this.#session, tenant, action, actor)
  }

  /** `args` are what the caller is about to run, and must be what was judged. A wire that has none gives null. */
  async claim(actor: Actor, position: number, claim: string, args: JsonObject | null): Promise<Shown> {
    const tenant = await this.#tenant()
    const { mode, personal } = this.#find(tenant, actor, position)
    if (mode !== 'caller') throw new EgretError('conflict', 'not_caller_mode', 'The gateway runs this call itself.')
    if (args && personal && personal.argsHash !== hashCanonical(args)) {
      const message = 'These are not the arguments that were decided. Submit them as a new call.'
      throw new EgretError('unprocessable', 'arguments_changed', message, { param: 'args' })
    }
    await claimApproved(this.#session, tenant, position, claim)
    return show(this.#session, tenant, current(this.#session, tenant, position), actor, claim)
  }

  async report(actor: Actor, position: number, report: Report): Promise<Shown> {
    const tenant = await this.#tenant()
    const action = recordReport(this.#session, tenant, this.#find(tenant, actor, position), report)
    return show(this.#session, tenant, action, actor)
  }

  /** Waits as `get` does, for a caller who is to be handed a joinable action's ending. */
  async collect(actor: Actor, position: number, waitLimits: WaitLimits, channel: CallChannel): Promise<Shown> {
    const session = this.#session
    const tenant = await this.#tenant()
    const action = this.#find(tenant, actor, position)
    session.ports.upstreams.attach(action.id, channel)
    const wait = (): Promise<Action> => settled(session, tenant, position, waitLimits)
    return session.watching(position, async () =>
      show(session, tenant, await collecting(session, tenant, action, wait), actor),
    )
  }

  /** Hands a running call its caller's answers to what the upstream asked. */
  async attach(actor: Actor, position: number, channel: CallChannel): Promise<void> {
    this.#session.ports.upstreams.attach(this.#find(await this.#tenant(), actor, position).id, channel)
  }

  /** The session's own upstream credentials, for a door that lists tools under them. No caller is shown them. */
  async secrets(actor: Actor, ref: SessionRef): Promise<Record<string, string>> {
    const tenant = await this.#tenant()
    checkOwner(this.#session, actor, ref)
    return sessionSecrets(this.#session, tenant)
  }

  /** A joinable action's ending did not reach a caller that was handed it, so the same call may collect it again. */
  async undelivered(actor: Actor, position: number): Promise<void> {
    const tenant = await this.#tenant()
    const action = this.#find(tenant, actor, position)
    if (action.phase.name === 'ended') countCollectors(this.#session, tenant, action, -1)
  }

  async erase(ofPrincipal?: string): Promise<boolean> {
    return erase(this.#session, await this.#tenant(), ofPrincipal)
  }

  /** For what is derived from the log. An action that retention has removed is left out. */
  describe(positions: number[]): ActionFacts[] {
    const actions = positions.flatMap((position) => this.#session.action(position) ?? [])
    return actions.map((action) => describe(this.#session, action))
  }

  /** See `Journal.records`. */
  records(from: number, to?: number): StoredRecord[] {
    return this.#session.info ? this.#session.journal.records(from, to) : []
  }

  /** For the queue's consumer, whose notice for the authority holds nothing personal. */
  async prepareNotice(notice: AuthorityNotice): Promise<AuthorityRequest> {
    return this.#session.info ? prepareNotice(this.#session, await this.#tenant(), notice) : null
  }

  confirm(confirmation: Confirmation): void {
    if (this.#session.info) this.#session.journal.confirm(confirmation)
  }

  alarm(): Promise<void> {
    const session = this.#session
    return session.journal.onAlarm(async () => {
      if (session.openActions.size > 0) {
        const tenant = await this.#tenant()
        for (const position of [...session.openActions.keys()]) current(session, tenant, position)
      }
      const openFrom = Math.min(session.journal.head.next, ...session.openActions.keys())
      if (openFrom - session.opened.openFrom >= OPEN_MARK_STRIDE) {
        session.transaction(() => session.saveInfo({ ...session.opened, openFrom }))
      }
      const { sweepAt } = session.opened
      if (sweepAt !== null && sweepAt <= session.ports.clock.now()) await sweep(session, await this.#tenant())
    })
  }

  #tenant(): Promise<Tenant> {
    return this.#session.ports.tenant()
  }

  /** Another agent's action is as absent as one that never was. */
  #find(tenant: Tenant, actor: Actor, position: number): Action {
    const { info } = this.#session
    if (!info || !mayReach(info, actor)) throw noSuchAction()
    return current(this.#session, tenant, position)
  }
}
