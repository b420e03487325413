// The gate: all that a door can ask of one session.

import { type Digest, hashCanonical } from '../core/crypto/hash.ts'
import { EgretError } from '../core/errors.ts'
import type { JsonObject } from '../core/json/value.ts'
import { type Action, noSuchAction, notPending, waitsForCaller } from './action/action.ts'
import { CANCELLED } from './action/denials.ts'
import type { AuthorityNotice, AuthorityRequest } from './authority/notices.ts'
import { prepareNotice } from './authority/prepare.ts'
import { RemoteSession } from './authority/remote-session.ts'
import { castVote, ownerOf, type Redemption, redeem } from './calls/approvals.ts'
import { type HeldSummary, heldSummary } from './calls/held-summary.ts'
import { reportEvent } from './calls/output.ts'
import { Runner } from './calls/runner.ts'
import { type ActionFacts, describe, type Shown, show } from './calls/show.ts'
import { submit } from './calls/submit.ts'
import { attach } from './calls/upstream-call.ts'
import type { ChainName } from './journal/chain.ts'
import type { StoredRecord } from './journal/journal.ts'
import type { Confirmation } from './journal/message.ts'
import type { Actor, Answer } from './people.ts'
import type { GatePorts } from './ports.ts'
import { startDueReads } from './read-back/schedule.ts'
import { type ApprovedTargets, approvedTargets } from './remembered/approved.ts'
import { checkNotClosed, checkOwner, checkReachable, mayReach } from './session/access.ts'
import { approversIn } from './session/approver-erasure.ts'
import { ApproverLinks } from './session/approver-links.ts'
import { noteRetry } from './session/idleness.ts'
import { owesLinks } from './session/info.ts'
import {
  addSecrets,
  closeSession,
  ensureOpen,
  type Opening,
  recordRequest,
  sessionSecrets,
  type UserRequest,
} from './session/opening.ts'
import { PrincipalLink } from './session/principal-link.ts'
import { Session } from './session/session.ts'
import type { PriorApproval, Report, SessionRef, Submission, WaitLimits } from './submission.ts'
import type { Tenant } from './tenant.ts'
import type { CallChannel } from './upstream.ts'

/** Moving the mark costs a write, so it moves only once it saves this much scanning after a restart. */
const OPEN_MARK_STRIDE = 512

export class Gate {
  readonly #session: Session
  readonly #remote: RemoteSession
  readonly #runner: Runner
  readonly #link: PrincipalLink
  readonly #approvers: ApproverLinks

  constructor(name: ChainName, ports: GatePorts) {
    this.#session = new Session(name, ports)
    this.#remote = new RemoteSession(this.#session)
    this.#runner = new Runner(this.#session, this.#remote)
    this.#link = new PrincipalLink(this.#session)
    this.#approvers = new ApproverLinks(this.#session)
  }

  /** Opening again is a replay, which may bring a new request and new secrets. Task and grant cannot be restated. */
  async open(actor: Actor, opening: Opening): Promise<{ agent: string; head: Digest }> {
    const session = this.#session
    const tenant = await this.#tenant()
    checkOwner(session.info, actor, opening)
    checkNotClosed(session.info)
    session.transaction((at) => {
      ensureOpen(session, tenant, actor, opening, at)
      if (opening.request) recordRequest(session, tenant, opening.request, at)
      if (opening.secrets) addSecrets(session, tenant, opening.secrets)
    })
    this.#link.send(tenant)
    return { agent: session.opened.agent, head: session.journal.head.hash as Digest }
  }

  async addRequest(actor: Actor, request: UserRequest): Promise<void> {
    const session = this.#session
    const tenant = await this.#tenant()
    checkReachable(session.info, actor)
    checkNotClosed(session.info)
    session.transaction((at) => recordRequest(session, tenant, request, at))
  }

  /** See `closeSession` for `keepsHolds`. */
  async close(actor: Actor, { keepsHolds }: { keepsHolds?: boolean } = {}): Promise<void> {
    const session = this.#session
    const tenant = await this.#tenant()
    checkReachable(session.info, actor)
    session.transaction((at) => closeSession(session, tenant, { cause: 'caller', keepsHolds }, at))
  }

  async submit(submission: Submission): Promise<Shown> {
    const parts = { session: this.#session, runner: this.#runner, link: this.#link, approvers: this.#approvers }
    return submit(parts, await this.#tenant(), submission)
  }

  async get(actor: Actor, position: number, limits: WaitLimits): Promise<Shown> {
    const tenant = await this.#tenant()
    this.#find(tenant, actor, position)
    return show(this.#session, tenant, await this.#runner.settled(tenant, position, limits), actor)
  }

  /** Those of the actions that are still held and that the actor may read, in brief. */
  async held(actor: Actor, positions: number[], words: string[]): Promise<HeldSummary[]> {
    const tenant = await this.#tenant()
    return positions
      .filter((position) => this.#session.openActions.has(position))
      .flatMap(
        (position) => heldSummary(this.#session, tenant, this.#find(tenant, actor, position), actor, words) ?? [],
      )
  }

  /** What an admin can search for the session by. What was erased is absent. */
  async names(): Promise<{ session?: string; principal?: string }> {
    await this.#unlocked()
    const { id, principal } = this.#session.info?.personal ?? {}
    return { session: id, principal: principal?.ref }
  }

  /** `runningMs` is how long to wait for a gateway call that this answer sets running. */
  async answer(actor: Actor, position: number, answer: Answer, runningMs: number): Promise<Shown> {
    const tenant = await this.#tenant()
    castVote(this.#session, tenant, this.#find(tenant, actor, position), answer)
    this.#approvers.send(tenant)
    return show(this.#session, tenant, await this.#runner.settled(tenant, position, { runningMs, pendingMs: 0 }), actor)
  }

  async approvedTargets(actor: Actor, position: number): Promise<ApprovedTargets> {
    return approvedTargets(this.#find(await this.#tenant(), actor, position), this.#session.opened.agent)
  }

  /** What a redemption must state for an approval to pass to this session. Null where it takes no new calls. */
  async owner(actor: Actor): Promise<string | null> {
    const tenant = await this.#tenant()
    checkReachable(this.#session.info, actor)
    return this.#session.opened.closed ? null : ownerOf(this.#session, tenant)
  }

  /** An action that was itself made anew for a pending approval is not held, and names the one that is. */
  async redeem(
    actor: Actor,
    position: number,
    redemption: Redemption,
  ): Promise<{ approval?: PriorApproval; heldAction?: string }> {
    const tenant = await this.#tenant()
    const action = this.#find(tenant, actor, position)
    if (!action.hold) return { heldAction: action.approvalOf }
    const approval = redeem(this.#session, tenant, action, redemption)
    this.#approvers.send(tenant)
    return { approval }
  }

  async cancel(actor: Actor, position: number): Promise<Shown> {
    const tenant = await this.#tenant()
    let action = this.#find(tenant, actor, position)
    const { phase } = action
    if (phase.name === 'held' || (phase.name === 'approved' && waitsForCaller(action))) {
      action = this.#session.apply(tenant, action, { type: 'refuse', denial: CANCELLED })
    } else if (phase.name !== 'ended' || phase.status !== 'cancelled') {
      throw notPending(action)
    }
    return show(this.#session, tenant, action, actor)
  }

  /** `args` are what the caller is about to run, and must be what was judged. A door that has none gives null. */
  async claim(actor: Actor, position: number, claim: string, args: JsonObject | null): Promise<Shown> {
    const tenant = await this.#tenant()
    const { mode, personal } = this.#find(tenant, actor, position)
    if (mode !== 'caller') throw new EgretError('conflict', 'not_caller_mode', 'The gateway runs this call itself.')
    if (args && personal && personal.argsHash !== hashCanonical(args)) {
      const message = 'These are not the arguments that were decided. Submit them as a new call.'
      throw new EgretError('unprocessable', 'arguments_changed', message, { param: 'args' })
    }
    await this.#runner.claim(tenant, position, claim)
    return show(this.#session, tenant, this.#runner.current(tenant, position), actor, claim)
  }

  async report(actor: Actor, position: number, report: Report): Promise<Shown> {
    const session = this.#session
    const tenant = await this.#tenant()
    const action = this.#find(tenant, actor, position)
    return session.watchers.watch(position, () =>
      show(session, tenant, session.apply(tenant, action, reportEvent(tenant, action, report)), actor),
    )
  }

  /** Waits as `get` does, for a caller who is to be handed the ending of a call that others may join. */
  async collect(actor: Actor, position: number, limits: WaitLimits, channel: CallChannel): Promise<Shown> {
    const session = this.#session
    const tenant = await this.#tenant()
    const action = this.#find(tenant, actor, position)
    if (action.phase.name === 'ended') noteRetry(session, tenant)
    attach(session, tenant, action, channel)
    const wait = (): Promise<Action> => this.#runner.settled(tenant, position, limits)
    return session.watchers.watch(position, async () =>
      show(session, tenant, await this.#runner.collect(tenant, action, wait), actor),
    )
  }

  /** Hands a running call its caller's answers to what the upstream asked. */
  async attach(actor: Actor, position: number, channel: CallChannel): Promise<void> {
    const tenant = await this.#tenant()
    attach(this.#session, tenant, this.#find(tenant, actor, position), channel)
  }

  /** An ending did not reach a caller that was handed it, so the same call may collect it again. */
  async undelivered(actor: Actor, position: number): Promise<void> {
    const tenant = await this.#tenant()
    const action = this.#find(tenant, actor, position)
    if (action.phase.name !== 'ended' || !action.collectors) return
    this.#session.apply(tenant, action, { type: 'collect', change: -1 })
  }

  /** The session's own upstream credentials, for a door that lists tools under them. No caller is shown them. */
  async secrets(actor: Actor, ref: SessionRef): Promise<Record<string, string>> {
    const tenant = await this.#tenant()
    checkOwner(this.#session.info, actor, ref)
    return sessionSecrets(this.#session, tenant)
  }

  /** Whose connections the session's lists are read with. */
  async principal(actor: Actor, ref: SessionRef): Promise<string | undefined> {
    await this.#unlocked()
    const { info } = this.#session
    checkOwner(info, actor, ref)
    return info?.personal?.principal?.ref
  }

  async erase(ofPrincipal?: string): Promise<boolean> {
    return this.#link.erase(await this.#tenant(), ofPrincipal)
  }

  /** For the index, which release 1 did not tell. */
  async approvers(): Promise<string[]> {
    const tenant = await this.#tenant()
    return this.#session.info ? approversIn(this.#session, tenant) : []
  }

  async eraseApprover(approverKey: string): Promise<boolean> {
    return this.#approvers.erase(await this.#tenant(), approverKey)
  }

  /** For what is derived from the log. An action that retention has removed is left out. */
  async describe(positions: number[]): Promise<ActionFacts[]> {
    await this.#unlocked()
    const actions = positions.flatMap((position) => this.#session.action(position) ?? [])
    return actions.map((action) => describe(this.#session, action))
  }

  /** See `Journal.records`. */
  async records(from: number, to?: number): Promise<StoredRecord[]> {
    await this.#unlocked()
    return this.#session.info ? this.#session.journal.records(from, to) : []
  }

  /** For the queue's consumer, whose notice for the authority holds nothing personal. */
  async prepareNotice(notice: AuthorityNotice): Promise<AuthorityRequest> {
    return this.#session.exists ? prepareNotice(this.#session, this.#remote, await this.#tenant(), notice) : null
  }

  confirm(confirmation: Confirmation): void {
    if (this.#session.exists) this.#session.journal.confirm(confirmation)
  }

  alarm(): Promise<void> {
    const session = this.#session
    return session.journal.onAlarm(async () => {
      await this.#unlocked()
      if (session.openActions.size > 0 || owesLinks(session.opened)) {
        const tenant = await this.#tenant()
        for (const position of [...session.openActions.keys()]) this.#runner.current(tenant, position)
        this.#link.send(tenant)
        this.#approvers.send(tenant)
      }
      if (session.opened.readBacksFrom !== undefined) startDueReads(session, await this.#tenant())
      const openFrom = Math.min(session.journal.head.next, ...session.openActions.keys())
      if (openFrom - session.opened.openFrom >= OPEN_MARK_STRIDE) {
        session.transaction(() => session.saveInfo({ ...session.opened, openFrom }))
      }
      const { sweepAt } = session.opened
      if (sweepAt !== null && sweepAt <= session.ports.clock.now()) await this.#link.sweep(await this.#tenant())
    })
  }

  /** The session can be read once this or `#unlocked` has been awaited. */
  async #tenant(): Promise<Tenant> {
    const { ports } = this.#session
    const tenant = await ports.tenant()
    ports.store.unlock(tenant.vaultKey)
    return tenant
  }

  /** For work that needs only the tenant's key, which never changes. */
  async #unlocked(): Promise<void> {
    if (!this.#session.ports.store.isUnlocked) await this.#tenant()
  }

  /** Another agent's action is as absent as one that never was. */
  #find(tenant: Tenant, actor: Actor, position: number): Action {
    const { info } = this.#session
    if (!info || !mayReach(info, actor)) throw noSuchAction()
    return this.#runner.current(tenant, position)
  }
}
