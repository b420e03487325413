// This isolate's view of its tenants. While a lease holds, finding a tenant calls no storage.
import { SECOND } from '../core/duration.ts'
import { TENANT_SLUG } from '../core/names.ts'
import { within } from '../core/timeout.ts'
import type { Env } from '../platform/env.ts'
import { logError, noteSlug } from '../platform/log.ts'
import { MEMORY_BUDGET } from '../platform/memory.ts'
import type { Remote } from '../platform/rpc.ts'
import { Vault } from '../platform/vault.ts'
import { BoundedMap } from './bounded-map.ts'
import { directoryObject, tenantObject } from './clients.ts'
import { deploymentOf } from './deployment.ts'
import { CREDENTIALS, openCopy } from './kv-copy.ts'
import { isMirrored } from './kv-mirror.ts'
import { isTenantNotFound, LEASE_MS, type Lease, type Snapshot, slugKey, snapshotKey, tenantNotFound } from './lease.ts'
import { type Assembly, assemble, type LeasedTenant } from './leased-tenant.ts'
import { type Rate, RateLimiter, rateLimited } from './rate-limit.ts'
import { loadTimeout, SharedLoads, type WaitUntil } from './shared-loads.ts'
import { openVaultKey } from './tenant-keys.ts'
import type { TenantService } from './tenant-service.ts'

interface Held extends Assembly {
  /** When the lease was asked for. It runs from then, not from when the answer came. */
  askedAt: number
}

const RENEW_AFTER_MS = LEASE_MS / 2
const KV_WAIT_MS = SECOND
/** In characters of document text. A small tenant has about 10,000, and takes four times that once built. */
const CACHE_CAPACITY = MEMORY_BUDGET.tenants / 4
const MAX_SLUGS = 10_000
const EARLY_RENEWALS: Rate = { requests: 10, windowMs: 2 * SECOND }
const UNKNOWN_TENANTS: Rate = { requests: 50, windowMs: 10 * SECOND }

const held = new BoundedMap<Held>(CACHE_CAPACITY)
const idsBySlug = new BoundedMap<string>(MAX_SLUGS)
const renewals = new SharedLoads<Held>()
const earlyRenewals = new RateLimiter()
const unknownTenants = new RateLimiter()

/** KV only ever saves a call to an object, so one that fails or is slow counts as a miss. */
async function readKv(env: Env, key: string): Promise<string | null> {
  const read = env.SNAPSHOTS.get(key).catch((error: unknown) => {
    logError('egret.kv.read_failed', error)
    return null
  })
  return (await within(KV_WAIT_MS, read)) ?? null
}

/** The documents that changed, from KV; or, where it lacks one, a whole new snapshot from the object. */
async function fetchChanges(env: Env, id: string, lease: Lease, old?: LeasedTenant): Promise<Snapshot> {
  const had = old?.documentHashes ?? {}
  const changed = Object.entries(lease.documents).filter(([name, hash]) => had[name] !== hash)
  if (changed.length > 0 && !isMirrored(id)) return tenantObject(env, id).snapshot(had)
  const stored = await Promise.all(changed.map(([, hash]) => readKv(env, snapshotKey(id, hash))))
  let key = old?.vaultKey
  const vault = new Vault(() => {
    const credentials = stored[changed.findIndex(([name]) => name === CREDENTIALS)]
    key ??= openVaultKey(id, deploymentOf(env).keyring, credentials ?? '')
    return key
  })
  const texts: Snapshot['texts'] = {}
  for (const [index, [name, hash]] of changed.entries()) {
    const text = openCopy(vault, hash, stored[index] ?? null)
    if (text === null) return tenantObject(env, id).snapshot(had)
    texts[name] = text
  }
  return { lease, texts }
}

async function loadAssembly(env: Env, id: string, old: Held | undefined, skipKv: boolean): Promise<Assembly> {
  const had = old?.tenant.documentHashes ?? {}
  const { keyring } = deploymentOf(env)
  if (skipKv) return assemble(id, keyring, await tenantObject(env, id).snapshot(had), old)
  const lease = await tenantObject(env, id).lease()
  return lease.version === old?.tenant.version
    ? old
    : assemble(id, keyring, await fetchChanges(env, id, lease, old?.tenant), old)
}

async function renew(env: Env, id: string, skipKv = false): Promise<Held> {
  const askedAt = Date.now()
  const loaded = await loadAssembly(env, id, held.get(id), skipKv).catch((error: unknown) => {
    if (isTenantNotFound(error)) held.delete(id)
    throw error
  })
  noteSlug(id, loaded.tenant.slug)
  // Renewals can finish out of order, and an older version must never replace a newer one.
  const current = held.get(id)
  if (current && current.tenant.version > loaded.tenant.version) return current
  const renewed = { ...loaded, askedAt }
  held.set(id, renewed, loaded.weight)
  return renewed
}

function renewNow(env: Env, id: string, waitUntil: WaitUntil, skipKv = false): Promise<Held> {
  renewals.outdate(id)
  return renewals.wait(id, () => renew(env, id, skipKv), waitUntil)
}

/** The tenant as it was at most 5 s ago, and at `minVersion` or later. */
export async function tenantById(
  env: Env,
  id: string,
  { minVersion = 0, waitUntil }: { minVersion?: number; waitUntil: WaitUntil },
): Promise<LeasedTenant> {
  const current = held.get(id)
  const age = Date.now() - (current?.askedAt ?? 0)
  if (current && age < LEASE_MS && current.tenant.version >= minVersion) {
    if (age >= RENEW_AFTER_MS) void renewals.ensure(id, () => renew(env, id), waitUntil)
    return current.tenant
  }
  let renewed = await renewals.wait(id, () => renew(env, id), waitUntil)
  if (!isFresh(renewed) || renewed.tenant.version < minVersion) renewed = await renewNow(env, id, waitUntil)
  if (!isFresh(renewed)) throw loadTimeout()
  return renewed.tenant
}

/** A lease that is slow on its way can have run out when it arrives. */
function isFresh({ askedAt }: Held): boolean {
  return Date.now() - askedAt < LEASE_MS
}

/** Slugs that name no tenant count against `client`, the sender's address, where it is given. */
export async function tenantBySlug(
  env: Env,
  slug: string,
  waitUntil: WaitUntil,
  client?: string,
): Promise<LeasedTenant> {
  if (!TENANT_SLUG.test(slug)) throw tenantNotFound()
  const known = idsBySlug.get(slug)
  const hinted = known ?? (await readKv(env, slugKey(slug)))
  if (hinted !== null) {
    try {
      const tenant = await tenantById(env, hinted, { waitUntil })
      if (tenant.slug === slug) {
        if (known === undefined) idsBySlug.set(slug, hinted)
        return tenant
      }
    } catch (error) {
      if (!isTenantNotFound(error)) throw error
    }
    idsBySlug.delete(slug)
  }
  // Only the way to the one Directory is limited, so a client's misses do not hide the tenants that KV knows.
  const delay = client === undefined ? 0 : unknownTenants.delay(client, UNKNOWN_TENANTS)
  if (delay > 0) throw rateLimited('Too many requests from this address named tenants that do not exist.', delay)
  const id = (await directoryObject(env).find(slug))?.id
  if (id === undefined) {
    if (client !== undefined) unknownTenants.take(client, UNKNOWN_TENANTS)
    throw tenantNotFound()
  }
  idsBySlug.set(slug, id)
  return tenantById(env, id, { waitUntil })
}

/** For a key that may be newer than the lease. Past the rate limit it gives the tenant back as it is. */
export async function renewEarly(env: Env, tenant: LeasedTenant, waitUntil: WaitUntil): Promise<LeasedTenant> {
  return earlyRenewals.take(tenant.id, EARLY_RENEWALS) > 0 ? tenant : (await renewNow(env, tenant.id, waitUntil)).tenant
}

/** Makes a change in the Tenant object, and has it in force in this isolate before returning. */
export async function changeTenant<Result>(
  { env, tenant, waitUntil }: { env: Env; tenant: { id: string; slug: string }; waitUntil: WaitUntil },
  change: (object: Remote<TenantService>) => Promise<Result>,
): Promise<Result> {
  const result = await change(tenantObject(env, tenant.id))
  // KV would remember a miss on a document that is still being written. The change stands even if this fails.
  await renewNow(env, tenant.id, waitUntil, true).then(
    () => idsBySlug.set(tenant.slug, tenant.id),
    () => held.delete(tenant.id),
  )
  return result
}
