import { TENANT_CHAIN } from '../core/evidence/record.ts'
import type { ChainName } from '../gate/journal/chain.ts'
import type { Confirmation } from '../gate/journal/message.ts'
import { sessionOf } from '../objects/session.ts'
import type { Env } from '../platform/env.ts'
import { tenantObject } from '../tenancy/clients.ts'

/** Tells the object that keeps a chain how far one of its destinations has got. */
export function confirm(env: Env, { tenant, chain }: ChainName, confirmation: Confirmation): Promise<void> {
  const owner = chain === TENANT_CHAIN ? tenantObject(env, tenant) : sessionOf(env, { id: tenant }, chain)
  return owner.confirm(confirmation)
}
