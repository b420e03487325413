// A queue's consumer serves every tenant, so it waits for no destination but the log. It hands other messages to a
// dispatcher, which belongs to one tenant and destination and does the waiting.
import type { OutboxMessage } from '../gate/journal/message.ts'
import { BreakerObject } from '../objects/breaker.ts'
import type { Env } from '../platform/env.ts'
import { logError } from '../platform/log.ts'
import { expose, remote } from '../platform/rpc.ts'
import type { WaitUntil } from '../tenancy/shared-loads.ts'
import { confirm } from './confirm.ts'
import { deliverOutbound } from './outbound.ts'

/** Cloudflare lets this many connections of one object wait for an answer. */
const MESSAGES_AT_ONCE = 6
const MAX_MESSAGES_WAITING = 250

/** It stores nothing. A message that it drops or loses is sent again by its chain. */
class Dispatcher {
  readonly #env: Env
  readonly #waitUntil: WaitUntil
  /** By chain, in order of arrival. */
  readonly #waiting = new Map<string, OutboxMessage>()
  readonly #delivering = new Set<string>()

  constructor(env: Env, waitUntil: WaitUntil) {
    this.#env = env
    this.#waitUntil = waitUntil
  }

  /** Returns at once. A chain has one message out at a time, so a second is a repeat. */
  dispatch(messages: OutboxMessage[]): void {
    for (const message of messages) {
      if (this.#delivering.has(message.chain) || this.#waiting.size >= MAX_MESSAGES_WAITING) continue
      this.#waiting.set(message.chain, message)
    }
    this.#startWaiting()
  }

  #startWaiting(): void {
    for (const [chain, message] of this.#waiting) {
      if (this.#delivering.size >= MESSAGES_AT_ONCE) return
      this.#waiting.delete(chain)
      this.#delivering.add(chain)
      const attributes = { 'egret.tenant.id': message.tenant, 'egret.destination': message.destination }
      this.#waitUntil(this.#deliver(message).catch((error) => logError('egret.delivery.failed', error, attributes)))
    }
  }

  async #deliver(message: OutboxMessage): Promise<void> {
    const confirmation = await deliverOutbound(this.#env, this.#waitUntil, message).finally(() => {
      this.#delivering.delete(message.chain)
      this.#startWaiting()
    })
    await confirm(this.#env, message, confirmation)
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
export class OutboundObject extends BreakerObject {
  readonly #dispatcher = new Dispatcher(this.env, (work) => this.ctx.waitUntil(work))

  static {
    expose(OutboundObject, Dispatcher, (object) => object.#dispatcher)
  }
}

/** The messages are of one tenant and destination, which has a dispatcher for each first digit of a locator. */
export async function dispatch(env: Env, messages: readonly OutboxMessage[]): Promise<void> {
  const byName = Map.groupBy(
    messages,
    ({ tenant, destination, chain }) => `dispatch/${tenant}/${destination}/${chain[0]}`,
  )
  await Promise.all(
    Array.from(byName, ([name, own]) => remote<Dispatcher, null>(env.BREAKER, name, null).dispatch(own)),
  )
}
