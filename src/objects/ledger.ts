import { DurableObject } from 'cloudflare:workers'
import type { Signer } from '../core/crypto/ed25519.ts'
import { MINUTE } from '../core/duration.ts'
import type { WitnessedCheckpoint } from '../core/evidence/bundle.ts'
import { type RecordDetail, TENANT_CHAIN } from '../core/evidence/record.ts'
import { settledCheckpoint } from '../ledger/export.ts'
import { type ChainProgress, Ledger, type SignedHead } from '../ledger/ledger.ts'
import type { ChainRange } from '../ledger/sequence.ts'
import { type ChainPlace, catchUp, type ReadChain, readDetails } from '../ledger/sources.ts'
import { CosignedCheckpoints } from '../ledger/witnessing/cosigned.ts'
import type { WitnessProgress } from '../ledger/witnessing/ports.ts'
import { WitnessRounds } from '../ledger/witnessing/rounds.ts'
import type { Env } from '../platform/env.ts'
import { logBucket, SqlLedgerStore } from '../platform/ledger-storage.ts'
import { log, logError } from '../platform/log.ts'
import { expose, type Remote, remote } from '../platform/rpc.ts'
import { KvWitnessingStore } from '../platform/witnessing-storage.ts'
import { tenantObject } from '../tenancy/clients.ts'
import { tenantById } from '../tenancy/tenants.ts'
import { sessionOf } from './session.ts'
import { witnessingPorts } from './witnessing.ts'

class LedgerService extends Ledger {
  readonly #state: DurableObjectState
  readonly #readChain: ReadChain
  readonly #attributes: { 'egret.tenant.id': string }
  readonly #store: SqlLedgerStore
  readonly #witnessing: KvWitnessingStore
  readonly #rounds: WitnessRounds
  readonly #cosigned: CosignedCheckpoints

  constructor(state: DurableObjectState, env: Env, tenant: string) {
    const store = new SqlLedgerStore(state.storage)
    const signer = async (): Promise<Signer> =>
      (await tenantById(env, tenant, { waitUntil: (work) => state.waitUntil(work) })).signer
    super(tenant, { store, bucket: logBucket(env, tenant), signer })
    this.#state = state
    this.#readChain = (chain, from, to) =>
      (chain === TENANT_CHAIN ? tenantObject(env, tenant) : sessionOf(env, { id: tenant }, chain)).records(from, to)
    this.#attributes = { 'egret.tenant.id': tenant }
    this.#store = store
    this.#witnessing = new KvWitnessingStore(state.storage)
    const ports = witnessingPorts(state, env, tenant, {
      store: this.#witnessing,
      signer,
      size: () => this.size(),
      head: () => settledCheckpoint({ checkpoint: () => super.checkpoint(), catchUp: (chain) => this.catchUp(chain) }),
      hashes: (nodes) => this.hashes(nodes),
    })
    this.#rounds = new WitnessRounds(tenant, ports)
    this.#cosigned = new CosignedCheckpoints(tenant, ports)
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
    if (ranges.some(({ records }) => records.length > 0) && !this.#store.isWiped()) await this.#rounds.appended(ranges)
    return progress
  }

  override async checkpoint(): Promise<SignedHead> {
    return this.#cosigned.join(await super.checkpoint())
  }

  override wipe(): Promise<void> {
    this.#witnessing.wipe()
    return super.wipe()
  }

  /** Cloudflare gives up on an alarm that throws six times, so a round that fails sets its own. */
  async witnessRound(): Promise<void> {
    await this.#rounds.run().catch((error: unknown) => {
      logError('egret.witness.round_failed', error, this.#attributes)
      return this.#state.storage.setAlarm(Date.now() + MINUTE)
    })
  }

  witnessProgress(): { size: number; progress: Record<string, WitnessProgress> } {
    return { size: this.size(), progress: this.#witnessing.state()?.witnesses ?? {} }
  }

  cosignedCheckpoint(quorum: number): Promise<SignedHead | null> {
    return this.#cosigned.newest(quorum)
  }

  cosignedCovering(index: number): Promise<SignedHead | null> {
    return this.#cosigned.covering(index)
  }

  cosignedForBundle(from: number, to: number, size: number): Promise<WitnessedCheckpoint[]> {
    return this.#cosigned.forBundle(from, to, size)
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
    expose(LedgerObject, LedgerService, (object, tenant: string) => object.#open(tenant))
  }

  override async alarm(): Promise<void> {
    const tenant = new KvWitnessingStore(this.ctx.storage).state()?.tenant
    if (tenant !== undefined) await this.#open(tenant).witnessRound()
  }

  #open(tenant: string): LedgerService {
    this.#service ??= new LedgerService(this.ctx, this.env, tenant)
    return this.#service
  }
}

export function ledgerOf(env: Env, tenantId: string): Remote<LedgerService> {
  return remote<LedgerService, string>(env.LEDGER, tenantId, tenantId)
}
