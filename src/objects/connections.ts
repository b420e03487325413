import { ConnectionService, type ConnectionsAddress } from '../outbound/user-oauth/service.ts'
import { ADDRESS } from '../outbound/user-oauth/store.ts'
import { logError } from '../platform/log.ts'
import { expose } from '../platform/rpc.ts'
import { BreakerObject } from './breaker.ts'

/** A share of a tenant's connections. These are objects of the breakers' class, so a deployment needs no new binding. */
export class ConnectionsObject extends BreakerObject {
  #service: ConnectionService | undefined
  #minVersion = 0

  static {
    expose(ConnectionsObject, ConnectionService, (object, address: ConnectionsAddress) => object.#serviceOf(address))
  }

  override async alarm(): Promise<void> {
    const address = this.ctx.storage.kv.get<ConnectionsAddress>(ADDRESS)
    if (address === undefined) return
    // The service has set the next alarm itself, which a throw would replace with the platform's few retries.
    await this.#serviceOf(address)
      .alarm()
      .catch((error: unknown) => logError('egret.alarm.failed', error, { 'egret.tenant.id': address.tenant }))
  }

  #serviceOf({ tenant, version = 0 }: ConnectionsAddress): ConnectionService {
    this.#minVersion = Math.max(this.#minVersion, version)
    this.#service ??= new ConnectionService(tenant, this.ctx, this.env, () => this.#minVersion)
    return this.#service
  }
}
