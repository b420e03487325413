import { DurableObject } from 'cloudflare:workers'
import type { Env } from '../platform/env.ts'
import { type Reply, type Served, serve } from '../platform/rpc.ts'
import { TenantService } from '../tenancy/tenant-service.ts'

const ADDRESS = 'address'

export class TenantObject extends DurableObject<Env> implements Served<string> {
  #service: TenantService | undefined

  invoke(id: string, method: string, args: unknown[]): Promise<Reply> {
    return serve(this.#open(id), method, args)
  }

  override async alarm(): Promise<void> {
    const id = this.ctx.storage.kv.get<string>(ADDRESS)
    if (id !== undefined) await this.#open(id).alarm()
  }

  #open(id: string): TenantService {
    if (this.#service) return this.#service
    // An alarm brings no address.
    if (this.ctx.storage.kv.get(ADDRESS) === undefined) this.ctx.storage.kv.put(ADDRESS, id)
    this.#service = new TenantService(id, this.ctx.storage, this.env)
    return this.#service
  }
}
