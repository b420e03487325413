// Every change to a connection, with what must follow from it: a record in the log, emptied caches, and a
// revocation at the provider.
import { randomId } from '../../core/ids.ts'
import type { Env } from '../../platform/env.ts'
import { type Author, SYSTEM } from '../../tenancy/caller.ts'
import { tenantObject } from '../../tenancy/clients.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import type { AdminEvent } from '../../tenancy/tenant-store.ts'
import { changeTenant } from '../../tenancy/tenants.ts'
import type { Target } from '../target.ts'
import { audienceOf, type Grant } from './grant.ts'
import { Jobs } from './jobs.ts'
import { CONNECTIONS_DOCUMENT, ownerOf } from './names.ts'
import { Revocations } from './revocations.ts'
import type { Store } from './store.ts'

/** It is stored unsealed and logged for ever, so it names a connection and never its principal. */
interface Announcement {
  author: Author
  event: AdminEvent
  emptiesCaches: boolean
}

export type Cause = 'user' | 'request' | 'erasure'

export const GRANTS = 'grant/'

/** Names a principal's connection to an upstream, in each kind of row. */
export function slotOf({ tenant, name }: Pick<Target, 'tenant' | 'name'>, principal: string): string {
  return `${ownerOf(tenant, principal)}/${name}`
}

export class Grants {
  readonly revocations: Revocations
  readonly announcements: Jobs<Announcement>
  readonly #store: Store
  readonly #env: Env
  readonly #waitUntil: WaitUntil
  #lastSending: Promise<unknown> = Promise.resolve()
  #count = 0

  constructor(store: Store, env: Env, waitUntil: WaitUntil, tenantId: string) {
    this.#store = store
    this.#env = env
    this.#waitUntil = waitUntil
    this.revocations = new Revocations(store, env, tenantId)
    this.announcements = new Jobs(store, 'log')
  }

  get(tenant: LeasedTenant, slot: string): Grant | undefined {
    return this.#store.get<Grant>(tenant, GRANTS + slot)
  }

  /** The grant, if it was made for the upstream as it now stands. */
  fitting(target: Target, slot: string): Grant | undefined {
    const grant = this.get(target.tenant, slot)
    return grant?.audience === audienceOf(target) ? grant : undefined
  }

  save(tenant: LeasedTenant, slot: string, grant: Grant): void {
    this.#store.put(tenant, GRANTS + slot, grant)
  }

  /** Takes the place of an earlier one, whose tokens are not revoked, since the new ones could go with them. */
  create(target: Target, author: Author, made: Omit<Grant, 'id' | 'upstream' | 'audience' | 'connectedAt'>): Grant {
    const { tenant, name: upstream } = target
    const slot = slotOf(target, made.principal)
    const grant = { ...made, id: randomId('con'), upstream, audience: audienceOf(target), connectedAt: Date.now() }
    const emptiesCaches = Boolean(this.get(tenant, slot)?.tokens) || !(CONNECTIONS_DOCUMENT in tenant.documentHashes)
    this.#store.storage.transactionSync(() => {
      this.save(tenant, slot, grant)
      this.revocations.cancel(slot)
      this.announce(author, eventOf('created', grant, { via: grant.via }), emptiesCaches)
    })
    return grant
  }

  /** The provider no longer honours it. */
  expire(tenant: LeasedTenant, slot: string, grant: Grant): void {
    this.#store.storage.transactionSync(() => {
      this.save(tenant, slot, { ...grant, tokens: undefined })
      this.announce(SYSTEM, eventOf('expired', grant), true)
    })
  }

  revoke(tenant: LeasedTenant, slot: string, author: Author, cause: Cause): Grant | undefined {
    const grant = this.get(tenant, slot)
    if (!grant) return undefined
    this.#store.storage.transactionSync(() => {
      this.#store.delete(GRANTS + slot)
      this.revocations.plan(tenant, slot, grant)
      this.announce(author, eventOf('revoked', grant, { cause }), true)
    })
    return grant
  }

  announce({ role, name, keyId }: Author, event: AdminEvent, emptiesCaches = false): void {
    const order = `${Date.now()}/${String(this.#count++).padStart(9, '0')}`
    this.announcements.add(order, { author: { role, name, keyId }, event, emptiesCaches })
  }

  /** Logs what is waiting, in order. After a crash in the middle, one record may be written twice. */
  publish(tenant: LeasedTenant): Promise<void> {
    const turn = this.#lastSending.then(async () => {
      for (const [name, { author, event, emptiesCaches }] of this.announcements.waiting()) {
        if (emptiesCaches) {
          const write = { documents: { [CONNECTIONS_DOCUMENT]: { v: 1, epoch: randomId('epoch') } }, events: [event] }
          const change = { env: this.#env, tenant, waitUntil: this.#waitUntil }
          await changeTenant(change, (object) => object.putDocuments(author, write))
        } else await tenantObject(this.#env, tenant.id).logEvent(author, event)
        this.announcements.remove(name)
      }
    })
    this.#lastSending = turn.catch(() => undefined)
    return turn
  }

  /** For a change that stands whether or not it can be logged now. The alarm makes up for a failure. */
  tryToPublish(tenant: LeasedTenant): Promise<void> {
    return this.publish(tenant).catch(() => undefined)
  }
}

function eventOf(what: string, { id, upstream }: Grant, data: AdminEvent['data'] = {}): AdminEvent {
  return { event: `connection.${what}`, data: { connection: id, upstream, ...data } }
}
