import { DurableObject } from 'cloudflare:workers'
import { Breaker, type BreakerState } from '../outbound/breaker.ts'
import type { BreakerAddress } from '../outbound/breaker-client.ts'
import type { Env } from '../platform/env.ts'
import { expose } from '../platform/rpc.ts'
import { tenantObject } from '../tenancy/clients.ts'

const STATE = 'state'

/**
 * The circuit breaker of one tenant's upstream or authority.
 *
 * @example
 * ```ts
 * export { BreakerObject } from 'egret-gateway/worker'
 * ```
 */
export class BreakerObject extends DurableObject<Env> {
  static {
    expose(BreakerObject, Breaker, (object, address: BreakerAddress) => object.#open(address))
  }

  #open({ tenant, target }: BreakerAddress): Breaker {
    const { kv } = this.ctx.storage
    return new Breaker({
      load: () => kv.get<BreakerState>(STATE),
      save: (state) => (state ? kv.put(STATE, state) : kv.delete(STATE)),
      now: Date.now,
      hint: (open) => tenantObject(this.env, tenant).hintBreaker(target, open),
    })
  }
}
