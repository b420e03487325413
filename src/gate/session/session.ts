// A session's stored state, and the one way that a change to it is committed.
import type { Digest } from '../../core/crypto/hash.ts'
import { seal, unseal } from '../../core/crypto/seal.ts'
import { MINUTE, SECOND } from '../../core/duration.ts'
import { afterRelease, EMPTY_HISTORY, OpenReleases, type SessionHistory } from '../../core/policy/history.ts'
import { type Action, dueAt, type Payload, waitsForCaller } from '../action/action.ts'
import type { ActionEvent, Transition } from '../action/events.ts'
import { extend, transition } from '../action/machine.ts'
import { noticesOf } from '../action/notices.ts'
import type { ChainName } from '../journal/chain.ts'
import { Journal } from '../journal/journal.ts'
import { approverKey } from '../locator.ts'
import { namesOf } from '../people.ts'
import type { GatePorts } from '../ports.ts'
import { OwedReadBacks } from '../read-back/owed.ts'
import type { Tenant } from '../tenant.ts'
import { SessionContext } from './context.ts'
import { owesLinks, SESSION_INFO, type SessionInfo } from './info.ts'
import { firstSweepAt } from './lifetimes.ts'
import { Watchers } from './watchers.ts'

/** How soon the alarm looks again at work that has no deadline of its own, in case this instance has ended. */
const RECHECK_MS = 5 * SECOND
/** After a record of format 1, this much idleness empties a standing session's history with no record to say so. */
const FORMAT_1_IDLE_MS = 30 * MINUTE

export class Session {
  readonly ports: GatePorts
  readonly journal: Journal
  readonly context: SessionContext
  readonly watchers: Watchers
  readonly readBacks: OwedReadBacks
  #info: SessionInfo | undefined
  #open: Map<number, Action> | undefined
  #releases: OpenReleases | undefined
  /** What the present transaction has written. */
  #written: Transition[] = []

  constructor(name: ChainName, ports: GatePorts) {
    this.ports = ports
    this.context = new SessionContext(ports.store)
    this.watchers = new Watchers(ports.clock)
    this.readBacks = new OwedReadBacks(this, ports.store)
    this.journal = new Journal(name, ports, { nextDue: () => this.#nextDue(), forget: () => this.#unload() })
  }

  /** Unlike `info`, this can be asked before the store is unlocked. */
  get exists(): boolean {
    return this.#info !== undefined || this.ports.store.getState(SESSION_INFO) !== undefined
  }

  /** Undefined until the session is opened. */
  get info(): SessionInfo | undefined {
    this.#info ??= this.ports.store.info()
    return this.#info
  }

  get opened(): SessionInfo {
    if (!this.info) throw new Error('The session is not open.')
    return this.info
  }

  /** The actions that have not ended, by position. */
  get openActions(): ReadonlyMap<number, Action> {
    return this.#openActions
  }

  /** What `after` and `not_after` go by: a call counts from its release, unless it turns out never to have run. */
  get history(): SessionHistory {
    if (!this.#releases) {
      this.#releases = new OpenReleases()
      for (const action of this.#openActions.values()) this.#countRelease(action, 1)
    }
    return this.#releases.addedTo(this.context.history)
  }

  action(position: number): Action | undefined {
    if (!this.info) return undefined
    return (
      this.#openActions.get(position) ?? this.watchers.newest(position)?.action ?? this.ports.store.action(position)
    )
  }

  payload(tenant: Tenant, action: Action): Payload {
    if (!action.personal) return {}
    const newest = this.watchers.newest(action.position)?.payload
    if (newest !== undefined) return newest ?? {}
    const sealed = this.ports.store.payload(action.position)
    return sealed ? JSON.parse(unseal(tenant.vaultKey, sealed, action.id)) : {}
  }

  /** Runs `work` atomically. All of its records carry the time that it is given. */
  transaction<T>(work: (at: number) => T): T {
    const written: Transition[] = []
    let result!: T
    this.#written = written
    this.journal.transaction(() => {
      const at = this.journal.now()
      this.#resetAsFormat1Says(at)
      result = work(at)
    })
    this.#written = []
    for (const change of written) {
      this.watchers.committed(change)
      // Delivery also brings the refund, should this be lost.
      if (change.refund) this.ports.meter.refund(change.action.id).catch(this.ports.onError)
    }
    return result
  }

  /** Commits events of one action, and returns the action as it then stands. */
  apply(tenant: Tenant, action: Action, ...events: ActionEvent[]): Action {
    return this.transaction((at) => this.write(tenant, transition(action, at, ...events)))
  }

  /** Only inside `transaction`. `keys` are those of a new action. */
  write(tenant: Tenant, change: Transition, keys?: string[]): Action {
    const given = this.readBacks.note(change, () => this.payload(tenant, change.action))
    const { position, phase, collectors } = given.action
    const open = this.#openActions
    // Callers that are waiting for the ending are counted with it, which saves a write.
    const isCollected = collectors !== undefined && phase.name === 'ended' && open.has(position)
    const counted = isCollected ? extend(given, { type: 'collect', change: this.watchers.collectors(position) }) : given
    const action = this.#store(tenant, counted, keys)
    this.#countRelease(open.get(position), -1)
    this.#countRelease(action, 1)
    if (phase.name === 'ended') open.delete(position)
    else open.set(position, action)
    this.journal.wakeBy(action.readBack?.dueAt ?? dueAt(action))
    // The sweep may be sleeping until a distant retention, and what was just written expires sooner.
    const sweepAt = firstSweepAt(tenant, given.at)
    if (sweepAt < (this.opened.sweepAt ?? Number.POSITIVE_INFINITY)) this.saveInfo({ ...this.opened, sweepAt })
    // A result that comes days late lands behind the sweep.
    if (given.payload && position < this.opened.replaysFrom) this.saveInfo({ ...this.opened, replaysFrom: position })
    this.#noteApprovers(tenant, given)
    this.#written.push({ ...counted, action })
    return action
  }

  /** Only inside `transaction`. */
  saveInfo(info: SessionInfo): void {
    this.ports.store.putInfo(info)
    this.#info = info
    if (info.sweepAt !== null) this.journal.wakeBy(info.sweepAt)
    if (owesLinks(info)) this.journal.wakeBy(this.ports.clock.now() + RECHECK_MS)
  }

  /** Only inside `transaction`. The later time is not stored, which saves a row: a sweep that comes early does no harm. */
  putOffSweep(sweepAt: number): void {
    this.#info = { ...this.opened, sweepAt }
    this.journal.wakeBy(sweepAt)
  }

  /** Only inside `transaction`. The context must have been saved up to `position`. */
  erasePersonalBefore(position: number): void {
    this.ports.store.erasePersonalBefore(position)
    this.unloadActions()
  }

  /** Call after stored actions were changed other than by `write`. */
  unloadActions(): void {
    this.#open = undefined
    this.#releases = undefined
    this.watchers.unload()
  }

  get #openActions(): Map<number, Action> {
    const stored = (): Action[] => (this.info ? this.ports.store.openActions(this.info.openFrom) : [])
    this.#open ??= new Map(stored().map((action) => [action.position, action]))
    return this.#open
  }

  /** A decision can name approvers too: in the votes that passed to it, or on its caller's word. */
  #noteApprovers(tenant: Tenant, { action, records, at }: Transition): void {
    for (const { entry, detail } of records) {
      if (entry.type !== 'answer' && entry.type !== 'decision') continue
      const votes = action.personal?.votes?.slice(entry.type === 'answer' ? -1 : 0) ?? []
      const names = [...votes.flatMap(namesOf), detail?.approver as string | undefined].flatMap((name) => name || [])
      if (names.length === 0) continue
      const { personal, ...info } = this.opened
      const added = Object.fromEntries(names.map((name) => [approverKey(tenant, name), at]))
      const pendingApprovers = { ...added, ...personal?.pendingApprovers }
      this.saveInfo({ ...info, personal: { ...personal, pendingApprovers } })
    }
  }

  #countRelease(action: Action | undefined, by: 1 | -1): void {
    if (action?.phase.name !== 'released' || action.isCountedAtRelease) return
    this.#releases?.change(action.tool, action.classification, by)
  }

  #store(tenant: Tenant, change: Transition, keys: string[] | undefined): Action {
    const { store } = this.ports
    const { records, payload, seen, entersHistory, at } = change
    let { action } = change
    const sealed = payload && seal(tenant.vaultKey, JSON.stringify(payload), action.id)
    if (change.remembers) this.context.remember(change.remembers, action.id)
    if (records.length === 0) {
      this.context.learn(seen ?? [])
      store.writeAction({ action, sealed })
      return action
    }
    const history = entersHistory ? afterRelease(this.context.history, action.tool, action.classification) : undefined
    const context = this.context.change(this.journal.head.next, seen, history)
    const last = this.journal.head.next + records.length - 1
    const notices = noticesOf(tenant.config, this.opened.agent, change, last)
    this.journal.append(records, notices, at, (commit, head) => {
      action = { ...action, last: { position: last, head: head.hash as Digest } }
      store.writeAction({ action, commit, keys, sealed, context })
    })
    return action
  }

  /** A verifier recomputes the history, so it must be emptied here too. Origins are not recomputed, and stay. */
  #resetAsFormat1Says(at: number): void {
    const { head } = this.journal
    if (!this.info?.standing || at - head.at < FORMAT_1_IDLE_MS || this.context.history === EMPTY_HISTORY) return
    const newest = this.ports.store.last()?.bodies.at(-1)
    if (newest !== undefined && JSON.parse(newest).v === 1) this.context.forgetHistory(head.next)
  }

  #nextDue(): number {
    const recheckAt = this.ports.clock.now() + RECHECK_MS
    // Without the key, what is due cannot be read. The alarm fetches the key, and then sets itself exactly.
    if (!this.ports.store.isUnlocked) return recheckAt
    let due = Math.min(this.info?.sweepAt ?? Number.POSITIVE_INFINITY, this.readBacks.nextDue(recheckAt))
    if (this.info && owesLinks(this.info)) due = Math.min(due, recheckAt)
    for (const action of this.#openActions.values()) {
      const { phase } = action
      const isClearing = phase.name === 'clearing' || (phase.name === 'approved' && !waitsForCaller(action))
      due = Math.min(due, isClearing ? recheckAt : dueAt(action))
    }
    return due
  }

  #unload(): void {
    this.#info = undefined
    this.context.unload()
    this.readBacks.unload()
    this.unloadActions()
  }
}
