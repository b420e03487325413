import { DurableObject } from 'cloudflare:workers'
import { Breaker, type BreakerState } from '../outbound/breaker.ts'
import type { BreakerAddress } from '../outbound/breaker-client.ts'
import type { Env } from '../platform/env.ts'
import { type Reply, type Served, serve } from '../platform/rpc.ts'
import { tenantObject } from '../tenancy/clients.ts'

const STATE = 'state'

export class BreakerObject extends DurableObject<Env> implements Served<BreakerAddress> {
  invoke({ tenant, target }: BreakerAddress, method: string, args: unknown[]): Promise<Reply> {
    const { kv } = this.ctx.storage
    const breaker = new Breaker({
      load: () => kv.get<BreakerState>(STATE),
      save: (state) => (state ? kv.put(STATE, state) : kv.delete(STATE)),
      now: Date.now,
      hint: (open) => tenantObject(this.env, tenant).hintBreaker(target, open),
    })
    return serve(breaker, method, args)
  }
}
