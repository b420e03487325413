import { DurableObject } from 'cloudflare:workers'
import type { Env } from '../platform/env.ts'
import { type Remote, type Reply, remote, type Served, serve } from '../platform/rpc.ts'
import { SqlDeeds } from '../platform/sql-deeds.ts'
import { tenantById } from '../tenancy/tenants.ts'
import type { Wipeable } from './trimmed.ts'

interface DeedsAddress {
  id: string
  /** The tenant's version as the caller saw it, so that a key which it knows to be revoked seals nothing. */
  version?: number
}

export function deedsOf(env: Env, { id, version }: DeedsAddress): Remote<SqlDeeds & Wipeable> {
  return remote<SqlDeeds & Wipeable, DeedsAddress>(env.DEEDS, id, { id, version })
}

export class DeedsObject extends DurableObject<Env> implements Served<DeedsAddress> {
  #deeds: SqlDeeds | undefined
  #minVersion = 0

  async invoke({ id, version = 0 }: DeedsAddress, method: string, args: unknown[]): Promise<Reply> {
    if (method === 'wipe') {
      this.#deeds = undefined
      return { value: await this.ctx.storage.deleteAll() }
    }
    this.#minVersion = Math.max(this.#minVersion, version)
    this.#deeds ??= new SqlDeeds(this.ctx.storage, () =>
      tenantById(this.env, id, { minVersion: this.#minVersion, waitUntil: (work) => this.ctx.waitUntil(work) }),
    )
    return serve(this.#deeds, method, args)
  }
}
