import { DurableObject } from 'cloudflare:workers'
import { type RecordDetail, TENANT_CHAIN } from '../core/evidence/record.ts'
import { type ChainProgress, Ledger } from '../ledger/ledger.ts'
import type { ChainRange } from '../ledger/sequence.ts'
import { type ChainPlace, catchUp, type ReadChain, readDetails } from '../ledger/sources.ts'
import type { Env } from '../platform/env.ts'
import { logBucket, SqlLedgerStore } from '../platform/ledger-storage.ts'
import { log, logError } from '../platform/log.ts'
import { expose, type Remote, remote } from '../platform/rpc.ts'
import { tenantObject } from '../tenancy/clients.ts'
import { tenantById } from '../tenancy/tenants.ts'
import { sessionOf } from './session.ts'

class LedgerService extends Ledger {
  readonly #state: DurableObjectState
  readonly #readChain: ReadChain
  readonly #attributes: { 'egret.tenant.id': string }

  constructor(state: DurableObjectState, env: Env, tenant: string) {
    super(tenant, {
      store: new SqlLedgerStore(state.storage),
      bucket: logBucket(env, tenant),
      signer: async () => (await tenantById(env, tenant, { waitUntil: (work) => state.waitUntil(work) })).signer,
    })
    this.#state = state
    this.#readChain = (chain, from, to) =>
      (chain === TENANT_CHAIN ? tenantObject(env, tenant) : sessionOf(env, { id: tenant }, chain)).records(from, to)
    this.#attributes = { 'egret.tenant.id': tenant }
  }

  /** Tiles that fail to move are still served from here, and the next append tries again, so no alarm is needed. */
  override async append(ranges: readonly ChainRange[]): Promise<ChainProgress[]> {
    const progress = await super.append(ranges)
    for (const { chain, fork } of progress) {
      if (fork) log('error', 'egret.ledger.fork', { ...this.#attributes, 'egret.chain': chain })
    }
    this.#state.waitUntil(
      this.archive().catch((error) => logError('egret.ledger.archive_failed', error, this.#attributes)),
    )
    return progress
  }

  // An export reaches its sessions through these two, because each call here has its own allowance of subrequests.

  catchUp(chain: string): Promise<number> {
    return catchUp(this, this.#readChain, chain)
  }

  details(places: ChainPlace[]): Promise<(RecordDetail | null)[]> {
    return readDetails(this.#readChain, places)
  }
}

/**
 * A tenant's Merkle log.
 *
 * @example
 * ```ts
 * export { LedgerObject } from 'egret-gateway/worker'
 * ```
 */
export class LedgerObject extends DurableObject<Env> {
  #service: LedgerService | undefined

  static {
    expose(LedgerObject, LedgerService, (object, tenant: string) => {
      object.#service ??= new LedgerService(object.ctx, object.env, tenant)
      return object.#service
    })
  }
}

export function ledgerOf(env: Env, tenantId: string): Remote<LedgerService> {
  return remote<LedgerService, string>(env.LEDGER, tenantId, tenantId)
}
