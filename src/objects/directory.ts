import { DurableObject } from 'cloudflare:workers'
import type { Env } from '../platform/env.ts'
import { expose } from '../platform/rpc.ts'
import { DirectoryService } from '../tenancy/directory-service.ts'

/**
 * The deployment's tenants by slug, and the operator's templates.
 *
 * @example
 * ```ts
 * export { DirectoryObject } from 'egret-gateway/worker'
 * ```
 */
export class DirectoryObject extends DurableObject<Env> {
  readonly #service: DirectoryService = new DirectoryService(this.ctx.storage)

  static {
    expose(DirectoryObject, DirectoryService, (object) => object.#service)
  }
}
