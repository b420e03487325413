import type { Env } from '../platform/env.ts'
import { type Remote, remote } from '../platform/rpc.ts'
import { BoundedMap } from '../tenancy/bounded-map.ts'
import type { LeasedTenant } from '../tenancy/leased-tenant.ts'
import type { Breaker, BreakerStatus } from './breaker.ts'

export interface BreakerAddress {
  tenant: string
  /** `upstream/` and an upstream's name, or any other name for any other server. */
  target: string
}

/** The targets whose last request from this isolate went unanswered. */
const troubled = new BoundedMap<true>(10_000)

/**
 * An isolate's side of a breaker. While the target answers, nothing here leaves the isolate. A breaker only
 * saves time, so one that cannot be reached lets requests through.
 */
export class BreakerClient {
  readonly #key: string
  readonly #env: Env
  readonly #address: BreakerAddress
  readonly #hinted: boolean

  constructor(env: Env, tenant: Pick<LeasedTenant, 'id' | 'openBreakers'>, target: string) {
    this.#key = `${tenant.id}/${target}`
    this.#env = env
    this.#address = { tenant: tenant.id, target }
    this.#hinted = tenant.openBreakers.has(target)
  }

  get isHealthy(): boolean {
    return !this.#hinted && !troubled.get(this.#key)
  }

  /** `timeoutMs` is the longest that the request can take, should it be the probe. */
  async allow(timeoutMs: number): Promise<boolean> {
    return this.isHealthy || this.#object.allow(timeoutMs).catch(() => true)
  }

  /** As `allow`, for a request that will report no failure, and so must not take the place of the probe. */
  async isWorthTrying(): Promise<boolean> {
    return this.isHealthy || (await this.status().catch(() => undefined))?.state !== 'open'
  }

  /** A timeout, a lost connection or a 5xx is unanswered. Anything else, a 4xx included, is an answer. */
  async report(answered: boolean): Promise<void> {
    if (answered && this.isHealthy) return
    if (answered) troubled.delete(this.#key)
    else troubled.set(this.#key, true)
    await (answered ? this.#object.answered(this.#hinted) : this.#object.unanswered()).catch(() => undefined)
  }

  status(): Promise<BreakerStatus> {
    return this.#object.status()
  }

  get #object(): Remote<Breaker> {
    return remote<Breaker, BreakerAddress>(this.#env.BREAKER, this.#key, this.#address)
  }
}
