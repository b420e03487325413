// One of the objects that hold a tenant's connections. Its public methods are what `connectionsOf` can call.
import { DAY, MINUTE } from '../../core/duration.ts'
import type { ConnectionView, HandOver } from '../../core/wire/connections.ts'
import { principalKey } from '../../gate/locator.ts'
import type { Env } from '../../platform/env.ts'
import type { Author } from '../../tenancy/caller.ts'
import { isTenantNotFound } from '../../tenancy/lease.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import { tenantById } from '../../tenancy/tenants.ts'
import { withConnectionLimit } from '../connections.ts'
import type { Definition } from '../mcp/pins.ts'
import { allTargets, type Target, targetNamed, userTarget } from '../target.ts'
import { scopeUnion } from './challenge.ts'
import type { Discovered } from './discovery.ts'
import { type Callback, FLOWS, Flows, type Plan } from './flows.ts'
import { type Grant, type OAuthClient, type Provider, tokensOf, viewOf } from './grant.ts'
import { type Cause, GRANTS, Grants, slotOf } from './grants.ts'
import { ownerOf, pinsPerUser } from './names.ts'
import { clientFor } from './registry.ts'
import { type Access, type Asking, Renewal } from './renewal.ts'
import { Store } from './store.ts'
import { type NamedPin, UserPins } from './user-pins.ts'

export interface ConnectionsAddress {
  tenant: string
  /** The tenant's version as the caller saw it. */
  version?: number
}

export interface ConnectionFilter {
  principal?: string
  upstream?: string
  /** The sort key of the last connection on the previous page. */
  after?: string
}

export class ConnectionService {
  readonly #id: string
  readonly #env: Env
  readonly #waitUntil: WaitUntil
  readonly #minVersion: () => number
  readonly #store: Store
  readonly #grants: Grants
  readonly #renewal: Renewal
  readonly #flows: Flows
  readonly #pins: UserPins

  constructor(id: string, state: DurableObjectState, env: Env, minVersion: () => number) {
    this.#id = id
    this.#env = withConnectionLimit(env)
    this.#waitUntil = (work) => state.waitUntil(work)
    this.#minVersion = minVersion
    this.#store = new Store(state.storage, { tenant: id })
    this.#grants = new Grants(this.#store, this.#env, this.#waitUntil, id)
    this.#renewal = new Renewal(this.#store, this.#grants)
    this.#flows = new Flows(this.#store, this.#grants)
    this.#pins = new UserPins(this.#store, this.#grants)
  }

  async access(upstream: string, asking: Asking): Promise<Access | undefined> {
    return this.#renewal.access(await this.#target(upstream), asking)
  }

  /** Notes a scope that the server demands, and says whether the person has yet to be asked for it. */
  async wantScope(upstream: string, principal: string, scope: string): Promise<boolean> {
    const target = await this.#target(upstream)
    const slot = slotOf(target, principal)
    const grant = this.#grants.fitting(target, slot)
    if (!grant || scopeUnion(grant.askedScope, scope) === scopeUnion(grant.askedScope)) return false
    this.#grants.save(target.tenant, slot, { ...grant, wantedScope: scope })
    return true
  }

  async oauthClient(upstream: string, found: Discovered, origin: string): Promise<OAuthClient> {
    return clientFor(this.#store, await this.#target(upstream), found, origin)
  }

  async beginFlow(upstream: string, principal: string, origin: string, plan: Plan): Promise<string> {
    return this.#flows.begin(await this.#target(upstream), principal, origin, plan)
  }

  async finishFlow(upstream: string, principal: string, origin: string, callback: Callback): Promise<ConnectionView> {
    const target = await this.#target(upstream)
    return this.#published(target, await this.#flows.finish(target, principal, origin, callback))
  }

  async handOver(upstream: string, author: Author, given: HandOver, provider?: Provider): Promise<ConnectionView> {
    const target = await this.#target(upstream)
    const { principal, scope, subject_token } = given
    if (subject_token) return viewOf(await this.#renewal.exchange(target, principal, subject_token, author), target)
    const made = { principal, provider, scope, askedScope: scope, tokens: tokensOf(given), via: 'backend' } as const
    return this.#published(target, this.#grants.create(target, author, made))
  }

  /** Each comes with a sort key, which orders a tenant's connections across its objects. */
  async listConnections(
    { principal, upstream, after }: ConnectionFilter,
    limit: number,
  ): Promise<[string, ConnectionView][]> {
    const tenant = await this.#tenant()
    const prefix = GRANTS + (principal === undefined ? '' : `${ownerOf(tenant, principal)}/`)
    const range = { startAfter: after && GRANTS + after, limit: upstream === undefined ? limit : undefined }
    return this.#store
      .keys(prefix, range)
      .filter((key) => upstream === undefined || key.endsWith(`/${upstream}`))
      .slice(0, limit)
      .map((key) => key.slice(GRANTS.length))
      .map((slot) => [slot, this.#view(tenant, this.#grants.get(tenant, slot) as Grant)])
  }

  /** The upstream may have left the tenant file. */
  async revokeConnection(
    upstream: string,
    principal: string,
    author: Author,
    cause: Cause,
  ): Promise<ConnectionView | undefined> {
    const tenant = await this.#tenant()
    const grant = this.#revoke(tenant, slotOf({ tenant, name: upstream }, principal), author, cause)
    await this.#grants.publish(tenant)
    return grant && this.#view(tenant, { ...grant, tokens: undefined })
  }

  /** Revokes the connections of every spelling of the principal, and counts them. */
  async erasePrincipal(principal: string, author: Author): Promise<number> {
    const tenant = await this.#tenant()
    const start = principalKey(tenant, principal)
    for (const key of this.#store.keys(FLOWS + start)) this.#store.delete(key)
    const keys = this.#store.keys(GRANTS + start)
    for (const key of keys) this.#revoke(tenant, key.slice(GRANTS.length), author, 'erasure')
    await this.#grants.publish(tenant)
    return keys.length
  }

  /** Before the tenant is deleted. The alarm sends the revocations, and then wipes the object. */
  async revokeAll(): Promise<void> {
    const tenant = await this.#tenant()
    for (const key of this.#store.keys(GRANTS)) {
      const slot = key.slice(GRANTS.length)
      this.#grants.revocations.plan(tenant, slot, this.#grants.get(tenant, slot) as Grant)
      this.#store.delete(key)
    }
    for (const prefix of [FLOWS, 'pin/', 'change/', 'client/', 'issuer/']) {
      for (const key of this.#store.keys(prefix)) this.#store.delete(key)
    }
  }

  async observeTools(upstream: string, principal: string, listed: [string, Definition][]): Promise<string[]> {
    const target = await this.#target(upstream)
    const changed = this.#pins.observe(target, slotOf(target, principal), listed)
    await this.#grants.tryToPublish(target.tenant)
    return changed
  }

  async toolChanges(upstream: string): Promise<NamedPin[]> {
    return this.#pins.changes(await this.#target(upstream))
  }

  /** As `upstream.tool`, without their definitions. */
  async changedToolNames(): Promise<string[]> {
    const targets = allTargets(this.#env, await this.#tenant()).filter(pinsPerUser)
    return targets.flatMap((target) => this.#pins.changes(target).map(([name]) => `${target.name}.${name}`))
  }

  async alarm(): Promise<void> {
    const { revocations, announcements } = this.#grants
    const { unfinished } = this.#renewal
    this.#store.wakeAt(Date.now() + MINUTE)
    const tenant = await this.#tenant().catch((error: unknown) => {
      if (!isTenantNotFound(error)) throw error
    })
    await Promise.all([revocations.sendDue(), tenant && this.#catchUp(tenant)])
    const nextAt = Math.min(revocations.jobs.nextAt, ...(tenant ? [announcements.nextAt, unfinished.nextAt] : []))
    if (!tenant && nextAt === Number.POSITIVE_INFINITY) return this.#store.storage.deleteAll()
    this.#store.wakeAt(Math.min(nextAt, Date.now() + DAY))
  }

  async #catchUp(tenant: LeasedTenant): Promise<void> {
    for (const prefix of [FLOWS, 'client/']) this.#store.dropExpired(prefix)
    await this.#renewal.unfinished.runDue(async ({ slot, upstream }) => {
      const target = targetNamed(this.#env, tenant, upstream)
      if (target) await this.#renewal.finish(target, slot)
    })
    await this.#grants.announcements.runDue(() => this.#grants.publish(tenant))
  }

  #revoke(tenant: LeasedTenant, slot: string, author: Author, cause: Cause): Grant | undefined {
    this.#store.delete(FLOWS + slot)
    const grant = this.#grants.revoke(tenant, slot, author, cause)
    if (grant) this.#pins.forget(tenant, slot, grant.upstream)
    return grant
  }

  async #published(target: Target, grant: Grant): Promise<ConnectionView> {
    await this.#grants.tryToPublish(target.tenant)
    return viewOf(grant, target)
  }

  #view(tenant: LeasedTenant, grant: Grant): ConnectionView {
    return viewOf(grant, targetNamed(this.#env, tenant, grant.upstream))
  }

  #tenant(): Promise<LeasedTenant> {
    return tenantById(this.#env, this.#id, { minVersion: this.#minVersion(), waitUntil: this.#waitUntil })
  }

  async #target(upstream: string): Promise<Target> {
    return userTarget(this.#env, await this.#tenant(), upstream)
  }
}
