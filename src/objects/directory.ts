import { DurableObject } from 'cloudflare:workers'
import type { Env } from '../platform/env.ts'
import { type Reply, type Served, serve } from '../platform/rpc.ts'
import { DirectoryService } from '../tenancy/directory-service.ts'

export class DirectoryObject extends DurableObject<Env> implements Served<null> {
  readonly #service: DirectoryService = new DirectoryService(this.ctx.storage)

  invoke(_address: null, method: string, args: unknown[]): Promise<Reply> {
    return serve(this.#service, method, args)
  }
}
