import { DurableObject } from 'cloudflare:workers'
import { DAY } from '../core/duration.ts'
import type { Env } from '../platform/env.ts'
import { rpcResult } from '../platform/rpc.ts'

export interface Wipeable {
  wipe(): void
}

const OWNER = 'tenant'

/** The shell of an object that belongs to one tenant, drops what has expired once a day, and goes with its tenant. */
export abstract class TrimmedObject<Service extends object> extends DurableObject<Env> {
  #service: Service | undefined

  protected abstract open(): Service

  /** Says whether anything is left to expire. */
  protected abstract trim(service: Service, tenantId: string): boolean | Promise<boolean>

  protected serviceFor(tenantId: string): Service {
    if (this.ctx.storage.kv.get(OWNER) === undefined) {
      // The owner is stored for just as long as an alarm is set.
      this.ctx.storage.kv.put(OWNER, tenantId)
      void this.ctx.storage.setAlarm(Date.now() + DAY)
    }
    this.#service ??= this.open()
    return this.#service
  }

  override async alarm(): Promise<void> {
    const tenantId = this.ctx.storage.kv.get<string>(OWNER)
    if (tenantId === undefined) return
    await this.ctx.storage.setAlarm(Date.now() + DAY)
    this.#service ??= this.open()
    if (await this.trim(this.#service, tenantId)) return
    this.ctx.storage.kv.delete(OWNER)
    await this.ctx.storage.deleteAlarm()
  }

  wipe(): Promise<unknown> {
    this.#service = undefined
    return rpcResult('wipe', () => this.ctx.storage.deleteAll())
  }
}
