// The queue's side: signs what a session has to file, and sends it.
import { DAY } from '../../core/duration.ts'
import { EgretError } from '../../core/errors.ts'
import type { AuthorityNotice, AuthorityRequest } from '../../gate/authority/notices.ts'
import type { Env } from '../../platform/env.ts'
import { log } from '../../platform/log.ts'
import type { LeasedTenant } from '../../tenancy/leased-tenant.ts'
import { closeRequest, executionRequest } from './bodies.ts'
import { warnOfSignature } from './client.ts'
import { endpointOf, send } from './transport.ts'

const GIVE_UP_AFTER_MS = 30 * DAY

/** Resolves once the notice needs no more attempts. One that can never be taken must not hold up those behind it. */
export async function deliverAuthorityNotice(
  env: Env,
  tenant: LeasedTenant,
  notice: AuthorityNotice,
  prepare: (notice: AuthorityNotice) => Promise<AuthorityRequest>,
): Promise<void> {
  try {
    const endpoint = endpointOf(env, tenant, 'reporting')
    const unsent = await prepare(notice)
    if (unsent === null) return
    const request =
      'close' in unsent ? closeRequest(unsent.close) : await executionRequest(tenant.signer, unsent.statement)
    warnOfSignature(endpoint, await send(endpoint, request))
  } catch (error) {
    const isFinal = error instanceof EgretError && error.type === 'unprocessable'
    if (!isFinal && Date.now() - notice.at < GIVE_UP_AFTER_MS) throw error
    const cause = error instanceof EgretError ? error.code : 'internal_error'
    log('warn', 'egret.authority.abandoned', { 'egret.tenant.id': tenant.id, 'error.type': cause })
  }
}
