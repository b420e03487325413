// Agents, approvers and an admin, doing at random what real ones do: retrying, racing, and walking away.
import { EgretError } from '../../src/core/errors.ts'
import { parseActionId } from '../../src/core/ids.ts'
import type { ActionView } from '../../src/core/wire/action.ts'
import type { Shown } from '../../src/gate/calls/show.ts'
import type { Gate } from '../../src/gate/gate.ts'
import { idempotencyKey } from '../../src/gate/keys.ts'
import { principalKey, sessionLocator, standingLocator } from '../../src/gate/locator.ts'
import type { Submission } from '../../src/gate/submission.ts'
import type { System } from './system.ts'
import { TENANT } from './tenant.ts'
import { Injected, type World } from './world.ts'

const TOOLS = ['app.get', 'app.get', 'app.pay', 'app.pay', 'app.charge', 'app.drop', 'app.list', 'app.send']
const SESSIONS = [{ id: 'one' }, { id: 'two', principal: { type: 'human', ref: 'user' } }, {}] as const
const AGENT = { role: 'agent', name: 'bot' } as const
const RACE_LOST = ['not_pending', 'already_answered', 'session_closed', 'session_not_found']

const locatorOf = ({ id }: { id?: string }) =>
  id ? sessionLocator(TENANT, id) : standingLocator(TENANT, 'bot', undefined)

export class Users {
  /** Every answer that anyone was given. */
  readonly answers: { job: unknown; action: ActionView }[] = []
  /** The workers that were told to run each caller-mode job. */
  readonly authorised = new Map<number, Set<string>>()
  /** When an erasure of the principal was asked for, once it has been answered. */
  erasedAt: number | undefined
  readonly #world: World
  readonly #system: System
  readonly #sessions: (typeof SESSIONS)[number][]

  constructor(world: World, system: System) {
    this.#world = world
    this.#system = system
    this.#sessions = [world.pick(SESSIONS), world.pick(SESSIONS)]
  }

  start() {
    const world = this.#world
    const later = (work: () => unknown) =>
      world.after(world.below(10_000), () => Promise.resolve(work()).catch(this.#system.note))
    for (let job = 2 + world.below(5); job > 0; job--) later(() => this.#job(job))
    if (world.chance(0.15)) later(() => this.#stopForAWhile())
    if (world.chance(0.15)) later(() => this.#ask(locatorOf(SESSIONS[1]), (gate) => gate.erase()))
    if (world.chance(0.1)) later(() => this.#erasePrincipal())
    if (world.chance(0.15)) later(() => this.#ask(locatorOf(SESSIONS[0]), (gate) => gate.close(AGENT)))
  }

  /** As the erasure route does it, and again until it is answered. */
  async #erasePrincipal() {
    const { index } = this.#system
    const principal = principalKey(TENANT, 'user')
    for (const at = this.#world.now; this.erasedAt === undefined; await this.#world.sleep(500)) {
      try {
        for (const chain of await index.call('index', (activity) => activity.beginErasure(principal, at, 10))) {
          await this.#system.session(chain).call('request', (gate) => gate.erase(principal))
        }
        this.erasedAt = at
      } catch (error) {
        if (!(error instanceof Injected)) throw error
      }
    }
  }

  async #stopForAWhile() {
    this.#system.tenant = { ...TENANT, stops: [{ scope: 'agent', name: 'bot' }] }
    await this.#world.sleep(3000)
    this.#system.tenant = TENANT
  }

  /** One idempotency key, sent by up to three workers at once. */
  async #job(job: number) {
    const world = this.#world
    const session = { ...world.pick(this.#sessions), agent: 'bot' }
    const call = { tool: world.pick(TOOLS), args: { job, limit: 50 } }
    const mode = world.pick(['gateway', 'gateway', 'caller'] as const)
    const chain = locatorOf(session)
    let peopleAsked = false
    const work = async (claim: string) => {
      await world.sleep(world.below(300))
      const waitLimits = { runningMs: world.pick([0, 60_000]), pendingMs: world.pick([0, 5000]) }
      const submission: Submission = {
        ...{ actor: AGENT, session, door: 'api', tenantUrl: 'https://gateway.example', call, mode, waitLimits },
        ...{
          keys: [idempotencyKey(TENANT, `job-${job}`)],
          claim: mode === 'caller' ? claim : undefined,
          reportWithinMs: 10_000,
        },
      }
      for (let tries = 0; tries < 5; tries++) {
        const action = await this.shown(job, chain, (gate) => gate.submit(submission))
        if (!action || action.ended_at) return
        if (action.status === 'pending_approval' && !peopleAsked) {
          peopleAsked = true
          this.#people(job, chain, action).catch(this.#system.note)
        }
        if (action.status === 'authorized') return this.#runLocally(job, chain, action, claim)
        await world.sleep(world.below(6000))
      }
    }
    await Promise.all(Array.from({ length: 1 + world.below(3) }, (_, worker) => work(`worker-${worker}`)))
  }

  async #runLocally(job: number, chain: string, { id }: ActionView, claim: string) {
    const world = this.#world
    this.authorised.set(job, (this.authorised.get(job) ?? new Set()).add(claim))
    if (world.chance(0.15)) return
    await world.sleep(world.below(12_000))
    const outcome = world.pick(['EXECUTED', 'EXECUTED', 'FAILED', 'SKIPPED'] as const)
    await this.shown(job, chain, (gate) =>
      gate.report(AGENT, parseActionId(id)!.position, { outcome, result: { job } }),
    )
  }

  async #people(job: number, chain: string, { id }: ActionView) {
    const world = this.#world
    const { position } = parseActionId(id)!
    const acts = ['ana', 'ana', 'ben', 'cy'].map((name) => {
      const answer = { decision: world.chance(0.07) ? 'decline' : 'approve', approver: name, via: 'key' } as const
      return (gate: Gate) => gate.answer({ role: 'approver', name }, position, answer, 1000)
    })
    if (world.chance(0.2)) acts.push((gate) => gate.cancel(AGENT, position))
    const waitLimits = world.pick([500, 8000, 40_000])
    await Promise.all(acts.map((act) => world.sleep(world.below(waitLimits)).then(() => this.shown(job, chain, act))))
  }

  async shown(job: unknown, chain: string, use: (gate: Gate) => Promise<Shown>) {
    const action = (await this.#ask(chain, use))?.action
    if (action) this.answers.push({ job, action })
    return action
  }

  /** Retries a failure a few times, and gives up on a refusal. */
  async #ask<T>(chain: string, use: (gate: Gate) => Promise<T>) {
    for (let tries = 0; tries < 4; tries++) {
      try {
        return await this.#system.session(chain).call('request', use)
      } catch (error) {
        if (error instanceof EgretError && RACE_LOST.includes(error.code)) return undefined
        this.#system.note(error)
        await this.#world.sleep(this.#world.below(1000))
      }
    }
    return undefined
  }
}
