// A session's state, and the one way that a change to it is committed.
import type { Digest } from '../core/crypto/hash.ts'
import { seal, unseal } from '../core/crypto/seal.ts'
import { MINUTE, SECOND } from '../core/duration.ts'
import type { CloseEntry } from '../core/evidence/record.ts'
import { afterRelease } from '../core/policy/history.ts'
import { type Action, dueAt, type Payload } from './action.ts'
import { RemoteSession } from './authority/remote-session.ts'
import type { ChainName } from './journal/chain.ts'
import { Journal } from './journal/journal.ts'
import { stepNotices } from './notices.ts'
import type { GatePorts } from './ports.ts'
import { firstSweepAt } from './retention.ts'
import { SessionContextStore } from './session-context.ts'
import { Step } from './step.ts'
import type { Principal } from './submission.ts'
import type { Tenant } from './tenant.ts'
import { Waiters } from './waiters.ts'

export const IDLE_RESET_MS: number = 30 * MINUTE
const CLEARANCE_CHECK_MS = 5 * SECOND

/** Stored, version 1. It outlives a purge, as the tombstone that keeps the chain from restarting. */
export interface SessionInfo extends ChainName {
  v: 1
  agent: string
  standing: boolean
  closed?: CloseEntry['cause']
  /** Absent once erased. */
  personal?: {
    id?: string
    principal?: Principal
    /** Of the newest request. */
    requestHash?: Digest
    /** Sealed. */
    secrets?: Uint8Array
  }
  /** No action before this position is open. */
  openFrom: number
  /** No action before this position still has its key or payload. */
  replaysFrom: number
  /** When expired data is next removed. Null where none is left. */
  sweepAt: number | null
}

export const SESSION_INFO = 'session'

/** Work on an action that this instance is awaiting. Without one, a released gateway call has been orphaned. */
export type Task = Promise<void>

export class Session {
  readonly ports: GatePorts
  readonly journal: Journal
  readonly context: SessionContextStore
  readonly waiters: Waiters
  readonly remote: RemoteSession = new RemoteSession(this)
  readonly tasks = new Map<number, Task>()
  /** How many callers of a joinable action are waiting for its ending. */
  readonly collectors = new Map<number, number>()
  /** Settles once the index has answered every request so far to unlink a principal. */
  unlinking: Promise<void> | undefined
  #info: SessionInfo | undefined
  #open: Map<number, Action> | undefined
  /** The newest step of each action that someone is waiting on, which saves reading and unsealing it again. */
  readonly #watched = new Map<number, { watchers: number; step?: Step }>()
  #written: Step[] = []

  constructor(name: ChainName, ports: GatePorts) {
    this.ports = ports
    this.context = new SessionContextStore(ports.store)
    this.waiters = new Waiters(ports.clock)
    this.journal = new Journal(name, ports, { nextDue: () => this.#nextDue(), forget: () => this.#forget() })
  }

  /** Undefined until the session is opened. */
  get info(): SessionInfo | undefined {
    this.#info ??= this.ports.store.getState<SessionInfo>(SESSION_INFO)
    return this.#info
  }

  get opened(): SessionInfo {
    if (!this.info) throw new Error('The session is not open.')
    return this.info
  }

  /** Only inside `transaction`. */
  saveInfo(info: SessionInfo): void {
    this.ports.store.putState(SESSION_INFO, info)
    this.#info = info
    if (info.sweepAt !== null) this.journal.wakeBy(info.sweepAt)
  }

  get openActions(): Map<number, Action> {
    const stored = (): Action[] => (this.info ? this.ports.store.openActions(this.info.openFrom) : [])
    this.#open ??= new Map(stored().map((action) => [action.position, action]))
    return this.#open
  }

  action(position: number): Action | undefined {
    if (!this.info) return undefined
    return (
      this.openActions.get(position) ?? this.#watched.get(position)?.step?.action ?? this.ports.store.action(position)
    )
  }

  payload(tenant: Tenant, action: Action): Payload {
    if (!action.personal) return {}
    const fresh = this.#watched.get(action.position)?.step?.payload
    if (fresh !== undefined) return fresh ?? {}
    const sealed = this.ports.store.payload(action.position)
    return sealed ? JSON.parse(unseal(tenant.vaultKey, sealed, action.id)) : {}
  }

  /** Keeps the action's changes at hand while `work` runs. */
  async watching<T>(position: number, work: () => Promise<T>): Promise<T> {
    const watch = this.#watched.get(position) ?? { watchers: 0 }
    this.#watched.set(position, watch)
    watch.watchers++
    try {
      return await work()
    } finally {
      if (--watch.watchers === 0) this.#watched.delete(position)
    }
  }

  /** Runs `work` atomically. All of its records carry the time that it is given. */
  transaction(work: (at: number) => void): void {
    const written: Step[] = []
    this.#written = written
    this.journal.transaction(() => {
      const at = this.journal.now()
      if (this.info?.standing && at - this.journal.head.at >= IDLE_RESET_MS) this.context.reset()
      work(at)
    })
    this.#written = []
    for (const step of written) {
      const { id, position } = step.action
      const watch = this.#watched.get(position)
      if (watch) watch.step = step
      this.waiters.wake(position)
      // Delivery also brings the refund, should this be lost.
      if (step.refund) this.ports.meter.refund(id).catch(this.ports.onError)
    }
  }

  /** Commits one action's transitions, and returns the action as it then stands. */
  change(tenant: Tenant, action: Action, transitions: (step: Step) => void): Action {
    let changed = action
    this.transaction((at) => {
      const step = new Step(action, at)
      transitions(step)
      changed = this.write(tenant, step)
    })
    return changed
  }

  /** Only inside `transaction`. */
  write(tenant: Tenant, step: Step): Action {
    const { position, phase, personal, collectors } = step.action
    const open = this.openActions
    if (collectors !== undefined && phase.name === 'ended' && open.has(position)) {
      step.update({ collectors: this.collectors.get(position) ?? 0 })
    }
    if (!personal) step.payload = null
    else if (step.seenAnchors) this.context.learn(step.seenAnchors)
    this.#store(tenant, step)
    const { action } = step
    if (phase.name === 'ended') open.delete(position)
    else open.set(position, action)
    this.journal.wakeBy(dueAt(action))
    // The sweep may be sleeping until a distant retention, and what was just written expires sooner.
    const sweepAt = firstSweepAt(tenant, step.at)
    if (sweepAt < (this.opened.sweepAt ?? Number.POSITIVE_INFINITY)) this.saveInfo({ ...this.opened, sweepAt })
    // A result that comes days late lands behind the sweep.
    if (step.payload && position < this.opened.replaysFrom) this.saveInfo({ ...this.opened, replaysFrom: position })
    this.#written.push(step)
    return action
  }

  /** Drops what is cached of actions, after storage has been changed underneath them. */
  forgetActions(): void {
    this.#open = undefined
    for (const watch of this.#watched.values()) watch.step = undefined
  }

  #store(tenant: Tenant, step: Step): void {
    const { store } = this.ports
    const { id, position } = step.action
    const sealed = step.payload && seal(tenant.vaultKey, JSON.stringify(step.payload), id)
    if (step.drafts.length === 0) {
      store.updateAction(step.action, sealed)
      return
    }
    const last = this.journal.head.next + step.drafts.length - 1
    const notices = stepNotices(tenant.config.webhooks, this.opened.agent, step, last)
    const mayJoin =
      step.drafts.at(-1)?.entry.type === 'outcome' &&
      step.action.last.position + 1 === this.journal.head.next &&
      Object.keys(notices).length === 1
    this.journal.append(step.drafts, notices, step.at, (commit, head) => {
      step.update({ last: { position: last, head: head.hash as Digest } })
      if (commit.position === position) return store.insertAction(commit, step.action, sealed)
      if (mayJoin && store.joinEnding(commit, step.action, sealed)) return
      store.insert(commit)
      store.updateAction(step.action, sealed)
    })
    if (step.drafts.some(({ entry }) => entry.type === 'release')) {
      this.context.history = afterRelease(this.context.history, step.action.tool, step.action.classification)
    }
  }

  #nextDue(): number {
    let due = this.info?.sweepAt ?? Number.POSITIVE_INFINITY
    for (const action of this.openActions.values()) {
      // A clearance has no deadline of its own, and must not be left for ever if this instance ends.
      const isClearing =
        action.phase.name === 'clearing' || (action.phase.name === 'approved' && action.mode === 'gateway')
      due = Math.min(due, isClearing ? this.ports.clock.now() + CLEARANCE_CHECK_MS : dueAt(action))
    }
    return due
  }

  #forget(): void {
    this.#info = undefined
    this.context.forget()
    this.forgetActions()
  }
}
