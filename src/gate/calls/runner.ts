// The work that this instance has under way for actions, and waiting for it. A restart forgets all of it.
import { SECOND } from '../../core/duration.ts'
import { type Action, noSuchAction, statusOf, waitsForCaller } from '../action/action.ts'
import { overdueEvent } from '../action/machine.ts'
import type { RemoteSession } from '../authority/remote-session.ts'
import { checkNotClosed } from '../session/access.ts'
import type { Session } from '../session/session.ts'
import type { WaitLimits } from '../submission.ts'
import type { Tenant } from '../tenant.ts'
import { type Attempt, clear } from './clearance.ts'
import { callUpstream } from './upstream-call.ts'

export class Runner {
  readonly #session: Session
  readonly #remote: RemoteSession
  readonly #tasks = new Map<number, Promise<void>>()

  constructor(session: Session, remote: RemoteSession) {
    this.#session = session
    this.#remote = remote
  }

  get runningCount(): number {
    return this.#tasks.size
  }

  /** The action as it stands now. Time and restarts are applied at every look, so nothing waits on the alarm. */
  current(tenant: Tenant, position: number): Action {
    const session = this.#session
    const action = session.action(position)
    if (!action) throw noSuchAction()
    const isTended = this.#tasks.has(position)
    const overdue = overdueEvent(action, session.ports.clock.now(), isTended)
    if (overdue) return session.apply(tenant, action, overdue)
    if (action.phase.name === 'approved' && !waitsForCaller(action) && !isTended) {
      const { call } = session.payload(tenant, action)
      if (call) this.start(tenant, action, { call })
    }
    return action
  }

  /**
   * Carries an action on in the background, from the commit that has just been made. Call it before anything is
   * awaited: an action that is clearing or running with no task is taken for one that a restart has orphaned.
   */
  start(tenant: Tenant, action: Action, attempt: Attempt): void {
    const session = this.#session
    const { position, phase, mode } = action
    const isRunnable = phase.name === 'released' && mode === 'gateway'
    if (phase.name !== 'clearing' && phase.name !== 'approved' && !isRunnable) return
    const work = async (): Promise<void> => {
      const released = isRunnable ? { tenant, action } : await clear(session, this.#remote, tenant, action, attempt)
      if (released && mode === 'gateway') await callUpstream(session, released.tenant, released.action, attempt)
    }
    const task = work()
      .catch(async (error: unknown) => {
        session.ports.onError(error)
        // An approved call is tried again by whoever next looks at it, so a failure must not come back at once.
        if (phase.name === 'approved') await new Promise<void>((resolve) => session.ports.clock.after(SECOND, resolve))
      })
      .finally(() => {
        this.#tasks.delete(position)
        session.watchers.wake(position)
      })
    this.#tasks.set(position, task)
  }

  /** Releases an approved caller-mode call to the first claim. Claims that come meanwhile wait, and find it taken. */
  async claim(tenant: Tenant, position: number, claim: string): Promise<void> {
    while (this.#tasks.has(position)) await this.#tasks.get(position)
    const action = this.current(tenant, position)
    const { call } = action.phase.name === 'approved' ? this.#session.payload(tenant, action) : {}
    if (!call) return
    checkNotClosed(this.#session.info)
    this.start(tenant, action, { call, claim })
    await this.finished(position)
  }

  /** Resolves once the work that is under way for the action, if any, is done. */
  async finished(position: number): Promise<void> {
    await this.#tasks.get(position)
  }

  /** Waits until the action is neither running nor pending, for as long as `limits` allows each. */
  async settled(tenant: Tenant, position: number, limits: WaitLimits): Promise<Action> {
    const { ports, watchers } = this.#session
    const started = ports.clock.now()
    for (;;) {
      const action = this.current(tenant, position)
      const status = statusOf(action)
      const allowed = status === 'running' ? limits.runningMs : status === 'pending_approval' ? limits.pendingMs : 0
      const left = started + allowed - ports.clock.now()
      if (left <= 0) return action
      await watchers.next(position, left)
    }
  }

  /**
   * Runs `wait` for a caller who is to be handed the ending, and counts them where the call is one that others may
   * join. A caller who is waiting when the action ends is counted in that commit.
   */
  async collect(tenant: Tenant, action: Action, wait: () => Promise<Action>): Promise<Action> {
    if (action.collectors === undefined) return wait()
    if (action.phase.name === 'ended') return this.#session.apply(tenant, action, { type: 'collect', change: 1 })
    return this.#session.watchers.watch(action.position, wait, true)
  }
}
