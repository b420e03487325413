import { DurableObject } from 'cloudflare:workers'
import type { Env } from '../../platform/env.ts'
import { expose, type Remote, remote, rpcResult } from '../../platform/rpc.ts'
import { tenantById } from '../../tenancy/tenants.ts'
import type { Wipeable } from '../trimmed.ts'
import { DeedChain } from './chain.ts'

interface DeedsAddress {
  id: string
  /** The tenant's version as the caller saw it, so that a key which it knows to be revoked seals nothing. */
  version?: number
}

export function deedsOf(env: Env, { id, version }: DeedsAddress): Remote<DeedChain & Wipeable> {
  return remote<DeedChain & Wipeable, DeedsAddress>(env.DEEDS, id, { id, version })
}

/**
 * A tenant's chain of deeds.
 *
 * @example
 * ```ts
 * export { DeedsObject } from 'egret-gateway/worker'
 * ```
 */
export class DeedsObject extends DurableObject<Env> {
  #deeds: DeedChain | undefined
  #minVersion = 0

  static {
    expose(DeedsObject, DeedChain, (object, address: DeedsAddress) => object.#open(address))
  }

  wipe(): Promise<unknown> {
    this.#deeds = undefined
    return rpcResult('wipe', () => this.ctx.storage.deleteAll())
  }

  #open({ id, version = 0 }: DeedsAddress): DeedChain {
    this.#minVersion = Math.max(this.#minVersion, version)
    this.#deeds ??= new DeedChain(this.ctx.storage, () =>
      tenantById(this.env, id, { minVersion: this.#minVersion, waitUntil: (work) => this.ctx.waitUntil(work) }),
    )
    return this.#deeds
  }
}
