// A queue's consumer serves every tenant, so it waits for no destination but the log. It hands other messages to a
// dispatcher, which belongs to one tenant and destination and does the waiting.
import type { OutboxMessage } from '../gate/journal/message.ts'
import { SLACK } from '../gate/notices.ts'
import { ConnectionsObject } from '../objects/connections.ts'
import type { Env } from '../platform/env.ts'
import { logError } from '../platform/log.ts'
import { expose, remote } from '../platform/rpc.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { confirm } from './confirm.ts'
import { isBatched } from './endpoint.ts'
import { deliverOutbound } from './outbound.ts'

/** Cloudflare lets this many connections of one object wait for an answer. */
const REQUESTS_AT_ONCE = 6
const MAX_MESSAGES_WAITING = 250
/** The messages that wait for a batch are small, and all of a tenant's come to one dispatcher. */
const MAX_BATCHED_WAITING = 2000
/** A request is then under 1 MB, which Splunk, Datadog and collectors all take. */
const MAX_NOTICES_IN_BATCH = 200
/** How long a batch waits for other chains' messages. */
const BATCH_WAIT_MS = 250

/** It stores nothing. A message that it drops or loses is sent again by its chain. */
class Dispatcher {
  readonly #env: Env
  readonly #waitUntil: WaitUntil
  /** By chain, in order of arrival. */
  readonly #waiting = new Map<string, OutboxMessage>()
  readonly #delivering = new Set<string>()
  #requests = 0
  #isGathering = false

  constructor(env: Env, waitUntil: WaitUntil) {
    this.#env = env
    this.#waitUntil = waitUntil
  }

  /** Returns at once. A chain has one message out at a time, so a second is a repeat. */
  dispatch(messages: OutboxMessage[]): void {
    for (const message of messages) {
      const room = isBatched(message) ? MAX_BATCHED_WAITING : MAX_MESSAGES_WAITING
      if (!this.#delivering.has(message.chain) && this.#waiting.size < room) this.#waiting.set(message.chain, message)
    }
    if (!messages.some(isBatched)) this.#startWaiting()
    else if (!this.#isGathering) this.#waitUntil(this.#gather())
  }

  async #gather(): Promise<void> {
    this.#isGathering = true
    await scheduler.wait(BATCH_WAIT_MS)
    this.#isGathering = false
    this.#startWaiting()
  }

  #startWaiting(): void {
    for (const first of this.#waiting.values()) {
      // Slack limits the rate of a whole workspace, so its messages take turns.
      if (this.#requests >= (first.destination === SLACK ? 1 : REQUESTS_AT_ONCE)) return
      const messages = isBatched(first) ? this.#nextBatch() : [first]
      for (const { chain } of messages) {
        this.#waiting.delete(chain)
        this.#delivering.add(chain)
      }
      this.#requests++
      const attributes = { 'egret.tenant.id': first.tenant, 'egret.destination': first.destination }
      this.#waitUntil(this.#deliver(messages).catch((error) => logError('egret.delivery.failed', error, attributes)))
    }
  }

  #nextBatch(): OutboxMessage[] {
    const batch: OutboxMessage[] = []
    let notices = 0
    for (const message of this.#waiting.values()) {
      notices += message.notices.length
      if (batch.length > 0 && notices > MAX_NOTICES_IN_BATCH) break
      batch.push(message)
    }
    return batch
  }

  async #deliver(messages: OutboxMessage[]): Promise<void> {
    const confirmations = await deliverOutbound(this.#env, this.#waitUntil, messages).finally(() => {
      for (const { chain } of messages) this.#delivering.delete(chain)
      this.#requests--
      this.#startWaiting()
    })
    await Promise.all(confirmations.map((one, index) => confirm(this.#env, messages[index] as OutboxMessage, one)))
  }
}

/**
 * Dispatchers are objects of the breakers' class under names of their own, so a deployment needs no new binding.
 *
 * @example
 * ```ts
 * export { BreakerObject } from 'egret-gateway/worker'
 * ```
 */
export class OutboundObject extends ConnectionsObject {
  readonly #dispatcher = new Dispatcher(this.env, (work) => this.ctx.waitUntil(work))

  static {
    expose(OutboundObject, Dispatcher, (object) => object.#dispatcher)
  }
}

/** A destination has a dispatcher for each first digit of a locator, unless its messages must meet in one. */
function dispatcherName(message: OutboxMessage): string {
  const { tenant, destination, chain } = message
  return `dispatch/${tenant}/${destination}/${destination === SLACK || isBatched(message) ? 'all' : chain[0]}`
}

/** The messages are of one tenant and destination. */
export async function dispatch(env: Env, messages: readonly OutboxMessage[]): Promise<void> {
  const byName = Map.groupBy(messages, dispatcherName)
  await Promise.all(
    Array.from(byName, ([name, own]) => remote<Dispatcher, null>(env.BREAKER, name, null).dispatch(own)),
  )
}
