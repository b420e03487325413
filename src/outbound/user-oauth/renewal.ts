// Keeps access tokens fresh. Each connection lives in one object, so one request renews it however many calls race.
import { SECOND } from '../../core/duration.ts'
import { SYSTEM } from '../../tenancy/caller.ts'
import type { Target } from '../target.ts'
import { TokenFailure } from '../token-endpoint.ts'
import {
  askProvider,
  configuredProvider,
  type Grant,
  isUnexpired,
  type Provider,
  type Tokens,
  tokensOf,
  updated,
} from './grant.ts'
import { type Grants, slotOf } from './grants.ts'
import { Jobs } from './jobs.ts'
import type { Store } from './store.ts'

export interface Access {
  /** The connection's id, which a refresh keeps. */
  connection: string
  token: string
  renewAt?: number
}

export interface Asking {
  principal: string
  /** For a token exchange. */
  subjectToken?: string
  /** A token that the upstream has just turned away. */
  refused?: string
}

/** RFC 6749's word for a grant that is gone, then GitHub's and Slack's. */
const GONE = ['invalid_grant', 'bad_refresh_token', 'invalid_refresh_token', 'token_revoked']
/** How long a failure is repeated to callers before the provider is asked again. */
const REST_MS = SECOND

export class Renewal {
  /** Refreshes that were sent and whose answer is not stored. */
  readonly unfinished: Jobs<{ slot: string; upstream: string }>
  readonly #store: Store
  readonly #grants: Grants
  readonly #running = new Map<string, Promise<void>>()
  readonly #failures = new Map<string, { until: number; error: unknown }>()

  constructor(store: Store, grants: Grants) {
    this.#store = store
    this.#grants = grants
    this.unfinished = new Jobs(store, 'refresh')
  }

  /** Undefined where the principal must connect. A provider's outage throws, and costs no connection. */
  async access(target: Target, { principal, subjectToken, refused }: Asking): Promise<Access | undefined> {
    const slot = slotOf(target, principal)
    const usable = (): Access | undefined => {
      const { id = '', tokens } = this.#grants.fitting(target, slot) ?? {}
      if (!isUnexpired(tokens) || tokens.access === refused) return undefined
      return { connection: id, token: tokens.access, renewAt: tokens.renewAt }
    }
    const present = usable()
    if (present && Date.now() < (present.renewAt ?? Number.POSITIVE_INFINITY)) return present
    try {
      await this.#once(slot, async () => {
        if (!(await this.#refresh(target, slot)) && subjectToken) await this.exchange(target, principal, subjectToken)
      })
    } catch (error) {
      if (!usable()) throw error
    }
    // A provider may answer a refresh with the token that it gave before.
    refused = this.#grants.fitting(target, slot)?.tokens?.refresh ? undefined : refused
    return usable()
  }

  /** A provider that rotates tokens honours the old one only briefly, so a lost answer is asked for again at once. */
  finish(target: Target, slot: string): Promise<void> {
    return this.#once(slot, () => this.#refresh(target, slot))
  }

  /** RFC 8693. */
  async exchange(target: Target, principal: string, subjectToken: string, author = SYSTEM): Promise<Grant> {
    const { scope, audience, subject_token_type: type = 'access_token' } = target.config.user_oauth ?? {}
    const provider = configuredProvider(target) as Provider
    const answer = await askProvider(target, provider, {
      grant_type: 'urn:ietf:params:oauth:grant-type:token-exchange',
      subject_token: subjectToken,
      subject_token_type: `urn:ietf:params:oauth:token-type:${type}`,
      scope,
      audience,
    })
    const slot = slotOf(target, principal)
    const made = { principal, provider, tokens: tokensOf(answer), scope: answer.scope ?? scope }
    const earlier = this.#grants.fitting(target, slot)
    const grant = earlier
      ? { ...earlier, ...made, refreshedAt: Date.now() }
      : this.#grants.create(target, author, { ...made, via: 'token_exchange' })
    if (earlier) this.#grants.save(target.tenant, slot, grant)
    await this.#grants.tryToPublish(target.tenant)
    return grant
  }

  #once(slot: string, renew: () => Promise<unknown>): Promise<void> {
    const known = this.#running.get(slot)
    if (known) return known
    for (const [failed, { until }] of this.#failures) if (until <= Date.now()) this.#failures.delete(failed)
    const failure = this.#failures.get(slot)
    if (failure) return Promise.reject(failure.error)
    const running = renew()
      .then(
        () => undefined,
        (error: unknown) => {
          this.#failures.set(slot, { until: Date.now() + REST_MS, error })
          throw error
        },
      )
      .finally(() => this.#running.delete(slot))
    this.#running.set(slot, running)
    return running
  }

  /** Says whether it got new tokens. No caller sees one before the refresh token that came with it is durable. */
  async #refresh(target: Target, slot: string): Promise<boolean> {
    const { tenant, name: upstream } = target
    const before = this.#grants.fitting(target, slot)
    if (!before?.provider || before.tokens?.refresh === undefined) return false
    const provider = updated(target, before.provider)
    this.unfinished.add(slot, { slot, upstream })
    let tokens: Tokens | undefined
    try {
      const fields = { grant_type: 'refresh_token', refresh_token: before.tokens.refresh }
      tokens = tokensOf(await askProvider(target, provider, fields), before.tokens)
    } catch (error) {
      const refusal = error instanceof TokenFailure ? error.refusal : undefined
      if (refusal !== undefined) this.unfinished.remove(slot)
      // A wrong secret in the tenant file is the admin's to mend, and must not disconnect every user.
      const isUnregistered = refusal === 'invalid_client' && provider.client.registration !== undefined
      if (!isUnregistered && !GONE.includes(refusal ?? '')) throw error
    }
    const latest = this.#grants.get(tenant, slot)
    this.#store.storage.transactionSync(() => {
      this.unfinished.remove(slot)
      if (latest?.id === before.id) {
        if (tokens) this.#grants.save(tenant, slot, { ...latest, tokens, refreshedAt: Date.now() })
        else this.#grants.expire(tenant, slot, latest)
      } else if (!latest) this.#grants.revocations.plan(tenant, slot, { ...before, tokens })
    })
    if (!tokens) await this.#grants.tryToPublish(tenant)
    return tokens !== undefined
  }
}
