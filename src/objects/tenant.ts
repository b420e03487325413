import { DurableObject } from 'cloudflare:workers'
import type { Env } from '../platform/env.ts'
import { expose } from '../platform/rpc.ts'
import type { TenantObjects } from '../tenancy/deletion.ts'
import { TenantService } from '../tenancy/tenant-service.ts'
import { activityOf } from './activity.ts'
import { deedsOf } from './deeds/object.ts'
import { ledgerOf } from './ledger.ts'
import { meterOf } from './meter.ts'
import { sessionOf } from './session.ts'

const ADDRESS = 'address'
const WIPES_AT_ONCE = 20

function objectsOf(env: Env, id: string): TenantObjects {
  return {
    async wipeSessions(after) {
      const { locators, cursor } = await ledgerOf(env, id).chains(after)
      while (locators.length > 0) {
        await Promise.all(locators.splice(0, WIPES_AT_ONCE).map((locator) => sessionOf(env, { id }, locator).wipe()))
      }
      return cursor
    },
    async wipeRest() {
      const objects = [ledgerOf(env, id), activityOf(env, id), meterOf(env, id), deedsOf(env, { id })]
      await Promise.all(objects.map((object) => object.wipe()))
    },
  }
}

/**
 * A tenant's config, keys, secrets and stops.
 *
 * @example
 * ```ts
 * export { TenantObject } from 'egret-gateway/worker'
 * ```
 */
export class TenantObject extends DurableObject<Env> {
  #service: TenantService | undefined

  static {
    expose(TenantObject, TenantService, (object, id: string) => object.#open(id))
  }

  override async alarm(): Promise<void> {
    const id = this.ctx.storage.kv.get<string>(ADDRESS)
    if (id !== undefined) await this.#open(id).alarm()
  }

  #open(id: string): TenantService {
    if (this.#service) return this.#service
    // An alarm brings no address.
    if (this.ctx.storage.kv.get(ADDRESS) === undefined) this.ctx.storage.kv.put(ADDRESS, id)
    this.#service = new TenantService(id, this.ctx.storage, this.env, objectsOf(this.env, id))
    return this.#service
  }
}
