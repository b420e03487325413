// What an erasure and a tenant's deletion do to connections.

import { EgretError } from '../../core/errors.ts'
import { allShards, connectionsOf } from '../../outbound/user-oauth/client.ts'
import { mayHaveConnections } from '../../outbound/user-oauth/names.ts'
import type { Env } from '../../platform/env.ts'
import { isTenantNotFound } from '../../tenancy/lease.ts'
import type { WaitUntil } from '../../tenancy/shared-loads.ts'
import { tenantById } from '../../tenancy/tenants.ts'
import type { Visit } from '../reach.ts'

/** Counts those that it revoked. Undefined for a tenant that has never had any. */
export async function eraseConnections(visit: Visit, principal: string | undefined): Promise<number | undefined> {
  if (principal === undefined || !mayHaveConnections(visit.tenant)) return undefined
  return connectionsOf(visit, principal).erasePrincipal(principal, visit.caller)
}

/** Comes before the deletion, which destroys the key that the tokens are sealed under. */
export async function revokeAllConnections(env: Env, id: string, waitUntil: WaitUntil): Promise<void> {
  const tenant = await tenantById(env, id, { waitUntil }).catch((error: unknown) => {
    // A tenant whose keys are already lost must still be deletable.
    if (!isTenantNotFound(error) && !(error instanceof EgretError && error.code === 'keyring_mismatch')) throw error
  })
  if (tenant && mayHaveConnections(tenant)) await Promise.all(allShards({ env, tenant }).map((one) => one.revokeAll()))
}
