import type { Env } from '../platform/env.ts'
import { type Remote, remote } from '../platform/rpc.ts'
import type { TenantService } from './tenant-service.ts'

export function tenantObject(env: Env, id: string): Remote<TenantService> {
  return remote<TenantService, string>(env.TENANT, id, id)
}

export { directoryObject } from './directory-service.ts'
